"""How a language finds the module that an import names."""

import operator
import posixpath
import re
from collections.abc import Iterator
from itertools import takewhile
from pathlib import Path
from typing import ClassVar, Literal, NamedTuple

from vagus.plugins.toolkit.source.files import read_source


class Thing(NamedTuple):
    """What a chain leads to."""

    #: A ``package`` is Go's or Java's, a ``folder`` is a Python package with no ``__init__``, and a ``lost`` module
    #: is probably in the project though we cannot tell where. ``super`` is the bases of a class.
    kind: Literal["definition", "instance", "super", "module", "package", "folder", "lost", "outside"]
    #: For a lost module, the linker keeps the importer's path, a tab and the specifier here.
    path: str = ""
    #: A definition's key. The linker keeps the family of a package, folder or lost module here.
    key: str = ""
    #: Of ``super``: the name of the base after which the search begins.
    after: str = ""


OUTSIDE = Thing("outside")
LOST = Thing("lost")


class Imports:
    """Answers for one set of files. As it stands, it resolves nothing, and names are matched across the project."""

    #: Patterns for the names of the files whose change can redirect any import.
    configuration: ClassVar[tuple[str, ...]] = ()
    #: What a name is that nothing binds: a module, a member of its package, or as a guess, the project's one
    #: definition of it, either at the top of a file or anywhere.
    unbound: ClassVar[Literal["module", "package", "global", "anywhere"]] = "anywhere"
    #: A star passes names on without binding them, and a module stands for its default export.
    has_exports: ClassVar[bool] = False
    #: Methods of one name differ in their parameters; methods may be in another file than their type.
    has_overloads: ClassVar[bool] = False
    has_methods_apart: ClassVar[bool] = False
    #: Of several bases that have a member, it comes from the first in Python's order, or from the least deep.
    base_order: ClassVar[Literal["c3", "shallowest"]] = "c3"
    #: A subclass may put other bases behind any class; any file may give a type a base.
    has_mixins: ClassVar[bool] = False
    has_traits: ClassVar[bool] = False
    #: One specifier may mean different modules in two files of a folder.
    depends_on_file: ClassVar[bool] = False

    def __init__(self, root: Path, paths: set[str], code: set[str]) -> None:
        """``code`` holds those of ``paths`` that are in this family of languages."""
        self.root = root
        self.paths = paths
        self.code = code
        #: Files that the configuration was found to rest on, whatever their names.
        self.consulted: set[str] = set()

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        """Adds ``/name`` to ``needs`` for each place that it tried, since a file there would change the answer."""
        return OUTSIDE

    def is_source(self, origin: str, specifier: str) -> bool:
        """Whether a lost module would be a file of code, and not an asset or something that a tool makes up."""
        return True

    def submodule(self, package: Thing, name: str, needs: set[str]) -> Thing | None:
        """The module that ``package.name`` is, though the package does not import it."""
        return None

    def declared(self, file_name: str, pattern: re.Pattern[str]) -> dict[str, list[str]]:
        """The folders of modules or crates, by the name that their manifest gives."""
        found: dict[str, list[str]] = {}
        for path in self.paths:
            folder, _, name = path.rpartition("/")
            if name == file_name and (declared := pattern.search(read_source(self.root / path) or "")):
                found.setdefault(declared[1], []).append(folder)
        return found


def folders_upward(path: str) -> Iterator[str]:
    """For ``a/b/c``: ``"a/b"``, ``"a"`` and ``""``."""
    while path:
        path = path.rpartition("/")[0]
        yield path


def join(folder: str, *relative: str) -> str:
    """A normal path, with "" for the root."""
    path = posixpath.normpath(posixpath.join(folder, *relative))
    return "" if path == "." else path


def nearest(paths: list[str], origin: str) -> str:
    """The path that shares the most folders with ``origin``."""

    def shared(path: str) -> int:
        return sum(takewhile(bool, map(operator.eq, path.split("/"), origin.split("/"))))

    return min(paths, key=lambda path: (-shared(path), len(path), path))
