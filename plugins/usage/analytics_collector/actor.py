from collections.abc import Callable, Mapping
from datetime import datetime
from functools import partial
from sqlite3 import Connection
from typing import TypeVar

import msgspec
import trio

from vagus import Actor, Refused, Sampler, answers, on
from vagus.bus.topics import usage, usage_tables
from vagus.bus.topics.agent import LogsGrew, ToolFinished, TurnStarted
from vagus.bus.topics.counters import Tracked
from vagus.plugins.toolkit.usage.rows import session_number
from vagus.plugins.usage.analytics_collector import day_tables, exporting, gaps, price_lists, store
from vagus.plugins.usage.analytics_collector.database import UsageDatabase
from vagus.plugins.usage.analytics_collector.days import FIRST_DAY, LAST_DAY, Span, read_span
from vagus.plugins.usage.analytics_collector.importing import Importer
from vagus.plugins.usage.analytics_collector.live import LiveEvents, slot_of
from vagus.plugins.usage.analytics_collector.report_text import report_as_text
from vagus.plugins.usage.analytics_collector.reporting import Reporter, spending
from vagus.plugins.usage.analytics_collector.selection import Filter, Selection, select
from vagus.plugins.usage.analytics_collector.settings import Settings, profile_of
from vagus.plugins.usage.shared.zones import read_zone

T = TypeVar("T")

PRUNE_SECONDS = 3600.0
#: How often a daemon looks whether another process has changed the database, which all projects share.
SHARING_SECONDS = 5.0


