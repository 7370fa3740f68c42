"""Tokens, cost and tool calls: what goes into the usage store, and what can be asked of it.

Times are milliseconds since 1970, UTC, and days are ``YYYY-MM-DD`` in the asker's time zone.
"""

from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, UnsetType

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.agent import Agent, Conversation, Time
from vagus.bus.topics.sentences import Sentence

#: A first report reads every log that the agents have kept, which can be tens of gigabytes.
READING_TIME = 3600.0

Grouping = Literal["day", "tool", "model", "session", "project", "agent", "week", "month", "block"]
SessionOrder = Literal["latest", "cost"]
ExportFormat = Literal["json", "csv", "ndjson"]
Since = Annotated[str | None, msgspec.Meta(description="The first day: 2026-01-31, today, or 7d for the last 7 days")]
Until = Annotated[str | None, msgspec.Meta(description="The last day, included")]
Timezone = Annotated[str | None, msgspec.Meta(description="Such as Asia/Shanghai or +08:00; the caller's by default")]
CallerTz = Annotated[
    str | None, msgspec.Meta(description="The caller's TZ variable, empty if unset; else the daemon's")
]
Project = Annotated[str | None, msgspec.Meta(description="One project: the end of its path, or a folder")]
AgentName = Annotated[str | None, msgspec.Meta(description="One agent, such as claude")]
Wait = Annotated[bool, msgspec.Meta(description="Read the agents' logs to their end first, however long it takes")]

Tokens = Annotated[int, msgspec.Meta(ge=0, le=10**12)]


# What hosts and plugins publish


class ModelResponded(Event):
    """A model answered. It holds the tokens that this took, and none of the text."""

    topic = "usage.model_responded"

    agent: Agent
    conversation: Conversation
    model: str
    time: Time
    input_tokens: Annotated[Tokens, msgspec.Meta(description="Uncached input only")] = 0
    output_tokens: Tokens = 0
    cache_write_tokens: Tokens = 0
    cache_read_tokens: Tokens = 0
    response_id: Annotated[str, msgspec.Meta(description="An id that comes again, or is in a log, counts once")] = ""
    provider: Annotated[str, msgspec.Meta(description="Who served it, such as aws; the model's maker by default")] = ""
    tier: Annotated[str, msgspec.Meta(description="What changes the rate: fast, priority, flex or batch")] = ""
    cost_usd: Annotated[float, msgspec.Meta(description="Used if the model has no known price", ge=0)] | None = None
    region: Annotated[str, msgspec.Meta(description="Anthropic's inference_geo; us costs a tenth more")] = ""


class DshEvent(Event):
    """One event of a running dsh session, as dsh emits it. Only its metadata is kept."""

    topic = "usage.dsh_event"
    private = True

    session: Annotated[str, msgspec.Meta(description="dsh's id for the session", min_length=1)]
    type: Annotated[str, msgspec.Meta(description="Such as tool/call; types that say nothing of usage are ignored")]
    seq: Annotated[int, msgspec.Meta(ge=0, le=2**53)] | None = None
    time: Annotated[float, msgspec.Meta(description="Milliseconds since 1970; 0 means now", ge=0, le=2**43)] = 0
    data: dict[str, Any] = msgspec.field(default_factory=dict)
    inherited: Annotated[int, msgspec.Meta(description="How many events a fork took from its parent", ge=0)] = 0
    cwd: Annotated[str, msgspec.Meta(description="The session's folder; this project's root by default")] = ""


class UsageChanged(Event):
    """The stored usage, or its settings, changed, here or in another process: an open report is out of date."""

    topic = "usage.changed"


# Reports


class Totals(Value):
    """The figures of a report, or of one of its rows."""

    #: Uncached input only.
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0
    total_tokens: int = 0
    #: An estimate, for the models whose price is known; None if there is no such model here.
    cost_usd: float | None = None
    tool_calls: int = 0
    tool_errors: int = 0
    #: 0 to 100, with one decimal.
    error_rate: float = 0
    turns: int = 0
    #: Those that were active.
    sessions: int = 0


