"""What the two detectors share: following a stream, the cooldown, and writing the alert file."""

from collections.abc import Mapping
from typing import Any, ClassVar, Generic

import msgspec
import trio

from vagus import Actor, Cooldown, Flusher, Refused
from vagus.bus.topics.alerts import AlertRaised, Severity
from vagus.bus.topics.incidents import LocateRecords, Location
from vagus.plugins.toolkit.browser.agent_aware_files import add_alert
from vagus.plugins.toolkit.browser.streams import Batch, Follower
from vagus.plugins.toolkit.browser.summaries import WINDOW
from vagus.plugins.toolkit.formats.timestamps import iso_time

COOLDOWN_SECONDS = 10.0
#: An alert waits no longer than this for the line of source.
LOCATE_SECONDS = 0.3
SAVE_SECONDS = 5.0

MIGRATIONS = ["CREATE TABLE position (number INTEGER NOT NULL); INSERT INTO position VALUES (0)"]


class Detector(Actor, Generic[Batch]):
    """The stored position is the last batch that owes no alert, so after a kill the rest are judged again."""

    file: ClassVar[str]
    stream: type[Batch]

    def forget(self) -> None:
        """Empty the window of records."""
        raise NotImplementedError

    def judge(self, batch: Batch) -> Severity | None:
        """Add the batch to the window. How bad things are, if it holds a new problem."""
        raise NotImplementedError

    def suspects(self) -> tuple[str, ...]:
        """The ids of the latest problem records, oldest first."""
        raise NotImplementedError

    def describe(self, severity: Severity, locations: Mapping[str, Location]) -> AlertRaised:
        raise NotImplementedError

    async def start(self) -> None:
        self.forget()
        self._store = await self.open_store(MIGRATIONS)
        self._cooldown = Cooldown(self, COOLDOWN_SECONDS, self._alert)
        self._saver = Flusher(self, SAVE_SECONDS, self._save)
        self._owed: Severity | None = None
        self._announced = False
        # Two windows: the older gives the newer its context.
        self._follower: Follower[Batch] = Follower(self, self.stream, 0, 2 * WINDOW)
        settled = await self._store.read(lambda db: db.execute("SELECT number FROM position").fetchone()[0])
        for batch in await self._follower.missed() or ():
            self._take(batch, is_news=batch.number > settled)

    async def follow(self, arrived: Batch) -> None:
        for batch in await self._follower.due(arrived):
            self._take(batch)

    def _take(self, batch: Batch, *, is_news: bool = True) -> None:
        if batch.cleared:
            self.forget()
            self._owed = None
            self._cooldown.cancel()
        severity = self.judge(batch)
        self._follower.position = batch.number or self._follower.position
        if is_news:
            self._saver.touch()
        if severity and is_news and not batch.imported:
            self._owed = "critical" if "critical" in (severity, self._owed) else severity
            self._announced = False
            self._cooldown.trigger()

    async def _alert(self) -> None:
        locations = await self.try_ask(LocateRecords(self.suspects()), timeout=LOCATE_SECONDS) or {}
        if self._follower.position and any(batch.cleared for batch in await self._follower.missed() or ()):
            return  # a DELETE came while we waited, and is next in the mailbox
        if self._owed is None:
            return
        alert = self.describe(self._owed, locations)
        entry: dict[str, Any] = {"timestamp": iso_time(self.now()), **msgspec.to_builtins(alert)}
        if located := [locations[record] for record in self.suspects() if record in locations]:
            entry["location"] = msgspec.to_builtins(located[-1])
        if not self._announced:
            self._announced = True
            self.publish(alert)
        try:
            await trio.to_thread.run_sync(add_alert, self.project.root, self.file, entry)
        except (OSError, Refused) as error:
            self.log.warning("The alert file was not written, and will be tried again: %s", error)
            self._cooldown.trigger()
            return
        self._owed = None
        await self._save()

    async def _save(self) -> None:
        if self._owed is None:
            number = self._follower.position
            await self._store.write(lambda db: db.execute("UPDATE position SET number = ?", (number,)).rowcount)
