"""Routing: which mailboxes get an event, and how their readers are woken."""

import os
import weakref
from collections import deque
from collections.abc import Callable, Iterable
from threading import get_ident

import trio
from trio.lowlevel import currently_ki_protected

from vagus.bus.errors import PluginError
from vagus.bus.mailbox import Mailbox
from vagus.bus.messages import Event, matches, topic_of
from vagus.bus.waits import CURRENT, waiting_for

#: An event type (with its subclasses), a topic, or a pattern such as ``browser.*``.
Selector = type[Event] | str


def selects(selectors: Iterable[Selector], kind: type[Event]) -> bool:
    """A private event is selected only by its own topic, or by a private class."""
    return any(
        matches(selector, kind.topic, private=kind.private)
        if isinstance(selector, str)
        else issubclass(kind, selector) and (selector.private or not kind.private)
        for selector in selectors
    )


def check_selector(selector: object) -> None:
    if not (isinstance(selector, str) or (isinstance(selector, type) and issubclass(selector, Event))):
        raise PluginError(f'Subscribe to an Event class, a topic or a pattern such as "browser.*", not {selector!r}.')


class Bus:
    """Create it inside trio. After that, `publish`, `attach` and `detach` work from any thread."""

    def __init__(self, on_new_kind: Callable[[type[Event]], None] = lambda kind: None) -> None:
        self.closed = False
        self._on_new_kind = on_new_kind
        self._token = trio.lowlevel.current_trio_token()
        self._loop_thread = get_ident()
        self._subscribers: dict[Mailbox, Callable[[type[Event]], bool]] = {}
        # Replaced, never cleared: a publisher that is halfway through keeps a consistent view.
        self._routes: dict[type[Event], tuple[Mailbox, ...]] = {}
        self._to_wake: deque[Mailbox] = deque()
        self._wake_scheduled = False
        _BUSES.add(self)

    def attach(self, mailbox: Mailbox, wants: Callable[[type[Event]], bool]) -> None:
        """`wants` is asked once for each type of event, on the publisher's thread."""
        self._subscribers[mailbox] = wants
        self._routes = {}

    def detach(self, mailbox: Mailbox) -> None:
        self._subscribers.pop(mailbox, None)
        self._routes = {}

    def publish(self, event: Event) -> None:
        """Queue the event for every subscriber. It never blocks, and does nothing once the bus is closed."""
        try:
            mailboxes = self._routes[type(event)]
        except KeyError:
            mailboxes = self._route(event)
        someone_sleeps = False
        for mailbox in mailboxes:
            if len(mailbox.queue) < mailbox.capacity:
                mailbox.queue.append(event)
            else:
                mailbox.put_over_capacity(event)
            if mailbox.asleep:
                someone_sleeps = True
        if someone_sleeps:
            self._wake(mailboxes)

    async def send(self, event: Event) -> None:
        """Publish once every subscriber has room."""
        if isinstance(CURRENT.get(), Mailbox):
            raise PluginError(
                "`send` waits for room, so two handlers that used it could wait for each other forever. "
                "Use `publish` in a handler, or move the work to a Job."
            )
        await trio.lowlevel.checkpoint()
        stuck: set[Mailbox] = set()
        while crowded := self._find_full(event, stuck):
            with waiting_for(crowded) as is_cycle:
                if is_cycle:  # its handler waits for us, and so will not make room
                    stuck.add(crowded)
                else:
                    await crowded.wait_for_change()
        self.publish(event)

    def _find_full(self, event: Event, stuck: set[Mailbox]) -> Mailbox | None:
        for mailbox in self._routes.get(type(event)) or self._route(event):
            if mailbox.full and mailbox.backpressure and mailbox not in stuck:
                return mailbox
        return None

    def _route(self, event: Event) -> tuple[Mailbox, ...]:
        if not isinstance(event, Event):
            raise PluginError(f"Only an instance of an Event class can be published, not {type(event).__name__}.")
        kind = type(event)
        topic_of(kind)
        if self.closed:
            return ()
        self._on_new_kind(kind)
        routes = self._routes  # read first: if the subscribers change now, we fill a table that nobody uses
        routes[kind] = found = tuple(mailbox for mailbox, wants in self._subscribers.copy().items() if wants(kind))
        return found

    def _wake(self, mailboxes: tuple[Mailbox, ...]) -> None:
        # A signal handler runs on the loop's thread too, possibly in the middle of trio's scheduler.
        # Trio marks exactly those stretches as protected from KeyboardInterrupt.
        if get_ident() == self._loop_thread and not currently_ki_protected():
            for mailbox in mailboxes:
                mailbox.wake()
            return
        for mailbox in mailboxes:
            if mailbox.asleep:
                mailbox.asleep = False
                self._to_wake.append(mailbox)
        if not self._wake_scheduled:
            self._wake_scheduled = True
            self.call_soon(self._wake_all)

    def _wake_all(self) -> None:
        self._wake_scheduled = False
        while self._to_wake:
            self._to_wake.popleft().wake()

    def call_soon(self, action: Callable[[], object]) -> None:
        """Run `action` on the loop, if there still is one. Safe from any thread or signal handler."""
        if not self.closed:
            try:
                self._token.run_sync_soon(action)
            except trio.RunFinishedError:
                self._cut_off()

    def close(self) -> None:
        self._cut_off()
        for mailbox in self._subscribers.copy():
            mailbox.close()

    def _cut_off(self) -> None:
        self.closed = True
        self._routes = {}


_BUSES: weakref.WeakSet[Bus] = weakref.WeakSet()


def _cut_off_in_child() -> None:
    # A forked child has no loop, but shares the parent's wake-up socket.
    for bus in _BUSES:
        bus._cut_off()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_cut_off_in_child)