class ModelShare(Totals, kw_only=True):
    """One model's part of a row."""

    key: str


class Row(Totals, kw_only=True):
    """The figures of one period, tool, model, session, project or agent.

    The key of a week is its Monday, that of a block its start, and that of a session a salted hash.
    """

    key: str
    #: Of a tool.
    kind: Literal["native", "mcp", "skill"] | UnsetType = UNSET
    p50_ms: int | UnsetType | None = UNSET
    p95_ms: int | UnsetType | None = UNSET
    #: Of a session. A block has its agent, and the times of its first and last response.
    agent: str | UnsetType = UNSET
    project: str | UnsetType = UNSET
    model: str | UnsetType = UNSET
    first: int | UnsetType = UNSET
    last: int | UnsetType = UNSET
    #: As much of the end of a session's project as tells it from the others.
    project_name: str | UnsetType = UNSET
    #: Costliest first. Neither a tool nor a model has them.
    models: tuple[ModelShare, ...] | UnsetType = UNSET
    #: Those that the cost leaves out, and those whose cost is the agent's own figure.
    unpriced_models: tuple[str, ...] | UnsetType = UNSET
    agent_priced_models: tuple[str, ...] | UnsetType = UNSET
    #: Of a block. The last three are only of the current one; it has no rate until its second response.
    end: int | UnsetType = UNSET
    minutes_left: int | UnsetType = UNSET
    tokens_per_minute: float | UnsetType | None = UNSET
    cost_per_hour: float | UnsetType | None = UNSET
    #: Those of its models that ran locally, and cost nothing.
    local_models: tuple[str, ...] | UnsetType = UNSET


class Capability(Value):
    """A tool of an MCP server (``server/tool``), or a skill."""

    type: Literal["mcp", "skill"]
    key: str
    calls: int
    errors: int


class Counter(Value):
    """What ``track`` added up."""

    name: str
    caller: str
    count: int


class Pause(Value):
    """A time in which collecting was off."""

    start: int
    #: None while it is still off.
    end: int | None = None


class Caveats(Value, kw_only=True):
    """What a reader of any report should know."""

    #: Their tokens are counted, but are in no cost.
    unpriced_models: tuple[str, ...] = ()
    unreadable_lines: int = 0
    #: Logs that could not be read just now, each with the reason.
    unreadable_files: tuple[str, ...] = ()
    #: Calls of `track` that were off the list of names or over the rate.
    refused_counts: int = 0
    #: Under 1, tool calls are a sample and are not scaled up.
    sample_rate: float = 1
    collecting: bool = True
    #: Logs are still being read.
    stale: bool = False
    durable: bool = True
    #: What the figures lack: tool calls that sampling left out, and live events that were not stored.
    sampled_out_calls: int = 0
    dropped_events: int = 0
    #: Those that touch the report's range.
    pauses: tuple[Pause, ...] = ()
    #: The range has dropped events or a pause, so the true figures may be higher.
    incomplete: bool = False
    #: They ran locally, and cost nothing.
    local_models: tuple[str, ...] = ()


class UsageReport(Caveats, kw_only=True):
    by: Grouping
    totals: Totals
    #: Periods oldest first, sessions as asked, tools by calls, the rest by cost.
    rows: tuple[Row, ...]
    capabilities: tuple[Capability, ...] = ()
    counters: tuple[Counter, ...] = ()
    timezone: str = ""
    #: They have no known price, and their cost is the agent's own figure.
    agent_priced_models: tuple[str, ...] = ()


