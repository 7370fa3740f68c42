"""When the user counts as frustrated."""

from collections import Counter, deque
from collections.abc import Mapping

from vagus.bus.topics.alerts import AlertRaised, Severity
from vagus.bus.topics.browser import BehaviorsRecorded
from vagus.bus.topics.incidents import Location
from vagus.plugins.page.shared.summaries import WINDOW, summarise_behaviors

#: agent-aware's thresholds, which its users' scripts rely on.
CRITICAL_SCORE = 70
WARNING_SCORE = 50
RAGE_CLICKS = 3
DEAD_CLICKS = 2


class RecentBehaviors:
    def __init__(self) -> None:
        self._types: deque[str] = deque(maxlen=WINDOW)
        self._latest: tuple[str, ...] = ()

    def judge(self, batch: BehaviorsRecorded) -> Severity | None:
        self._types.extend(behavior.type for behavior in batch.behaviors)
        problems = [behavior.id for behavior in batch.behaviors if behavior.type in ("rage_click", "dead_click")]
        if not problems:
            return None
        self._latest = (problems[-1],)
        return severity_of(summarise_behaviors(Counter(self._types)))

    def suspects(self) -> tuple[str, ...]:
        return self._latest

    def describe(self, severity: Severity, locations: Mapping[str, Location], language: str) -> AlertRaised:
        summary = summarise_behaviors(Counter(self._types))
        return AlertRaised(severity, headline(summary, language), "frustration", summary)


def severity_of(summary: Mapping[str, int]) -> Severity | None:
    if summary["frustrationScore"] >= CRITICAL_SCORE:
        return "critical"
    troubled = summary["rageClickCount"] >= RAGE_CLICKS or summary["deadClickCount"] >= DEAD_CLICKS
    return "warning" if troubled or summary["frustrationScore"] >= WARNING_SCORE else None


def headline(summary: Mapping[str, int], language: str) -> str:
    if language == "zh":
        return "检测到用户挫折行为"
    score, rage, dead = summary["frustrationScore"], summary["rageClickCount"], summary["deadClickCount"]
    return f"The user seems frustrated: score {score}, rage clicks {rage}, dead clicks {dead}"
