"""The kernel as a trio host sees it."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

from vagus.bus.bus import Selector, check_selector
from vagus.bus.consumer import Consumer
from vagus.bus.mailbox import DEFAULT_CAPACITY, Call, Mailbox, Overflow
from vagus.bus.messages import Event, Query, Reply, topic_of
from vagus.bus.subscription import Subscription
from vagus.bus.topics.kernel import Status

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
