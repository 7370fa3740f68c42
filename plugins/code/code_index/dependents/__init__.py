"""Finds what depends on an edit. The same edits are asked for again and again, so an answer is kept while it holds."""

import sqlite3
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from vagus.bus.topics.dependents import Dependents, Edit
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index import symbols
from vagus.plugins.code.code_index.dependents import callers, starts
from vagus.plugins.code.code_index.dependents.importers import Importers, Relinked
from vagus.plugins.code.code_index.edges.modules import guessed_name

#: How far from the changed lines the rest of their file is, and code that names the file or what it lost.
SAME_FILE, NAMING = 2.5, 1.0
#: After more files than these were linked anew, as by a checkout, answering again is quicker than comparing.
MOST_COMPARED = 200


class _Answer(NamedTuple):
    dependents: Dependents
    #: What it rests on: the edited file's id, the modules whose importers were looked up, and edges.
    file: int
    modules: set[str]
    footprint: callers.Footprint


class DependentFinder:
    """It blocks, and is for one thread at a time."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self._importers = Importers()
        self._answers: dict[Edit, _Answer] = {}

    def find(self, db: sqlite3.Connection, edits: Sequence[Edit]) -> dict[str, Dependents]:
        self._drop_outdated(db, self._importers.update(db))
        self._answers = {edit: self._answers.get(edit) or self._answer(db, edit) for edit in edits}
        return {edit.path: answer.dependents for edit, answer in self._answers.items()}

    def _drop_outdated(self, db: sqlite3.Connection, relinked: Relinked) -> None:
        if len(relinked.files) > MOST_COMPARED or not self._answers:
            self._answers = {}
            return
        edges = {file: callers.edges_from(db, file) for file in relinked.files}

        def holds(answer: _Answer) -> bool:
            if answer.file in relinked.files or not answer.modules.isdisjoint(relinked.modules):
                return False
            return all(answer.footprint.agrees_with(file, own) for file, own in edges.items())

        self._answers = {edit: answer for edit, answer in self._answers.items() if holds(answer)}

    def _answer(self, db: sqlite3.Connection, edit: Edit) -> _Answer:
        definitions = symbols.in_file(db, edit.path)
        changed, top_level = starts.around(definitions, edit.lines)
        naming = [] if definitions else list(starts.naming(db, self._root, edit.path))
        former_names = [guessed_name(edit.path, is_ours=False)] if edit.is_deleted else []
        importers, modules = self._importers.possible([edit.path, *(row.path for row in naming)], former_names)
        distances = dict.fromkeys(definitions, SAME_FILE)
        distances |= dict.fromkeys([*naming, *starts.using_what_is_gone(db, edit, importers)], NAMING)
        distances |= dict.fromkeys(changed, 0.0)
        walk = callers.Walk(db)
        dependents = Dependents(
            changed=tuple(row.as_symbol() for row in changed),
            users=walk.users(distances, [row for row in changed if row.kind in starts.RUNNABLE]),
            importers=importers,
            loaders=self._importers.sure(edit.path) if top_level and definitions else {},
        )
        return _Answer(dependents, definitions[0].id >> tables.KEY_BITS if definitions else 0, modules, walk.footprint)
