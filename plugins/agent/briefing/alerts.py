"""Passes on the alerts that plugins and hosts raise."""

from collections import deque

from vagus import Actor, answers, on
from vagus.bus.topics.alerts import AlertRaised
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.text import mask_secrets, quoted

#: An older alert is no news.
FRESH_SECONDS = 600
KEPT_ALERTS = 20
#: The built-in detectors' alerts. The agent hears of the incidents behind them instead.
TOLD_AS_INCIDENTS = ("error", "frustration")


class AlertNotes(Actor):
    async def start(self) -> None:
        self._recent: deque[tuple[float, Note]] = deque(maxlen=KEPT_ALERTS)

    @on(AlertRaised)
    def remember(self, alert: AlertRaised) -> None:
        if alert.type not in TOLD_AS_INCIDENTS:
            summary = quoted(mask_secrets(alert.summary[:4000]))
            label, rank = ("Critical alert", 20) if alert.severity == "critical" else ("Alert", 60)
            self._recent.append((self.now(), Note(f"alert {summary}", f"{label}: {summary}", "alert", rank)))

    @answers(GatherNotes)
    def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        return tuple(
            note for time, note in self._recent if self.now() - time < FRESH_SECONDS and query.moment != "stop"
        )
