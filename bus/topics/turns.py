"""Each turn of each conversation: what it changed, what it was told, and how it stopped. No prompt is kept."""

from typing import Annotated

from msgspec import Meta

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.briefing import Briefed, Stop, StopOutcome
from vagus.bus.topics.changes import Change
from vagus.bus.topics.check import VerdictName


class Turn(Value):
    """From a prompt to the stop that goes through."""

    id: str
    agent: str
    #: A short hash of its id, as in `Briefed`.
    conversation: str
    #: Within the conversation, from 1.
    number: int
    began: float
    #: The first 100 that it changed.
    files: tuple[str, ...] = ()
    #: Of its stops, in order. There is none while it is at work, or if it was interrupted.
    outcomes: tuple[StopOutcome, ...] = ()
    #: The check's, at the last of them.
    verdict: VerdictName | None = None


class Turns(Value):
    """One page of turns, the latest first."""

    turns: tuple[Turn, ...]
    total: int
    #: The latest turn of every conversation, whichever was asked for.
    latest: tuple[Turn, ...]


class ListTurns(Query[Turns]):
    """List the agents' turns."""

    topic = "briefing.turns"
    side_effects = "none"

    conversation: Annotated[str | None, Meta(description="Only those with this short id")] = None
    limit: Annotated[int, Meta(ge=1, le=500)] = 20
    offset: Annotated[int, Meta(ge=0, le=2**31)] = 0


class TurnDetail(Value):
    """All that is known of one turn. `told` and `stops` are in the order of time."""

    turn: Turn
    #: With their diffs, for as long as the change tracker keeps them.
    changes: tuple[Change, ...]
    #: Those that stood at its first stop, and that it then took back.
    undone: tuple[Change, ...]
    #: Before and between its stops.
    told: tuple[Briefed, ...]
    stops: tuple[Stop, ...]
    #: Its conversation has begun no other since.
    is_latest: bool


class ReadTurn(Query[TurnDetail]):
    """Get what a turn changed, what it was told, and why each of its stops was held or not."""

    topic = "briefing.turn"
    side_effects = "none"

    id: Annotated[str, Meta(max_length=100)]


class TurnChanged(Event):
    """A turn began, changed another file or stopped."""

    topic = "briefing.turn_changed"

    id: str
