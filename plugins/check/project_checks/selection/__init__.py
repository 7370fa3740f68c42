"""Chooses the tests that a change may affect, the nearest first.

Imports and calls come from the code index. Without it, or while it is first built, names and words alone decide.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import trio

from vagus import Actor, Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.dependents import Dependents, Edit, FindDependents
from vagus.bus.topics.probes import LineRange
from vagus.bus.topics.syntax import Outline, ParsedFile, ParseFiles
from vagus.plugins.check.project_checks.selection.nearness import Clues, distances
from vagus.plugins.check.project_checks.selection.reach import Reach, run_on_loading
from vagus.plugins.check.project_checks.selection.scope import affected_files
from vagus.plugins.check.project_checks.selection.suite import Suite, Update
from vagus.plugins.check.shared.diff_words import removed_definitions

#: How long the index is waited for: a third of a stop's wait, and hardly at all while it is known to be behind.
WAIT_SECONDS, SHORT_WAIT_SECONDS = 5.0, 0.5


class Lead(Value):
    test: str
    #: 0: the changed file is this test. Smaller is nearer, and the distances of different files can be compared.
    distance: int
    #: Of the changed file: the changed functions that the test is shown to reach by resolved calls, and the changed
    #: top-level lines if it loads the file.
    reached: tuple[LineRange, ...] = ()


class _Ranking(NamedTuple):
    leads: list[Lead]
    #: What it rests on.
    change: Change
    dependents: Dependents | None
    words: set[str]


class Selector:
    def __init__(self, owner: Actor) -> None:
        self._owner = owner
        self._suite = Suite(owner.project.root)
        self._turn = trio.Lock()
        self._edits: dict[Change, Edit] = {}
        self._rankings: dict[str, _Ranking] = {}
        #: The files that the index has yet to be told of.
        self._written: set[str] = set()
        self._is_index_behind = False

    async def leads(self, changes: Sequence[Change], tests: Collection[str], revision: int) -> dict[str, list[Lead]]:
        """For each changed path, all the tests that it may affect, the nearest first. Do not alter the lists."""
        if not changes or not tests:
            return {change.path: [] for change in changes}
        async with self._turn:
            await trio.to_thread.run_sync(self._take_in, changes, tests)
            wait = SHORT_WAIT_SECONDS if self._is_index_behind else WAIT_SECONDS
            query = FindDependents(tuple(self._edits.values()), tuple(self._written), wait)
            found = await self._owner.try_ask(query) or {}
            self._written, self._is_index_behind = set(), not found
            due = [change for change in changes if not self._is_ranked(change, found.get(change.path))]
            parsed = await self._owner.try_ask(ParseFiles(tuple(one.path for one in due if found), "outline")) or {}
            for change in due:
                outline = parsed.get(change.path, ParsedFile()).outline
                ranking = await trio.to_thread.run_sync(self._rank, change, found.get(change.path), outline)
                self._rankings[change.path] = ranking
            self._rankings = {change.path: self._rankings[change.path] for change in changes}
            return {path: ranking.leads for path, ranking in self._rankings.items()}

    def _take_in(self, changes: Sequence[Change], tests: Collection[str]) -> None:
        is_first = not self._suite.files
        update = self._suite.update(tests)
        self._rankings = {path: one for path, one in self._rankings.items() if _survives(one, update)}
        self._written.update(change.path for change in self._edits.keys() ^ set(changes))
        self._written.update(() if is_first else update.paths)
        self._edits = {change: self._edits.get(change) or _as_edit(change) for change in changes}

    def _is_ranked(self, change: Change, dependents: Dependents | None) -> bool:
        known = self._rankings.get(change.path)
        return known is not None and known.change == change and known.dependents is dependents

    def _rank(self, change: Change, dependents: Dependents | None, outline: Outline | None) -> _Ranking:
        suite, known = self._suite, dependents or Dependents()
        clues = Clues(change, known)
        reach = Reach(change.path, known, run_on_loading(change, outline), suite)
        by_file = distances(change.path, clues, known, suite, affected_files(change.path, known, suite))
        leads = []
        for distance, test in sorted((distance, test) for test, distance in by_file.items()):
            reached = _whole(change) if test == change.path else reach.of(test)
            leads.append(Lead(test, distance, tuple(sorted(set(reached)))))
        return _Ranking(leads, change, dependents, {*clues.definitions, *clues.words, *clues.parts})


def _as_edit(change: Change) -> Edit:
    return Edit(change.path, change.lines, tuple(sorted(removed_definitions(change))), change.kind == "deleted")


def _survives(ranking: _Ranking, update: Update) -> bool:
    return not update.touches_all and ranking.words.isdisjoint(update.words)


def _whole(change: Change) -> list[LineRange]:
    """A test that is run runs its own lines."""
    return [(min(change.lines), max(change.lines))] if change.lines else []