class AnalyticsCollector(Actor):
    settings: Settings
    #: `publish` never waits, and a host's threads outrun the database. Five days at the default cap fit in here.
    mailbox_size = 1_000_000
    label_dropped = staticmethod(slot_of)

    async def start(self) -> None:
        self._database = database = await UsageDatabase.open(self, self.settings)
        self._started_at = database.milliseconds()
        settings = await database.store.read(database.settings_in)
        self._live = LiveEvents(self, database, settings.flush_interval_ms / 1000)
        self._importer = Importer(self, database)
        self._reporter = Reporter(database, self._importer)
        Sampler(self, PRUNE_SECONDS, database.prune)
        if self.project.daemon:
            Sampler(self, SHARING_SECONDS, database.announce_changes_by_others)

    async def stop(self) -> None:
        await self._live.flush()
        await self._database.close()

    def figures(self) -> Mapping[str, float]:
        return {"ingested_events": self._database.activity["events"], "waiting": len(self._live.waiting)}

    @on(ToolFinished)
    async def on_call(self, event: ToolFinished) -> None:
        await self._live.take_call(event)

    @on(usage.ModelResponded)
    async def on_response(self, event: usage.ModelResponded) -> None:
        await self._live.take_response(event)

    @on(TurnStarted)
    async def on_turn(self, event: TurnStarted) -> None:
        await self._live.take_turn(event)

    @on(usage.DshEvent)
    async def on_dsh_event(self, event: usage.DshEvent) -> None:
        await self._live.take_dsh_event(event)

    @on(Tracked)
    def on_tracked(self, event: Tracked) -> None:
        self._live.take_count(event)

    @on(LogsGrew)
    def on_logs(self, event: LogsGrew) -> None:
        self._importer.catching_up.request()

    @answers(usage.FlushUsage)
    async def flush(self, query: usage.FlushUsage) -> int:
        return await self._live.flush()

    @answers(usage.ImportUsage)
    async def import_usage(self, query: usage.ImportUsage) -> usage.Imported:
        return await self._importer.import_usage(query)

    @answers(usage.UpdatePrices)
    async def update_prices(self, query: usage.UpdatePrices) -> usage.PricesUpdated:
        url = self.settings.prices_url
        downloaded, models = await trio.to_thread.run_sync(price_lists.download, url, abandon_on_cancel=True)
        await self._database.change(partial(price_lists.save, downloaded=downloaded))
        return usage.PricesUpdated(models)

    @answers(usage.ReportUsage)
    async def report(self, query: usage.ReportUsage) -> usage.UsageReport:
        choose = self._chooser(query)
        return await self._read(lambda db: self._reporter.report(db, choose(db), query.by, query.sort), wait=query.wait)

    @answers(usage.DrawUsage)
    async def draw(self, query: usage.DrawUsage) -> usage.DrawnUsage:
        def as_text(db: Connection) -> usage.DrawnUsage:
            from vagus import Sheet  # rich is large, and most daemons never need it

            chosen, sheet = choose(db), Sheet(query.columns, styled=query.styled)
            report = self._reporter.report(db, chosen, query.by, query.sort)
            report_as_text(sheet, report, chosen.span.zone, is_filtered=chosen.sessions is not None)
            return usage.DrawnUsage(sheet.out.getvalue(), sheet.err.getvalue())

        choose = self._chooser(query)
        return await self._read(as_text, wait=True)

    @answers(usage.SummarizeUsage)
    async def summarize(self, query: usage.SummarizeUsage) -> usage.UsageOverview:
        span = read_span(query.since, query.until, read_zone(query.timezone, query.caller_tz), self.now())
        today = datetime.fromtimestamp(self.now(), span.zone).date()
        overview = partial(self._reporter.overview, span=span, top=query.top, order=query.sort, today=today)
        return await self._read(overview, wait=query.wait)

    @answers(usage.ExportUsage)
    async def export(self, query: usage.ExportUsage) -> usage.Export:
        def as_file(db: Connection) -> usage.Export:
            chosen = choose(db)
            report = self._reporter.report(db, chosen, query.by or "agent", query.sort)
            return exporting.export(db, chosen, query, report, self.now())

        choose = self._chooser(query)
        return await self._read(as_file, wait=True)

    @answers(usage.ReadSpending)
    async def read_spending(self, query: usage.ReadSpending) -> usage.Spending:
        today = read_span("today", "today", read_zone(None, query.caller_tz), self.now())
        session = session_number(query.conversation, self._database.salt)
        if self.project.daemon:
            await self._importer.follow(query.log)
        now = self._database.milliseconds()
        return await self._read(partial(spending, today=today, session=session, reported=query.cost_usd, now=now))

    @answers(usage_tables.TabulateUsage)
    async def tabulate(self, query: usage_tables.TabulateUsage) -> usage_tables.DayTables:
        span = read_span(query.since, query.until, read_zone(None), self.now())
        return await self._read(lambda db: self._reporter.cached(db, day_tables.tabulate, span))

    @answers(usage_tables.ListIncompleteDays)
    async def list_incomplete_days(self, query: usage_tables.ListIncompleteDays) -> tuple[str, ...]:
        span = read_span(query.since, query.until, read_zone(None), self.now())
        return await self._read(lambda db: gaps.incomplete_days(db, span, self._database.milliseconds()))

    @answers(usage_tables.ListSessions)
    async def list_sessions(self, query: usage_tables.ListSessions) -> tuple[usage_tables.Session, ...]:
        return await self._read(partial(day_tables.latest_sessions, limit=query.limit))

    @answers(usage_tables.ListEvents)
    async def list_events(self, query: usage_tables.ListEvents) -> usage_tables.EventPage:
        return await self._read(partial(day_tables.page_of_events, limit=query.limit, cursor=query.cursor))

    @answers(usage_tables.KeepDshMode)
    async def keep_dsh_mode(self, query: usage_tables.KeepDshMode) -> usage_tables.DshMode:
        if query.mode:
            await self._database.change_settings({"mode": query.mode})
        saved: dict[str, usage_tables.DshMode] = await self._database.store.read(
            lambda db: store.note(db, "settings", {})
        )
        return saved.get("mode", "local")

    @answers(usage.GetUsageSettings)
    async def get_settings(self, query: usage.GetUsageSettings) -> usage.UsageSettings:
        return await self._database.store.read(self._database.settings_in)

    @answers(usage.ChangeUsageSettings)
    @answers(usage.RecordConsent)
    async def change_settings(self, query: usage.ChangeUsageSettings | usage.RecordConsent) -> usage.UsageSettings:
        changes = {name: value for name, value in msgspec.structs.asdict(query).items() if value is not None}
        await self._live.flush()
        return await self._database.change_settings(changes)

    @answers(usage.DeleteUsage)
    async def delete(self, query: usage.DeleteUsage) -> usage.Deleted:
        if query.confirm != "DELETE":
            raise Refused("This deletes the usage of every project. Confirm it with the word DELETE.")
        await self._live.flush()
        self._live.pending.clear()
        return await self._database.wipe()

    @answers(usage.DiagnoseUsage)
    async def diagnose(self, query: usage.DiagnoseUsage) -> usage.Diagnosis:
        return await self._read(self._diagnosis)

    def _chooser(
        self, query: usage.ReportUsage | usage.DrawUsage | usage.ExportUsage
    ) -> Callable[[Connection], Selection]:
        """A bad day or zone is refused here, before any log is read."""
        span = read_span(query.since, query.until, read_zone(query.timezone, query.caller_tz), self.now())
        wanted = Filter(query.project, query.agent)
        return partial(select, span=span, wanted=wanted, root=self.project.root, by_project=query.by == "project")

    async def _read(self, work: Callable[[Connection], T], *, wait: bool = False) -> T:
        await self._live.flush()
        if wait or not self.project.daemon:
            self._importer.catching_up.request()
            await self._importer.catching_up.wait()
        return await self._reporter.read(work)

    def _diagnosis(self, db: Connection) -> usage.Diagnosis:
        database, live = self._database, self._live
        tables = day_tables.tabulate(db, Span(FIRST_DAY, LAST_DAY, None))
        profile, source = profile_of(self.settings)
        return usage.Diagnosis(
            settings=database.settings_in(db),
            profile=profile,
            profile_source=source,
            install_id=database.salt,
            created_at=store.note(db, "created", 0),
            started_at=self._started_at,
            schema_version=len(store.MIGRATIONS),
            durable=database.store.durable,
            cutoff=store.note(db, "cutoff", 0),
            stored={
                "days": len(tables.days),
                "tool_days": len(tables.tools),
                "capability_days": len(tables.capabilities),
                "sessions": tables.sessions,
                "positions": db.execute("SELECT count(*) FROM logs").fetchone()[0],
                "unreadable_lines": store.unreadable_lines(db),
                "sampled": store.note(db, "sampled", 0),
                "dropped": sum(day.dropped for day in tables.days),
            },
            activity={**database.activity, "pending": len(live.pending), "waiting": len(live.waiting)},
        )
