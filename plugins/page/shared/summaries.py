"""The two summaries that the browser routes and the alert files share, under agent-aware's field names."""

from collections.abc import Mapping
from typing import Any

#: Lists, summaries and detail files cover this many of the newest records of each kind.
WINDOW = 1000
RECENT_ERRORS = 5


def summarise_behaviors(counts: Mapping[str, int]) -> dict[str, int]:
    """The summary of behaviors, given how many there are of each type."""
    rage, dead = counts.get("rage_click", 0), counts.get("dead_click", 0)
    clicks = counts.get("click", 0) + rage + dead
    return {
        "totalInteractions": sum(counts.values()),
        # In whole numbers, because round() takes a half to the even side and 12.5 must give 13.
        "frustrationScore": (200 * (rage + dead) + clicks) // (2 * clicks) if clicks else 0,
        "rageClickCount": rage,
        "deadClickCount": dead,
    }


def summarise_errors(counts: Mapping[str, int], recent: list[Any]) -> dict[str, Any]:
    """The summary of errors, given how many there are of each type."""
    return {
        "totalErrors": sum(counts.values()),
        "runtimeErrorCount": counts.get("runtime", 0),
        "unhandledRejectionCount": counts.get("unhandled_rejection", 0),
        "consoleErrorCount": counts.get("console", 0),
        "recentErrors": recent,
    }
