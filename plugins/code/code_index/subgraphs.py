"""The code around a question: the symbols that match it, and their neighbours, until the token budget is spent."""

import heapq
import re
import sqlite3
from collections.abc import Mapping
from pathlib import Path

from vagus import codec
from vagus.bus.topics.graph import CodeGraph, GraphCandidate, GraphEdge, GraphMetadata, GraphNode, Subgraph
from vagus.bus.topics.index import SearchHit
from vagus.plugins.code.code_index import unresolved
from vagus.plugins.code.code_index.symbols import Row, at_position, definitions, neighbours
from vagus.plugins.toolkit.search.mentions import code_names
from vagus.plugins.toolkit.source.files import masked_lines, read_source

MAX_DEPTH = 5
#: JSON with paths in it is denser than prose.
BYTES_PER_TOKEN = 3.5
#: What the reply takes with nothing in it.
FRAME_TOKENS = 150
#: The plain list may take this much of the budget before the graph has had its turn.
HITS_SHARE = 0.25
MOST_SEEDS = 5
MOST_NEIGHBOURS = 20
MOST_CANDIDATES = 10
#: What a step keeps of the relevance, by how it is taken.
CALL, MENTION, GUESS, NOT_SOURCE = 0.6, 0.45, 0.7, 0.4
WEIGHTS = {"relevance": 0.6, "distance": 0.25, "hotspot": 0.15}

_ONE_NAME = re.compile(r"[\w$./:#-]+(\(\))?")


class Budget:
    def __init__(self, limit: int) -> None:
        self.limit = limit
        self.spent = 0
        self.exceeded = False

    def affords(self, *parts: object, share: float = 1.0) -> bool:
        """Spend what these take, if there is that much left."""
        cost = round(len(codec.encode(parts)) / BYTES_PER_TOKEN)
        if self.spent + cost > (self.limit - min(FRAME_TOKENS, self.limit // 4)) * share:
            self.exceeded |= share == 1.0
            return False
        self.spent += cost
        return True


def find_seeds(db: sqlite3.Connection, query: str, hits: tuple[SearchHit, ...]) -> dict[Row, float]:
    """A name stands for its definitions alone. A question also gets the symbols that search found."""
    query = query.strip()
    names = code_names(query)
    if _ONE_NAME.fullmatch(query) and ((exact := definitions(db, query)) or names):
        return dict.fromkeys(exact[:MOST_SEEDS], 1.0)
    seeds = {row: 1.0 for name in names[:MOST_SEEDS] for row in definitions(db, name)[:2]}
    for hit in hits[:MOST_SEEDS]:
        found = definitions(db, f"{hit.file}::{hit.symbol}") if hit.symbol else []
        if row := found[0] if found else at_position(db, hit.file, hit.line_range[0]):
            seeds.setdefault(row, hit.score * 0.9)
    return seeds


def explore(
    db: sqlite3.Connection,
    root: Path,
    seeds: Mapping[Row, float],
    hits: tuple[SearchHit, ...],
    depth: int,
    limit: int,
    hotspots: Mapping[str, float],
) -> CodeGraph:
    budget = Budget(limit)
    listed = [hit for hit in hits if budget.affords(hit, share=HITS_SHARE if seeds else 1.0)]
    walk = _Walk(db, root, budget, hotspots)
    walk.grow(seeds, depth)
    listed = [hit for hit in hits if hit in listed or budget.affords(hit)]
    candidates = tuple(sorted(walk.files.values(), key=lambda one: -one.priority))
    metadata = GraphMetadata(
        depth, budget.spent, limit, len(walk.foreign), budget.exceeded, len(candidates), depth, WEIGHTS
    )
    graph = Subgraph(tuple(walk.nodes.values()), tuple(walk.edges.values()))
    warnings = unresolved.warnings(db, walk.expanded, walk.expanded, calls_only=False)
    return CodeGraph(budget.spent, graph, candidates, tuple(listed), metadata, warnings)


class _Walk:
    def __init__(self, db: sqlite3.Connection, root: Path, budget: Budget, hotspots: Mapping[str, float]) -> None:
        self._db = db
        self._root = root
        self._budget = budget
        self._hotspots = hotspots
        self._texts: dict[str, str] = {}
        self.nodes: dict[str, GraphNode] = {}
        self.edges: dict[tuple[str, str], GraphEdge] = {}
        self.files: dict[str, GraphCandidate] = {}
        self.foreign: set[int] = set()
        #: Those whose neighbours were looked up.
        self.expanded: list[Row] = []

    def grow(self, seeds: Mapping[Row, float], depth: int) -> None:
        waiting: list[tuple[float, int, int, Row, GraphEdge | None]]
        waiting = sorted((-score, order, 0, row, None) for order, (row, score) in enumerate(seeds.items()))
        order = len(waiting)
        while waiting and not self._budget.exceeded:
            worth, _, distance, row, edge = heapq.heappop(waiting)
            if row.boundary != "user":
                self.foreign.add(row.id)
            elif self._add(row, -worth, distance, edge) and distance < depth:
                self.expanded.append(row)
                for incoming in (False, True):
                    found = neighbours(self._db, row.id, incoming=incoming, calls_only=False, limit=300)
                    for other in list({one.row.id: one for one in reversed(found)}.values())[::-1][:MOST_NEIGHBOURS]:
                        kept = (CALL if other.calls else MENTION) * (GUESS if other.guess else 1)
                        kept *= 1 if other.row.role == "source" else NOT_SOURCE
                        ends = (other.row.label, row.label) if incoming else (row.label, other.row.label)
                        link = GraphEdge(*ends, "calls" if other.calls else "refs", other.guess)
                        heapq.heappush(waiting, (worth * kept, order := order + 1, distance + 1, other.row, link))

    def _add(self, row: Row, relevance: float, distance: int, edge: GraphEdge | None) -> bool:
        """Add a symbol with the edge that led to it. True if the symbol is new."""
        edges = {(edge.origin, edge.to): edge} if edge and (edge.origin, edge.to) not in self.edges else {}
        if row.label in self.nodes:
            if edges and self._budget.affords(edge):
                self.edges |= edges
            return False
        if row.path not in self._texts:
            self._texts[row.path] = read_source(self._root / row.path) or ""
        text = self._texts[row.path]
        signature = "" if row.name.startswith("<") else "".join(masked_lines(text, row.line, row.line)).strip()[:100]
        node = GraphNode(row.label, row.path, round(relevance, 3), distance, row.line, signature)
        files = {}
        if row.path not in self.files and len(self.files) < MOST_CANDIDATES:
            hotspot = round(self._hotspots.get(row.path, 0.0), 3)
            parts = {"relevance": relevance, "distance": 1 / (1 + distance), "hotspot": hotspot}
            fused = round(sum(WEIGHTS[name] * part for name, part in parts.items()), 3)
            tokens = len(text) // 4
            files[row.path] = GraphCandidate(row.path, node.relevance_score, fused, hotspot, distance, fused, tokens)
        if not self._budget.affords(node, *edges.values(), *files.values()):
            return False
        self.nodes[row.label] = node
        self.edges |= edges
        self.files |= files
        return True
