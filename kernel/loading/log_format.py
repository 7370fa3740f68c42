"""How an agent describes its logs: where they are, and what each record in them says.

A reader turns one record into entries. vagus follows the files, validates the entries, counts each id once however
often it is read, and keeps no text for usage.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import msgspec

from vagus.bus.messages import Value
from vagus.bus.topics.logs import SameBy, UsageRow

Memory = TypeVar("Memory")
#: ISO 8601, or milliseconds since 1970. Anything else means the time of the entry before.
Stamp = str | float | None


class Session(Value, gc=False):
    """The conversation that the entries after it belong to. `id` is the one that its hooks report.

    An empty id adds to what is known of the present one.
    """

    id: str
    cwd: str = ""
    time: Stamp = None
    branch: str | None = None
    #: The session that it was forked from. An entry whose id is found there too is a copy, and is not counted.
    parent: str = ""
    #: Where an agent rewrites a log in each new format, only the highest generation counts.
    generation: int | None = None


class Inherited(Value):
    """All that the log has held so far was copied from another session, and does not count."""


class Response(Value, gc=False):
    """The tokens of one response of a model.

    If its id comes again, the highest counts are kept. If it comes with another model, that one replaces it.
    """

    id: str
    time: Stamp
    model: str | None
    #: Uncached input only.
    input: float | None = 0
    output: float | None = 0
    cache_write: float | None = 0
    cache_read: float | None = 0
    #: The part of `cache_write` that is kept for an hour.
    cache_write_1h: float | None = 0
    web_searches: float | None = 0
    #: What changes the rate: fast, priority, flex or batch.
    tier: str = ""
    #: Who served it, such as openrouter, if the log says.
    provider: str = ""
    #: In dollars, by the agent's own account. It is used for a model with no known price.
    cost: float | None = None
    #: The reader made the id up, so it holds only within the session.
    local: bool = False
    #: Where the request was confined to, such as us.
    region: str = ""
    #: How often it has fallen back to another model. An earlier attempt never replaces a later one.
    attempt: int = 0
    #: For a log whose ids may repeat, as a gateway's do. Give every snapshot the time of the first.
    same_by: SameBy = SameBy.ID

    @property
    def tokens(self) -> tuple[float | None, ...]:
        return self.input, self.output, self.cache_write, self.cache_read


class RunningTotal(Value):
    """All that one model has used since a time, by the agent's own count: with subagents, and a fork's parent.

    What it has beyond the logged responses is counted too, and its cost is shared out among them.
    """

    since: Stamp
    total: Response


class Call(Value, gc=False):
    """A tool call. `id` is the one that its hooks report, if they report one."""

    id: str
    time: Stamp
    tool: str | None
    #: The skill that it ran.
    skill: str = ""
    #: The shell command that it ran.
    command: str = ""
    #: The model that made it; that of the latest response by default.
    model: str = ""
    local: bool = False


class Result(Value, gc=False):
    """The end of the call with this id."""

    id: str
    time: Stamp
    failed: bool = False
    output: str = ""
    exit_code: int | None = None


class Turn(Value, gc=False):
    """A prompt from the user, or a command such as /compact."""

    id: str
    time: Stamp
    is_command: bool = False
    local: bool = False


class Reply(Value, gc=False):
    """The agent's own words to the user."""

    time: Stamp
    text: str


#: A `UsageRow` is stored as it is.
Entry = Session | Inherited | Response | RunningTotal | Call | Result | Turn | Reply | UsageRow


@dataclass
class OpenLog(Generic[Memory]):
    """What a reader knows besides the record."""

    path: str
    #: The reader's own, for what later records depend on. It is stored between reads, so put no text in it.
    memory: Memory
    #: Replies, commands and output are wanted. Otherwise a reader may save the time of decoding them.
    wants_text: bool = False
    #: For a `UsageRow`: the present session's salted hash, and the time of the entry before.
    session: int = 0
    time: int = 0


def jsonl_files(names: list[str]) -> list[str]:
    return [name for name in names if name.lower().endswith((".jsonl", ".jsonl.zst", ".jsonl.zstd"))]


class LogFormat(Value, kw_only=True):
    """An agent's logs: files with a JSON record on each line, plain or zstd; JSON documents; or a SQLite database."""

    #: Where the logs usually are: folders, which are searched to any depth, or files.
    folders: Callable[[], Iterable[str]]
    read: Callable[[Any, OpenLog[Any]], Iterable[Entry]]
    #: Whether one of a file's first records shows it to be this agent's. A database is known by its `query`.
    recognizes: Callable[[dict[str, Any]], bool] = lambda record: False
    #: Picks the logs from the names in one folder.
    files: Callable[[list[str]], list[str]] = jsonl_files
    #: For a `.json` file, which is one document: the records in it. None if it is not this agent's.
    records_in: Callable[[dict[str, Any]], list[Any] | None] = lambda document: None
    #: For a database: selects the records. The column `changed` says when each was last written, in milliseconds.
    query: str = ""
    #: What records are decoded as. A struct that names only what `read` uses is several times faster.
    record: Any = dict[str, Any]
    #: Whether a record that does not fit that type is a loss to report, and not of a kind that `read` would skip.
    matters: Callable[[dict[str, Any]], bool] = lambda record: True
    #: The type of `OpenLog.memory`.
    memory: type[dict[str, Any]] | type[msgspec.Struct] = dict
