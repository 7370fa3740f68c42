"""Questions about how the code hangs together: call chains, data flow and subgraphs. The code index answers them."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta

from vagus.bus.messages import Query, Value
from vagus.bus.topics.index import BUILD_SECONDS, SearchHit, Text, warning_lines


class FlowStep(Value):
    """One place that a value passes through."""

    symbol: str
    transform: Literal["literal", "expression", "call", "assignment", "return", "argument", "parameter", "default"]
    file: str
    line: int


class DataFlow(Value):
    """One way in which a value reaches a parameter. ``steps`` runs from the origin to the parameter."""

    parameter: str
    #: ``path:line`` of the value's origin.
    source: str
    #: ``path:line`` of the call that passes it.
    path: str
    sink: str
    arguments: str
    steps: tuple[FlowStep, ...]
    cycle_detected: bool = False
    truncated: bool = False
    flow_type: str = "parameter_pass"


class FlowSummary(Value):
    """Counts over the data flows of one function."""

    total_flows: int
    unique_sources: int
    parameter_count: int


class FlowTarget(Value):
    """The function whose parameters were traced."""

    file: str
    line: int
    function: str


class CallNode(Value, omit_defaults=True):
    """A function in a call chain, or ``{symbol_id, not_found: true}``."""

    symbol_id: str
    file_path: str | None = None
    #: Where it is defined.
    line: int | None = None
    depth: int | None = None
    callers: "tuple[CallNode, ...] | None" = None
    callees: "tuple[CallNode, ...] | None" = None
    is_cycle: bool | None = None
    type: Literal["caller", "callee"] | None = None
    #: The line of the call, in the caller's file.
    call_line: int | None = None
    #: The edge that leads here was matched by name alone, or holds only for some subclasses.
    guess: bool = False
    #: How many further callers and callees were left out, to keep the answer short.
    omitted: int = 0
    not_found: bool = False


class ChainMetadata(Value):
    """The limits that a call chain ran under."""

    max_depth: int
    truncated: bool = False


class CallChain(Value, omit_defaults=True):
    """One tree for each definition of the name, and the data flows if they were asked for."""

    schema_version: str
    target_symbol: str
    direction: str
    cycle_detected: bool
    call_chain: tuple[CallNode, ...]
    metadata: ChainMetadata
    warnings: tuple[str, ...]
    stale: bool
    source: FlowTarget | None = None
    data_flows: tuple[DataFlow, ...] | None = None
    flow_summary: FlowSummary | None = None


class TraceCalls(Query[CallChain]):
    """Who calls a function and what it calls, resolved through imports. Edges matched by name alone say `guess`."""

    topic = "index.calls"
    agent_tool = "ci_call_chain"
    side_effects = "none"
    time_limit = BUILD_SECONDS

    symbol: Annotated[str, Meta(max_length=1000, description="name, Class.method or path::name")]
    direction: Literal["callers", "callees", "both"] = "both"
    depth: Annotated[int, Meta(description="1 to 4")] = 3
    trace_data_flow: Annotated[bool, Meta(description="also show how values reach its parameters")] = False


class GraphNode(Value):
    """A symbol in a subgraph. ``depth`` counts edges from the nearest match."""

    id: str
    file_path: str
    relevance_score: float
    depth: int
    line: int
    signature: str


class GraphEdge(Value):
    """One symbol calls or mentions another."""

    origin: str = msgspec.field(name="from")
    to: str
    type: Literal["calls", "refs"]
    guess: bool = False

    def as_text(self) -> str:
        return f"{self.origin} --{self.type}--> {self.to}{' (guess)' if self.guess else ''}"


class Subgraph(Value):
    """Symbols and the edges between them."""

    nodes: tuple[GraphNode, ...] = ()
    edges: tuple[GraphEdge, ...] = ()


class GraphCandidate(Value):
    """A file worth reading. ``priority`` joins relevance, nearness in the graph and its hotspot score."""

    file_path: str
    relevance_score: float
    fusion_score: float
    hotspot: float
    distance: int
    priority: float
    tokens: int


class GraphMetadata(Value):
    """The limits that a subgraph was cut to."""

    graph_depth: int
    token_count: int
    budget: int
    boundary_filtered: int
    truncated: bool
    graph_candidates: int
    fusion_depth: int
    fusion_weights: dict[str, float]
    legacy_mode: bool = False
    reranked: bool = False


class CodeGraph(Value):
    """The code around a question. ``hits`` is the plain list from text search."""

    token_count: int
    subgraph: Subgraph
    candidates: tuple[GraphCandidate, ...]
    hits: tuple[SearchHit, ...]
    metadata: GraphMetadata
    warnings: tuple[str, ...] = ()
    stale: bool = False
    source: str = "graph-rag"
    schema_version: str = "1.0"


class ExploreGraph(Query[CodeGraph]):
    """The code around a symbol or a question: who calls and mentions what, within a token budget."""

    topic = "index.graph"
    agent_tool = "ci_graph_rag"
    side_effects = "none"
    private = True
    time_limit = BUILD_SECONDS

    query: Text
    depth: Annotated[int, Meta(description="1 to 5")] = 3
    budget: Annotated[int, Meta(ge=1, description="tokens")] = 8000

    def agent_text(self, reply: CodeGraph) -> str:
        graph = reply.subgraph
        count = f"symbols: {len(graph.nodes)}, edges: {len(graph.edges)}, files: {len(reply.hits)}"
        edges = [edge.as_text() for edge in graph.edges]
        return "\n".join(
            [count, *edges, *(hit.as_text() for hit in reply.hits), *warning_lines(reply.warnings)]
        ).rstrip()
