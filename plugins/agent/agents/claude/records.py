"""A transcript's lines. The types name only what we read, so the bulk of a line is skipped unparsed."""

from msgspec import Raw, Struct, field


class Block(Struct, gc=False):
    type: str = ""
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    text: Raw = Raw()
    tool_use_id: str | None = None
    is_error: bool | None = None
    content: Raw = Raw()


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | float | None = 0


class ServerTools(Struct, gc=False):
    web_search_requests: int | float | None = 0


class Usage(Struct, gc=False):
    input_tokens: int | float | None = 0
    output_tokens: int | float | None = 0
    cache_creation_input_tokens: int | float | None = 0
    cache_read_input_tokens: int | float | None = 0
    cache_creation: CacheWrites | None = None
    server_tool_use: ServerTools | None = None
    speed: str | None = None
    service_tier: str | None = None
    inference_geo: str | None = None
    #: The steps within one response. An advisor's and a compaction's are not in the figures above.
    iterations: "list[Usage] | None" = None
    type: str | None = None
    model: str | None = None


class ModelUsage(Struct, rename="camel"):
    input_tokens: float | None = 0
    output_tokens: float | None = 0
    cache_creation_input_tokens: float | None = 0
    cache_read_input_tokens: float | None = 0
    for_an_hour: float | None = field(default=0, name="cacheCreationEphemeral1hInputTokens")
    web_search_requests: float | None = 0
    cost: float | None = field(default=None, name="costUSD")


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[Block | str] | str | None = None
    stop_reason: str | None = None
    usage: Usage | None = None


class Echo(Struct, gc=False):
    """A subagent's line, as its parent's log repeats it."""

    message: "Line | str | None" = None


class Line(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    git_branch: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    forked_from: Raw = Raw()
    message: Message | None = None
    data: Echo | None = None
    cost: float | None = field(default=None, name="costUSD")
    #: Of a `cost-state` line.
    start_time: float | str | None = None
    model_usage: dict[str, ModelUsage] | None = None
    has_unknown_model_cost: bool | None = None
