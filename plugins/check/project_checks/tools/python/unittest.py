"""Django's test runner and unittest's own, for the test files that no pytest runs."""

import posixpath
import re
from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from typing import ClassVar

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
from vagus.plugins.check.project_checks.tools.python.pytest import owners_of_tests
from vagus.plugins.check.project_checks.tools.python.runs import run_tests
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.files import read_source

_MODULE = re.compile(r"(?:\w+/)*\w+\.py")
_HAS_A_CASE = re.compile(r"(?m)^class \w+\(.*Test")
#: Of the options in a project's command, those that decide how the tests behave.
_DJANGO_OPTIONS = ("--settings", "--configuration", "--exclude-tag")


class _Runner(Tool):
    means = "test"
    unit = "tests"
    #: A pattern for how scripts call it.
    called: ClassVar[str]

    @abstractmethod
    def program_of(self, project: Project) -> Program | None:
        """None if another runner has its tests."""

    def find(self, packages: Packages) -> Iterable[Check]:
        for project in dict.fromkeys(_owners_of_tests(packages).values()):
            if program := self.program_of(project):
                yield suites.check_of(self.name, project, program, project.variables_for(self.called))

    def is_affected_by(self, check: Check, path: str) -> bool:
        return suites.is_affected_by(check, path)

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        own = [path for path, project in _owners_of_tests(packages).items() if project.folder == check.folder]
        return suites.without_browser_tests(own, packages)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        ran = await run_tests(
            check, order, place, processes, lambda words: (words[0], "-m", "vagus_unittest", *words[1:])
        )
        return ran.results


class Django(_Runner):
    name = "django"
    called = r"manage\.py test"
    seconds = 5.0
    narrows = True

    def program_of(self, project: Project) -> Program | None:
        if not project.is_django:
            return None
        options = suites.options_in(project.commands(self.called), _DJANGO_OPTIONS)
        environment = environment_of(project.packages.root, project.folder)
        is_installed = environment.find("django-admin") if environment else on_path("django-admin")
        words = [*_python_of(project), "manage.py", "test", "--noinput", *options]
        return Program(tuple(words), "" if is_installed else not_installed("Django", environment))

    def command_for(self, check: Check, target: str) -> str:
        module = target.removeprefix(f"{check.folder}/").removesuffix(".py").replace("/", ".")
        return f"{check.text} {module}".rstrip()


class Unittest(_Runner):
    name = called = "unittest"
    seconds = 1.0

    def program_of(self, project: Project) -> Program | None:
        if project.is_django:
            return None
        words = (*_python_of(project), "-m", "unittest")
        is_installed = environment_of(project.packages.root, project.folder) or on_path(words[0])
        return Program(words, "" if is_installed else not_installed("Python", None))


def _python_of(project: Project) -> tuple[str, ...]:
    if environment := environment_of(project.packages.root, project.folder):
        return environment.words_for("python")
    return ("python",) if on_path("python") else ("python3",)


def _owners_of_tests(packages: Packages) -> dict[str, Project]:
    """The nearest project, unless pytest has one of its tests: then it has all that are meant to run."""
    with_pytest = owners_of_tests(packages)
    owners: dict[str, Project] = {}
    for project in projects_in(packages):
        files = project.sources_outside(lambda inner: inner.is_django or inner.name)
        is_taken = any(path in with_pytest for path in files) or project.settings("pytest") is not None
        owners |= {} if is_taken else dict.fromkeys(_tests_among(files, project), project)
    return owners


def _tests_among(files: Sequence[str], project: Project) -> list[str]:
    named = [path for path in files if fnmatchcase(posixpath.basename(path), "test*.py")]
    tests = suites.own_tests([path for path in named if _MODULE.fullmatch(project.inside(path))], project)
    if project.is_django:
        packages = {project.folder, *(posixpath.dirname(path) for path in files if path.endswith("/__init__.py"))}
        tests = [path for path in tests if posixpath.dirname(path) in packages]
    elif not project.commands("unittest"):
        # A script that is merely called test_x.py may do anything when it is imported.
        tests = [path for path in tests if any(is_inside(project.inside(path), one) for one in ("tests", "test"))]
    return [path for path in tests if _HAS_A_CASE.search(read_source(project.packages.root / path) or "")]