class ReportUsage(Query[UsageReport]):
    """Report the tokens, estimated cost and tool calls of this user's coding agents, in all projects."""

    topic = "usage.report"
    side_effects = "none"
    time_limit = READING_TIME

    by: Grouping = "day"
    since: Since = None
    until: Until = None
    timezone: Timezone = None
    wait: Wait = True
    project: Project = None
    agent: AgentName = None
    sort: SessionOrder = "latest"
    caller_tz: CallerTz = None


class DrawnUsage(Value):
    """For standard output and standard error."""

    out: str
    err: str


class DrawUsage(Query[DrawnUsage]):
    """Draw the report as `vagus usage` prints it."""

    topic = "usage.draw"
    side_effects = "none"
    time_limit = READING_TIME

    by: Grouping = "day"
    since: Since = None
    until: Until = None
    timezone: Timezone = None
    columns: Annotated[int, msgspec.Meta(ge=20, le=10_000)] = 80
    styled: Annotated[bool, msgspec.Meta(description="With a terminal's codes for bold and colour")] = False
    project: Project = None
    agent: AgentName = None
    sort: SessionOrder = "cost"
    caller_tz: CallerTz = None


class UsageOverview(Caveats, kw_only=True):
    totals: Totals
    #: Oldest first, with the idle days up to today as zeros.
    days: tuple[Row, ...]
    tools: tuple[Row, ...]
    models: tuple[Row, ...]
    agents: tuple[Row, ...]
    projects: tuple[Row, ...]
    sessions: tuple[Row, ...]
    capabilities: tuple[Capability, ...]
    counters: tuple[Counter, ...]
    timezone: str = ""
    agent_priced_models: tuple[str, ...] = ()
    coded: tuple[Sentence, ...] = ()


class SummarizeUsage(Query[UsageOverview]):
    """Every grouping of one range of days at once, for a page to show."""

    topic = "usage.overview"
    side_effects = "none"
    time_limit = READING_TIME

    since: Since = None
    until: Until = None
    timezone: Timezone = None
    top: Annotated[int, msgspec.Meta(description="Rows in each list but the days; null for all", ge=1)] | None = 20
    wait: Wait = False
    sort: SessionOrder = "latest"
    caller_tz: CallerTz = None


class Export(Value):
    name: str
    mime: str
    content: str
    rows: int
    #: What its reader should know, such as the models that the cost leaves out.
    notes: tuple[str, ...] = ()


class ExportUsage(Query[Export]):
    """The usage as a file: a report's rows, or by default a row for each day, session, model and tool."""

    topic = "usage.export"
    side_effects = "none"
    time_limit = READING_TIME

    format: ExportFormat = "json"
    by: Grouping | None = None
    since: Since = None
    until: Until = None
    timezone: Timezone = None
    project: Project = None
    agent: AgentName = None
    sort: SessionOrder = "latest"
    caller_tz: CallerTz = None
    bom: Annotated[bool, msgspec.Meta(description="Begin CSV with the byte order mark that Excel needs")] = False


class Spending(Value):
    """Dollars, and the models that each figure leaves out."""

    session_usd: float
    today_usd: float
    session_unpriced: tuple[str, ...]
    today_unpriced: tuple[str, ...]
    #: In that time, events were dropped or collecting was off.
    session_incomplete: bool = False
    today_incomplete: bool = False
    #: It has used a local model, which the agent's own figure prices as if it were not.
    session_is_local: bool = False


class ReadSpending(Query[Spending]):
    """What one conversation and today have cost so far. It does not wait long for logs."""

    topic = "usage.spending"
    side_effects = "none"
    time_limit = READING_TIME

    conversation: Conversation = ""
    log: Annotated[str, msgspec.Meta(description="The conversation's log, to be read first if it has grown")] = ""
    cost_usd: Annotated[float | None, msgspec.Meta(description="The conversation's cost, if the agent says")] = None
    caller_tz: CallerTz = None


