"""What the three formats share: the state between reads, and decoding lines so that a bad one costs only itself."""

from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, ClassVar, NamedTuple

import msgspec

from vagus import Refused, codec
from vagus.bus.topics.logs import SessionFacts, UsageRow
from vagus.plugins.agent_logs.lines import Place
from vagus.plugins.toolkit.usage.rows import MAX_TIME, Pending

KEPT_PROBLEMS = 5


class State(msgspec.Struct, omit_defaults=True):
    """Where a log has been read to, and what its later lines depend on. It holds no text and no raw id."""

    place: Place = Place()
    line: int = 0
    agent: str = ""
    session: int = 0
    project: str = ""
    model: str = ""
    time: int = 0
    pending: Pending = {}
    #: Codex: the session that this one was forked from, and when.
    parent: int = 0
    forked_at: int = 0
    #: Codex: the last cumulative usage, how often it has started over, and a count of things without an id.
    total: tuple[int, ...] = ()
    epoch: int = 0
    serial: int = 0
    #: Codex: usage that only one of its two kinds of line has reported so far.
    unpaired: list[tuple[bool, tuple[int, ...], int]] = []
    #: dsh: events below this number are inherited; all are, while `seeded`.
    first_seq: int = 0
    seeded: bool = False
    has_rows: bool = False


class Reply(NamedTuple):
    """The agent's own words, and where it was working."""

    conversation: str
    text: str
    time: int
    cwd: str
    branch: str | None = None


class Parser:
    agent: ClassVar[str]
    decoder: ClassVar["msgspec.json.Decoder[Any]"]

    def __init__(self, state: State, salt: str, other_salts: tuple[str, ...], generation: int) -> None:
        self.state = state
        self.salt = salt
        self.other_salts = other_salts
        self.generation = generation
        self.rows: list[UsageRow] = []
        self.sessions: dict[int, SessionFacts] = {}
        self.unreadable = 0
        self.problems: list[str] = []
        self.retracts = False
        self._stamp: object = None

    def take(self, line: Any) -> None:
        raise NotImplementedError

    @classmethod
    def reply_in(cls, line: dict[str, Any], header: dict[str, Any]) -> Reply | None:
        """`header` is the log's first line."""
        raise NotImplementedError

    def feed(self, text: bytes) -> None:
        try:
            lines = self.decoder.decode_lines(text)
            count = len(lines)  # short of any blank lines, but counting those would cost half as much as parsing
        except (msgspec.MsgspecError, RecursionError, UnicodeError):
            lines, count = list(self._one_by_one(text)), text.count(b"\n")
        take = self.take
        for line in lines:
            take(line)
        self.state.line += count

    def complain(self, problem: str) -> None:
        self.unreadable += 1
        if len(self.problems) < KEPT_PROBLEMS:
            self.problems.append(problem)

    def moment(self, stamp: object) -> int:
        """A line with no usable time takes that of the line before."""
        if stamp != self._stamp and (time := milliseconds(stamp)) is not None:
            self._stamp, self.state.time = stamp, time
        return self.state.time

    def _one_by_one(self, text: bytes) -> Iterator[Any]:
        for number, line in enumerate(text.split(b"\n"), self.state.line + 1):
            try:
                if line.strip():
                    yield self.decoder.decode(line)
            except (msgspec.MsgspecError, RecursionError, UnicodeError):
                try:
                    yield self.decoder.decode(
                        codec.encode(codec.decode(line.strip(b"\0"), object))
                    )  # it mends half an emoji
                except (Refused, msgspec.MsgspecError, RecursionError) as error:
                    if not self.is_foreign(line):
                        self.complain(f"{number}: {str(error)[:120]}")

    def is_foreign(self, line: bytes) -> bool:
        """Whether a line that does not fit our types is of a kind that we would skip anyway."""
        return False


def milliseconds(stamp: object) -> int | None:
    try:
        if isinstance(stamp, str):
            moment = datetime.fromisoformat(stamp)
            stamp = round((moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp() * 1000)
    except (ValueError, OverflowError):
        return None
    return int(stamp) if isinstance(stamp, int | float) and 0 < stamp < MAX_TIME else None


def plain(line: bytes) -> dict[str, Any]:
    """A line as a dict; an empty one if it is none."""
    try:
        return codec.decode(line, dict[str, Any])
    except Refused:
        return {}
