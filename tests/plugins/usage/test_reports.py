import csv
import json
import time

import pytest

from tests.support.logs import NOON, codex, jsonl, response, token_count, tool_call
from tests.support.project import write_files
from vagus import Refused, start_in_thread
from vagus.bus.topics.check import CheckResult, Verdict
from vagus.bus.topics.usage import (
    ChangeUsageSettings,
    DeleteUsage,
    DrawStatusLine,
    DrawUsage,
    ExportUsage,
    GetUsageSettings,
    ImportUsage,
    ModelResponded,
    ReportUsage,
    SummarizeUsage,
)
from vagus.bus.topics.usage_tables import ListSessions
from vagus.plugins.usage.analytics_collector.settings import Settings, in_force
from vagus.plugins.usage.statusline.line import draw, read_status
from vagus.testing import open_test_kernel

HOUR, DAY = 3600, 86400
LOG = ".claude/projects/p/s.jsonl"


def keys_and_input(kernel, *by, **query):
    return [(row.key, row.input_tokens) for row in kernel.ask(ReportUsage(*by, **query)).rows]


def test_weeks_and_months_follow_the_zone_and_list_their_models(kernel, home):
    lines = [
        response("sunday", 1),
        response("monday", 2, at=NOON + DAY),
        response("last of january", 4, model="home-made", at=NOON + 6 * DAY),
    ]
    write_files(home, {LOG: jsonl(*lines)})
    assert keys_and_input(kernel, "week", timezone="UTC") == [("2026-01-19", 1), ("2026-01-26", 6)]
    assert keys_and_input(kernel, "week", timezone="UTC", until="2026-01-27") == [("2026-01-19", 1), ("2026-01-26", 2)]
    assert keys_and_input(kernel, "month", timezone="+13:00") == [("2026-01", 3), ("2026-02", 4)]
    [month] = kernel.ask(ReportUsage("month", timezone="UTC")).rows
    assert [(model.key, model.input_tokens) for model in month.models] == [("claude-opus-4-6", 3), ("home-made", 4)]
    assert month.unpriced_models == ("home-made",)


@pytest.mark.parametrize(
    ("variable", "name", "day"),
    [
        ("Pacific/Auckland", "Pacific/Auckland", "2026-01-26"),
        (":Asia/Tokyo", "Asia/Tokyo", "2026-01-25"),
        ("pacific/auckland", "Pacific/Auckland", "2026-01-26"),
        ("XYZ-13", "UTC+13:00", "2026-01-26"),
        ("<+13>-13", "UTC+13:00", "2026-01-26"),
        ("UTC+13", "UTC-13:00", "2026-01-24"),
    ],
)
def test_a_report_follows_and_names_the_callers_zone(kernel, home, variable, name, day):
    write_files(home, {LOG: jsonl(response("m"))})
    report = kernel.ask(ReportUsage(caller_tz=variable))
    assert (report.timezone, report.rows[0].key) == (name, day)


@pytest.mark.parametrize("variable", ["Mars/Olympus", "Beijing", "+08:00", "/no/such/file"])
def test_a_zone_that_nobody_knows_is_named_and_never_taken_for_utc(tmp_path, variable):
    with start_in_thread(tmp_path, plugins=["analytics_collector", "statusline"]) as kernel:
        with pytest.raises(Refused, match=r"TZ\) is .* not known"):
            kernel.ask(ReportUsage(caller_tz=variable))
        assert kernel.ask(ReportUsage(timezone="UTC", caller_tz=variable)).timezone == "UTC"
        assert "TZ is not a known time zone" in kernel.ask(DrawStatusLine(caller_tz=variable)).out


def test_a_zone_that_the_system_lacks_is_known_all_the_same(project, home):
    write_files(home, {LOG: jsonl(response("m", at=NOON + 7 * 3600))})
    no_zones = {"TZ": "Asia/Calcutta", "PYTHONTZPATH": "", "TZDIR": str(home)}
    project.serve(env=no_zones)
    report = json.loads(project.run("usage", "--format", "json", env=no_zones).stdout)
    assert (report["timezone"], report["rows"][0]["key"]) == ("Asia/Calcutta", "2026-01-26")
    assert [day["day"] for day in project.ask("usage.day_tables")["days"]] == ["2026-01-26"]


