"""The files that import each file. They are kept in memory, since a walk may pass every one of them."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from vagus.plugins.code.code_index.edges.modules import guessed_name, names_of

_decode_modules = msgspec.msgpack.Decoder(dict[str, bool]).decode


class Relinked(NamedTuple):
    """The files that were linked anew or removed, and the modules whose importers changed."""

    files: set[int]
    modules: set[str]


class Importers:
    def __init__(self) -> None:
        self._turn = 0
        self._files: dict[int, tuple[str, bytes]] = {}
        #: For each module, its importers and whether they always load it.
        self._of: dict[str, dict[str, bool]] = defaultdict(dict)
        self._names: dict[str, list[str]] = {}

    def update(self, db: sqlite3.Connection) -> Relinked:
        relinked = Relinked(set(), set())
        select = "SELECT turn, file, path, modules FROM imports JOIN files ON id = file WHERE turn > ? ORDER BY turn"
        rows = db.execute(select, (self._turn,)).fetchall()
        added = sum(file not in self._files for _, file, _, _ in rows)
        if db.execute("SELECT count(*) FROM imports").fetchone()[0] != len(self._files) + added:
            for file in self._files.keys() - {file for (file,) in db.execute("SELECT file FROM imports")}:
                path, modules = self._files.pop(file)
                self._replace(path, _decode_modules(modules), {}, relinked)
                self._names.pop(path, None)
                relinked.files.add(file)
        for turn, file, path, modules in rows:
            before = _decode_modules(self._files[file][1]) if file in self._files else {}
            self._replace(path, before, _decode_modules(modules), relinked)
            self._turn, self._files[file], self._names[path] = turn, (path, modules), _possible_names(path)
            relinked.files.add(file)
        return relinked

    def possible(self, paths: Iterable[str], modules: Iterable[str]) -> tuple[dict[str, int], set[str]]:
        """All that may load some files or modules, with their distances, and the modules that were looked up."""
        found = dict.fromkeys(paths, 0)
        names = {*modules, *(name for path in found for name in _possible_names(path))}
        looked_up: set[str] = set()
        distance = 0
        while names:
            looked_up |= names
            distance += 1
            importers = set[str]().union(*(self._of.get(name, ()) for name in names)).difference(found)
            found.update(dict.fromkeys(importers, distance))
            names = {name for path in importers for name in self._names[path]} - looked_up
        return found, looked_up

    def sure(self, path: str) -> dict[str, str]:
        """All that always load a file, each with the one that it imports on the way."""
        found = {path: ""}
        waiting = [path]
        for loaded in waiting:
            for importer in self._loading(loaded):
                if importer not in found:
                    found[importer] = loaded
                    waiting.append(importer)
        return found

    def _loading(self, path: str) -> Iterator[str]:
        return (importer for name in names_of(path) for importer, is_sure in self._of.get(name, {}).items() if is_sure)

    def _replace(self, path: str, before: dict[str, bool], after: dict[str, bool], relinked: Relinked) -> None:
        for module, _ in before.items() ^ after.items():
            relinked.modules.add(module)
            if module in after:
                self._of[module][path] = after[module]
            else:
                del self._of[module][path]


def _possible_names(path: str) -> list[str]:
    return [*names_of(path), guessed_name(path, is_ours=True)]
