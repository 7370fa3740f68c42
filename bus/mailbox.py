"""A bounded queue with one reader. Any thread may append to it; everything else happens on the loop."""

from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any, Literal

import trio
from trio.lowlevel import Abort, Task, current_task, enable_ki_protection, reschedule, wait_task_rescheduled

from vagus.bus.errors import PluginError
from vagus.bus.messages import Event
from vagus.bus.waits import Barrier, Waiter

Overflow = Literal["drop_oldest", "drop_newest"]

#: Several seconds of the busiest source, and a few megabytes at most.
DEFAULT_CAPACITY = 10_000


class Call:
    """A message from a timer or a query. It waits its turn among the events, but is never dropped."""

    __slots__ = ("action", "label")

    def __init__(self, label: str, action: Callable[[], object]) -> None:
        self.label = label
        self.action = action


class Mailbox(Waiter):
    """Publishers append to `queue` and then look at `asleep`; the reader sets `asleep` and then looks at `queue`.

    One of the two always sees the other, so no wake-up is lost, and no lock is needed.
    """

    __slots__ = (
        "_barriers", "_changed", "_reader", "asleep", "backpressure", "busy", "capacity",
        "closed", "dropped", "on_drop", "overflow", "queue", "rescued",
    )  # fmt: skip

    def __init__(
        self, capacity: int = DEFAULT_CAPACITY, overflow: Overflow = "drop_oldest", *, backpressure: bool = True
    ) -> None:
        if not isinstance(capacity, int) or capacity < 1:
            raise PluginError(f"A mailbox must hold at least 1 event, not {capacity!r}.")
        if overflow not in ("drop_oldest", "drop_newest"):
            raise PluginError(f'overflow must be "drop_oldest" or "drop_newest", not {overflow!r}.')
        super().__init__()
        self.queue: deque[Any] = deque()
        #: Calls that overflow pushed out of the queue. They run before the next batch.
        self.rescued: deque[Call] = deque()
        self.capacity = capacity
        self.overflow = overflow
        #: Whether `send` waits for room here.
        self.backpressure = backpressure
        self.dropped = 0
        #: Told of each event that is dropped, on whichever thread drops it. It must not raise.
        self.on_drop: Callable[[Event], None] | None = None
        self.asleep = False
        #: The reader is inside a batch, or has yet to start.
        self.busy = False
        self.closed = False
        self._reader: Task | None = None
        self._barriers: set[Barrier] = set()
        self._changed: trio.Event | None = None

    @property
    def idle(self) -> bool:
        return self.closed or not (self.busy or self.queue or self.rescued)

    @property
    def full(self) -> bool:
        return not self.closed and len(self.queue) >= self.capacity

    def put_over_capacity(self, event: Event) -> None:
        """Apply the overflow policy. Safe from any thread."""
        if self.closed or self.overflow == "drop_newest":
            self._drop(event)
            return
        self.queue.append(event)
        try:
            oldest = self.queue.popleft()
        except IndexError:  # the reader emptied the queue meanwhile
            return
        if type(oldest) is Call:
            self.rescued.append(oldest)
        else:
            self._drop(oldest)

    def _drop(self, event: Event) -> None:
        self.dropped += 1
        if self.on_drop is not None:
            self.on_drop(event)

    def post(self, call: Call) -> None:
        if not self.closed:
            self.queue.append(call)
            self.wake()

    @enable_ki_protection
    async def wait(self) -> None:
        """Sleep until there may be something to read. Always a checkpoint."""
        if self._reader is not None:
            raise trio.BusyResourceError("Another task is reading this subscription. Give each task its own.")
        self._reader = current_task()
        self.asleep = True
        if self.queue or self.rescued or self.closed:
            self._stop_waiting()
            await trio.lowlevel.checkpoint()
        else:
            await wait_task_rescheduled(self._stop_waiting)

    def _stop_waiting(self, _raise_cancel: object = None) -> Abort:
        self._reader = None
        self.asleep = False
        return Abort.SUCCEEDED

    @enable_ki_protection
    def wake(self) -> None:
        reader = self._reader
        if reader is not None:
            self._reader = None
            self.asleep = False
            reschedule(reader)

    def barrier(self) -> Barrier | None:
        """It is lifted once all that is queued now has been handled. None if there is no need to wait."""
        if self.idle:
            return None
        barrier = Barrier(self)
        self._barriers.add(barrier)
        self.post(Call("a query", partial(self._pass, barrier)))
        return barrier

    def _pass(self, barrier: Barrier) -> None:
        self._barriers.discard(barrier)
        barrier.lift()

    async def wait_for_change(self) -> None:
        """Wait until the reader has taken something, or the mailbox closes."""
        if self._changed is None:
            self._changed = trio.Event()
        await self._changed.wait()

    def announce_change(self) -> None:
        if self._changed is not None:
            self._changed.set()
            self._changed = None

    def discard(self) -> None:
        """Count what is queued as dropped, and all that comes later. Safe from any thread."""
        self.closed = True
        self.capacity = 0
        self.rescued.clear()
        while True:
            try:
                item = self.queue.popleft()
            except IndexError:
                return
            if type(item) is not Call:
                self._drop(item)

    def close(self) -> None:
        """Release everyone who waits. What is queued can still be read."""
        self.closed = True
        self.capacity = 0
        while self._barriers:
            self._barriers.pop().lift()
        self.announce_change()
        self.wake()
