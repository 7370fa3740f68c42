import sqlite3
from collections.abc import Iterable, Mapping
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, Flusher, Job, Refused, answers, on
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.code import RankHotspots
from vagus.bus.topics.dependents import Dependents, FindDependents
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.graph import (
    CallChain,
    CallNode,
    ChainMetadata,
    CodeGraph,
    ExploreGraph,
    FlowSummary,
    FlowTarget,
    TraceCalls,
)
from vagus.bus.topics.index import (
    Callee,
    FileMatches,
    FindSymbols,
    FunctionMatches,
    IndexStatus,
    ListCallees,
    ManageIndex,
    MatchFiles,
    MatchFunctions,
    SearchCode,
    SearchHit,
    SearchMetadata,
    SearchResults,
    Symbols,
)
from vagus.bus.topics.sentences import Wording, coded, say
from vagus.codec import well_formed
from vagus.plugins.code.code_index import call_chains, functions, search, subgraphs, symbols, unresolved, vectors
from vagus.plugins.code.code_index.data_flow import FlowTracer
from vagus.plugins.code.code_index.dependents import DependentFinder
from vagus.plugins.code.code_index.indexer import Indexer
from vagus.plugins.code.code_index.semantic import SemanticSearch, Settings
from vagus.plugins.code.code_index.store import MIGRATIONS, erase_unmasked
from vagus.plugins.code.shared.features import SWITCH_FILE, disabled_message, is_enabled
from vagus.plugins.code.shared.languages import Languages, unparsed_warnings
from vagus.plugins.toolkit.repository.own_code import WARM_UP_SECONDS, is_worth_watching
from vagus.plugins.toolkit.repository.project_files import ignored_paths
from vagus.plugins.toolkit.search.embeddings import Vector

GRAPH_HITS = 10
#: Hotspots only nudge the order of files, so old ones will do.
HOTSPOT_SECONDS = 300.0

#: A change to one of these may move any file across a boundary.
_RULE_FILES = (".gitattributes", "config/boundaries.yaml", SWITCH_FILE)
_STALE = say("search.stale", "The index is still catching up, so recent changes may be missing.")


