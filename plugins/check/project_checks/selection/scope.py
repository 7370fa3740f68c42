"""Which tests a change may affect, whatever their order."""

import posixpath
import re
from pathlib import Path

from vagus.bus.topics.dependents import Dependents
from vagus.plugins.check.project_checks.selection.suite import Suite, folders_above
from vagus.plugins.check.shared.files import COMPONENTS, SCRIPTS, kind_of
from vagus.plugins.toolkit.repository.own_code import role_of

_MANIFESTS = {
    "python": ("pyproject.toml", "setup.py", "setup.cfg", "manage.py"),
    "javascript": ("package.json",),
    "go": ("go.mod",),
}
_LANGUAGES = {".py": "python", ".go": "go", **dict.fromkeys(SCRIPTS | COMPONENTS, "javascript")}
#: A test with one of these words may run code that it does not import.
_RUNS_UNSEEN_CODE = ("child_process", "execa", "tinyexec", "Worker", "glob", "createServer", "Command", "testscript")
#: Test runners load these by themselves.
_LOADED_BY_A_RUNNER = re.compile(r"(?i)\.config\.|setup[^/]*$|(?:^|/)(?:__mocks__/|\.[^/]*rc\.|vitest\.|jest\.)")
_REQUIREMENTS = re.compile(r"(?:requirements|constraints)[^/]*(?:/[^/]*)?\.txt$")
_SNAPSHOT = re.compile(r"(?:__snapshots__/)?([^/]+)\.snap(?:shot)?$")
_READ_BY_CODE = re.compile(r"(?:^|/)(?:templates|prompts|data|resources|content)/(?!.*README)")
_PICTURES_AND_FONTS = (".png", ".jpg", ".jpeg", ".gif", ".webp", ".svg", ".ico", ".woff", ".woff2", ".ttf")
_FOR_OTHER_TOOLS = re.compile(
    r"(?:^|/)(?:\.(?:git|editorconfig|prettier|eslint|pre-commit|readthedocs|docker|vscode/|idea/|devcontainer/|husky/"
    r"|changeset/|golangci|npmignore)|Dockerfile|(?:docker-)?compose[^/]*\.ya?ml$|CODEOWNERS$|mkdocs\.yml$)"
)


def language_of(path: str) -> str:
    return _LANGUAGES.get(posixpath.splitext(path)[1], "")


def affected_files(path: str, dependents: Dependents, suite: Suite) -> set[str]:
    """Of the suite's."""
    files = suite.test_files
    linked = files.intersection(dependents.importers) | files.intersection(dependents.users)
    for conftest in suite.conftests.values():
        if conftest in dependents.importers:
            linked |= _under(posixpath.dirname(conftest), files, "python")
    if posixpath.basename(path) == "conftest.py":
        return linked | _under(posixpath.dirname(path), files, "python")
    if (test := _SNAPSHOT.sub(r"\1", path)) in files:
        return linked | {test}
    if _is_for_no_test(path):
        return linked
    neighbours = _of_the_package(suite.root, path, files)
    if linked and _imports_show_all(path, dependents):
        neighbours &= {file for word in _RUNS_UNSEEN_CODE for file in suite.holders.get(word, ())}
    return linked | neighbours


def _imports_show_all(path: str, dependents: Dependents) -> bool:
    """Python's frameworks find code by its dotted name, so there they never do."""
    if language_of(path) == "javascript":
        return not any(map(_LOADED_BY_A_RUNNER.search, dependents.importers))
    return language_of(path) == "go"


def _is_for_no_test(path: str) -> bool:
    """Unless code names it."""
    role = role_of(path)
    if role == "test" or _REQUIREMENTS.search(path):
        return False
    if path.startswith(("docs/", "doc/")) and not language_of(path):
        return True
    if role == "doc":
        return not _READ_BY_CODE.search(path)
    return kind_of(path) == "inert" or bool(_FOR_OTHER_TOOLS.search(path)) or path.endswith(_PICTURES_AND_FONTS)


def _of_the_package(root: Path, path: str, files: set[str]) -> set[str]:
    """The tests of the nearest package around a file that has any, in its language if it is code."""
    language = language_of(path)
    manifests = _MANIFESTS.get(language) or [name for names in _MANIFESTS.values() for name in names]
    for folder in folders_above(path):
        is_a_package = not folder or any((root / folder / name).is_file() for name in manifests)
        if is_a_package and (found := _under(folder, files, language)):
            return found
    return set()


def _under(folder: str, files: set[str], language: str) -> set[str]:
    prefix = f"{folder}/" if folder else ""
    suffixes = tuple(suffix for suffix, own in _LANGUAGES.items() if own == language) or ""
    return {file for file in files if file.startswith(prefix) and file.endswith(suffixes)}
