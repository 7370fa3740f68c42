"""Answering questions from rollups that are up to date, and keeping the answers until the data changes."""

from collections.abc import Callable, Hashable
from datetime import date, timedelta
from sqlite3 import Connection
from typing import Any, TypeVar, cast

import msgspec

from vagus.bus.topics.usage import Grouping, Row, SessionOrder, Spending, UsageOverview, UsageReport
from vagus.plugins.usage.analytics_collector import gaps, price_lists, reports, rollups, store
from vagus.plugins.usage.analytics_collector.database import UsageDatabase
from vagus.plugins.usage.analytics_collector.days import FIRST_DAY, Span
from vagus.plugins.usage.analytics_collector.importing import Importer
from vagus.plugins.usage.analytics_collector.prices import Prices
from vagus.plugins.usage.analytics_collector.selection import Selection
from vagus.plugins.usage.shared.zones import name_of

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
        def read_if_current(db: Connection) -> list[T]:
            return [work(db)] if rollups.are_current(db, self._prices_in(db)) else []

        opened = self._database.store
        if found := await opened.read(read_if_current):
            return found[0]
        await opened.write(lambda db: rollups.refresh(db, self._prices_in(db)))
        return await opened.read(work)

    def report(self, db: Connection, chosen: Selection, by: Grouping, order: SessionOrder) -> UsageReport:
        rows = self.cached(db, reports.rows_by, chosen, by, order)
        if by == "block":
            rows = tuple(reports.with_pace(row, self._database.milliseconds()) for row in rows)
        return UsageReport(by=by, rows=rows, **self.cached(db, _parts, chosen), **self._caveats(db, chosen))

    def overview(self, db: Connection, span: Span, top: int | None, order: SessionOrder, today: date) -> UsageOverview:
        lists = self.cached(db, _lists, span, top, order, today)
        return UsageOverview(**lists, **self._caveats(db, Selection(span)), coded=self._importer.unreadable_files)

    def cached(self, db: Connection, work: Callable[..., T], *arguments: Hashable) -> T:
        key = (store.note(db, "revision"), work, arguments)
        answer = self._answers.get(key)
        if answer is None:
            answer = work(db, *arguments)
            self._answers = dict([*self._answers.items(), (key, answer)][-KEPT_ANSWERS:])
        return cast(T, answer)

    def _prices_in(self, db: Connection) -> Prices:
        """Another process may have downloaded a list."""
        if price_lists.stored_digest(db) != self._prices.lists.digest:
            self._prices = Prices(self._database.configured.prices, price_lists.load(db))
        return self._prices

    def _caveats(self, db: Connection, chosen: Selection) -> dict[str, Any]:
        settings, now = self._database.settings_in(db), self._database.milliseconds()
        missing = gaps.in_span(db, chosen.span, now)
        return {
            "unreadable_lines": store.unreadable_lines(db),
            "unreadable_files": tuple(map(str, self._importer.unreadable_files)),
            "refused_counts": store.note(db, "refused_counts", 0),
            "sample_rate": settings.sample_rate,
            "sampled_out_calls": reports.sampled_out_calls(db, chosen),
            "dropped_events": missing.dropped_events,
            "pauses": missing.pauses,
            "incomplete": missing.incomplete,
            "collecting": settings.collect,
            "stale": self._importer.catching_up.running,
            "timezone": name_of(chosen.span.zone, now / 1000),
            "durable": self._database.store.durable,
        }


def spending(db: Connection, today: Span, session: int, reported: float | None, now: int) -> Spending:
    """Claude Code logs its own cost only as a run ends. Until then, its live figure stands in for unpriced models."""
    select = "SELECT total(cost), json_group_array(DISTINCT model) FILTER (WHERE unpriced) FROM rollups WHERE "
    first, end = today.slots
    [(session_usd, session_unpriced)] = db.execute(f"{select} session = ?", (session,))
    [(is_all_today, is_local)] = db.execute(
        "SELECT min(slot) FILTER (WHERE unpriced) >= ?, max(local) FROM rollups WHERE session = ?", (first, session)
    )
    [(today_usd, today_unpriced)] = db.execute(f"{select} slot >= ? AND slot < ?", (first, end))
    if is_all_today and not is_local and reported is not None and reported > session_usd:
        today_usd += reported - session_usd
        [(_, today_unpriced)] = db.execute(f"{select} slot >= ? AND slot < ? AND session != ?", (first, end, session))
    [(began,)] = db.execute("SELECT coalesce(min(first), ?) FROM rollups WHERE session = ?", (now, session))
    return Spending(
        session_is_local=bool(is_local),
        session_usd=session_usd,
        today_usd=today_usd,
        session_unpriced=_names(session_unpriced),
        today_unpriced=_names(today_unpriced),
        session_incomplete=gaps.between(db, began, now, now).incomplete,
        today_incomplete=gaps.in_span(db, today, now).incomplete,
    )


def _names(listed: str) -> tuple[str, ...]:
    return msgspec.json.decode(listed, type=tuple[str, ...])


def _parts(db: Connection, chosen: Selection) -> dict[str, Any]:
    return {
        "totals": reports.totals(db, chosen),
        "capabilities": reports.capabilities(db, chosen),
        "counters": reports.counters(db, chosen),
        **reports.marked_models(db, chosen),
    }


def _lists(db: Connection, span: Span, top: int | None, order: SessionOrder, today: date) -> dict[str, Any]:
    chosen = Selection(span)
    groups: tuple[Grouping, ...] = ("tool", "model", "agent", "project", "session")
    found = {f"{by}s": reports.rows_by(db, chosen, by, order)[:top] for by in groups}
    return found | _parts(db, chosen) | {"days": _with_idle_days(reports.rows_by(db, chosen, "day"), span, today)}


def _with_idle_days(rows: tuple[Row, ...], span: Span, today: date) -> tuple[Row, ...]:
    if not rows:
        return ()
    last = min(span.last, max(today, date.fromisoformat(rows[-1].key)))
    first = max(span.first if span.first != FIRST_DAY else date.fromisoformat(rows[0].key), last - timedelta(MOST_DAYS))
    idle = ((first + timedelta(count)).isoformat() for count in range((last - first).days + 1))
    days = {day: Row(key=day, cost_usd=0.0) for day in idle} | {row.key: row for row in rows}
    return tuple(days[day] for day in sorted(days))
