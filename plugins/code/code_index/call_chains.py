"""Trees of callers and callees, grown a level at a time so that the nearest calls are never cut for distant ones."""

import sqlite3
from collections import deque
from dataclasses import dataclass, field

from vagus.bus.topics.graph import CallNode
from vagus.plugins.code.code_index.symbols import Neighbour, Row, neighbours

MAX_DEPTH = 4
MOST_DEFINITIONS = 8
#: The symbol's own callers and callees, on each side.
MOST_DIRECT = 200
#: Further out: for one function, and in all.
MOST_BRANCHES = 10
MOST_INDIRECT = 80


@dataclass
class _Node:
    row: Row
    above: frozenset[int]
    edge: Neighbour | None = None
    sides: dict[bool, list["_Node"]] = field(default_factory=dict)
    omitted: int = 0


@dataclass
class Chain:
    trees: tuple[CallNode, ...] = ()
    has_cycle: bool = False
    truncated: bool = False
    #: Those whose callers were looked up, and those whose callees were.
    called: list[Row] = field(default_factory=list)
    calling: list[Row] = field(default_factory=list)


def trace_chain(db: sqlite3.Connection, roots: list[Row], direction: str, depth: int) -> Chain:
    chain = Chain(truncated=len(roots) > MOST_DEFINITIONS)
    tops = [_Node(row, frozenset()) for row in roots[:MOST_DEFINITIONS]]
    sides = {"callers": [True], "callees": [False], "both": [True, False]}[direction]
    waiting = deque((top, incoming) for top in tops for incoming in sides)
    room = dict.fromkeys(sides, MOST_INDIRECT // len(sides))
    expanded = set()
    while waiting:
        node, incoming = waiting.popleft()
        if node.row.id in node.above:
            chain.has_cycle = True
            continue
        if len(node.above) == depth or (node.row.id, incoming) in expanded:
            continue
        expanded.add((node.row.id, incoming))
        (chain.called if incoming else chain.calling).append(node.row)
        distinct: dict[int, Neighbour] = {}
        for edge in neighbours(db, node.row.id, incoming=incoming, calls_only=True):
            distinct.setdefault(edge.row.id, edge)
        edges = list(distinct.values())[: min(MOST_BRANCHES, room[incoming]) if node.above else MOST_DIRECT]
        room[incoming] -= len(edges) if node.above else 0
        node.omitted += len(distinct) - len(edges)
        chain.truncated |= node.omitted > 0
        node.sides[incoming] = [_Node(edge.row, node.above | {node.row.id}, edge) for edge in edges]
        waiting.extend((child, incoming) for child in node.sides[incoming])
    chain.trees = tuple(_freeze(top, None) for top in tops)
    return chain


def _freeze(node: _Node, incoming: bool | None) -> CallNode:
    def side(which: bool) -> tuple[CallNode, ...] | None:
        children = tuple(_freeze(child, which) for child in node.sides.get(which, ()))
        return children if children or incoming in (None, which) else None

    return CallNode(
        symbol_id=node.row.label,
        file_path=node.row.path,
        line=node.row.line,
        depth=len(node.above),
        callers=side(True),
        callees=side(False),
        is_cycle=node.row.id in node.above,
        type=None if incoming is None else "caller" if incoming else "callee",
        call_line=node.edge.line if node.edge else None,
        guess=bool(node.edge and node.edge.guess),
        omitted=node.omitted,
    )
