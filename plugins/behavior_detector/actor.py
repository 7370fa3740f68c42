from collections import Counter, deque
from collections.abc import Mapping

from vagus import on
from vagus.bus.topics.alerts import AlertRaised, Severity
from vagus.bus.topics.browser import BehaviorsRecorded
from vagus.bus.topics.incidents import Location
from vagus.plugins.behavior_detector import rules
from vagus.plugins.toolkit.browser.detector import Detector
from vagus.plugins.toolkit.browser.summaries import WINDOW, summarise_behaviors


class BehaviorDetector(Detector[BehaviorsRecorded]):
    file = "alert/behavior.json"
    stream = BehaviorsRecorded

    @on(BehaviorsRecorded)
    async def watch(self, batch: BehaviorsRecorded) -> None:
        await self.follow(batch)

    def forget(self) -> None:
        self._types: deque[str] = deque(maxlen=WINDOW)
        self._latest: tuple[str, ...] = ()

    def judge(self, batch: BehaviorsRecorded) -> Severity | None:
        self._types.extend(behavior.type for behavior in batch.behaviors)
        problems = [behavior.id for behavior in batch.behaviors if behavior.type in ("rage_click", "dead_click")]
        if not problems:
            return None
        self._latest = (problems[-1],)
        return rules.severity_of(summarise_behaviors(Counter(self._types)))

    def suspects(self) -> tuple[str, ...]:
        return self._latest

    def describe(self, severity: Severity, locations: Mapping[str, Location]) -> AlertRaised:
        summary = summarise_behaviors(Counter(self._types))
        return AlertRaised(severity, rules.headline(summary, self.project.settings.language), "frustration", summary)
