"""Questions for the code index: search, symbols and a prompt's intent. Call chains are in ``graph``.

Paths are relative to the root, with forward slashes. Lines start at 1. A symbol's id is ``path::Class.method``.
A reply marked ``stale`` was given while the index was catching up; ask ``ManageIndex(action="build")`` to wait for it.
"""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.code import Switchable
from vagus.bus.topics.sentences import Sentence

#: Long enough for a pasted stack trace or bug report.
MAX_TEXT = 100_000
#: Outside the daemon every query first brings the index up to date, and a large tree's first build takes minutes.
BUILD_SECONDS = 900.0

Text = Annotated[str, Meta(max_length=MAX_TEXT)]
#: What a file is for. Search prefers source.
Role = Literal["source", "test", "example", "doc", "data"]


class IndexUpdated(Event):
    """The index has caught up with the files."""

    topic = "index.updated"

    files_changed: int
    duration_ms: float


class IndexStatus(Value):
    """What the index holds."""

    state: Literal["empty", "building", "ready"]
    files: int = 0
    symbols: int = 0
    edges: int = 0
    languages: dict[str, int] = msgspec.field(default_factory=dict)
    #: Files whose edges come from ``index.scip``.
    scip_files: int = 0
    #: While building: files done, and files to do.
    progress: tuple[int, int] | None = None
    #: Files that the last update read again or removed.
    files_changed: int = 0
    provider: str = "keyword"
    model: str | None = None
    dimension: int | None = None
    created: str | None = None
    updated: str | None = None
    size_bytes: int = 0
    durable: bool = True
    warnings: tuple[str, ...] = ()


class ManageIndex(Query[IndexStatus]):
    """Report on the code index, bring it up to date (build), or empty it (clear). It keeps itself current."""

    topic = "index.manage"
    agent_tool = "ci_index_status"
    side_effects = "local"
    time_limit = BUILD_SECONDS

    action: Literal["status", "build", "clear"] = "status"

    def agent_text(self, reply: IndexStatus) -> str:
        if reply.state == "empty":
            return "\n".join(["index: not initialised. It is built on first use.", *reply.warnings])
        progress = f" ({reply.progress[0]} of {reply.progress[1]} files)" if reply.progress else ""
        model = f"{reply.model}, {reply.dimension} dimensions" if reply.dimension else "none"
        return "\n".join(
            [
                f"index: {reply.state}{progress}",
                f"files: {reply.files} ({', '.join(f'{name} {n}' for name, n in reply.languages.items())})",
                f"symbols: {reply.symbols}, edges: {reply.edges}, files covered by SCIP: {reply.scip_files}",
                f"search: {reply.provider}, model: {model}",
                f"created: {reply.created}, updated: {reply.updated}, size: {reply.size_bytes} bytes",
                *warning_lines(reply.warnings),
            ]
        )


class MatchedLine(Value):
    """A line of a file that holds words of the query."""

    line: int
    text: str


class SearchHit(Value):
    """A file, and the part of it that matched best."""

    file: str
    #: 1 for the best hit; the others are relative to it.
    score: float
    source: str
    symbol: str | None
    line_range: tuple[int, int]
    lines: tuple[MatchedLine, ...] = ()

    def as_text(self) -> str:
        """``[score] path``, a ``---`` line, then the lines that matched, indented."""
        where = f"  {self.symbol} (lines {self.line_range[0]}-{self.line_range[1]})\n" if self.symbol else ""
        lines = "".join(f"  {line.line}: {line.text}\n" for line in self.lines)
        return f"[{self.score:.2f}] {self.file}\n---\n{where}{lines}"


class SearchMetadata(Value):
    """How a search was run."""

    provider: str
    latency_ms: float


class SearchResults(Value):
    """Files, best first. ``source`` is the provider that really answered."""

    query: str
    source: str
    model: str | None
    candidates: tuple[SearchHit, ...]
    metadata: SearchMetadata
    warnings: tuple[str, ...] = ()
    stale: bool = False
    schema_version: str = "1.0"
    coded: tuple[Sentence, ...] = ()


class SearchCode(Query[SearchResults]):
    """Find code by plain words, identifiers or paths. Gives ranked files with the symbol and lines that matched."""

    topic = "index.search"
    agent_tool = "ci_search"
    side_effects = "none"
    private = True
    time_limit = BUILD_SECONDS

    query: Text
    limit: Annotated[int, Meta(ge=1, le=1000)] = 10
    mode: Annotated[Literal["semantic", "keyword"], Meta(description="semantic adds embeddings, if set up")] = (
        "semantic"
    )

    def agent_text(self, reply: SearchResults) -> str:
        hits = [hit.as_text() for hit in reply.candidates] or ["No matches."]
        return "\n".join([*hits, *warning_lines(reply.warnings)]).rstrip()


