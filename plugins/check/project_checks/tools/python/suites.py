"""Which of a project's test files are offered, and with what of its own commands, whatever runs them."""

import posixpath
import re
from collections.abc import Sequence
from itertools import pairwise

from vagus.plugins.check.project_checks.checks import Check
from vagus.plugins.check.project_checks.tools.python.environments import Program
from vagus.plugins.check.project_checks.tools.python.projects import Project, is_setting_of
from vagus.plugins.check.project_checks.tools.tree_paths import is_end_to_end, is_inside, is_read_by, is_sample
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, kind_of, suffix_of
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.files import read_source

_DRIVES_A_BROWSER = re.compile(r"(?m)^(?:from|import) (?:playwright|selenium|seleniumbase|splinter|pyppeteer)\b")
_IN_TESTS = re.compile(r"(?:^|/)(?:tests?|testing)/")
_MANIFESTS = ("pyproject.toml", "setup.py", "manage.py")


def check_of(tool: str, project: Project, program: Program, variables: dict[str, str]) -> Check:
    depends_on = project.depends_on()
    return Check(tool, project.folder, program.words, variables, depends_on=depends_on, obstacle=program.obstacle)


def options_in(commands: Sequence[list[str]], wanted: Sequence[str]) -> list[str]:
    """Of the first of the project's commands, those options that have a plain value."""
    words = [part for command in commands[:1] for word in command for part in word.split("=", 1)]
    return [f"{name}={value}" for name, value in pairwise(words) if name in wanted and re.fullmatch(r"[\w.-]+", value)]


def own_tests(paths: Sequence[str], project: Project) -> list[str]:
    """Without end-to-end tests, and those of the sample projects inside it."""
    manifests = {posixpath.dirname(path) for path in project.files if posixpath.basename(path) in _MANIFESTS}
    samples = [folder for folder in manifests if is_sample(folder)]
    own = (path for path in paths if "{{" not in path and not any(is_inside(path, folder) for folder in samples))
    return [path for path in own if not is_end_to_end(path)]


def without_browser_tests(paths: Sequence[str], packages: Packages) -> list[str]:
    """It blocks."""
    return [path for path in paths if not _DRIVES_A_BROWSER.search(read_source(packages.root / path) or "")]


def is_affected_by(check: Check, path: str) -> bool:
    """Tests also read templates, data and snapshots."""
    if is_setting_of(check, path):
        return True
    if not is_read_by(check, path) or suffix_of(path) in SCRIPTS | COMPONENTS:
        return False
    return path.endswith(".py") or kind_of(path) not in ("inert", "style") or _IN_TESTS.search(path) is not None
