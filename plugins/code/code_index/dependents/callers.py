"""Walks the index's edges backwards from some definitions, the nearest first and only so far."""

import heapq
import sqlite3
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from vagus.bus.topics.dependents import CallPath, User
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index import symbols
from vagus.plugins.code.code_index.symbols import Row

#: A walk reads about this many edges. What lies further off is ordered by imports.
MOST_EDGES = 3000
#: How far apart the ends of an edge are.
CALL, MENTION, GUESS = 1.0, 1.2, 1.4
#: From a member to its class, whose users may run it without naming it.
MEMBER = 1.0


class Edge(NamedTuple):
    origin: int
    target: int
    #: No expression spells it out: it leads from a class to its constructor, or from a function to one inside it.
    is_implied: bool
    calls: bool
    guess: bool


_EDGES = "SELECT DISTINCT origin, target, col < 0, calls, guess FROM edges"


class Footprint:
    """The edges that a walk has read, in short. They tell whether it would end the same after a file was relinked."""

    def __init__(self) -> None:
        self.targets: set[int] = set()
        self._sums: dict[int, int] = defaultdict(int)

    def add(self, target: int, edges: list[Edge]) -> None:
        self.targets.add(target)
        for edge in edges:
            self._sums[edge.origin >> tables.KEY_BITS] += hash(edge)

    def agrees_with(self, file: int, edges: list[Edge]) -> bool:
        return self._sums.get(file, 0) == sum(hash(edge) for edge in edges if edge.target in self.targets)


def edges_from(db: sqlite3.Connection, file: int) -> list[Edge]:
    return list(map(Edge._make, db.execute(f"{_EDGES} WHERE origin BETWEEN ? AND ?", tables.id_range(file))))


class Walk:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._rows: dict[int, Row] = {}
        self._edges: dict[int, list[Edge]] = {}
        self.footprint = Footprint()

    def users(self, starts: Mapping[Row, float], functions: list[Row]) -> dict[str, User]:
        """Call paths are looked for to `functions`, which are among the `starts`."""
        self._rows.update((row.id, row) for row in starts)
        steps: dict[str, dict[str, float]] = defaultdict(dict)
        for row, distance in self._nearest(starts):
            steps[row.path].setdefault(row.name, distance)
        paths: dict[str, list[CallPath]] = defaultdict(list)
        for function in functions:
            for path, found in self._call_paths(function).items():
                paths[path].append(CallPath(tuple(row.as_symbol() for row in found)))
        return {path: User(steps[path], tuple(paths[path])) for path in steps}

    def _nearest(self, starts: Mapping[Row, float]) -> Iterator[tuple[Row, float]]:
        waiting = sorted((distance, row.id) for row, distance in starts.items())
        seen: set[int] = set()
        edges_left = MOST_EDGES
        while waiting:
            distance, symbol = heapq.heappop(waiting)
            if symbol in seen:
                continue
            seen.add(symbol)
            yield self._rows[symbol], distance
            if edges_left <= 0:
                continue
            edges = self._read_edges_to(symbol)
            edges_left -= len(edges) + 1
            for edge in edges:
                length = GUESS if edge.guess else CALL if edge.calls else MENTION
                heapq.heappush(waiting, (distance + length, edge.origin))
            if owner := self._owner_of(self._rows[symbol]):
                heapq.heappush(waiting, (distance + MEMBER, owner.id))

    def _read_edges_to(self, symbol: int) -> list[Edge]:
        select = (
            f"SELECT DISTINCT origin, target, col < 0, calls, guess, {symbols.COLUMNS} FROM edges"
            f" JOIN symbols ON symbols.id = origin {symbols.FILE} WHERE target = ? LIMIT {MOST_EDGES}"
        )
        edges = self._edges[symbol] = []
        for found in self._db.execute(select, (symbol,)).fetchall():
            edges.append(Edge._make(found[:5]))
            self._rows[found[0]] = Row._make(found[5:])
        self.footprint.add(symbol, edges)
        return edges

    def _owner_of(self, member: Row) -> Row | None:
        key = member.key.rpartition(".")[0]
        if not key:
            return None
        owner = tables.symbol_id(member.id >> tables.KEY_BITS, key)
        if owner not in self._rows and (row := symbols.by_id(self._db, owner)):
            self._rows[owner] = row
        return self._rows.get(owner)

    def _call_paths(self, function: Row) -> dict[str, tuple[Row, ...]]:
        """The shortest from each file, over the edges that were read."""
        found: dict[str, tuple[Row, ...]] = {}
        seen = {function.id}
        waiting: list[tuple[Row, ...]] = [(function,)]
        for path in waiting:
            for edge in self._edges.get(path[0].id, ()):
                if edge.origin not in seen and _runs(edge, path[0]):
                    seen.add(edge.origin)
                    waiting.append((self._rows[edge.origin], *path))
                    found.setdefault(waiting[-1][0].path, waiting[-1])
        return found


def _runs(edge: Edge, target: Row) -> bool:
    """A function inside another is taken for its callback, but a method of an object that it makes is not."""
    if edge.guess:
        return False
    return edge.calls or target.kind == ("function" if edge.is_implied else "property")