class DrawStatusLine(Query[DrawnUsage]):
    """Draw the line that `vagus statusline` prints."""

    topic = "usage.status_line"
    side_effects = "none"
    private = True
    time_limit = READING_TIME

    stdin: Annotated[str, msgspec.Meta(description="The JSON that Claude Code gives a status line")] = ""
    caller_tz: CallerTz = None
    #: Every text shortcut is told these. The line is short and plain on any terminal.
    columns: int = 80
    styled: bool = False


class PricesUpdated(Value):
    models: int


class UpdatePrices(Query[PricesUpdated]):
    """Download the latest prices of genai-prices, and apply them to all history."""

    topic = "usage.update_prices"
    time_limit = 120.0


class Imported(Value):
    #: Logs and data files that were found; those with nothing new are not opened.
    files: int
    bytes_read: int
    #: What this import added.
    responses: int
    tool_calls: int
    unreadable_lines: int
    #: The first few unreadable lines and files, as ``path:line: reason``.
    problems: tuple[str, ...]
    #: Files that are no agent's log, or that could not be read.
    skipped_files: int
    #: Files that end in half a line, which a later read picks up.
    unfinished_files: int
    durable: bool
    #: Some of what was read happened while collecting was off, and stays out.
    skipped_pauses: bool = False


class ImportUsage(Query[Imported]):
    """Read agents' logs, or the dsh plugin's data file. Nothing is counted twice, or from while collecting was off."""

    topic = "usage.import"
    time_limit = READING_TIME

    paths: Annotated[tuple[str, ...], msgspec.Meta(description="Files or folders; the usual folders if empty")] = ()


# Settings and upkeep


class UsageSettings(Value):
    """The settings in force. The first five, and `telemetry`, can be changed while vagus runs."""

    #: 0 keeps everything.
    retention_days: int = 0
    sample_rate: float = 1
    collect: bool = True
    panel_enabled: bool = True
    self_exclude: bool = False
    max_events_per_day: int = 200_000
    flush_interval_ms: int = 10_000
    profile_name: str | None = None
    #: The user's consent to sending totals to their own endpoint.
    telemetry: bool = False


class GetUsageSettings(Query[UsageSettings]):
    """The usage settings in force."""

    topic = "usage.settings"
    side_effects = "none"


class ChangeUsageSettings(Query[UsageSettings], kw_only=True):
    """Save the given usage settings, for all of this user's projects. A number outside its range is refused."""

    topic = "usage.change_settings"

    retention_days: Annotated[float | None, msgspec.Meta(description="1 to 400; 0 keeps everything")] = None
    sample_rate: Annotated[float | None, msgspec.Meta(description="0 to 1")] = None
    collect: bool | None = None
    panel_enabled: bool | None = None
    self_exclude: bool | None = None


class RecordConsent(Query[UsageSettings]):
    """Save whether the user consents to telemetry. `telemetry.consent` checks for an endpoint first."""

    topic = "usage.record_consent"

    telemetry: bool


class Deleted(Value):
    rows: int
    freed_bytes: int


class DeleteUsage(Query[Deleted]):
    """Delete all usage, and keep the settings. What the logs hold up to now is not read again unless imported."""

    topic = "usage.delete"
    time_limit = 300.0

    confirm: Annotated[str, msgspec.Meta(description="Must be DELETE")]


class FlushUsage(Query[int]):
    """Store the live events that are waiting, and say how many rows that wrote."""

    topic = "usage.flush"


class Diagnosis(Value):
    settings: UsageSettings
    profile: str
    profile_source: str
    install_id: str
    created_at: int
    started_at: int
    schema_version: int
    durable: bool
    #: Automatic reading ignores events from before this time.
    cutoff: int
    #: Stored: days, tool_days, capability_days, sessions, positions, sampled, dropped, unreadable_lines.
    stored: dict[str, int]
    #: Since this process began: events, tool_calls, tool_results, sampled, dropped, writes, pending and more.
    activity: dict[str, int]


class DiagnoseUsage(Query[Diagnosis]):
    """How collecting is going."""

    topic = "usage.diagnose"
