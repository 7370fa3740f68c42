"""The part that each detector owns to turn a stream of records into its alert file, at most once per cooldown."""

from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Generic, Protocol, TypeVar

import msgspec
import trio
from msgspec.structs import replace

from vagus import Actor, Cooldown, Flusher, Refused
from vagus.bus.topics.alerts import AlertRaised, Severity
from vagus.bus.topics.incidents import LocateRecords, Location
from vagus.plugins.page.shared.agent_aware_files import add_alert
from vagus.plugins.page.shared.summaries import WINDOW
from vagus.plugins.toolkit.browser.streams import Batch, Follower
from vagus.plugins.toolkit.formats.timestamps import iso_time
from vagus.text import mask_secrets_in

COOLDOWN_SECONDS = 10.0
#: An alert waits no longer than this for the line of source.
LOCATE_SECONDS = 0.3
CHECKPOINT_SECONDS = 5.0

Judged = TypeVar("Judged", contravariant=True)


class Rules(Protocol[Judged]):
    """A window of the latest records, and what a detector makes of them."""

    def judge(self, batch: Judged) -> Severity | None:
        """Add the batch to the window. How bad things are, if it holds a new problem."""

    def suspects(self) -> tuple[str, ...]:
        """The ids of the latest problem records, oldest first."""

    def describe(self, severity: Severity, locations: Mapping[str, Location], language: str) -> AlertRaised: ...


class AlertWriter(Generic[Batch]):
    """It calls `checkpoint` only while no alert is pending, so an alert that a kill interrupted is raised again."""

    def __init__(
        self,
        owner: Actor,
        stream: type[Batch],
        new_rules: Callable[[], Rules[Batch]],
        file: str,
        checkpoint: Callable[[int], Awaitable[None]],
    ) -> None:
        self._owner, self._file, self._checkpoint = owner, file, checkpoint
        self._new_rules: Callable[[], Rules[Batch]] = new_rules
        self._rules: Rules[Batch] = new_rules()
        self._cooldown = Cooldown(owner, COOLDOWN_SECONDS, self._alert)
        self._saver = Flusher(owner, CHECKPOINT_SECONDS, self._save)
        self._pending: Severity | None = None
        self._announced = False
        # Two windows: the older gives the newer its context.
        self._follower: Follower[Batch] = Follower(owner, stream, 0, 2 * WINDOW)

    async def catch_up(self, checkpoint: int) -> None:
        for batch in await self._follower.missed() or ():
            self._take(batch, is_news=batch.number > checkpoint)

    async def follow(self, arrived: Batch) -> None:
        for batch in await self._follower.due(arrived):
            self._take(batch, is_news=True)

    def _take(self, batch: Batch, *, is_news: bool) -> None:
        if batch.cleared:
            self._rules, self._pending = self._new_rules(), None
            self._cooldown.cancel()
        severity = self._rules.judge(batch)
        self._follower.position = batch.number or self._follower.position
        if is_news:
            self._saver.touch()
        if severity and is_news and not batch.imported:
            self._pending = "critical" if "critical" in (severity, self._pending) else severity
            self._announced = False
            self._cooldown.trigger()

    async def _alert(self) -> None:
        owner, suspects = self._owner, self._rules.suspects()
        locations = await owner.try_ask(LocateRecords(suspects), timeout=LOCATE_SECONDS) or {}
        if self._follower.position and any(batch.cleared for batch in await self._follower.missed() or ()):
            return  # a DELETE came while we waited, and is next in the mailbox
        if self._pending is None:
            return
        alert = self._rules.describe(self._pending, locations, owner.project.settings.language)
        # Anyone may have published the records.
        alert = replace(alert, details=mask_secrets_in(alert.details))
        entry: dict[str, Any] = {"timestamp": iso_time(owner.now()), **msgspec.to_builtins(alert)}
        if located := [locations[record] for record in suspects if record in locations]:
            entry["location"] = msgspec.to_builtins(located[-1])
        if not self._announced:
            self._announced = True
            owner.publish(alert)
        try:
            await trio.to_thread.run_sync(add_alert, owner.project, self._file, entry)
        except (OSError, Refused) as error:
            owner.log.warning("The alert file was not written, and will be tried again: %s", error)
            self._cooldown.trigger()
            return
        self._pending = None
        await self._save()

    async def _save(self) -> None:
        if self._pending is None:
            await self._checkpoint(self._follower.position)
