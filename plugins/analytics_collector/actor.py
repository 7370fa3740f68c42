"""The part of the collector that reports, and looks after its settings and data."""

from collections.abc import Callable, Hashable
from datetime import date, datetime, timedelta
from functools import partial
from sqlite3 import Connection
from typing import Any, TypeVar, cast

import msgspec
import trio

from vagus import Refused, answers
from vagus.bus.topics import usage, usage_tables
from vagus.bus.topics.usage import Row, UsageSettings
from vagus.plugins.analytics_collector import day_tables, exporting, reports, rollups, store
from vagus.plugins.analytics_collector.days import FIRST_DAY, LAST_DAY, Span, read_span
from vagus.plugins.analytics_collector.importing import Importing
from vagus.plugins.analytics_collector.prices import Prices
from vagus.plugins.analytics_collector.report_text import report_as_text
from vagus.plugins.analytics_collector.settings import profile_of
from vagus.plugins.toolkit.usage.rows import MAX_TIME

T = TypeVar("T")

KEPT_ANSWERS = 16
#: An overview fills in idle days over at most this many.
MOST_DAYS = 1100


class AnalyticsCollector(Importing):
    async def start(self) -> None:
        await super().start()
        self._prices = Prices(self.settings.prices)
        self._answers: dict[Hashable, Any] = {}

    @answers(usage.ReportUsage)
    async def report(self, query: usage.ReportUsage) -> usage.UsageReport:
        span = read_span(query.since, query.until, query.timezone, self.now())

        def read(db: Connection) -> usage.UsageReport:
            parts = self._kept(db, ("parts", span), lambda: _parts(db, span))
            rows = self._kept(db, (query.by, span), lambda: reports.rows_by(db, span, query.by))
            return usage.UsageReport(by=query.by, rows=rows, **parts, **self._caveats(db))

        return await self._read_current(read, wait=query.wait)

    @answers(usage.DrawUsage)
    async def draw(self, query: usage.DrawUsage) -> usage.DrawnUsage:
        def as_text() -> usage.DrawnUsage:
            from vagus.kernel.cli.terminal import Sheet  # rich is large, and most daemons never need it

            sheet = Sheet(query.columns, styled=query.styled)
            report_as_text(sheet, report, query.timezone)
            return usage.DrawnUsage(sheet.out.getvalue(), sheet.err.getvalue())

        report = await self.report(usage.ReportUsage(query.by, query.since, query.until, query.timezone))
        return await trio.to_thread.run_sync(as_text)

    @answers(usage.SummarizeUsage)
    async def summarize(self, query: usage.SummarizeUsage) -> usage.UsageOverview:
        span = read_span(query.since, query.until, query.timezone, self.now())
        today = datetime.fromtimestamp(self.now(), span.zone).date()

        def lists(db: Connection) -> dict[str, Any]:
            groups: tuple[usage.Grouping, ...] = ("tool", "model", "agent", "project", "session")
            found = {f"{by}s": reports.rows_by(db, span, by, query.top) for by in groups}
            return found | _parts(db, span) | {"days": _with_idle_days(reports.rows_by(db, span, "day"), span, today)}

        def read(db: Connection) -> usage.UsageOverview:
            return usage.UsageOverview(
                **self._kept(db, (span, query.top, today), partial(lists, db)), **self._caveats(db)
            )

        return await self._read_current(read, wait=query.wait)

    @answers(usage.ExportUsage)
    async def export(self, query: usage.ExportUsage) -> usage.Export:
        span = read_span(query.since, query.until, query.timezone, self.now())
        return await self._read_current(lambda db: exporting.export(db, span, query, self.now()), wait=True)

    @answers(usage_tables.TabulateUsage)
    async def tabulate(self, query: usage_tables.TabulateUsage) -> usage_tables.DayTables:
        span = read_span(query.since, query.until, None, self.now())
        return await self._read_current(
            lambda db: self._kept(db, ("tables", span), lambda: day_tables.tabulate(db, span))
        )

    @answers(usage_tables.ListSessions)
    async def list_sessions(self, query: usage_tables.ListSessions) -> tuple[usage_tables.Session, ...]:
        return await self._read_current(partial(day_tables.latest_sessions, limit=query.limit))

    @answers(usage_tables.ListEvents)
    async def list_events(self, query: usage_tables.ListEvents) -> usage_tables.EventPage:
        return await self._read_current(partial(day_tables.page_of_events, limit=query.limit, cursor=query.cursor))

    @answers(usage.GetUsageSettings)
    async def get_settings(self, query: usage.GetUsageSettings) -> UsageSettings:
        return await self.store.read(self.settings_in)

    @answers(usage.ChangeUsageSettings)
    @answers(usage.RecordConsent)
    async def change_settings(self, query: usage.ChangeUsageSettings | usage.RecordConsent) -> UsageSettings:
        def save(db: Connection) -> UsageSettings:
            was = self.settings_in(db)
            changes = {name: value for name, value in msgspec.structs.asdict(query).items() if value is not None}
            store.set_note(db, "settings", store.note(db, "settings", {}) | changes)
            if self.settings_in(db).collect != was.collect:  # what the logs get meanwhile must not come in later
                pauses = [(off, min(on, now)) for off, on in store.note(db, "pauses", [])]
                store.set_note(db, "pauses", [*pauses, (now, MAX_TIME)] if was.collect else pauses)
            return self.current

        now = self.milliseconds()
        await self.flush()
        changed = await self.store.write(save)
        await self.prune()
        self.changed.trigger()
        return changed

    @answers(usage.DeleteUsage)
    async def delete(self, query: usage.DeleteUsage) -> usage.Deleted:
        def free_bytes(db: Connection) -> int:
            return int(
                db.execute("SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size").fetchone()[
                    0
                ]
            )

        def wipe(db: Connection) -> usage.Deleted:
            before = free_bytes(db)
            return usage.Deleted(store.wipe(db, self.milliseconds()), max(free_bytes(db) - before, 0))

        if query.confirm != "DELETE":
            raise Refused("This deletes the usage of every project. Confirm it with the word DELETE.")
        await self.flush()
        self.pending.clear()
        self.changed.trigger()
        return await self.store.write(wipe)

    @answers(usage.DiagnoseUsage)
    async def diagnose(self, query: usage.DiagnoseUsage) -> usage.Diagnosis:
        def read(db: Connection) -> usage.Diagnosis:
            tables = day_tables.tabulate(db, Span(FIRST_DAY, LAST_DAY, None))
            logs, unreadable = db.execute("SELECT count(*), total(unreadable) FROM logs").fetchone()
            stored = {
                "days": len(tables.days),
                "tool_days": len(tables.tools),
                "capability_days": len(tables.capabilities),
                "sessions": tables.sessions,
                "positions": logs,
                "unreadable_lines": int(unreadable),
                "sampled": store.note(db, "sampled", 0),
                "dropped": sum(day.dropped for day in tables.days),
            }
            activity = {**self.activity, "pending": len(self.pending), "waiting": len(self.waiting)}
            profile, source = profile_of(self.settings)
            return usage.Diagnosis(
                settings=self.settings_in(db),
                profile=profile,
                profile_source=source,
                install_id=self.salt,
                created_at=store.note(db, "created", 0),
                started_at=self.started_at,
                schema_version=len(store.MIGRATIONS),
                durable=self.store.durable,
                cutoff=store.note(db, "cutoff", 0),
                stored=stored,
                activity=activity,
            )

        return await self._read_current(read)

    async def _read_current(self, read: Callable[[Connection], T], *, wait: bool = False) -> T:
        await self.flush()
        if wait or not self.project.daemon:
            self.catching_up.request()
            await self.catching_up.wait()
        if not await self.store.read(partial(rollups.are_current, prices=self._prices)):
            await self.store.write(partial(rollups.refresh, prices=self._prices))
        return await self.store.read(read)

    def _kept(self, db: Connection, question: Hashable, work: Callable[[], T]) -> T:
        key = (store.note(db, "revision"), question)
        kept = self._answers.get(key)
        if kept is None:
            kept = work()
            self._answers = dict([*self._answers.items(), (key, kept)][-KEPT_ANSWERS:])
        return cast(T, kept)

    def _caveats(self, db: Connection) -> dict[str, Any]:
        settings = self.settings_in(db)
        return {
            "unreadable_lines": int(db.execute("SELECT total(unreadable) FROM logs").fetchone()[0]),
            "unreadable_files": self.unreadable_files,
            "refused_counts": store.note(db, "refused_counts", 0),
            "sample_rate": settings.sample_rate,
            "collecting": settings.collect,
            "stale": self.catching_up.running,
            "durable": self.store.durable,
        }


def _parts(db: Connection, span: Span) -> dict[str, Any]:
    return {
        "totals": reports.totals(db, span),
        "capabilities": reports.capabilities(db, span),
        "counters": reports.counters(db, span),
        "unpriced_models": reports.unpriced_models(db, span),
    }


def _with_idle_days(rows: tuple[Row, ...], span: Span, today: date) -> tuple[Row, ...]:
    if not rows:
        return ()
    last = span.last if span.last != LAST_DAY else max(today, date.fromisoformat(rows[-1].key))
    first = max(span.first if span.first != FIRST_DAY else date.fromisoformat(rows[0].key), last - timedelta(MOST_DAYS))
    idle = ((first + timedelta(count)).isoformat() for count in range((last - first).days + 1))
    days = {day: Row(key=day, cost_usd=0.0) for day in idle} | {row.key: row for row in rows}
    return tuple(days[day] for day in sorted(days))
