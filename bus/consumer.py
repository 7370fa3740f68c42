"""The loop that takes messages from a mailbox and hands them to handlers, one at a time."""

from collections.abc import Callable
from inspect import isawaitable
from itertools import repeat
from time import perf_counter
from typing import Any

import trio

from vagus.bus.errors import PluginError
from vagus.bus.mailbox import Call, Mailbox
from vagus.bus.messages import Event
from vagus.bus.waits import CURRENT

Handler = Callable[[Any], object]

#: Events handled before the other tasks get a turn.
BATCH = 128
#: Handlers that take less than `QUICK_SECONDS` each get longer turns, since a turn costs as much as fifty of them.
LARGEST_BATCH = 2048
QUICK_SECONDS = 1e-6

_NOT_FAULTS = (trio.Cancelled, KeyboardInterrupt, GeneratorExit)


def is_fault(error: BaseException) -> bool:
    """Whether to blame the code that raised. `SystemExit` counts: a plugin must not end the process."""
    if isinstance(error, BaseExceptionGroup):
        return error.subgroup(_NOT_FAULTS) is None
    return not isinstance(error, _NOT_FAULTS)


class Consumer:
    """Outlives the handlers that it runs, so the counts carry on across an actor's restarts."""

    def __init__(
        self,
        mailbox: Mailbox,
        on_failure: Callable[[Event | Call, BaseException], None],
        on_waiting: Callable[["Consumer"], None],
    ) -> None:
        self.mailbox = mailbox
        self.handled = 0
        self.failed = 0
        self.seconds = 0.0
        #: The message whose handler is suspended in an `await`, and how many have been.
        self.waiting_on: Event | Call | None = None
        self.waits = 0
        #: Whoever `on_waiting` tells sets this, to hear no more until it is cleared.
        self.watched = False
        self._on_failure = on_failure
        self._on_waiting = on_waiting
        self._scope = trio.CancelScope()
        self._interruption: BaseException | None = None
        mailbox.busy = True

    async def run(self, find_handler: Callable[[type[Event]], Handler]) -> None:
        """Deliver until the mailbox closes."""
        CURRENT.set(self.mailbox)
        try:
            while not self.mailbox.closed:
                # One scope for many messages: a scope each would cost more than the delivery itself.
                with trio.CancelScope() as self._scope:
                    await self._deliver(find_handler)
        finally:
            self.mailbox.busy = True

    def interrupt(self, reason: BaseException) -> None:
        """Cancel the suspended handler, and report its message as failed for this reason.

        A handler that cannot be cancelled, as inside `to_thread`, ends by itself. The next one must then get a new
        scope, so `_deliver` returns.
        """
        self._interruption = reason
        self._scope.cancel()

    async def _deliver(self, find_handler: Callable[[type[Event]], Handler]) -> None:
        mailbox = self.mailbox
        queue, rescued, take = mailbox.queue, mailbox.rescued, mailbox.queue.popleft
        handlers: dict[type, Handler] = {}
        kind: type | None = None
        handler: Handler = id
        batch = BATCH
        while not mailbox.closed:
            mailbox.busy = False
            mailbox.announce_change()
            await mailbox.wait()
            mailbox.busy = True
            began = perf_counter()
            while rescued:
                await self._run_call(rescued.popleft())
                if self._scope.cancel_called:
                    return
            done = 0  # counted in a local, and added up wherever another task could look
            for _ in repeat(None, min(len(queue), batch)):
                try:
                    item = take()
                except IndexError:  # unsubscribed, or another thread's overflow got there first
                    break
                if type(item) is not kind:
                    if type(item) is Call:
                        self.handled, done = self.handled + done, 0
                        await self._run_call(item)
                        if self._scope.cancel_called:
                            return
                        continue
                    kind = type(item)
                    handler = handlers.get(kind) or handlers.setdefault(kind, find_handler(kind))
                try:
                    if (result := handler(item)) is not None and isawaitable(result):
                        self.handled, done = self.handled + done, 0
                        self.waiting_on = item
                        self.waits += 1
                        if not self.watched:
                            self._on_waiting(self)
                        await result
                        self.waiting_on = None
                        if self._interruption is not None:
                            raise self._interruption
                except BaseException as error:
                    self._report(item, error)
                    if self._scope.cancel_called:
                        return
                else:
                    done += 1
            self.handled += done
            self.seconds += (taken := perf_counter() - began)
            batch = LARGEST_BATCH if done >= BATCH and taken < done * QUICK_SECONDS else BATCH

    async def _run_call(self, call: Call) -> None:
        try:
            result = call.action()
            if isawaitable(result):
                self.waiting_on = call
                self.waits += 1
                self._on_waiting(self)
                await result
                self.waiting_on = None
                if self._interruption is not None:
                    raise self._interruption
        except BaseException as error:
            self._report(call, error)

    def _report(self, item: Event | Call, error: BaseException) -> None:
        self.failed += 1
        self.waiting_on = None
        interruption, self._interruption = self._interruption, None
        if is_fault(error):
            self._on_failure(item, error)
            return
        reason = interruption or PluginError("The handler was cancelled because its actor stopped.")
        self._on_failure(item, reason.with_traceback(error.__traceback__))
        raise error
