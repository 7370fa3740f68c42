"""Answering questions from rollups that are up to date, and keeping the answers until the data changes."""

from collections.abc import Callable, Hashable
from datetime import date, timedelta
from functools import partial
from sqlite3 import Connection
from typing import Any, TypeVar, cast

from vagus.bus.topics.usage import Grouping, Row, UsageOverview, UsageReport
from vagus.plugins.analytics_collector import reports, rollups, store
from vagus.plugins.analytics_collector.database import UsageDatabase
from vagus.plugins.analytics_collector.days import FIRST_DAY, LAST_DAY, Span
from vagus.plugins.analytics_collector.importing import Importer
from vagus.plugins.analytics_collector.prices import Prices

T = TypeVar("T")

KEPT_ANSWERS = 16
#: An overview fills in idle days over at most this many.
MOST_DAYS = 1100


class Reporter:
    def __init__(self, database: UsageDatabase, importer: Importer) -> None:
        self._database = database
        self._importer = importer
        self._prices = Prices(database.configured.prices)
        self._answers: dict[Hashable, Any] = {}

    async def read(self, work: Callable[[Connection], T]) -> T:
        opened = self._database.store
        if not await opened.read(partial(rollups.are_current, prices=self._prices)):
            await opened.write(partial(rollups.refresh, prices=self._prices))
        return await opened.read(work)

    def report(self, db: Connection, span: Span, by: Grouping) -> UsageReport:
        rows = self.cached(db, reports.rows_by, span, by)
        return UsageReport(by=by, rows=rows, **self.cached(db, _parts, span), **self._caveats(db))

    def overview(self, db: Connection, span: Span, top: int, today: date) -> UsageOverview:
        return UsageOverview(**self.cached(db, _lists, span, top, today), **self._caveats(db))

    def cached(self, db: Connection, work: Callable[..., T], *arguments: Hashable) -> T:
        key = (store.note(db, "revision"), work, arguments)
        answer = self._answers.get(key)
        if answer is None:
            answer = work(db, *arguments)
            self._answers = dict([*self._answers.items(), (key, answer)][-KEPT_ANSWERS:])
        return cast(T, answer)

    def _caveats(self, db: Connection) -> dict[str, Any]:
        settings = self._database.settings_in(db)
        return {
            "unreadable_lines": store.unreadable_lines(db),
            "unreadable_files": self._importer.unreadable_files,
            "refused_counts": store.note(db, "refused_counts", 0),
            "sample_rate": settings.sample_rate,
            "collecting": settings.collect,
            "stale": self._importer.catching_up.running,
            "durable": self._database.store.durable,
        }


def _parts(db: Connection, span: Span) -> dict[str, Any]:
    return {
        "totals": reports.totals(db, span),
        "capabilities": reports.capabilities(db, span),
        "counters": reports.counters(db, span),
        "unpriced_models": reports.unpriced_models(db, span),
    }


def _lists(db: Connection, span: Span, top: int, today: date) -> dict[str, Any]:
    groups: tuple[Grouping, ...] = ("tool", "model", "agent", "project", "session")
    found = {f"{by}s": reports.rows_by(db, span, by, top) for by in groups}
    return found | _parts(db, span) | {"days": _with_idle_days(reports.rows_by(db, span, "day"), span, today)}


def _with_idle_days(rows: tuple[Row, ...], span: Span, today: date) -> tuple[Row, ...]:
    if not rows:
        return ()
    last = span.last if span.last != LAST_DAY else max(today, date.fromisoformat(rows[-1].key))
    first = max(span.first if span.first != FIRST_DAY else date.fromisoformat(rows[0].key), last - timedelta(MOST_DAYS))
    idle = ((first + timedelta(count)).isoformat() for count in range((last - first).days + 1))
    days = {day: Row(key=day, cost_usd=0.0) for day in idle} | {row.key: row for row in rows}
    return tuple(days[day] for day in sorted(days))
