"""The day tables that the dsh API is made of. They use this machine's time zone."""

from typing import Annotated, Literal

import msgspec

from vagus.bus.messages import Query, Value
from vagus.bus.topics.usage import Since, Until


class Day(Value, rename="camel"):
    day: str
    events: int = 0
    tool_calls: int = 0
    tool_errors: int = 0
    steps: int = 0
    turns: int = 0
    #: Those that began on this day.
    sessions: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    ms: int = 0
    ms_samples: int = 0
    max_ms: int = 0
    panels: int = 0
    commands: int = 0
    mcp: int = 0
    skills: int = 0
    dropped: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0


class ToolDay(Value, rename="camel"):
    day: str
    tool: str
    cap: str = "native"
    calls: int = 0
    errors: int = 0
    ms: int = 0
    samples: int = 0
    max_ms: int = 0
    last_at: int = 0


class CapabilityDay(Value, rename="camel"):
    day: str
    type: str
    key: str
    calls: int = 0
    errors: int = 0
    last_at: int = 0


class DayTables(Value):
    days: tuple[Day, ...] = ()
    tools: tuple[ToolDay, ...] = ()
    capabilities: tuple[CapabilityDay, ...] = ()
    #: All that are stored, whatever the range.
    sessions: int = 0


class TabulateUsage(Query[DayTables]):
    """Usage by day, by day and tool, and by day and capability. Idle days are left out."""

    topic = "usage.day_tables"

    since: Since = None
    until: Until = None


class ListIncompleteDays(Query[tuple[str, ...]]):
    """The days on which live events were dropped, or collecting was off."""

    topic = "usage.incomplete_days"
    side_effects = "none"

    since: Since = None
    until: Until = None


class Session(Value, rename="camel"):
    id: str
    first: int = 0
    last: int = 0
    turns: int = 0
    tool_calls: int = 0
    errors: int = 0
    model: str = ""


class ListSessions(Query[tuple[Session, ...]]):
    """The latest sessions."""

    topic = "usage.sessions"

    limit: Annotated[int, msgspec.Meta(ge=1, le=10**9)] = 20


class StoredEvent(Value, rename="camel"):
    id: str
    kind: str
    time: int
    session: str
    agent: str
    tool: str | None
    model: str | None
    ms: int | None
    error: bool
    tokens_in: int
    tokens_out: int
    cache_write_tokens: int
    cache_read_tokens: int


class EventPage(Value):
    rows: tuple[StoredEvent, ...]
    next_cursor: str | None


class ListEvents(Query[EventPage]):
    """A page of the stored responses, calls, turns, steps and commands, latest first."""

    topic = "usage.events"

    limit: Annotated[int, msgspec.Meta(ge=1, le=200)] = 50
    cursor: Annotated[str | None, msgspec.Meta(description="From the page before")] = None


DshMode = Literal["local", "remote", "opt-in"]


class KeepDshMode(Query[DshMode]):
    """The `mode` that a client of the dsh API last set, which it expects to read back. It changes nothing else."""

    topic = "usage.dsh_mode"

    mode: Annotated[DshMode | None, msgspec.Meta(description="A new one to keep")] = None
