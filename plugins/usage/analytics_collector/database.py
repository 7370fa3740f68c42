"""The open usage database, with its settings, and the changes that remove data from it."""

from collections import Counter
from collections.abc import Callable
from datetime import datetime, timedelta
from sqlite3 import Connection, OperationalError
from typing import Any, TypeVar

import trio
from msgspec.structs import replace

from vagus import Actor, Cooldown, Refused, Store
from vagus.bus.topics.sentences import say
from vagus.bus.topics.usage import Deleted, UsageChanged, UsageSettings
from vagus.plugins.usage.analytics_collector import dsh_file, pauses, store
from vagus.plugins.usage.analytics_collector.settings import Settings, check_change, in_force, profile_of
from vagus.plugins.usage.shared.zones import local_day, own_zone

T = TypeVar("T")

CHANGED_SECONDS = 2.0


class UsageDatabase:
    def __init__(self, owner: Actor, settings: Settings, opened: Store, salt: str) -> None:
        self._owner = owner
        self.configured = settings
        self.store = opened
        self.salt = salt
        #: What this process has done since it began.
        self.activity: Counter[str] = Counter()
        self._changed = Cooldown(owner, CHANGED_SECONDS, lambda: owner.publish(UsageChanged()))
        #: Of the changes that all processes have made, how many this one has announced.
        self._announced = 0

    @classmethod
    async def open(cls, owner: Actor, settings: Settings) -> "UsageDatabase":
        name = f"usage-{profile_of(settings)[0]}"
        opened = await owner.open_store(store.MIGRATIONS, scope="user", name=name, setup=store.prepare)
        database = cls(owner, settings, opened, await opened.read(lambda db: store.note(db, "install")))
        if not await opened.read(lambda db: database.settings_in(db).collect):
            await opened.write(database._follow_settings)
        if await opened.read(lambda db: database.settings_in(db).retention_days or not store.note(db, "created")):
            await database.prune()
        database._announced = await opened.read(_count_changes)
        return database

    async def close(self) -> None:
        if not self.configured.collect:
            await self.store.write(lambda db: pauses.note_still_off(db, self.milliseconds()))

    def _follow_settings(self, db: Connection) -> None:
        collect = store.note(db, "settings", {}).get("collect", self.configured.collect)
        if collect == pauses.is_paused(db):
            store.add_to_note(db, "changes", 1)
        pauses.follow_settings(db, self.milliseconds(), collect=collect)

    async def change(self, work: Callable[[Connection], T]) -> T:
        """A write that makes open reports out of date, in every process."""

        def counted(db: Connection) -> tuple[T, int]:
            store.add_to_note(db, "changes", 1)
            return work(db), _count_changes(db)

        result, self._announced = await self.store.write(counted)
        self._changed.trigger()
        return result

    async def announce_changes_by_others(self) -> None:
        if (changes := await self.store.read(_count_changes)) > self._announced:
            self._announced = changes
            self._changed.trigger()

    def milliseconds(self) -> int:
        return int(self._owner.now() * 1000)

    def settings_in(self, db: Connection) -> UsageSettings:
        """Another process may have changed them, so whatever stores or reports reads them anew."""
        settings = in_force(self.configured, store.note(db, "settings", {}))
        return replace(settings, collect=False) if pauses.is_paused(db) else settings

    async def change_settings(self, changes: dict[str, Any]) -> UsageSettings:
        def save(db: Connection) -> UsageSettings:
            store.set_note(db, "settings", store.note(db, "settings", {}) | changes)
            if "collect" in changes:
                pauses.switch(db, now, collect=changes["collect"])
            return self.settings_in(db)

        check_change(changes)
        now = self.milliseconds()
        changed = await self.change(save)
        await self.prune()
        return changed

    async def prune(self) -> None:
        def work(db: Connection) -> int:
            store.set_note(db, "created", store.note(db, "created", self.milliseconds()))
            if not (days := self.settings_in(db).retention_days):
                return 0
            first = local_day(self._owner.now()) - timedelta(days)
            time = int(datetime.combine(first, datetime.min.time(), own_zone()).timestamp() * 1000)
            db.execute("DELETE FROM live_days WHERE day < ?", (first.isoformat(),))
            dsh_file.prune(db, time)
            return store.delete_before(db, time)

        if await self.store.write(work):
            await self.change(lambda db: None)

    async def wipe(self) -> Deleted:
        def work(db: Connection) -> Deleted:
            before = _free_bytes(db)
            return Deleted(store.wipe(db, self.milliseconds()), max(_free_bytes(db) - before, 0))

        deleted = await self.change(work)
        if self.store.durable and self.store.path:
            try:
                await trio.to_thread.run_sync(store.erase_free_space, self.store.path)
            except OperationalError as error:
                raise Refused(
                    say(
                        "usage.traces_stay",
                        "The usage is deleted, but traces stay in its file: {0}. Delete it again.",
                        str(error),
                    )
                ) from None
        return deleted


def _count_changes(db: Connection) -> int:
    return int(store.note(db, "changes", 0))


def _free_bytes(db: Connection) -> int:
    [(free,)] = db.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size")
    return int(free)
