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
_FOR_OTHER_TOOLS = re.compile(
    r"(?:^|/)(?:\.(?:git|editorconfig|prettier|eslint|pre-commit|readthedocs|docker|vscode/|idea/|devcontainer/|husky/"
    r"|changeset/|golangci|npmignore)|Dockerfile|(?:docker-)?compose[^/]*\.ya?ml$|CODEOWNERS$|mkdocs\.yml$)"
)


def language_of(path: str) -> str:
    return _LANGUAGES.get(posixpath.splitext(path)[1], "")


def affected_files(path: str, dependents: Dependents | None, suite: Suite) -> set[str]:
    """Of the suite's. `dependents` is None if imports are not known."""
    files = {file for file, known in suite.files.items() if known.test}
    linked = files & {*dependents.importers, *dependents.users} if dependents else set()
    if posixpath.basename(path) == "conftest.py":
        return linked | _under(posixpath.dirname(path), files, "python")
    if path in files:
        return linked | {path}
    if _is_for_no_test(path):
        return files.intersection(dependents.users) if dependents else set()
    language = language_of(path)
    if language == "go":
        linked |= {file for file in _under("", files, "go") if posixpath.dirname(file) == posixpath.dirname(path)}
    neighbours = _of_the_package(suite.root, path, files)
    # Python frameworks find code by its dotted name, so there no import graph is whole.
    shows_all = dependents is not None and language in ("javascript", "go") and not _LOADED_BY_A_RUNNER.search(path)
    if linked and shows_all:
        neighbours &= {file for word in _RUNS_UNSEEN_CODE for file in suite.holders.get(word, ())}
    for conftest in dependents.importers if dependents and language == "python" else ():
        if conftest.endswith("conftest.py"):
            linked |= _under(posixpath.dirname(conftest), files, "python")
    return linked | neighbours


def _is_for_no_test(path: str) -> bool:
    """Unless code names it."""
    role = role_of(path)
    if role == "test" or _REQUIREMENTS.search(path):
        return False
    if role == "doc" and "templates/" in path:
        return False
    is_in_the_docs = path.startswith(("docs/", "doc/")) and not language_of(path)
    return role == "doc" or is_in_the_docs or kind_of(path) == "inert" or bool(_FOR_OTHER_TOOLS.search(path))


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
