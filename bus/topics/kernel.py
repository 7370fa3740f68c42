"""What the kernel itself says and answers."""

from typing import Literal

import msgspec

from vagus.bus.messages import Event, Query, Value
from vagus.bus.topics.sentences import Sentence

#: `idle` is a plugin that a single command has not needed; `parked` one that kept dying.
State = Literal["running", "starting", "restarting", "idle", "stopped", "disabled", "parked", "failed"]


class Progress(Event):
    """Long work moved on. A command that is waiting shows this on stderr."""

    topic = "kernel.progress"

    label: str
    done: float = 0
    #: 0 if it is not known.
    total: float = 0


class PluginStatus(Value):
    """One plugin, with its actors' counts added up."""

    name: str
    state: State
    description: str = ""
    #: Why it failed or was parked, and what to do.
    problem: str | None = None
    mailbox: int = 0
    handled: int = 0
    dropped: int = 0
    failed: int = 0
    restarts: int = 0
    published: int = 0
    answered: int = 0
    handler_seconds: float = 0
    #: What its actors' `figures` methods report.
    figures: dict[str, float] = msgspec.field(default_factory=dict)
    #: The topics of the queries that it answers.
    answers: tuple[str, ...] = ()
    coded: tuple[Sentence, ...] = ()


class Status(Value):
    #: Whether this is the daemon.
    running: bool
    port: int | None
    plugins: tuple[PluginStatus, ...]
    root: str
    version: str
    name: str | None = None
    language: str = "en"
    pid: int | None = None
    uptime_seconds: float = 0
    #: False while a store that should be on disk is held in memory.
    durable: bool = True
    warnings: tuple[str, ...] = ()
    coded: tuple[Sentence, ...] = ()


class GetStatus(Query[Status]):
    """Report the process, and each plugin's state and counts."""

    topic = "kernel.status"


class DeadLetter(Value):
    """A message whose handler failed, or the death of an actor. A private message's text is left out."""

    time: float
    plugin: str
    topic: str
    message: str
    error: str
    traceback: str


class DeadLetters(Value):
    dead_letters: tuple[DeadLetter, ...]
    #: How many earlier ones the daemon no longer keeps.
    earlier: int = 0


class ListDeadLetters(Query[DeadLetters]):
    """List the latest failures with their tracebacks, oldest first."""

    topic = "kernel.dead_letters"

    plugin: str | None = None


class Link(Value):
    """Messages of one topic going from one plugin to another. A missing end is the outside world."""

    source: str | None
    target: str | None
    topic: str
    kind: Literal["event", "query"]


class TopicGraph(Value):
    plugins: tuple[str, ...]
    links: tuple[Link, ...]


class GetTopicGraph(Query[TopicGraph]):
    """Say who talks to whom, according to the manifests."""

    topic = "kernel.graph"


class Stopping(Value):
    pid: int


class StopDaemon(Query[Stopping]):
    """Stop the daemon in good order."""

    topic = "kernel.stop"