class CodeIndex(Actor):
    settings: Settings

    async def start(self) -> None:
        self.store = await self.open_store(MIGRATIONS, setup=erase_unmasked)
        self._languages = Languages(self.provided("languages"))
        self._semantic = SemanticSearch(self, self.store, self.settings)
        self._indexer = Indexer(self, self.store, self._languages, self._semantic.follow_index)
        await self._indexer.open()
        self._dependents = DependentFinder(self.project.root)
        self._hotspots: dict[str, float] = {}
        self._hotspots_at = float("-inf")
        self._ranking = Job(self, self._rank_hotspots)
        if is_worth_watching(self):
            Flusher(self, WARM_UP_SECONDS, self._indexer.begin).touch()

    def figures(self) -> Mapping[str, float]:
        return {"updating": self._indexer.job.running}

    @on(FilesChanged)
    def on_files(self, event: FilesChanged) -> None:
        self._indexer.is_watched = True
        paths = [change.path for change in event.changes]
        self._indexer.note(None if event.rescan or any(path.endswith(_RULE_FILES) for path in paths) else paths)

    @on(FileEdited)
    async def on_edit(self, event: FileEdited) -> None:
        if self._indexer.is_watched:
            return
        if not await trio.to_thread.run_sync(ignored_paths, self.project.root, [event.path]):
            self._indexer.note([event.path])

    @answers(ManageIndex)
    async def manage(self, query: ManageIndex) -> IndexStatus:
        if query.action == "build":
            await self._indexer.build()
            self._semantic.job.request()
            await self._semantic.job.wait()
        elif query.action == "clear":
            await self._indexer.clear()
        return await self.store.read(lambda db: self._semantic.describe(db, self._indexer.status(db)))

    @answers(SearchCode)
    async def search_code(self, query: SearchCode) -> SearchResults:
        text = _given(query.query, say("search.no_words", "Give some words to search for."))
        stale = await self._indexer.catch_up()
        began = trio.current_time()
        vector, warnings = await self._semantic.vector_of(text) if query.mode == "semantic" else (None, [])
        embedder = self._semantic.embedder if vector else None
        source = embedder.provider if embedder else "keyword"
        hits = await self.store.read(partial(self._search, text=text, limit=query.limit, vector=vector, source=source))
        metadata = SearchMetadata(source, round((trio.current_time() - began) * 1000, 1))
        notes = (*warnings, *[_STALE] * stale)
        model = embedder.model if embedder else None
        return SearchResults(text, source, model, hits, metadata, tuple(map(str, notes)), stale, coded=coded(*notes))

    @answers(MatchFiles)
    async def match_files(self, query: MatchFiles) -> FileMatches:
        def read(db: sqlite3.Connection) -> FileMatches:
            question = search.read_question(db, well_formed(query.text))
            return FileMatches(tuple(search.match_files(db, question, query.limit, query.roles)), stale)

        stale = await self._indexer.catch_up(wait=query.wait)
        return await self.store.read(read)

    @answers(MatchFunctions)
    async def match_functions(self, query: MatchFunctions) -> FunctionMatches:
        stale = await self._indexer.catch_up(wait=query.wait)
        return replace(await self.store.read(partial(functions.match_functions, query=query)), stale=stale)

    @answers(ListCallees)
    async def list_callees(self, query: ListCallees) -> tuple[Callee, ...]:
        return await self.store.read(partial(functions.list_callees, symbols=query.symbols))

    @answers(FindDependents)
    async def find_dependents(self, query: FindDependents) -> dict[str, Dependents]:
        self._indexer.note(list(query.written) if self._indexer.is_watched else None)
        find = partial(self._dependents.find, edits=query.edits)
        return await self._indexer.read_current(find, query.wait_seconds) or {}

    @answers(FindSymbols)
    async def find_symbols(self, query: FindSymbols) -> Symbols:
        def read(db: sqlite3.Connection) -> Symbols:
            rows = [row for name in query.names for row in symbols.definitions(db, name)[:20]]
            rows += filter(None, (symbols.at_position(db, path, line) for path, line in query.positions))
            paths = [path for ending in query.paths for path in symbols.paths_ending(db, ending)]
            return Symbols(tuple(row.as_symbol() for row in rows), tuple(dict.fromkeys(paths)), stale)

        stale = await self._indexer.catch_up(wait=query.wait)
        return await self.store.read(read)

    @answers(TraceCalls)
    async def trace_calls(self, query: TraceCalls) -> CallChain:
        name = _given(query.symbol, "Name the function to trace.")
        depth, warnings = _clamp(query.depth, call_chains.MAX_DEPTH)
        flows = query.trace_data_flow and is_enabled(self.project.root, "data_flow_tracing")
        if query.trace_data_flow and not flows:
            warnings.append(disabled_message("data_flow_tracing").text)
        stale = await self._indexer.catch_up()

        def read(db: sqlite3.Connection) -> CallChain:
            rows = symbols.definitions(db, name)
            rows = [row for row in rows if row.kind != "field"] or rows
            chain = call_chains.trace_chain(db, rows, query.direction, depth)
            trees = chain.trees or (CallNode(name, not_found=True),)
            metadata = ChainMetadata(depth, chain.truncated)
            names = [name.replace("::", ".")] if query.direction != "callees" or not rows else []
            lost = unresolved.warnings(
                db, chain.called, chain.calling, calls_only=True, undefined=[] if rows else names
            )
            notes = (*warnings, *self._unparsed(db, names), *lost, *[_STALE.text] * stale)
            reply = CallChain("1.0", name, query.direction, chain.has_cycle, trees, metadata, notes, stale)
            if not flows:
                return reply
            found, parameters = FlowTracer(db, self.project.root, self._languages).trace(rows[0]) if rows else ([], 0)
            summary = FlowSummary(len(found), len({flow.source for flow in found}), parameters)
            source = FlowTarget(rows[0].path, rows[0].line, rows[0].name) if rows else None
            return replace(reply, source=source, data_flows=tuple(found), flow_summary=summary)

        return await self.store.read(read)

    @answers(ExploreGraph)
    async def explore_graph(self, query: ExploreGraph) -> CodeGraph:
        text = _given(query.query, "Give a symbol, or some words to look for.")
        depth, warnings = _clamp(query.depth, subgraphs.MAX_DEPTH)
        if not (enabled := is_enabled(self.project.root, "subgraph_retrieval")):
            warnings.append(disabled_message("subgraph_retrieval").text)
        if abs(self.now() - self._hotspots_at) > HOTSPOT_SECONDS:
            self._hotspots_at = self.now()
            self._ranking.request()
        stale = await self._indexer.catch_up()
        if not self.project.daemon:
            await self._ranking.wait()

        def read(db: sqlite3.Connection) -> CodeGraph:
            hits = self._search(db, text, GRAPH_HITS)
            seeds = subgraphs.find_seeds(db, text, hits) if enabled else {}
            graph = subgraphs.explore(db, self.project.root, seeds, hits, depth, query.budget, self._hotspots)
            unparsed = self._unparsed(db, [row.name for row in seeds] or [text] if enabled else [])
            notes = (*warnings, *unparsed, *graph.warnings, *[_STALE.text] * stale)
            return replace(graph, warnings=notes, stale=stale)

        return await self.store.read(read)

    def _unparsed(self, db: sqlite3.Connection, names: Iterable[str]) -> tuple[str, ...]:
        problems = symbols.unparsed_mentions(db, self.project.root, self._languages, names)
        return tuple(map(str, unparsed_warnings(problems, "calls in these files that mention the name are missing")))

    def _search(
        self, db: sqlite3.Connection, text: str, limit: int, vector: "Vector | None" = None, source: str = "keyword"
    ) -> tuple[SearchHit, ...]:
        question = search.read_question(db, text)
        places = [
            search.Place(match.path, match.score * question.role_weight(match.role), match.symbol, match.line_range)
            for match in search.match_files(db, question, max(limit, search.CANDIDATES))
        ]
        if vector:
            places = vectors.fuse(db, question, vector, places, source)
        elif " " not in text:  # whoever types a bare name wants its definition first
            best = max((place.score for place in places), default=1.0)
            defined = {row.path: row for row in reversed(symbols.definitions(db, text)[:3]) if row.kind != "field"}
            places = [
                search.Place(
                    row.path, best * (1.2 if row.role == "source" else 0.8), row.name, (row.line, row.end_line)
                )
                for row in reversed(defined.values())
            ] + [place for place in places if place.path not in defined]
            places.sort(key=lambda place: -place.score)
        return search.show_hits(self.project.root, question, places[:limit])

    async def _rank_hotspots(self) -> None:
        ranked = await self.try_ask(RankHotspots())
        spots = [spot for spot in ranked.hotspots if spot.score] if ranked else []
        self._hotspots = {spot.file: spot.score / spots[0].score for spot in spots}


def _given(text: str, request: Wording) -> str:
    if not text.strip():
        raise Refused(request)
    return well_formed(text.strip())


def _clamp(depth: int, most: int) -> tuple[int, list[str]]:
    allowed = min(max(depth, 1), most)
    return allowed, [] if allowed == depth else [f"Depth {depth} was changed to {allowed}: it runs from 1 to {most}."]