async def test_each_agent_has_its_own_blocks_and_the_current_one_has_a_pace(mock_clock):
    async with open_test_kernel("analytics_collector") as kernel:
        await kernel.advance(HOUR - kernel.now() % HOUR + HOUR / 2)
        hour = kernel.now() - HOUR / 2
        responses = [("a", -6.9, 1), ("a", -2.1, 2), ("a", -1.5, 29_000), ("a", 0.5, 31_000), ("b", -5.5, 8)]
        for agent, hours, tokens in responses:
            kernel.publish(ModelResponded(agent, agent, "claude-sonnet-4-6", hour + hours * HOUR, tokens))
        *past, current = (await kernel.ask(ReportUsage("block"))).rows
        drawn = (await kernel.ask(DrawUsage("block"))).out
    assert [(row.agent, row.input_tokens, (row.end / 1000 - hour) / HOUR) for row in past] == [
        ("a", 3, -2),
        ("b", 8, -1),
    ]
    assert (current.minutes_left, current.tokens_per_minute, current.cost_per_hour) == (150, 500, 0.09)
    assert drawn.count("current block") == 1 and "2 h 30 min left" in drawn and "$0.09 an hour" in drawn


def test_the_twenty_latest_sessions_are_listed_by_default(kernel, home):
    write_files(home, {LOG: jsonl(*(response(f"r{n}", 5, at=NOON + n, session=f"s{n}") for n in range(25)))})
    assert len(kernel.ask(ListSessions())) == 20


def test_projects_with_one_folder_name_stay_apart_and_sessions_have_one_id(kernel, home):
    logs = {
        LOG: jsonl(response("a", 90_000, cwd="/desk/shop")),
        ".claude/projects/q/s.jsonl": jsonl(*tool_call("b", at=NOON + 9, cwd="/play/shop", session="s2")),
        ".codex/sessions/a.jsonl": jsonl(codex("session_meta", id="c", cwd="/desk/blog"), token_count(7, 7, NOON + 5)),
    }
    write_files(home, logs)
    assert keys_and_input(kernel, "agent", project="Blog") == [("codex", 7)]
    assert keys_and_input(kernel, "project", project="/desk", agent="claude") == [("/desk/shop", 90_000)]
    assert keys_and_input(kernel, "project", project="shop") == [("/desk/shop", 90_000), ("/play/shop", 10)]
    assert kernel.ask(ReportUsage("tool", project="desk/shop")).rows == ()
    with pytest.raises(Refused, match="/desk/shop, /play/shop"):
        kernel.ask(ReportUsage(project="shop"))
    assert "No usage matches" in kernel.ask(DrawUsage(agent="gemini")).out

    costliest = kernel.ask(ReportUsage("session", sort="cost")).rows
    assert [row.project_name for row in costliest] == ["desk/shop", "play/shop", "blog"]
    assert kernel.ask(ReportUsage("session")).rows[0].project_name == "play/shop"
    table, exported = kernel.ask(DrawUsage("session")).out, kernel.ask(ExportUsage("csv")).content
    places = [table.index(row.key) for row in costliest]
    assert places == sorted(places)
    assert {row["session"] for row in csv.DictReader(exported.splitlines())} == {row.key for row in costliest}


def test_a_total_that_leaves_a_model_out_says_so_in_every_form(kernel, home):
    write_files(home, {LOG: jsonl(response("a", 100_000), response("b", model="home-made"))})
    drawn = kernel.ask(DrawUsage())
    assert drawn.out.count("$0.50+") == 2 and "home-made" in drawn.err
    assert json.loads(kernel.ask(ExportUsage()).content)["unpriced_models"] == ["home-made"]
    exported = kernel.ask(ExportUsage("csv", "month", timezone="UTC"))
    [row] = csv.DictReader(exported.content.splitlines())
    assert (row["unpriced_models"], row["timezone"]) == ("home-made", "UTC") and "home-made" in exported.notes[0]


def test_an_overview_can_give_whole_tables(kernel):
    for number in range(1001):
        kernel.publish(ModelResponded("host", f"session {number}", "home-made", NOON, 1))
    assert [len(kernel.ask(SummarizeUsage(top=top)).sessions) for top in (20, None)] == [20, 1001]


