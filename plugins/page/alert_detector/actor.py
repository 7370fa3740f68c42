from vagus import Actor, on
from vagus.bus.topics.browser import ErrorsRecorded
from vagus.plugins.page.alert_detector import store
from vagus.plugins.page.alert_detector.rules import RecentErrors
from vagus.plugins.page.shared.alerts import AlertWriter


class AlertDetector(Actor):
    async def start(self) -> None:
        self._store = await self.open_store(store.MIGRATIONS)
        self._alerts = AlertWriter(self, ErrorsRecorded, RecentErrors, "alert/error.json", self._checkpoint)
        await self._alerts.catch_up(await self._store.read(store.load))

    @on(ErrorsRecorded)
    async def watch(self, batch: ErrorsRecorded) -> None:
        await self._alerts.follow(batch)

    async def _checkpoint(self, number: int) -> None:
        await self._store.write(lambda db: store.save(db, number))
