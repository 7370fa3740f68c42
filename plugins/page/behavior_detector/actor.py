from vagus import Actor, on
from vagus.bus.topics.browser import BehaviorsRecorded
from vagus.plugins.page.behavior_detector import store
from vagus.plugins.page.behavior_detector.rules import RecentBehaviors
from vagus.plugins.page.shared.alerts import AlertWriter


class BehaviorDetector(Actor):
    async def start(self) -> None:
        self._store = await self.open_store(store.MIGRATIONS)
        self._alerts = AlertWriter(self, BehaviorsRecorded, RecentBehaviors, "alert/behavior.json", self._checkpoint)
        await self._alerts.catch_up(await self._store.read(store.load))

    @on(BehaviorsRecorded)
    async def watch(self, batch: BehaviorsRecorded) -> None:
        await self._alerts.follow(batch)

    async def _checkpoint(self, number: int) -> None:
        await self._store.write(lambda db: store.save(db, number))
