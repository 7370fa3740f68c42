"""Agents' logs, read for their usage. The reader keeps nothing: each consumer stores its own positions."""

from enum import IntEnum
from typing import Annotated

from msgspec import Meta, field

from vagus.bus.messages import Query, Value
from vagus.bus.topics.agent import Agent, Conversation, Time


class Kind(IntEnum):
    #: Found again in the session that this one was forked from, so it is not counted. In a batch, it takes back
    #: the row with its key.
    COPY = 0
    RESPONSE = 1
    CALL = 2
    RESULT = 3
    TURN = 4
    STEP = 5
    COMMAND = 6
    #: It counts as an event, and may name the session's model.
    OTHER = 7
    #: One model's running total, since the time in `seq`. Only what it has beyond the responses counts.
    TOTAL = 8


class Origin(IntEnum):
    LOG = 0
    #: Reported live, or echoed by another log, with the id that its own log would give it.
    LIVE = 1
    #: Reported live with no such id. It counts only while the session's log holds nothing of its kind.
    UNNAMED = 2
    #: What a running total has beyond the responses that its log lists.
    UNLISTED = 3
    #: Stored from a log when responses with one id were always merged. The log, read again, may correct it.
    UNVERIFIED = 4


class SameBy(IntEnum):
    """When a response is one that is already known by its id. Two that also began at the same time always are."""

    ID = 0
    #: It repeats a part of another log, so it is whichever response has the id there.
    ECHO = 1
    #: Its prompt must be as long. The time may differ, since a fork can give its last line a new one.
    PROMPT = 2
    #: Its prompt and output must be as long, and it must be in the same session, as a replay is.
    SESSION = 3
    TIME = 4


class UsageRow(Value, array_like=True, gc=False):
    """One thing that happened, without any of its text. The same thing has the same key wherever it is read."""

    key: int
    kind: int
    #: Milliseconds since 1970.
    time: int
    #: A salted hash.
    session: int
    #: The model or the tool.
    name: str = ""
    #: A skill's name, or a response's price variant.
    detail: str = ""
    input: int = 0
    output: int = 0
    cache_write: int = 0
    #: The part of `cache_write` that is kept for an hour.
    cache_write_1h: int = 0
    cache_read: int = 0
    ms: int | None = None
    error: bool = False
    #: dsh's number for the event, or a response's attempt; for a row with a twin, when its session was forked.
    seq: int | None = None
    #: The key that it has in the parent's log, if a fork copied it from there.
    twin: int | None = None
    #: The model that made a call.
    model: str = ""
    provider: str = ""
    web_searches: int = 0
    #: In dollars, by the agent's own account.
    cost: float | None = None
    origin: int = 0
    #: Where the request was confined to, such as us.
    region: str = ""
    same_by: int = 0


class SessionFacts(Value):
    id: int
    agent: str
    project: str
    #: dsh rewrites a session's log in each new format, and only the latest counts. None for other logs.
    generation: int | None = None
    #: Its hash under each of the query's `other_salts`.
    aliases: dict[str, str] = {}


class LogFile(Value):
    path: str
    size: int
    mtime_ns: int


class LogFiles(Value):
    #: Oldest first, so that a fork comes after what it copied.
    logs: tuple[LogFile, ...]
    #: The dsh plugin's data files.
    data_files: tuple[str, ...] = ()


class ListLogs(Query[LogFiles]):
    """Find agents' logs."""

    topic = "logs.list"
    time_limit = 300.0

    paths: Annotated[tuple[str, ...], Meta(description="Files or folders; the usual folders if empty")] = ()


class LogBatch(Value):
    rows: list[UsageRow]
    sessions: list[SessionFacts]
    position: str
    more: bool
    #: The file was read from its start: it is new, or is no longer what the position was taken from.
    restarted: bool
    bytes_read: int
    #: Empty if the file is no agent's log.
    agent: str
    unreadable: int = 0
    #: The first few unreadable lines, as ``line: reason``.
    problems: tuple[str, ...] = ()
    #: It ends in half a line.
    unfinished: bool = False
    #: The earlier rows of its session turned out to be inherited from a parent.
    retracts: bool = False


class ReadLog(Query[LogBatch]):
    """Read the next part of a log."""

    topic = "logs.read"
    time_limit = 600.0

    path: str
    salt: str
    position: Annotated[str, Meta(description="Opaque; from the batch before")] = ""
    other_salts: tuple[str, ...] = ()


class PastCommand(Value):
    """A shell command that an agent ran in this project. Its text is masked for secrets."""

    agent: Agent
    conversation: Conversation
    command: str
    #: The end of it, if it is long.
    output: str
    failed: bool
    #: When it ended.
    time: Time
    cwd: str
    call_id: str


class PastCommands(Value):
    #: In the order of each log.
    commands: tuple[PastCommand, ...]
    #: Only the positions that moved. Store them with the results, in one transaction.
    positions: dict[str, str]
    #: Ask again with the new positions.
    more: bool


class ReadCommands(Query[PastCommands]):
    """Read the shell commands from the logs of this project's conversations, from the asker's own positions."""

    topic = "logs.read_commands"
    private = True
    time_limit = 120.0

    positions: Annotated[dict[str, str], Meta(description="Opaque; from earlier answers")] = field(default_factory=dict)
    since: Annotated[float, Meta(description="Only commands from this time on")] = 0


class FindExitCode(Query[int | None]):
    """The exit code of a shell call that has just ended, from the agent's log. None if the log does not say in time."""

    topic = "logs.exit_code"

    agent: Agent
    path: Annotated[str, Meta(description="The log, as the agent's hook names it")]
    call_id: Annotated[str, Meta(min_length=1)]
    wait: Annotated[float, Meta(description="Seconds to give the agent to write it", ge=0, le=5)] = 0.1
