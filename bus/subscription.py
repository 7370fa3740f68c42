"""A host's subscription: a mailbox that it reads with `async for`, or has read for it by a callback."""

from functools import partial
from typing import Generic, Self, TypeVar, cast

import trio

from vagus.bus.bus import Bus, Selector, selects
from vagus.bus.consumer import BATCH
from vagus.bus.mailbox import Mailbox
from vagus.bus.messages import Event

E = TypeVar("E", bound=Event)


class Subscription(Generic[E]):
    """Receives from the moment that it is made, until it is closed or the kernel stops."""

    def __init__(self, bus: Bus, mailbox: Mailbox, selectors: tuple[Selector, ...]) -> None:
        self._bus = bus
        self._mailbox = mailbox
        self._taken = 0
        bus.attach(mailbox, partial(selects, selectors))
        if bus.closed:
            mailbox.discard()

    @property
    def dropped(self) -> int:
        """How many events this subscriber lost, by overflow or by closing with some unread."""
        return self._mailbox.dropped

    @property
    def pending(self) -> int:
        """How many events wait to be read."""
        return len(self._mailbox.queue)

    def close(self) -> None:
        """Stop receiving. Safe from any thread, and from the subscription's own callback."""
        self._bus.detach(self._mailbox)
        self._mailbox.discard()
        self._bus.call_soon(self._mailbox.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> E:
        mailbox = self._mailbox
        self._taken += 1
        if self._taken % BATCH == 0:
            await trio.lowlevel.checkpoint()
        while True:
            try:
                event = mailbox.queue.popleft()
            except IndexError:
                if mailbox.closed:
                    raise StopAsyncIteration from None
                await mailbox.wait()
            else:
                mailbox.announce_change()
                return cast(E, event)