def test_an_export_names_its_range_and_zone_and_is_safe_in_a_spreadsheet(kernel, home):
    write_files(home, {LOG: jsonl(response("a", model="=cmd()", cwd="/商店/\x1b[2J\x9b"))})
    exported = kernel.ask(ExportUsage("json", until="2026-01-31", timezone="Asia/Shanghai"))
    document = json.loads(exported.content)
    assert exported.name == "vagus-usage-2026-01-25-to-2026-01-31-Asia-Shanghai.json"
    assert [document[key] for key in ("since", "until", "timezone")] == ["2026-01-25", "2026-01-31", "Asia/Shanghai"]
    empty = kernel.ask(ExportUsage("csv", "day", "2020-01-01", "2020-01-02", "+05:30"))
    assert empty.name == "vagus-usage-by-day-2020-01-01-to-2020-01-02-UTC+0530.csv"
    content = kernel.ask(ExportUsage("csv", bom=True)).content
    assert content.startswith("\ufeffday,") and "商店" in content and ",'=cmd()," in content
    assert not {"\x1b", "\x9b"} & set(content) and ",=" not in content


def test_sampled_out_calls_are_named_until_an_import_brings_them_back(kernel, home):
    write_files(home, {LOG: jsonl(*(line for number in range(40) for line in tool_call(f"call {number}")))})
    kernel.ask(ChangeUsageSettings(sample_rate=0.5))
    kernel.ask(ImportUsage())
    kernel.ask(ImportUsage())
    kernel.ask(ChangeUsageSettings(sample_rate=1))
    report = kernel.ask(ReportUsage())
    assert 0 < report.sampled_out_calls == 40 - report.totals.tool_calls
    assert "sampling left out" in kernel.ask(DrawUsage()).err
    assert kernel.ask(ReportUsage(since="2026-02-01")).sampled_out_calls == 0
    kernel.ask(ImportUsage())
    report = kernel.ask(ReportUsage())
    assert (report.sampled_out_calls, report.totals.tool_calls) == (0, 40)


@pytest.mark.parametrize(
    "content",
    [
        b"\x00\x01 junk\n",
        b"junk",
        b"\x28\xb5\x2f\xfdjunk",
        b'{"sessionId":"s","type":"x"}\n{"ty\n',
        b"SQLite format 3\0?",
    ],
)
def test_a_log_that_cannot_be_read_at_all_is_named_each_time(kernel, home, content):
    write_files(home, {LOG: content, ".claude/projects/p/other.jsonl": '{"type":"file-history-snapshot"}\n'})
    for _ in range(2):
        drawn = kernel.ask(DrawUsage())
        assert "No usage was found" not in drawn.out and "s.jsonl" in drawn.err and "other.jsonl" not in drawn.err


@pytest.mark.parametrize("change", [{"retention_days": days} for days in (-1, 0.5, 730)] + [{"sample_rate": -1}])
def test_a_number_that_would_lose_data_is_refused(kernel, home, change):
    write_files(home, {LOG: jsonl(response("m"))})
    kernel.ask(ReportUsage())
    with pytest.raises(Refused, match=next(iter(change))):
        kernel.ask(ChangeUsageSettings(**change))
    with pytest.raises(ValueError, match=next(iter(change))):
        Settings(**change)
    assert kernel.ask(ReportUsage()).totals.input_tokens == 10
    assert in_force(Settings(), change).retention_days == 0


@pytest.mark.parametrize("change", [{"retention_days": 3.5}, {"sample_rate": 50}])
def test_a_number_that_the_file_would_have_clamped_is_refused_as_a_change(kernel, change):
    with pytest.raises(Refused, match=next(iter(change))):
        kernel.ask(ChangeUsageSettings(**change))
    settings = in_force(Settings(**change), {})
    assert (settings.retention_days, settings.sample_rate) == (int(change.get("retention_days", 0)), 1)


@pytest.mark.parametrize("collect", [False, True])
def test_deleting_keeps_the_settings_and_no_trace_of_a_project(tmp_path, home, collect):
    def logs(name):
        return {f".claude/projects/p/{name}{n}.jsonl": jsonl(response(n, cwd=f"/xyzzy/{n}", session=n)) for n in "abc"}

    write_files(home, logs("read"))
    with start_in_thread(tmp_path, plugins=["agent_logs", "analytics_collector"], state=tmp_path / "state") as kernel:
        kernel.ask(ReportUsage("project"))
        before = kernel.ask(ChangeUsageSettings(collect=collect, self_exclude=True))
        kernel.ask(DeleteUsage("DELETE"))
        write_files(home, logs("unread"))
        assert (kernel.ask(GetUsageSettings()), kernel.ask(ReportUsage()).rows) == (before, ())
        assert not any(b"xyzzy" in file.read_bytes() for file in (tmp_path / "state").iterdir())


