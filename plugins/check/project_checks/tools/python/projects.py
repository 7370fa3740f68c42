"""A tree's Python projects, and the signs that one of them uses a tool. It blocks."""

import functools
import posixpath
import re
from collections.abc import Callable, Iterator
from pathlib import Path

from vagus.plugins.check.project_checks.checks import Check
from vagus.plugins.check.project_checks.tools.python import settings
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, is_sample, joined, relative
from vagus.plugins.check.shared.packages import Packages, upward
from vagus.plugins.toolkit.source.files import read_source

SOURCES = (".py", ".pyi")

_MARKS = settings.FILE_NAMES | {"setup.py", "manage.py", "Pipfile", "requirements.txt"}
_DECLARATIONS = re.compile(r"pyproject\.toml|setup\.(?:py|cfg)|Pipfile|[\w-]*requirements[\w/.-]*\.(?:txt|in)")
_LOCKS = {"uv.lock", "poetry.lock", "pdm.lock", "Pipfile.lock", ".env"}
_SCRIPTS = re.compile(
    r"(?:GNU)?[Mm]akefile|\.?[Jj]ustfile|Taskfile\.ya?ml|tox\.(?:ini|toml)|pyproject\.toml|\.pre-commit-config\.ya?ml"
    r"|(?:scripts?|bin)/[\w-]+(?:\.sh)?|[\w-]+\.sh|\.github/workflows/[^/]+\.ya?ml|\.gitlab-ci\.yml"
)
_NO_COMMAND = re.compile(r"\s*(?:#|\[|(?:- )?(?:name|description|repo):|\.PHONY|@?echo\b)|.*\b(?:install|add)\s")
_ASSIGNMENT = re.compile(r"""(?<![^\s"'@])(?!COVERAGE_)([A-Z][A-Z\d_]*)=([\w.][\w./:,-]*)(?=\s)""")
_PLACEHOLDER = re.compile(r"\{(?:posargs|args):([^{}]*)\}")


class Project:
    """A folder with Python's project files."""

    def __init__(self, packages: Packages, folder: str) -> None:
        self.packages, self.folder = packages, folder
        self.path: Path = packages.root / folder

    @functools.cached_property
    def files(self) -> list[str]:
        """From the root, with those of the projects inside it."""
        return [path for path in self.packages.files if is_inside(path, self.folder)]

    @functools.cached_property
    def name(self) -> str:
        text = read_source(self.path / "pyproject.toml") or ""
        table = settings.table_in(text, "project") or settings.table_in(text, "tool.poetry") or {}
        return str(table.get("name", ""))

    @functools.cached_property
    def is_django(self) -> bool:
        return "django" in (read_source(self.path / "manage.py") or "").lower()

    def settings(self, tool: str) -> settings.Table | None:
        return settings.settings_of(tool, self.path)

    def declares(self, package: str) -> bool:
        """Whether it is among the requirements, of any group."""
        name = "[-_.]".join(map(re.escape, re.split("[-_.]", package)))
        return bool(re.search(rf"""(?im)(?:^\s*|["']|\./){name}\s*(?:$|["'\[<>=~!;@])""", self._declarations))

    def commands(self, program: str) -> list[list[str]]:
        """The arguments of each call of a program in its scripts, task files, hooks and CI."""
        texts = (_PLACEHOLDER.sub(r"\1", call[1] or "") for call in self._calls(program))
        return [settings.words_in(text.rstrip("\"', ")) for text in texts]

    def variables_for(self, program: str) -> dict[str, str]:
        """The plain ones before its calls of a program, if they agree, as in ``APP_ENV=test pytest``."""
        starts = (re.split("[;&|]", call.string[: call.start() + 1])[-1] for call in self._calls(program))
        given = [found for start in starts if (found := set(_ASSIGNMENT.findall(start)))]
        return dict(sorted(set.intersection(*given))) if given else {}

    def _calls(self, program: str) -> list[re.Match[str]]:
        call = re.compile(rf"""(?:^|[\s"'/@]){program}(?:\s+(?![\s=:<>~])([^;&|#>]*)|$)""")
        return [found for found in map(call.search, self._script_lines) if found]

    def is_set_up_for(self, tool: str) -> bool:
        return self.settings(tool) is not None or bool(self.commands(tool))

    def paths_in(self, arguments: list[str]) -> list[str]:
        """Those that name its Python files, or folders with some. They stay relative to its folder."""
        sources = [path for path in self.files if path.endswith(SOURCES)]
        named = (posixpath.normpath(word) for word in arguments if word and not word.startswith("-"))
        return [one for one in named if any(is_inside(path, joined(self.folder, one)) for path in sources)]

    def sources_outside(self, is_taken: "Callable[[Project], object]") -> list[str]:
        """Its Python files, without those of the inner projects that see to their own."""
        others = (one for one in projects_in(self.packages) if one.folder != self.folder)
        taken = [one.folder for one in others if is_inside(one.folder, self.folder) and is_taken(one)]
        sources = (path for path in self.files if path.endswith(SOURCES))
        return [path for path in sources if not any(is_inside(path, folder) for folder in taken)]

    def depends_on(self) -> tuple[str, ...]:
        others = [one for one in projects_in(self.packages) if one.name]
        reached = [self]
        for project in reached:
            reached += [one for one in others if one not in reached and project.declares(one.name)]
        return tuple(one.folder for one in reached if not is_inside(one.folder, self.folder))

    @functools.cached_property
    def _declarations(self) -> str:
        return "\n".join(self._texts(_DECLARATIONS))

    @functools.cached_property
    def _script_lines(self) -> list[str]:
        lines = "\n".join(self._texts(_SCRIPTS)).replace("\\\n", " ").split("\n")
        return [line for line in lines if not _NO_COMMAND.match(line)]

    def _texts(self, names: re.Pattern[str]) -> Iterator[str]:
        start = len(self.folder) + 1 if self.folder else 0
        return (read_source(self.packages.root / path) or "" for path in self.files if names.fullmatch(path, start))

    def inside(self, path: str) -> str:
        return relative(path, self.folder)


@functools.lru_cache(maxsize=1)
def projects_in(packages: Packages) -> list[Project]:
    """The outer ones first. The root is one if it has any Python."""
    with_sources = {posixpath.dirname(path) for path in packages.files if path.endswith(SOURCES)}
    above_sources = {above for folder in with_sources for above in upward(folder)}
    marked = {posixpath.dirname(path) for path in packages.files if posixpath.basename(path) in _MARKS}
    return [Project(packages, folder) for folder in sorted(above_sources & {"", *marked}) if not is_sample(folder)]


def project_of(check: Check, packages: Packages) -> Project:
    return next((one for one in projects_in(packages) if one.folder == check.folder), Project(packages, check.folder))


def is_setting_of(check: Check, path: str) -> bool:
    folder, name = posixpath.split(path)
    is_setting = name in _MARKS | _LOCKS or _DECLARATIONS.fullmatch(name) is not None
    return is_setting and folder in (*upward(check.folder), *check.depends_on)
