"""What a check is, and what a tool must do to find and run one."""

import shlex
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import ClassVar, Literal

from vagus import Value
from vagus.bus.topics.probes import Coverage, Means
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording
from vagus.bus.topics.trust import Command
from vagus.plugins.check.project_checks.processes import Processes
from vagus.plugins.check.shared.packages import Packages

#: whole: one run examines all that the check covers, and has no targets. files: each changed file is a target.
#: tests: the targets are test files, and those that a change leads to are run.
Unit = Literal["whole", "files", "tests"]
#: The one target of a check that is run whole.
WHOLE = ""


class Check(Value):
    """One tool, as one package of the project uses it. Paths are from the root, with forward slashes."""

    #: `Tool.name`.
    tool: str
    folder: str
    #: As a person would type it in that folder, without targets. This is what is trusted, so it has every option that
    #: the project's files chose, and no path of one work tree.
    words: tuple[str, ...]
    variables: dict[str, str] = {}
    #: What tells it from the tool's other checks in its folder, such as ``tsconfig.app.json``.
    variant: str = ""
    #: Other folders whose files it reads, such as those of the workspace's packages that it depends on.
    depends_on: tuple[str, ...] = ()
    #: The project uses the tool, but it cannot be run: ``pytest is not installed in .venv``.
    obstacle: Wording = ""
    #: Of a check that the settings give: its whole command, as it is typed at the root.
    typed: str = ""

    @property
    def name(self) -> str:
        """Such as ``pytest``, or ``web: tsc (tsconfig.app.json)``."""
        place = f"{self.folder}: " if self.folder else ""
        return f"{place}{self.tool} ({self.variant})" if self.variant else f"{place}{self.tool}"

    @property
    def text(self) -> str:
        return shlex.join(self.words)


class Place(Value):
    """Where a check is run."""

    #: The project, which has the installed tools.
    project: Path
    #: The code to examine: the project itself, or a copy of it as it is or was. Tests always get a copy.
    root: Path
    #: This check's own folder outside the tree, which lasts. An earlier state has another.
    cache: Path
    #: For an earlier state: the files in which it differs from the project, and the cache for the present code.
    differences: tuple[str, ...] = ()
    project_cache: Path | None = None

    @property
    def is_copy(self) -> bool:
        return self.root != self.project

    @property
    def is_earlier(self) -> bool:
        return self.project_cache is not None


class Order(Value):
    """What to run."""

    targets: tuple[str, ...] = (WHOLE,)
    #: Run only the tests with these `Problem.part`s, if the tool can. In a copy some may not exist, which is no error.
    only: tuple[str, ...] = ()
    #: The changed files. `Result.read` and `Result.coverage` are about these.
    changed: tuple[str, ...] = ()
    #: Test files to import and not to run, as a full run in one process would have them. Only pytest does.
    also_load: tuple[str, ...] = ()


class Result(Value):
    """What a run showed of one target. Paths in problems are from the root, or absolute under `Place.root`."""

    #: Errors alone: no warning, and nothing about formatting. A test's `part` is ``FILE::NAME``, with FILE from the
    #: root, and is the same in every run. For a test file that could not be loaded, it is FILE.
    problems: tuple[Problem, ...] = ()
    #: The `part` of each test that ran and passed.
    passed: tuple[str, ...] = ()
    #: Of `Order.changed`, those that a linter or a type checker really examined.
    read: tuple[str, ...] = ()
    #: Of `Order.changed`, what the tests were watched to run. Null if they were not watched.
    coverage: tuple[Coverage, ...] | None = None
    #: Why there may be more problems than these, as after a syntax error or a test file that could not be loaded.
    cut_short: Wording = ""


class Tool(ABC):
    name: ClassVar[str]
    means: ClassVar[Means]
    unit: ClassVar[Unit]
    #: About how long one run takes after an edit. It orders the checks.
    seconds: ClassVar[float]
    #: It can run single tests, as `Order.only` asks.
    narrows: ClassVar[bool] = False

    @abstractmethod
    def find(self, packages: Packages) -> Iterable[Check]:
        """From the project's files and what is installed. It blocks, and runs nothing."""

    @abstractmethod
    def is_affected_by(self, check: Check, path: str) -> bool:
        """Whether a change to a file, its settings included, may alter what the check says. No I/O."""

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        """All that it has, unless it is run whole. It blocks."""
        return (WHOLE,)

    @abstractmethod
    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        """A result for each target. Nothing in the tree is written. Raises `CannotRun` if the tool gave no verdict."""

    def command_for(self, check: Check, target: str) -> str:
        """What shows one target's failures, if it is typed in the check's folder."""
        inside = target.removeprefix(f"{check.folder}/") if check.folder else target
        return shlex.join([*check.words, inside]) if inside else check.text

    def to_trust(self, check: Check) -> Command:
        return Command(_PURPOSES[self.means], check.text, check.folder, check.variables)


_PURPOSES: dict[Means, str] = {"lint": "lint", "types": "type check", "test": "tests", "build": "check"}