@pytest.mark.parametrize(
    ("given", "verdict", "line"),
    [
        ("not json", None, "app unchecked"),
        ('{"context_window": {"used_percentage": null}, "cost": []}', Verdict("ok"), "app ok"),
        (
            '{"context_window": {"context_window_size": 200, "current_usage": {"cache_read_input_tokens": 50}}}',
            Verdict("broken", stale=True),
            "context 25% | app broken, changed since",
        ),
    ],
)
def test_the_status_line_says_what_it_knows(given, verdict, line):
    assert draw(read_status(given), None, verdict) == line


def checks(**verdicts):
    return tuple(CheckResult(name, name, verdict) for name, verdict in verdicts.items())


@pytest.mark.parametrize(
    ("verdict", "line"),
    [
        (Verdict("ok", checks=checks(ruff="ok", pytest="ok")), "project ok | ruff ok, pytest ok"),
        (Verdict("ok", origins=("http://localhost:5173",), checks=checks(tsc="ok")), "app ok | tsc ok"),
        (
            Verdict("broken", stale=True, checks=checks(ruff="unchecked", pytest="broken")),
            "project broken, changed since | pytest was broken, ruff unchecked",
        ),
        (
            Verdict("broken", checks=checks(a="unchecked", b="ok", c="ok", d="ok", e="ok", f="ok", g="broken")),
            "project broken | g broken, b ok, c ok, d ok, +2 ok, +1 unchecked",
        ),
    ],
)
def test_the_status_line_shows_the_checks_with_failures_first(verdict, line):
    assert draw(read_status(""), None, verdict) == line


def test_the_commands_beside_a_daemon(project, home, tmp_path):
    def status_line(env=None, **given):
        given |= {"session_id": "s1", "context_window": {"used_percentage": 41.6}}
        return project.run("statusline", stdin=json.dumps(given), env=env)

    write_files(home, {LOG: jsonl(response("old", 200_000))})
    project.serve()
    write_files(tmp_path, {"new.jsonl": jsonl(response("new", at=NOON, session="s3"))})
    assert "1 new response" in project.run("usage", "import", str(tmp_path / "new.jsonl")).stdout

    zone = {"TZ": "Pacific/Auckland"}
    table = project.run("usage", "--project", "work shop", env=zone).stdout
    assert "2026-01-26" in table and "Time zone: Pacific/Auckland" in table
    assert json.loads(project.run("usage", "--format", "json", env=zone).stdout)["timezone"] == "Pacific/Auckland"
    assert "2026-01-26" in project.run("usage", "export", "--format", "csv", env=zone).stdout

    assert status_line().stdout == "session $1.00 | today $0.00 | context 42% | app unchecked\n"
    assert "click" not in status_line({"PYTHONPROFILEIMPORTTIME": "1"}).stderr


def test_a_daemon_announces_what_another_process_imported(project, tmp_path):
    write_files(tmp_path, {"elsewhere/new.jsonl": jsonl(response("new"))})
    project.serve().ask("usage.report")
    with project.http.stream("GET", "/api/events?topic=usage.changed", headers=project.bearer) as events:
        project.run("usage", "import", "new.jsonl", cwd=tmp_path / "elsewhere")
        deadline = time.monotonic() + 30
        for line in events.iter_lines():
            assert time.monotonic() < deadline
            if "usage.changed" in line:
                break
    assert project.ask("usage.overview")["totals"]["input_tokens"] == 10


async def test_the_agents_live_cost_stands_in_for_a_model_with_no_price(mock_clock):
    async with open_test_kernel("statusline", "analytics_collector") as kernel:
        kernel.publish(ModelResponded("claude", "mine", "new-model", kernel.now(), 1000))
        kernel.publish(ModelResponded("claude", "other", "claude-sonnet-4-6", kernel.now(), 1_000_000))
        lines = [
            (await kernel.ask(DrawStatusLine(json.dumps({"session_id": "mine", "cost": {"total_cost_usd": cost}})))).out
            for cost in (0, 1.5)
        ]
    assert "today $3.00+ (1 model unpriced)" in lines[0] and lines[1].startswith("session $1.50 | today $4.50 |")
