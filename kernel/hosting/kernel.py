"""The kernel as a trio host sees it, and the wider view that a gateway plugin gets."""

import socket
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, TypeVar

from vagus.bus.bus import Selector, check_selector
from vagus.bus.consumer import Consumer
from vagus.bus.mailbox import DEFAULT_CAPACITY, Call, Mailbox, Overflow
from vagus.bus.messages import Event, Message, Query, Reply, topic_of
from vagus.bus.subscription import Subscription
from vagus.bus.topics.kernel import Status
from vagus.kernel.actors.actor import Serves

if TYPE_CHECKING:
    from vagus.kernel.hosting.engine import Engine

E = TypeVar("E", bound=Event)
Q = TypeVar("Q", bound=Query[Any])

#: The name under which the host's own failures and counters are listed.
HOST = "host"


def as_selectors(wanted: Selector | Sequence[Selector]) -> tuple[Selector, ...]:
    selectors = tuple(wanted) if isinstance(wanted, list | tuple) else (wanted,)
    for selector in selectors:
        check_selector(selector)
    return selectors


class Kernel:
    """Made by `open_kernel`. Only `publish` may be called from other threads."""

    plugin_name = HOST

    def __init__(self, engine: "Engine") -> None:
        self._engine = engine
        self.root = engine.plan.project.root
        #: Queue an event for its subscribers. It never blocks, and does nothing once the kernel has closed.
        self.publish: Callable[[Event], None] = engine.bus.publish

    async def send(self, event: Event) -> None:
        """Publish once every subscriber has room."""
        await self._engine.bus.send(event)

    async def ask(self, query: Query[Reply], *, timeout: float | None = None) -> Reply:
        """Raises `Refused`, `NoAnswerer`, `QueryTimeout` or `AnswerFailed`."""
        return await self._engine.switchboard.ask(query, timeout)

    async def ask_all(self, query: Query[Reply], *, timeout: float | None = None) -> list[Reply]:
        """The replies that came in time. A slow or broken answerer is left out."""
        return await self._engine.switchboard.ask_all(query, timeout)

    def subscribe(
        self,
        wanted: type[E] | str | Sequence[type[E] | str],
        callback: Callable[[E], object] | None = None,
        *,
        capacity: int = DEFAULT_CAPACITY,
        overflow: Overflow = "drop_oldest",
        backpressure: bool = True,
    ) -> Subscription[E]:
        """Read the result with `async for`, or give a callback, sync or async. Without `backpressure`,
        `send` does not wait for this subscriber."""
        mailbox = Mailbox(capacity, overflow, backpressure=backpressure)
        subscription = Subscription[E](self._engine.bus, mailbox, as_selectors(wanted))
        if callback is not None and not mailbox.closed:
            consumer = Consumer(mailbox, self._record_failure, lambda consumer: None)
            self._engine.host_mailboxes.add(mailbox)
            self._engine.nursery.start_soon(self._deliver, consumer, callback)
        return subscription

    def answer(self, query: type[Q], answerer: Callable[[Q], object]) -> None:
        """Make a function of the host's, sync or async, the answerer of a query."""
        topic_of(query)
        self._engine.connect(HOST, query, answerer)

    async def drain(self) -> None:
        """Wait until the actors and callbacks have handled everything that is queued."""
        await self._engine.drain()

    def status(self) -> Status:
        return self._engine.status()

    async def _deliver(self, consumer: Consumer, callback: Callable[[Any], object]) -> None:
        try:
            await consumer.run(lambda kind: callback)
        finally:
            self._engine.host_mailboxes.discard(consumer.mailbox)

    def _record_failure(self, item: Event | Call, error: BaseException) -> None:
        self._engine.dead_letters.add(HOST, item.label if isinstance(item, Call) else item, error)


@dataclass(frozen=True)
class Door:
    """What the daemon hands to the plugin that listens."""

    sockets: Sequence[socket.socket]
    token: str
    #: Say that somebody is using the daemon, so that it does not leave for being idle.
    keep_awake: Callable[[], None]


@dataclass(frozen=True)
class Route:
    plugin: str
    serves: Serves
    handle: Callable[[Any], Awaitable[Any]]


class Gateway(Kernel):
    """`Actor.kernel`, for plugins that pass messages to and from the outside world."""

    @property
    def door(self) -> Door | None:
        """None outside the daemon."""
        return self._engine.plan.door

    async def pass_on(self, query: Query[Any], *, timeout: float | None = None) -> Any:
        """Ask any query for the outside world. The answer of one with `many` answerers is the list of replies."""
        return await (self.ask_all if query.many else self.ask)(query, timeout=timeout)

    def types(self) -> Mapping[str, type[Message]]:
        """Every message type that this kernel knows, by topic."""
        return self._engine.catalog.types()

    def queries(self) -> list[type[Query[Any]]]:
        """The queries that have an answerer now."""
        known = self.types().values()
        return [kind for kind in known if issubclass(kind, Query) and self._engine.switchboard.answers(kind.topic)]

    def routes(self) -> Iterator[Route]:
        for supervisor in self._engine.roster.supervisors:
            for serves, method in supervisor.wiring.routes:
                yield Route(supervisor.plugin, serves, partial(supervisor.serve, method))
