"""Which of the project's files a path in a report means. The path may be another machine's, or an installed copy's."""

import re
from collections.abc import Collection, Iterable
from pathlib import Path
from urllib.parse import unquote

from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.stacks import is_library_path

#: The files that say under which name a project is installed.
MANIFESTS = ("package.json", "go.mod", "Cargo.toml")
MOST_MANIFESTS = 100
#: A path that could mean more files than this means none.
MOST_MEANT = 5

_DECLARED_NAME = re.compile(r'"name"\s*:\s*"([^"]+)"|^module\s+(\S+)|^name\s*=\s*"([^"]+)"', re.MULTILINE)
_PYTHON_PACKAGE = re.compile(r".*/(?:site|dist)-packages/(?:[^/]+\.egg/)?(.+)")
_NAMED_PACKAGES = (
    re.compile(r".*/node_modules/((?:@[^/]+/)?[^/]+)/(.+)"),
    re.compile(r".*/pkg/mod/([^@]+)@[^/]+/(.+)"),
    re.compile(r".*/\.cargo/registry/src/[^/]+/([^/]+?)-\d+\.\d[^/]*/(.+)"),
)
_BUILD_FOLDERS = re.compile(r"^(?:(?:dist|build|out|lib|esm?|cjs)/)+")
_COMPILED = re.compile(r"\.[cm]?js$")
_SOURCE_SUFFIXES = (".ts", ".tsx", ".mts", ".cts", ".js", ".jsx", ".mjs")


def clean(given: str) -> str:
    path = unquote(given.partition("?")[0]).replace("\\", "/")
    return "/" + "/".join(part for part in path.split("/") if part not in ("", ".", ".."))


def spellings(path: str) -> list[str]:
    """A path, and those of the sources that it may have been compiled from."""
    stem = _COMPILED.sub("", path)
    return [path] if stem == path else [path, *(stem + suffix for suffix in _SOURCE_SUFFIXES)]


def endings(path: str) -> list[str]:
    """The longest first."""
    parts = path.strip("/").split("/")[-12:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def installed_package(path: str) -> tuple[str, str] | None:
    """The name of the npm, Go or Cargo package that a path lies in, and the rest of the path."""
    found = next(filter(None, (pattern.fullmatch(path) for pattern in _NAMED_PACKAGES)), None)
    return (found[1], found[2]) if found else None


def read_packages(root: Path, manifests: Iterable[str]) -> dict[str, str]:
    """The folder of each package that the project declares, with a slash at its end. It blocks."""
    folders: dict[str, str] = {}
    for path in sorted(manifests, key=lambda path: path.count("/"))[:MOST_MANIFESTS]:
        if name := _DECLARED_NAME.search(read_source(root / path) or ""):
            folders.setdefault("".join(name.groups("")), path[: path.rfind("/") + 1])
    return folders


class ProjectPaths:
    """Knows those of the project's files that are called as some file in the report is."""

    def __init__(self, files: Collection[str], packages: dict[str, str]) -> None:
        self._packages = packages
        self._by_name: dict[str, list[str]] = {}
        for file in sorted(files):
            self._by_name.setdefault(file.rpartition("/")[2], []).append(file)

    def meant(self, given: str) -> tuple[list[str], bool]:
        """The files, and whether that is sure. It is not if only a file's name is the same, and its folder is not."""
        path = clean(given)
        if inside := _PYTHON_PACKAGE.fullmatch(path):
            return self._ending_in(inside[1]), "/" in inside[1]
        if package := installed_package(path):
            name, inner = package
            if name not in self._packages:
                return [], False
            found = self._ending_in(inner, self._packages[name])
            return found or self._ending_in(_BUILD_FOLDERS.sub("", inner), self._packages[name]), True
        if is_library_path(given):
            return [], False
        for ending in endings(path):
            if found := self._ending_in(ending):
                return found, "/" in ending or ending == path[1:] or found == [ending]
        return [], False

    def own_folder(self, given: str) -> str | None:
        """If the path is in an installed copy of one of the project's packages, that package's folder."""
        package = installed_package(clean(given))
        return self._packages.get(package[0]) if package else None

    def _ending_in(self, ending: str, folder: str = "") -> list[str]:
        for spelt in spellings(ending):
            alike = self._by_name.get(spelt.rpartition("/")[2], [])
            if folder + spelt in alike:
                return [folder + spelt]
            if found := [file for file in alike if file.startswith(folder) and file.endswith(f"/{spelt}")]:
                return found if len(found) <= MOST_MEANT else []
        return []
