"""Who waits for whom.

A query first waits for the events that are queued ahead of it, so that a publisher sees its own writes. If the
handler of those events is in turn waiting for the asker, neither could go on. Only then does the query give way.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import trio


class Waiter:
    """Work that others can wait for: a mailbox's handlers, an answer, a job, or an actor's start."""

    __slots__ = ("waits_for",)

    def __init__(self) -> None:
        self.waits_for: list[Waiter] = []


class Barrier(Waiter):
    """A query's place in a mailbox's queue. It is the one kind of wait that can be given up."""

    __slots__ = ("passed",)

    def __init__(self, mailbox: Waiter) -> None:
        self.waits_for = [mailbox]
        self.passed = trio.Event()

    def lift(self) -> None:
        self.waits_for.clear()
        self.passed.set()


#: The work that this task is part of. None where nothing can be waiting for the task, as in a host's own.
CURRENT: ContextVar[Waiter | None] = ContextVar("vagus_current", default=None)


@contextmanager
def waiting_for(other: Waiter) -> Iterator[bool]:
    """Record that this task waits for `other`, and lift a barrier in each cycle that this closes.

    Yields True if a cycle remains, so that the wait would never end.
    """
    waiter = CURRENT.get()
    if waiter is None:
        yield False
        return
    while cycle := _path(other, waiter, set()):
        barriers = [step for step in cycle if isinstance(step, Barrier)]
        if not barriers:
            break
        barriers[0].lift()
    waiter.waits_for.append(other)
    try:
        yield bool(cycle)
    finally:
        waiter.waits_for.remove(other)


def _path(start: Waiter, goal: Waiter, seen: set[Waiter]) -> list[Waiter]:
    """A chain of waits from `start` to `goal`, with both ends; empty if there is none."""
    if start is goal:
        return [goal]
    seen.add(start)
    for following in start.waits_for:
        if following not in seen and (rest := _path(following, goal, seen)):
            return [start, *rest]
    return []
