"""A burst of live events is counted whole, or reports say what it lacks."""

import asyncio
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.logs import NOON, dsh_events
from vagus import AnswerFailed, start_in_thread
from vagus.bus.topics.agent import ToolFinished, TurnStarted
from vagus.bus.topics.usage import DshEvent, FlushUsage, ModelResponded, ReportUsage
from vagus.kernel.hosting import engine
from vagus.kernel.storage import database
from vagus.plugins.usage.analytics_collector.actor import AnalyticsCollector
from vagus.testing import open_test_kernel

PLUGINS = ["analytics_collector"]
LOWEST_CAP = {"analytics_collector": {"max_events_per_day": 1000}}


def responded(at=NOON):
    return ModelResponded("host", "c", "home-made", at, 1)


def one_day(day):
    return ReportUsage(since=day, until=day, timezone="UTC")


@pytest.mark.slow
def test_160_000_responses_from_8_threads_are_all_counted(tmp_path):
    def publish():
        for _ in range(20_000):
            kernel.publish(responded())

    with start_in_thread(tmp_path, plugins=PLUGINS) as kernel:
        threads = [threading.Thread(target=publish) for _ in range(8)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        report = kernel.ask(ReportUsage())
    assert (report.totals.input_tokens, report.incomplete) == (160_000, False)


async def test_a_tool_call_is_one_event_under_the_daily_cap_and_keeps_its_result(mock_clock):
    async with open_test_kernel(PLUGINS, settings=LOWEST_CAP) as kernel:
        kernel.publish(responded())
        for number in range(1005):
            kernel.publish(ToolFinished("host", "c", f"t{number}", "Bash", NOON, error=True))
        report = await kernel.ask(ReportUsage())
    assert (report.totals.tool_calls, report.totals.tool_errors, report.dropped_events) == (999, 999, 6)


async def test_turns_in_one_millisecond_each_count(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        for _ in range(5):
            kernel.publish(TurnStarted("host", "c", NOON))
        assert (await kernel.ask(ReportUsage())).totals.turns == 5


async def test_overflow_is_reported_after_a_restart_for_the_days_of_the_lost_events(mock_clock, tmp_path, monkeypatch):
    monkeypatch.setattr(AnalyticsCollector, "mailbox_size", 10)
    async with open_test_kernel(PLUGINS, state=tmp_path) as kernel:
        kernel.publish(DshEvent("d", "no/usage", time=NOON * 1000))
        kernel.publish(responded(float("nan")))
        kernel.publish(DshEvent("d", **dsh_events()[0]))
        kernel.publish(ToolFinished("host", "c", "t", "Bash", NOON))
        for at in [NOON] * 5 + [NOON + 86400] * 10:
            kernel.publish(responded(at))
    async with open_test_kernel(PLUGINS, state=tmp_path) as kernel:
        reports = [await kernel.ask(one_day(day)) for day in ("2026-01-25", "2026-01-26", "today")]
    assert [(one.dropped_events, one.incomplete) for one in reports] == [(7, True), (0, False), (0, False)]


async def test_what_the_cap_left_out_is_reported_for_its_day_in_any_time_zone(mock_clock):
    async with open_test_kernel(PLUGINS, settings=LOWEST_CAP) as kernel:
        for _ in range(1001):
            kernel.publish(responded())
        days = [ReportUsage(since=day, until=day, timezone="+13:00") for day in ("2026-01-25", "2026-01-26")]
        assert [(await kernel.ask(day)).incomplete for day in days] == [False, True]


def test_what_closing_has_no_time_for_is_reported_as_dropped(tmp_path, monkeypatch):
    async def host():
        async with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path / "state") as kernel:
            for _ in range(30_000):
                kernel.publish(responded())

    with monkeypatch.context() as no_time:
        no_time.setattr(engine, "DRAIN_SECONDS", 0)
        no_time.setattr(engine, "FLUSH_SECONDS", 0)
        asyncio.run(host())
    with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path / "state") as kernel:
        report = kernel.ask(ReportUsage())
    assert report.totals.input_tokens + report.dropped_events == 30_000


def test_events_that_a_locked_database_cost_are_reported(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path / "state") as kernel:
        kernel.ask(ReportUsage())
        with closing(sqlite3.connect(tmp_path / "state/usage-default.sqlite")) as other:
            other.execute("BEGIN IMMEDIATE")
            kernel.publish(responded())
            with pytest.raises(AnswerFailed, match="locked"):
                kernel.ask(FlushUsage())
        assert kernel.ask(ReportUsage()).dropped_events == 1


def test_drops_that_were_stored_by_day_are_still_reported(tmp_path):
    sample = Path(__file__).parents[2] / "data/formats/2/user/usage-default.sqlite"
    (tmp_path / sample.name).write_bytes(sample.read_bytes())
    with closing(sqlite3.connect(tmp_path / sample.name)) as db, db:
        db.execute("INSERT INTO live_days VALUES ('2020-03-04', 1000, 7)")
    with start_in_thread(tmp_path, plugins=PLUGINS, state=tmp_path) as kernel:
        days = [ReportUsage(since=day, until=day) for day in ("2020-03-04", "2020-03-05")]
        assert [kernel.ask(day).dropped_events for day in days] == [7, 0]
