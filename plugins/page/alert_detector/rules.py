"""Any error is worth a critical alert."""

from collections import Counter, deque
from collections.abc import Mapping
from typing import Any

import msgspec

from vagus.bus.topics.alerts import AlertRaised, Severity
from vagus.bus.topics.browser import ErrorsRecorded, PageError
from vagus.bus.topics.incidents import Location
from vagus.plugins.page.shared.summaries import RECENT_ERRORS, WINDOW, summarise_errors


class RecentErrors:
    def __init__(self) -> None:
        self._types: deque[str] = deque(maxlen=WINDOW)
        self._recent: deque[PageError] = deque(maxlen=RECENT_ERRORS)

    def judge(self, batch: ErrorsRecorded) -> Severity | None:
        self._types.extend(error.error_type for error in batch.errors)
        self._recent.extend(batch.errors)
        return "critical" if batch.errors else None

    def suspects(self) -> tuple[str, ...]:
        return tuple(error.id for error in self._recent)

    def describe(self, severity: Severity, locations: Mapping[str, Location], language: str) -> AlertRaised:
        count = len(self._types)
        english = f"Detected {count} runtime error{'s' * (count != 1)}"
        headline = f"检测到 {count} 个运行时错误" if language == "zh" else english
        recent = [_cut(error, locations.get(error.id)) for error in self._recent]
        return AlertRaised(severity, headline, "error", summarise_errors(Counter(self._types), recent))


def _cut(error: PageError, location: Location | None) -> dict[str, Any]:
    cut = {"id": error.id, "timestamp": error.timestamp, "errorType": error.error_type, "message": error.message}
    return cut | {"location": msgspec.to_builtins(location)} if location else cut
