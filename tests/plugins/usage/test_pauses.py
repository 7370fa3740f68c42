"""What happens while collecting is off never comes in, and every report of that time says that it is incomplete."""

import csv
import json
import os
import time
from datetime import date, timedelta

import pytest

from tests.support.logs import NOON, jsonl, response
from tests.support.project import eventually, write_files
from vagus import start_in_thread, track
from vagus.bus.topics.agent import ToolFinished
from vagus.bus.topics.telemetry import PreviewTelemetry
from vagus.bus.topics.usage import (
    ChangeUsageSettings,
    DeleteUsage,
    DrawStatusLine,
    DrawUsage,
    ExportUsage,
    ImportUsage,
    ModelResponded,
    ReportUsage,
)
from vagus.testing import open_test_kernel

PLUGINS = ["agent_logs", "analytics_collector"]
LOG = ".claude/projects/p/s.jsonl"
DAY = 86400
#: The responses before, in and after the pause use 1, 20 and 300 tokens.
AROUND_THE_PAUSE = jsonl(
    response("a", 1, at=NOON - DAY), response("b", 20, at=NOON + 5), response("c", 300, at=NOON + 70)
)


def at_noon(*more, **options):
    return open_test_kernel(PLUGINS, *more, start_time=NOON, **options)


async def pause_for_a_minute(kernel):
    await kernel.ask(ChangeUsageSettings(collect=False))
    await kernel.advance(60)
    await kernel.ask(ChangeUsageSettings(collect=True))


async def tokens(kernel):
    return (await kernel.ask(ReportUsage())).totals.input_tokens


@pytest.mark.parametrize("after_deleting", [False, True])
async def test_no_import_reads_what_happened_in_a_pause(mock_clock, home, after_deleting):
    async with at_noon() as kernel:
        await pause_for_a_minute(kernel)
        write_files(home, {LOG: AROUND_THE_PAUSE, "copy.jsonl": AROUND_THE_PAUSE})
        if after_deleting:
            await kernel.advance(60)
            await kernel.ask(DeleteUsage("DELETE"))
            assert not (await kernel.ask(ReportUsage())).incomplete
        imports = [await kernel.ask(ImportUsage(paths)) for paths in ((), (str(home / "copy.jsonl"),))]
        report = await kernel.ask(ReportUsage())
    assert (report.totals.input_tokens, report.incomplete) == (301, True)
    assert all(one.skipped_pauses for one in imports)


async def test_a_live_event_from_a_pause_stays_out_though_it_comes_later(mock_clock):
    async with at_noon() as kernel:
        await pause_for_a_minute(kernel)
        kernel.publish(ModelResponded("host", "c", "m", NOON + 5, 20))
        kernel.publish(ModelResponded("host", "c", "m", kernel.now(), 300))
        kernel.publish(ToolFinished("host", "c", "t", "Bash", kernel.now(), 500))
        totals = (await kernel.ask(ReportUsage())).totals
    assert (totals.input_tokens, totals.tool_calls) == (300, 1)


def test_what_waits_in_one_process_keeps_to_a_pause_made_in_another(daemon, home, tmp_path):
    settings = {"analytics_collector": {"track_names": ["*"]}}
    with start_in_thread(tmp_path, plugins=PLUGINS, state=home / "vagus", settings=settings) as host:
        daemon.ask("usage.change_settings", collect=False)
        host.publish(ModelResponded("host", "c", "m", time.time(), 20))
        track(host, "sold")
        eventually(lambda: sum(one.handled for one in host.status().plugins) == 2)
        time.sleep(0.02)  # times are in whole milliseconds
        daemon.ask("usage.change_settings", collect=True)
        report = host.ask(ReportUsage())
    assert (report.totals.input_tokens, report.counters, report.incomplete) == (0, (), True)


async def test_a_running_total_does_not_bring_in_a_subagent_that_went_on_in_a_pause(mock_clock, home):
    usage = {"claude-opus-4-6": {"inputTokens": 21, "outputTokens": 2}}
    total = {"type": "cost-state", "sessionId": "s1", "startTime": (NOON - 20) * 1000, "modelUsage": usage}
    logs = {
        LOG: jsonl(response("a", 1, at=NOON - 10), total),
        ".claude/projects/p/subagent.jsonl": jsonl(response("b", 20, at=NOON + 5)),
    }
    async with at_noon() as kernel:
        await pause_for_a_minute(kernel)
        write_files(home, logs)
        assert await tokens(kernel) == 1


