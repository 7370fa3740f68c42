"""A plugin's store: SQLite off the loop, with concurrent writes grouped into one commit."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar, cast

import trio
from trio.lowlevel import checkpoint_if_cancelled

from vagus.kernel.storage.database import Database, Outcome, Replaced, Work

T = TypeVar("T")

#: Reads of one store that run at the same time. Each needs a connection, with its own cache.
READERS = 4


@dataclass
class _Group:
    """The writes that will share the next commit."""

    works: list[Work] = field(default_factory=list)
    outcomes: list[Outcome] = field(default_factory=list)
    done: trio.Event = field(default_factory=trio.Event)


class Store:
    """Made by `Actor.open_store`, and closed when the actor stops."""

    def __init__(self, database: Database, nursery: trio.Nursery, on_replaced: Callable[[Exception], None]) -> None:
        self._database = database
        self._nursery = nursery
        self._on_replaced = on_replaced
        self._next: _Group | None = None
        self._turn = trio.StrictFIFOLock()
        # Threads of its own, so that a plugin which hogs trio's shared ones cannot hold up a commit.
        self._writer = trio.CapacityLimiter(1)
        self._readers = trio.CapacityLimiter(READERS)
        self._closed = False

    @property
    def durable(self) -> bool:
        """False while the data is only in memory."""
        return self._database.on_disk

    @property
    def path(self) -> Path | None:
        """Where the file belongs; None in a kernel without a state folder."""
        return self._database.path

    async def write(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` in a transaction, in a thread, and return once it is committed. If it raises, it is undone.

        It must not commit, and should change nothing but the database: after a disk fault it is run again.
        A write that has been asked for is made even if the caller is cancelled.
        """
        await checkpoint_if_cancelled()
        group = self._next
        if group is None:
            group = self._next = _Group()
            self._nursery.start_soon(self._commit, group)
        index = len(group.works)
        group.works.append(work)
        await group.done.wait()
        value, error = group.outcomes[index]
        if error is not None:
            raise error
        return cast(T, value)

    async def read(self, work: Callable[[sqlite3.Connection], T]) -> T:
        """Run `work` in a thread, on a read-only snapshot of all that is committed. Return rows, not a cursor."""
        try:
            return await trio.to_thread.run_sync(self._database.read, work, limiter=self._readers)
        except Replaced as error:
            self._on_replaced(error)
            raise

    def empty_caches(self) -> None:
        """Free the pages that its idle connections hold. The daemon does so when it is quiet."""
        self._database.empty_caches()

    async def _commit(self, group: _Group) -> None:
        with trio.CancelScope(shield=True):
            async with self._turn:
                self._next = None
                try:
                    group.outcomes = await self._in_writer(lambda: self._database.write(group.works))
                except BaseException as error:  # each writer gets it; the shield keeps out Cancelled
                    group.outcomes = [(None, error)] * len(group.works)
                    if isinstance(error, Replaced):
                        self._on_replaced(error)
                group.done.set()

    async def _in_writer(self, action: Callable[[], T]) -> T:
        return await trio.to_thread.run_sync(action, limiter=self._writer)

    async def open(self) -> None:
        try:
            await trio.to_thread.run_sync(self._database.open, limiter=self._writer, abandon_on_cancel=True)
        except trio.Cancelled:
            self._database.closing = True
            raise

    async def close(self) -> None:
        """Finish the writes that were asked for, and close the file."""
        if self._closed:
            return
        self._closed = True
        try:
            if self._next is not None:
                await self._next.done.wait()
            async with self._turn:
                await self._in_writer(self._database.close)
        finally:
            self._database.closing = True