class FileMatch(Value):
    """How well a file's words match a text, with the parts of the score for those who weigh them anew."""

    path: str
    role: Role
    #: The parts below, joined as search joins them, before any discount for the role.
    score: float
    #: BM25 of the whole file, of its best passage, of the names that it defines, and of its path.
    text_score: float
    passage_score: float
    name_score: float
    path_score: float
    #: The best passage.
    symbol: str | None
    line_range: tuple[int, int]
    #: The words of the text that it holds, rarest first, as stems.
    terms: tuple[str, ...]


class FileMatches(Value):
    """Files, best first."""

    files: tuple[FileMatch, ...]
    stale: bool = False


class MatchFiles(Query[FileMatches]):
    """Keyword search for other plugins: raw scores, and no file is read."""

    topic = "index.match_files"
    private = True
    time_limit = BUILD_SECONDS

    text: Text
    limit: Annotated[int, Meta(ge=1, le=1000)] = 50
    #: Empty for all.
    roles: tuple[Role, ...] = ()
    #: False answers at once from whatever is indexed.
    wait: bool = True


class Symbol(Value):
    """A definition. ``name`` includes what encloses it, as in ``Cart.total``."""

    path: str
    name: str
    kind: str
    line: int
    end_line: int
    role: Role = "source"


class Symbols(Value):
    """Definitions, and the indexed files that were asked for by name."""

    symbols: tuple[Symbol, ...] = ()
    paths: tuple[str, ...] = ()
    stale: bool = False


class FindSymbols(Query[Symbols]):
    """Look up definitions by exact name or by position, and files by the end of their path."""

    topic = "index.symbols"
    private = True
    time_limit = BUILD_SECONDS

    #: Such as ``total`` or ``Cart.total``.
    names: tuple[str, ...] = ()
    #: ``(path, line)``: the innermost definition there.
    positions: tuple[tuple[str, int], ...] = ()
    #: Such as ``cart.ts`` or ``src/cart.ts``.
    paths: tuple[str, ...] = ()
    #: False answers at once from whatever is indexed.
    wait: bool = True


class FunctionMatch(Value):
    """A function, a piece of a long one, or the lines between two, and how well it matches."""

    path: str
    symbol: str | None
    line_range: tuple[int, int]
    score: float
    #: Its words as stems, in order.
    terms: str


class FunctionMatches(Value):
    """The best functions, best first, and the best of each other file that matches."""

    functions: tuple[FunctionMatch, ...] = ()
    #: For each of their files, the BM25 score of each term that it holds, before the term's weight.
    files: dict[str, dict[str, float]] = msgspec.field(default_factory=dict)
    stale: bool = False


class MatchFunctions(Query[FunctionMatches]):
    """Keyword search for other plugins, function by function, where some terms matter more than others."""

    topic = "index.match_functions"
    private = True
    time_limit = BUILD_SECONDS

    #: The weight of each stem. 1 is usual.
    terms: dict[str, float]
    roles: tuple[Role, ...] = ("source",)
    #: Files to score even if they match badly.
    paths: tuple[str, ...] = ()
    #: False answers at once from whatever is indexed.
    wait: bool = True


class Callee(Value):
    """A definition that ``caller`` calls or mentions, and how many definitions do, counted up to 100."""

    caller: str
    symbol: Symbol
    callers: int


class ListCallees(Query[tuple[Callee, ...]]):
    """What these symbols call or mention, by their ids. Edges that rest only on a name are left out."""

    topic = "index.callees"
    time_limit = BUILD_SECONDS

    symbols: tuple[str, ...]


SignalType = Literal["explicit", "implicit", "historical", "code"]


class Signal(Value):
    """One clue to what a prompt is about."""

    type: SignalType
    weight: float
    match: str
    source: str


class RelevantFile(Value):
    """A file that a prompt is probably about, and why."""

    path: str
    reason: str
    symbol: str | None = None
    line: int | None = None


class Intent(Switchable):
    """What a prompt asks for. Small talk has no signals and no files."""

    prompt: str
    signals: tuple[Signal, ...] = ()
    #: At most five, best first, and only those with good evidence.
    files: tuple[RelevantFile, ...] = ()
    small_talk: bool = False
    #: The strongest signal of each type.
    weights: dict[str, float] = msgspec.field(default_factory=dict)
    total_weight: float = 0.0
    dominant_dimension: SignalType | None = None
    warnings: tuple[str, ...] = ()


class ReadIntent(Query[Intent]):
    """Read a prompt's four kinds of signal, and name the files that matter. The daemon never waits for a build."""

    topic = "intent.read"
    private = True
    time_limit = BUILD_SECONDS

    prompt: str
    #: The conversation's earlier prompts, and the files that it edited, oldest first.
    earlier_prompts: tuple[str, ...] = ()
    edited_files: tuple[str, ...] = ()
    #: The file at hand, and the place in it.
    file: str | None = None
    line: int | None = None
    function: str | None = None


def warning_lines(warnings: tuple[str, ...]) -> list[str]:
    """Warnings as an agent reads them."""
    return [f"warning: {warning}" for warning in warnings]