async def test_a_day_of_the_dsh_data_file_that_a_pause_touches_stays_as_it_was(mock_clock, home):
    async def import_file(earlier, that_day):
        today = date.fromtimestamp(NOON)
        days = {str(today - timedelta(1)): earlier, str(today): that_day}
        daily = {day: {"day": day, "tokensIn": count} for day, count in days.items()}
        own = {"installId": "i", "updatedAt": kernel.now() * 1000}
        write_files(
            home, {"data.json": json.dumps({"unit": {"version": 1}, "global": own, "tables": {"daily": daily}})}
        )
        await kernel.ask(ImportUsage((str(home / "data.json"),)))

    async with at_noon() as kernel:
        await import_file(1, 20)
        await pause_for_a_minute(kernel)
        await import_file(2, 4020)
        assert await tokens(kernel) == 22


async def test_collecting_that_the_settings_switch_off_is_a_pause_too(mock_clock, home, tmp_path):
    write_files(home, {LOG: AROUND_THE_PAUSE})
    async with at_noon(state=tmp_path, settings={"analytics_collector": {"collect": False}}) as kernel:
        assert (await kernel.ask(ReportUsage())).incomplete
    async with open_test_kernel(PLUGINS, state=tmp_path, start_time=NOON + 60) as kernel:
        assert await tokens(kernel) == 301


async def test_a_switch_in_the_users_file_counts_from_the_edit(mock_clock, home, tmp_path):
    def edit(text, at):
        write_files(home, {"vagus/vagus.toml": text})
        os.utime(home / "vagus/vagus.toml", (at, at))

    write_files(home, {LOG: AROUND_THE_PAUSE})
    edit("[analytics_collector]\ncollect = false\n", NOON)
    off = {"analytics_collector": {"collect": False}}  # a test kernel reads no file itself
    async with open_test_kernel(PLUGINS, state=tmp_path, settings=off, start_time=NOON + 30):
        pass
    edit("", NOON + 60)
    async with open_test_kernel(PLUGINS, state=tmp_path, start_time=NOON + 7 * DAY) as kernel:
        assert await tokens(kernel) == 301


@pytest.mark.parametrize(("day", "incomplete"), [("2026-01-24", False), ("2026-01-25", True), ("2026-01-26", False)])
async def test_tables_and_exports_name_a_pause_after_a_restart_for_its_day_only(mock_clock, tmp_path, day, incomplete):
    async with at_noon(state=tmp_path) as kernel:
        await pause_for_a_minute(kernel)
    days = {"since": day, "until": day, "timezone": "UTC"}
    async with open_test_kernel(PLUGINS, state=tmp_path) as kernel:
        table = (await kernel.ask(DrawUsage(**days))).out
        files = {form: (await kernel.ask(ExportUsage(form, **days))).content for form in ("json", "csv", "ndjson")}
    reasons = ["collecting was off from 2026-01-25 12:00 to 2026-01-25 12:01"] * incomplete
    assert table.splitlines()[2:] == [f"Incomplete: {reason}." for reason in reasons]
    assert json.loads(files["json"])["incomplete"] is incomplete
    rows = csv.DictReader(files["csv"].splitlines())
    assert [(row["day"], row["incomplete"]) for row in rows] == [(day, reason) for reason in reasons]
    assert [json.loads(line)["incomplete"] for line in files["ndjson"].splitlines()] == reasons


async def test_the_status_line_marks_the_figures_that_a_pause_touches(mock_clock):
    async def line():
        return (await kernel.ask(DrawStatusLine('{"session_id": "c"}', "UTC"))).out

    async with at_noon("statusline") as kernel:
        kernel.publish(ModelResponded("claude", "c", "claude-sonnet-4-6", NOON - 5, 100_000))
        await pause_for_a_minute(kernel)
        assert (await line()).startswith("session $0.30+ (incomplete) | today $0.30+ (incomplete) |")
        await kernel.advance(DAY)
        assert (await line()).startswith("session $0.30+ (incomplete) | today $0.00 |")


async def test_telemetry_says_that_its_sums_are_incomplete(mock_clock):
    async with at_noon("otlp_export") as kernel:
        assert "vagus.incomplete" not in (await kernel.ask(PreviewTelemetry())).body
        await pause_for_a_minute(kernel)
        assert "vagus.incomplete" in (await kernel.ask(PreviewTelemetry())).body
