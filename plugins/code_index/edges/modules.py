"""Finds the module that an import names, in each language."""

import re
import sys
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from vagus.plugins.code_index.edges.node_modules import NodeModules, folders_upward, join, nearest
from vagus.plugins.toolkit.source.syntax import language_of, read_source

#: A change to one of these can redirect any import.
CONFIGURATION = re.compile(r"(?:^|/)(?:[jt]sconfig[^/]*\.json|package\.json|go\.mod|Cargo\.toml)$")
_GO_MODULE = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_CRATE_NAME = re.compile(r"""^name\s*=\s*["']([\w-]+)""", re.MULTILINE)
#: No published package has such a name, so it is the project's own code behind a bundler's alias.
_ALIAS = re.compile(r"[.~#$/]|@/")


class Thing(NamedTuple):
    """What a chain leads to."""

    #: A ``package`` is Go's or Java's, a ``folder`` is a Python package with no ``__init__``, and a ``lost`` module
    #: is probably in the project though we cannot tell where.
    kind: Literal["definition", "instance", "module", "package", "folder", "lost", "outside"]
    path: str = ""
    key: str = ""


OUTSIDE = Thing("outside")
LOST = Thing("lost")


def family_of(path: str) -> str | None:
    """Languages whose files can import each other."""
    language = language_of(path)
    return "javascript" if language in ("typescript", "tsx") else language


def place_names(path: str) -> set[str]:
    """The needs that a file meets or fails by being there: see `Modules.find`."""
    return {"/" + part.partition(".")[0] for part in ["", *path.split("/")]}


class Modules:
    """Answers for one set of files."""

    def __init__(self, root: Path, paths: set[str]) -> None:
        self._root = root
        self._paths = paths
        self._node = NodeModules(root, paths)

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        """Adds to ``needs`` the name of each place that it tried, since a file there would change the answer."""
        family = family_of(origin)
        if family == "java":
            return Thing("package", specifier)
        if family == "go":
            return self._go_package(origin, specifier)
        if family == "python":
            needs.update(f"/{part}" for part in [*specifier.split("."), "__init__"] if part)
            return self._python_module(origin, specifier)
        if family == "rust":
            needs.update(("/lib", "/main", "/mod", "/" + specifier.removeprefix("./")))
            found = next((path for path in self._rust_files(origin, specifier) if path in self._paths), None)
            return Thing("module", found) if found else OUTSIDE
        for candidate in self._node.candidates(origin, specifier):
            needs.add("/" + candidate.rpartition("/")[2].partition(".")[0])
            if found := self._node.file(candidate):
                return Thing("module", found)
        return LOST if _ALIAS.match(specifier) else OUTSIDE

    def python_module_at(self, place: str) -> Thing | None:
        """The module or package at a path that has no ending."""
        for path in (join(place, "__init__.py"), f"{place}.py", f"{place}.pyi", join(place, "__init__.pyi")):
            if path in self._paths:
                return Thing("module", path)
        return Thing("folder", place) if place in self._python_folders else None

    @cached_property
    def _python_folders(self) -> set[str]:
        return {folder for path in self._paths if path.endswith((".py", ".pyi")) for folder in folders_upward(path)}

    @cached_property
    def _python_packages(self) -> dict[str, list[str]]:
        """Outermost packages by name, wherever in the tree they are."""
        found: dict[str, list[str]] = {}
        for folder in self._python_folders:
            parent, _, name = folder.rpartition("/")
            if (self._is_package(folder) or parent.endswith("src")) and not (parent and self._is_package(parent)):
                found.setdefault(name, []).append(parent)
        return found

    def _is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self._paths

    def _python_module(self, origin: str, specifier: str) -> Thing:
        parts = specifier.lstrip(".").split(".")
        if dots := len(specifier) - len(specifier.lstrip(".")):
            return self.python_module_at(join(origin, *[".."] * dots, *parts)) or LOST
        if parts[0] in sys.stdlib_module_names and not {f"{parts[0]}.py", f"{parts[0]}/__init__.py"} & self._paths:
            return OUTSIDE
        roots = [folder for folder in folders_upward(origin) if not (folder and self._is_package(folder))]
        elsewhere = self._python_packages.get(parts[0])
        roots += ["src", *([nearest(elsewhere, origin)] if elsewhere else [])]
        found = [module for root in roots if (module := self.python_module_at(join(root, *parts)))]
        return min(found, key=lambda module: module.kind == "folder", default=OUTSIDE)

    def _declared(self, file_name: str, pattern: re.Pattern[str]) -> dict[str, list[str]]:
        """The folders of Go modules or Rust crates, by the name that their manifest gives."""
        found: dict[str, list[str]] = {}
        for path in self._paths:
            folder, _, name = path.rpartition("/")
            if name == file_name and (declared := pattern.search(read_source(self._root / path) or "")):
                found.setdefault(declared[1], []).append(folder)
        return found

    @cached_property
    def _go_modules(self) -> dict[str, list[str]]:
        return self._declared("go.mod", _GO_MODULE)

    def _go_package(self, origin: str, specifier: str) -> Thing:
        for module in (specifier, *folders_upward(specifier)):
            if folders := self._go_modules.get(module):
                return Thing("package", join(nearest(folders, origin), "." + specifier[len(module) :]) + "/")
        return OUTSIDE if self._go_modules or "." not in specifier.partition("/")[0] else LOST

    @cached_property
    def _crates(self) -> dict[str, list[str]]:
        return {name.replace("-", "_"): found for name, found in self._declared("Cargo.toml", _CRATE_NAME).items()}

    def _rust_files(self, origin: str, specifier: str) -> Iterator[str]:
        folder, _, name = origin.rpartition("/")
        if specifier == "self":
            yield origin
        elif specifier == "crate":
            yield from [origin] if name == "main.rs" else []
            yield from (join(up, root) for up in folders_upward(origin) for root in ("lib.rs", "main.rs"))
            yield origin
        elif specifier == "super":
            parent = folder.rpartition("/")[0] if name == "mod.rs" else folder
            yield from (f"{parent}.rs", *(join(parent, root) for root in ("mod.rs", "lib.rs", "main.rs")))
        elif specifier.startswith("./"):
            for home in (origin.removesuffix(".rs"), folder):
                yield from (join(home, f"{specifier}.rs"), join(home, specifier, "mod.rs"))
        elif folders := self._crates.get(specifier):
            yield join(nearest(folders, origin), "src/lib.rs")
