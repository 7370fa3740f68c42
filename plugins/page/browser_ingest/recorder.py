"""Stores what pages post, publishes it, and keeps the detail files."""

from collections import Counter, deque
from collections.abc import Callable, Sequence
from functools import partial
from sqlite3 import Connection
from typing import Any

import trio

from vagus import Actor, Flusher, Refused, Store
from vagus.bus.topics.browser import Receipt
from vagus.plugins.page.browser_ingest import records, store
from vagus.plugins.page.shared.agent_aware_files import read_own, write_own
from vagus.plugins.page.shared.summaries import WINDOW
from vagus.plugins.toolkit.browser.agent_aware import KINDS, Kind

#: Detail files may be a second behind, and the write takes some of that.
DETAIL_SECONDS = 0.6
RETRY_SECONDS = 5.0

Change = tuple[store.Batch | None, tuple[int, ...]]


class Recorder:
    def __init__(self, owner: Actor, opened: Store) -> None:
        self._owner = owner
        self._store = opened
        self.counts: Counter[str] = Counter()
        self._unpublished: deque[list[Change]] = deque()
        self._behind: set[Kind] = set()
        self._details = Flusher(owner, DETAIL_SECONDS, self._write_details)

    async def resume(self) -> None:
        """On the first start, import the detail files. On a later one, bring them up to date."""
        for kind in KINDS:
            number = await self._store.read(partial(store.latest_number, kind=kind))
            if number is None:
                found = await trio.to_thread.run_sync(self._left_behind, kind)
                begin = partial(store.begin, kind=kind, imported=found, now=self._owner.now())
                if batch := await self._store.write(begin):
                    self._owner.publish(batch)
            elif number and self._owner.project.daemon:  # the last run may have been killed before it wrote the file
                self._touch(kind)

    async def take(self, kind: Kind, items: Sequence[Any], *, large: bool) -> Receipt:
        prepare = partial(records.prepare, kind, items)
        good, rejected = await trio.to_thread.run_sync(prepare) if large else prepare()
        append = partial(store.append, kind=kind, records=good, now=self._owner.now())
        duplicates = await self._change(kind, append) if good else ()
        self.counts.update({f"ingested_{kind}": len(good) - len(duplicates), "rejected": len(rejected)})
        return Receipt(len(good) - len(duplicates), duplicates, tuple(rejected), self._store.durable)

    async def clear(self, kind: Kind) -> None:
        await self._change(kind, lambda db: (store.clear(db, kind, self._owner.now()), ()))

    async def _change(self, kind: Kind, work: Callable[[Connection], Change]) -> tuple[int, ...]:
        # Writers that share a commit wake in any order. The first to wake publishes for those before it.
        slot: list[Change] = []
        self._unpublished.append(slot)
        try:
            with trio.CancelScope(shield=True):
                await self._store.write(lambda db: slot.append(work(db)))
        except BaseException:
            slot.clear()
            raise
        finally:
            while any(other is slot for other in self._unpublished):
                earlier = self._unpublished.popleft()
                if earlier and (batch := earlier[-1][0]):
                    self._owner.publish(batch)
        self._touch(kind)
        return slot[-1][1]

    def _touch(self, kind: Kind) -> None:
        self._behind.add(kind)
        self._details.touch()

    async def _write_details(self) -> None:
        self._details.seconds = DETAIL_SECONDS
        kinds, self._behind = self._behind, set()
        for kind in kinds:
            rows = await self._store.read(partial(store.newest, kind=kind))
            document = b'{"version":"1.0","%s":[\n%s\n]}\n' % (kind.encode(), b",\n".join(rows))
            try:
                await trio.to_thread.run_sync(write_own, self._owner.project, f"detail/{kind}.json", document)
            except (OSError, Refused) as error:
                self._owner.log.warning("A detail file was not written, and will be tried again: %s", error)
                self._details.seconds = RETRY_SECONDS
                self._touch(kind)

    def _left_behind(self, kind: Kind) -> list[records.Record]:
        """The records in a detail file from before our first start. One with any that we cannot take is kept."""
        try:
            text = read_own(self._owner.project.root, f"detail/{kind}.json")
        except (OSError, Refused) as error:
            self._owner.log.warning("A detail file was not imported: %s", error)
            return []
        if not text or not text.strip():
            return []
        try:
            good, rejected = records.prepare(kind, records.list_in(text, kind)[-WINDOW:])
            problem = rejected[0].error if rejected else None
        except Refused as error:
            good, problem = [], str(error)
        if problem:
            self._owner.log.warning(
                "Part of detail/%s.json is unreadable (%s), so it goes to unreadable/.", kind, problem
            )
            try:
                write_own(self._owner.project, f"unreadable/{kind}.json", text)
            except (OSError, Refused) as error:
                self._owner.log.warning("The copy was not written: %s", error)
        return good
