"""When the user counts as frustrated."""

from collections.abc import Mapping

from vagus.bus.topics.alerts import Severity

#: agent-aware's thresholds, which its users' scripts rely on.
CRITICAL_SCORE = 70
WARNING_SCORE = 50
RAGE_CLICKS = 3
DEAD_CLICKS = 2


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
