"""What the test runners share: how they are found, and how a file's outcomes become a result."""

import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import trio
from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result
from vagus.plugins.check.project_checks.processes import Processes
from vagus.plugins.check.project_checks.tools.javascript import builds, suites, workspace
from vagus.plugins.check.project_checks.tools.javascript.file_tool import FileTool
from vagus.plugins.check.project_checks.tools.tree_paths import below, is_inside
from vagus.plugins.check.shared.output.readers.javascript_tests import explained
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.stacks import is_library_path, path_of_file_url, plain_lines

_SETTINGS = re.compile(r"(?:^|/)(?:(?:vitest|vite|jest|babel)\.[^/]*|tsconfig[^/]*\.json|\.babelrc|\.swcrc)$")
_DOCUMENTS = (".md", ".rst")
_QUOTED = re.compile(r"""['"]([^'"\n]+)['"]""")
_NOT_LOADED = say("tool.test_file_failed", "the test file failed outside its tests")


class Outcome(Value):
    """Of one test, or without a name of the file itself."""

    name: str = ""
    #: As the runner would print it. Null if the test passed.
    error: str | None = None
    line: int | None = None


class Runner(FileTool):
    """It runs whole files, since loading one is most of the cost."""

    means = "test"
    unit = "tests"
    #: It can run a workspace package's sources in place of a build that is outdated.
    replaces_builds = False

    def find(self, packages: Packages) -> Iterable[Check]:
        return [suite.check for suite in suites.suites_in(packages) if suite.check.tool == self.name]

    def is_affected_by(self, check: Check, path: str) -> bool:
        if _SETTINGS.search(path) and is_inside(check.folder, path.rpartition("/")[0]):
            return True
        return workspace.is_read_or_installs(check, path) and not path.endswith(_DOCUMENTS)

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        return suites.files_of(check, packages)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        results = await super().run(check, order, place, processes)
        has_failed = any(result.problems for result in results.values())
        if has_failed and not self.replaces_builds:
            for build in await trio.to_thread.run_sync(builds.outdated_builds, check, place):
                raise build.obstacle()
        return results


def new_report(place: Place) -> Path:
    """Where a run writes its report. An earlier one must not pass for it."""
    place.cache.mkdir(parents=True, exist_ok=True)
    report = place.cache / "report.json"
    report.unlink(missing_ok=True)
    return report


def result_of(file: str, outcomes: Sequence[Outcome], check: Check, place: Place) -> Result:
    problems = tuple(dict.fromkeys(_problem(file, one, check, place) for one in outcomes if one.error is not None))
    failed = {problem.part for problem in problems}
    parts = dict.fromkeys(f"{file}::{one.name}" if one.name else file for one in outcomes)
    passed = tuple(part for part in parts if part not in failed)
    return Result(problems, passed, cut_short=_NOT_LOADED if file in failed else "")


def _problem(file: str, outcome: Outcome, check: Check, place: Place) -> Problem:
    def from_root(path: str) -> str:
        if path.startswith("node:"):
            return path
        return below(place.root / check.folder / path_of_file_url(path), place.root)

    problem = explained(plain_lines(outcome.error or ""), file, outcome.name)
    frames = tuple(replace(frame, file=from_root(frame.file)) for frame in problem.frames)
    message = problem.message.replace(str(place.root.resolve()), str(place.project.resolve()))
    if problem.line:
        return replace(problem, message=message, file=from_root(problem.file))
    if any(not is_library_path(frame.file) and not Path(frame.file).is_absolute() for frame in frames):
        return replace(problem, message=message, frames=frames)
    return Problem(message, file, outcome.line or _line_quoted(message, place.root / file), part=problem.part)


def _line_quoted(message: str, file: Path) -> int | None:
    """The line of a file with the first text that a message quotes, such as the name of a missing module."""
    quoted = _QUOTED.search(message)
    name = quoted[1].rpartition("/")[2] if quoted else ""
    lines = (read_source(file) or "").split("\n") if name else []
    return next((number for number, line in enumerate(lines, 1) if name in line), None)
