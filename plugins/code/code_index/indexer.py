"""Decides when the index is updated, and how long a question waits for that."""

import math
import sqlite3
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio

from vagus import Actor, Job, Refused, Store
from vagus.bus.topics.index import IndexStatus, IndexUpdated
from vagus.bus.topics.sentences import Wording, words_of_error
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index.updater import Updater
from vagus.plugins.code.shared.features import is_enabled
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.toolkit.formats.timestamps import iso_time

#: A question waits this long for a small update, and then takes the index as it is.
CATCH_UP_SECONDS = 0.5

T = TypeVar("T")


class Indexer:
    def __init__(self, owner: Actor, store: Store, languages: Languages, on_updated: Callable[[], None]) -> None:
        self._owner = owner
        self._store = store
        self._on_updated = on_updated
        self._updater = Updater(owner, store, languages)
        self.job = Job(owner, self._update)
        self.is_built = False
        #: Somebody tells us of changes, so a question need not look for them.
        self.is_watched = False
        self._is_wanted = False
        #: The last update came to its end.
        self._is_whole = False
        self._turn = trio.Lock()
        #: None: look at everything.
        self._due: set[str] | None = None
        self._files_changed = 0
        #: Why the last update did not read the tree. Those who ask are told; it is no fault to log.
        self._refusal: Wording = ""

    async def open(self) -> None:
        self.is_built = await self._store.read(self._updater.is_built)

    def begin(self) -> None:
        self._is_wanted = True
        self.job.request()

    def note(self, paths: list[str] | None) -> None:
        """These have changed. None: any may have."""
        self._due = None if paths is None or self._due is None else self._due.union(paths)
        if self._is_wanted:
            self.job.request()

    async def build(self) -> None:
        self._due = None
        self.begin()
        await self.job.wait()
        if self._refusal:
            raise Refused(self._refusal)

    async def clear(self) -> None:
        async with self._turn:
            await self._store.write(tables.clear)
            self.is_built = self._is_wanted = self._is_whole = False
            self._due, self._files_changed = None, 0

    async def catch_up(self, *, wait: bool = True) -> bool:
        """Get the index as current as a question can wait for. True if it is still stale."""
        in_daemon = self._owner.project.daemon
        if not self.is_watched:
            self._due = None
        if self._due is None or not self._is_wanted:
            self.begin()
        if wait and not (self.is_built and in_daemon):
            await self.job.wait()
        elif self.job.running and (self.is_built or not in_daemon):
            with trio.move_on_after(CATCH_UP_SECONDS if wait else CATCH_UP_SECONDS / 10):
                await self.job.wait()
        if self._refusal:
            raise Refused(self._refusal)
        return self.job.running

    async def read_current(self, read: Callable[[sqlite3.Connection], T], seconds: float) -> T | None:
        """Read the index with all that was noted in it, and no update half done. None if it cannot wait for that."""
        self.begin()
        with trio.move_on_after(seconds) as waiting:
            await self.job.wait()
            async with self._turn:
                waiting.deadline = math.inf
                return await self._store.read(read) if self._is_whole else None
        return None

    async def _update(self) -> None:
        async with self._turn:
            paths, self._due = self._due, set()
            if paths is not None and not paths:
                return
            began, self._is_whole = trio.current_time(), False
            try:
                changed = await self._updater.update(paths)
                if changed and self.is_built and not is_enabled(self._owner.project.root, "incremental_indexing"):
                    changed = await self._updater.update(None, from_scratch=True)
            except Refused as refusal:
                self._due, self._refusal = None, words_of_error(refusal)
                return
            except BaseException:
                self._due = None
                raise
            finally:
                self._updater.progress = None
            if changed or not self.is_built:
                await self._store.write(partial(_stamp, moment=iso_time(self._owner.now(), "seconds")))
            self.is_built, self._is_whole, self._refusal = True, True, ""
            self._files_changed = changed
        if changed:
            self._owner.publish(IndexUpdated(changed, round((trio.current_time() - began) * 1000, 1)))
        self._on_updated()

    def status(self, db: sqlite3.Connection) -> IndexStatus:
        def number(select: str) -> int:
            return int(db.execute(f"SELECT {select}").fetchone()[0])

        languages = "SELECT language, count(*) FROM files WHERE language IS NOT NULL GROUP BY 1 ORDER BY 2 DESC"
        warnings = (*self._updater.warnings, self._refusal, tables.note(db, "scip_problem"))
        return IndexStatus(
            state="building" if self.job.running else "ready" if self.is_built else "empty",
            files=number("count(*) FROM files WHERE length IS NOT NULL"),
            symbols=number("count(*) FROM symbols WHERE key != '<module>'"),
            edges=number("count(*) FROM edges"),
            languages=dict(db.execute(languages)),
            scip_files=number("count(*) FROM files WHERE edges = 'scip'"),
            progress=self._updater.progress,
            files_changed=self._files_changed,
            created=tables.note(db, "created"),
            updated=tables.note(db, "updated"),
            size_bytes=number("page_count * page_size FROM pragma_page_count, pragma_page_size"),
            durable=self._store.durable,
            warnings=tuple(str(one) for one in warnings if one),
        )


def _stamp(db: sqlite3.Connection, moment: str) -> None:
    tables.set_note(db, "created", tables.note(db, "created") or moment)
    tables.set_note(db, "updated", moment)
