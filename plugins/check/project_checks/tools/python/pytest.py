"""pytest, on chosen test files."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from itertools import pairwise

from msgspec.structs import replace

from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Processes
from vagus.plugins.check.project_checks.tools.python import suites
from vagus.plugins.check.project_checks.tools.python.environments import (
    Program,
    environment_of,
    not_installed,
    on_path,
)
from vagus.plugins.check.project_checks.tools.python.projects import Project, projects_in
from vagus.plugins.check.project_checks.tools.python.runs import run_tests
from vagus.plugins.check.project_checks.tools.python.settings import words_in
from vagus.plugins.check.project_checks.tools.tree_paths import from_root, is_inside, joined, relative
from vagus.plugins.check.shared.packages import Packages, upward

_PATTERNS = ["test_*.py", "*_test.py"]
_NOT_ENTERED = ["*.egg", ".*", "_darcs", "build", "CVS", "dist", "node_modules", "venv", "{arch}"]
_OPTIONS = ("-p", "vagus_pytest", "--tb=short", "--continue-on-collection-errors")
_BROKEN_CONFTEST = re.compile(r"ImportError while loading conftest '(.+)'\.")


class Pytest(Tool):
    name = "pytest"
    means = "test"
    unit = "tests"
    seconds = 3.0
    narrows = True

    def find(self, packages: Packages) -> Iterable[Check]:
        for project in dict.fromkeys(owners_of_tests(packages).values()):
            program = _program_of(project)
            yield suites.check_of(self.name, project, program, project.variables_for("pytest"))

    def is_affected_by(self, check: Check, path: str) -> bool:
        return suites.is_affected_by(check, path)

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        own = [path for path, project in owners_of_tests(packages).items() if project.folder == check.folder]
        return suites.without_browser_tests(own, packages)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        # The plugin chooses the targets. As arguments, they would be run though the project's settings ignore them.
        results: dict[str, Result] = {}
        waiting, arguments = order.targets, list[str]()
        while waiting:
            batch = replace(order, targets=waiting)
            ran = await run_tests(check, batch, place, processes, lambda words: (*words, *_OPTIONS, *arguments))  # noqa: B023
            # A conftest that fails as pytest starts ends the whole run, though it may be only some targets'.
            broken = next(filter(None, map(_BROKEN_CONFTEST.match, ran.lines)), None) if ran.failed_to_start else None
            folder = posixpath.dirname(from_root(broken[1], check.folder, place)) if broken else ""
            spared = tuple(target for target in waiting if not is_inside(target, folder))
            if arguments and spared == waiting:
                spared = ()
            results |= {target: ran.results[target] for target in waiting if target not in spared}
            waiting = spared
            arguments = [f"./{relative(one, check.folder)}" for one in spared if (place.root / one).exists()]
        return results


def owners_of_tests(packages: Packages) -> dict[str, Project]:
    """Each test file's project: the nearest whose settings for pytest choose it, or else the nearest that uses it."""
    users = [project for project in projects_in(packages) if uses_pytest(project)]
    users.sort(key=lambda project: project.settings("pytest") is not None)
    return {path: project for project in users for path in _tests_of(project)}


def _has_own_environment(project: Project) -> bool:
    environment = environment_of(project.packages.root, project.folder)
    return environment is not None and environment.path.parent == project.path


def uses_pytest(project: Project) -> bool:
    has_a_conftest = any((project.path / one).is_file() for one in ("conftest.py", "tests/conftest.py"))
    if project.is_set_up_for("pytest") or has_a_conftest:
        return True
    if project.is_django:  # its tests would not load with pytest alone
        return project.declares("pytest-django")
    environment = environment_of(project.packages.root, project.folder)
    is_installed = environment is not None and bool(environment.prefix) and environment.find("pytest") is not None
    is_on_path = environment is None and on_path("pytest") is not None
    return is_installed or is_on_path or project.declares("pytest")


def _program_of(project: Project) -> Program:
    options = suites.options_in(project.commands("pytest"), ("--ds", "--dc"))
    environment = environment_of(project.packages.root, project.folder)
    if environment is None:
        return Program(("pytest", *options), "" if on_path("pytest") else not_installed("pytest", None))
    # Unlike the script, this lets tests import from the project's folder, as many projects need.
    words = (*environment.words_for("python"), "-m", "pytest", *options)
    return Program(words, "" if environment.find("pytest") else not_installed("pytest", environment))


def _tests_of(project: Project) -> list[str]:
    settings = project.settings("pytest") or {}
    patterns = words_in(settings.get("python_files")) or _PATTERNS
    not_entered = words_in(settings.get("norecursedirs")) or _NOT_ENTERED
    options = [part for word in words_in(settings.get("addopts")) for part in word.split("=", 1)]
    ignored = [joined("", value) for option, value in pairwise(options) if option in ("--ignore", "--ignore-glob")]
    starts = [joined("", path) for path in words_in(settings.get("testpaths"))]

    def is_under(path: str, places: Sequence[str]) -> bool:
        return any(above == one or fnmatchcase(above, one) for above in upward(path) for one in places)

    def is_entered(path: str) -> bool:
        folders = [above for above in upward(posixpath.dirname(path)) if above and above not in starts]
        return not any(_matches(folder, not_entered) for folder in folders)

    def is_apart(inner: Project) -> bool:
        return _has_own_environment(inner) or (inner.is_django and not uses_pytest(inner) and not settings)

    sources = [project.inside(path) for path in project.sources_outside(is_apart) if path.endswith(".py")]
    tests = [path for path in sources if _matches(path, patterns) or path in starts]
    tests = [path for path in tests if is_under(path, starts)] or tests
    chosen = [joined(project.folder, path) for path in tests if is_entered(path) and not is_under(path, ignored)]
    return suites.own_tests(chosen, project)


def _matches(path: str, patterns: Sequence[str]) -> bool:
    """As pytest does it: a pattern without a slash is for the last name."""
    name = posixpath.basename(path)
    return any(fnmatchcase(f"/{path}", f"*/{one}") if "/" in one else fnmatchcase(name, one) for one in patterns)
