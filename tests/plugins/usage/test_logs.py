import csv
import hashlib
import json
import shutil
import subprocess
from datetime import UTC, date, datetime
from pathlib import Path

import pytest
import zstandard

from tests.support.logs import NOON, claude, codex, dsh_events, dsh_header, jsonl, response, token_count, tool_call
from tests.support.project import PROGRAMS, Project, eventually, write_files
from vagus import Refused, start_in_thread
from vagus.bus.topics.usage import DeleteUsage, ExportUsage, ImportUsage, ReportUsage
from vagus.plugins.agent.agent_logs import lines, reading
from vagus.plugins.usage.analytics_collector.prices import Prices

SAMPLES = Path(__file__).parents[2] / "data/usage"
PLUGINS = ["agent_logs", "analytics_collector"]
LOG = ".claude/projects/p/s1.jsonl"


def totals(kernel, **query):
    return kernel.ask(ReportUsage(**query)).totals


def frames(*parts):
    return b"".join(map(zstandard.compress, parts))


@pytest.mark.parametrize(("case", "expected"), json.loads((SAMPLES / "expected.json").read_text()).items())
def test_miscounts_that_other_tools_shipped(kernel, case, expected):
    for _ in range(2):
        kernel.ask(ImportUsage((str(SAMPLES / case),)))
        report = kernel.ask(ReportUsage(timezone="America/Los_Angeles"))
        assert {name: getattr(report.totals, name, report.rows[0].key) for name in expected} == expected


def test_growing_moving_truncating_and_deleting_never_change_what_was_counted(kernel, home):
    whole = jsonl(*(response(f"m{n}") for n in range(4)))
    for content, expected in (
        (whole[:-50], 30),
        (whole, 40),
        (jsonl(response("m0")), 40),
        (jsonl(response("m9", 5)) + whole, 45),
    ):
        write_files(home, {LOG: content})
        assert totals(kernel).input_tokens == expected
    (home / LOG).rename(home / LOG.replace("s1", "moved"))
    assert totals(kernel).input_tokens == 45
    (home / LOG.replace("s1", "moved")).unlink()
    assert totals(kernel).input_tokens == 45


@pytest.mark.parametrize("form", ["crlf", "utf-16", "zstd", "zstd cut in mid-line"])
def test_every_form_of_a_file_reads_alike_in_small_batches(kernel, home, monkeypatch, form):
    monkeypatch.setattr(lines, "BLOCK_BYTES", 700)
    monkeypatch.setattr(reading, "BATCH_BYTES", 1000)
    plain = jsonl(*(line for n in range(20) for line in tool_call(f"t{n}", failed=n < 3, at=NOON + 9 * n)))
    content = {
        "crlf": b"\xef\xbb\xbf" + plain.replace(b"\n", b"\r\n\r\n").rstrip(),
        "utf-16": plain.decode().encode("utf-16"),
        "zstd": frames(*plain.splitlines(keepends=True)),
        "zstd cut in mid-line": frames(plain[:100], plain[100:5000], plain[5000:]),
    }[form]
    for part in (content[: len(content) // 4 * 2], content):
        write_files(home, {LOG: part})
        report = kernel.ask(ReportUsage("tool"))
    [row] = report.rows
    assert (row.tool_calls, row.tool_errors, row.p95_ms, report.totals.input_tokens, report.unreadable_lines) == (
        20,
        3,
        1000,
        200,
        0,
    )


def test_a_line_that_cannot_be_read_is_counted_and_named(kernel, tmp_path):
    write_files(
        tmp_path,
        {"a.jsonl": jsonl(response("m1")) + b'{"type": "assis\n' + jsonl(response("m2")), "notes.txt": "hello\n"},
    )
    done = kernel.ask(ImportUsage((str(tmp_path / "a.jsonl"),)))
    assert (done.responses, done.unreadable_lines) == (2, 1) and done.problems[0].startswith("line 2")
    assert kernel.ask(ReportUsage()).unreadable_lines == 1
    for name, cause in (("notes.txt", "not a log"), ("absent", "no file or folder")):
        with pytest.raises(Refused, match=cause):
            kernel.ask(ImportUsage((str(tmp_path / name),)))


@pytest.mark.parametrize("order", [("parent", "child", "sibling"), ("sibling", "child", "parent")])
def test_a_codex_fork_counts_only_its_own_part(kernel, tmp_path, order):
    def fork(name):
        meta = codex("session_meta", NOON + 60, id=name, forked_from_id="parent")
        return jsonl(
            meta,
            codex("session_meta", NOON + 60, id="parent"),
            token_count(100, 100, NOON + 60),
            token_count(130, 30, NOON + 70),
        )

    parent = jsonl(codex("session_meta", id="parent"), token_count(100, 100), token_count(130, 30, NOON + 65))
    write_files(tmp_path, {"parent.jsonl": parent, "child.jsonl": fork("child"), "sibling.jsonl": fork("sibling")})
    for name in order:
        kernel.ask(ImportUsage((str(tmp_path / f"{name}.jsonl"),)))
    assert totals(kernel).input_tokens == 190


def test_codex_records_beside_counts_and_exit_codes(kernel, home):
    record = codex("token_usage_record", response_id="r1", usage={"input_tokens": 100, "cache_write_input_tokens": 40})
    call = codex("response_item", type="function_call", name="shell", call_id="c1")
    output = codex(
        "response_item", type="function_call_output", call_id="c1", output="Process exited with code 2\nOutput:"
    )
    content = jsonl(codex("session_meta", id="a"), token_count(100, 100), record, call, output)
    write_files(home, {".codex/archived_sessions/a.jsonl.zst": frames(content)})
    found = totals(kernel)
    assert (found.input_tokens, found.cache_write_tokens, found.tool_calls, found.tool_errors) == (60, 40, 1, 1)


OLDER_CHAT = (
    SAMPLES.parent / "usage_cases/gemini-json/gemini/.gemini/tmp/plants/chats/session-2026-03-02T10-00-aaaa1111.json"
)


def test_geminis_older_chats_count_beside_the_newer_and_once_after_they_are_resumed(kernel, home):
    shutil.copytree(OLDER_CHAT.parents[3], home / ".gemini")
    chat = json.loads(OLDER_CHAT.read_text())
    messages = chat.pop("messages")
    write_files(home, {".gemini/tmp/plants/logs.json": "[]"})
    for resumed in ({}, {f".gemini/tmp/plants/chats/{OLDER_CHAT.name}l": jsonl(chat, *messages)}):
        write_files(home, resumed)
        report = kernel.ask(ReportUsage(timezone="UTC"))
        assert [(row.key, row.input_tokens, row.output_tokens, row.cache_read_tokens) for row in report.rows] == [
            ("2026-03-02", 60_000, 2000, 40_000),
            ("2026-12-01", 6000, 200, 4000),
        ]
        assert (report.totals.turns, report.unreadable_files) == (1, ())


@pytest.mark.parametrize(("indent", "encoding"), [(2, "utf-8-sig"), (None, "utf-8"), (1, "utf-16")])
def test_an_older_chat_is_imported_in_any_form_and_again_as_it_is_rewritten(kernel, tmp_path, indent, encoding):
    chat, file = json.loads(OLDER_CHAT.read_text()), tmp_path / "旧 chat.JSON"
    for name in ("m3", "m4"):
        file.write_text(json.dumps(chat, indent=indent), encoding, newline="\r\n")
        assert kernel.ask(ImportUsage((str(file),))).responses == 1
        chat["messages"].append(chat["messages"][-1] | {"id": name})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{\n"name": "shop"\n}', "not a log of any agent"),
        ("[\n1\n]", "not a log of any agent"),
        ('{\n"a":\n', "damaged"),
    ],
)
def test_only_a_json_file_that_is_damaged_is_called_so(kernel, tmp_path, text, cause):
    (tmp_path / "a.json").write_text(text)
    with pytest.raises(Refused, match=cause):
        kernel.ask(ImportUsage((str(tmp_path / "a.json"),)))


def test_geminis_tokens_as_text_are_named_and_not_taken_for_none(kernel, tmp_path):
    (tmp_path / "a.json").write_text(OLDER_CHAT.read_text().replace("100000", '"100000"'))
    [problem] = kernel.ask(ImportUsage((str(tmp_path / "a.json"),))).problems
    assert "a count of tokens is text" in problem


def test_dsh_forks_and_generations(kernel, home):
    folder = ".dsh/sessions/--dsh--"
    seeded = [
        dsh_header("new fork", isSeeded=True),
        *dsh_events(),
        {"type": "session/end-seed", "seq": 5, "data": {"inherited": True}},
    ]
    files = {
        f"{folder}/a/session.jsonl.zstd": frames(jsonl(dsh_header()), jsonl(*dsh_events())),
        f"{folder}/b/session.jsonl": jsonl(dsh_header("old fork", seedLength=5), *dsh_events(), *dsh_events(5)),
        f"{folder}/c/session.v4.jsonl": jsonl(*seeded, *dsh_events(6, failed=True)),
    }
    write_files(home, files)
    assert (totals(kernel).tool_calls, totals(kernel).tool_errors, totals(kernel).cache_read_tokens) == (3, 1, 2100)
    write_files(home, {f"{folder}/a/session.v4.jsonl": jsonl(dsh_header(version=4), *dsh_events(100))})
    assert totals(kernel).tool_calls == 3


@pytest.mark.parametrize("order", [("logs", "data.json"), ("data.json", "logs")])
def test_the_dsh_plugins_file_adds_only_what_the_logs_lack(kernel, tmp_path, order):
    day = date.fromtimestamp(NOON).isoformat()
    tables = {
        "daily": {day: {"day": day, "toolCalls": 3, "turns": 3, "tokensIn": 300, "tokensOut": -1}},
        "tool_daily": {"x": {"day": day, "tool": "read", "calls": 3}},
    }
    cursors = {hashlib.sha256(b"d1:install").hexdigest()[:16]: 4}
    data = {"unit": {"version": 1}, "global": {"installId": "install", "cursors": cursors}, "tables": tables}
    logs = {
        "logs/a/session.jsonl": jsonl(dsh_header(), *dsh_events(), *dsh_events(5)),
        "logs/b/session.jsonl": jsonl(dsh_header("d2"), *dsh_events()),
    }
    write_files(tmp_path, {"data.json": json.dumps(data), **logs})
    for name in order * 2:
        kernel.ask(ImportUsage((str(tmp_path / name),)))
    assert (totals(kernel).tool_calls, totals(kernel).turns, totals(kernel).input_tokens) == (5, 5, 500)


def test_groupings_capabilities_and_unknown_prices(kernel, home):
    calls = [
        *tool_call("a", "mcp__git_hub__issues__list"),
        *tool_call("b", "Skill", arguments={"skill": "pdf"}, at=NOON + 86400),
    ]
    write_files(home, {LOG: jsonl(*calls, response("m", model="home-made"), claude("user", "hello", NOON + 5))})
    report = kernel.ask(ReportUsage("model"))
    assert [(row.key, row.cost_usd is None) for row in report.rows] == [("claude-opus-4-6", False), ("home-made", True)]
    assert [(one.type, one.key) for one in report.capabilities] == [("mcp", "git_hub__issues/list"), ("skill", "pdf")]
    assert [(row.key, row.turns) for row in kernel.ask(ReportUsage("project")).rows] == [("/work shop", 1)]
    assert totals(kernel, since="2026-01-26", timezone="UTC").tool_calls == 1
    assert totals(kernel, until="2026-01-25", timezone="+13:00").tool_calls == 0
    with pytest.raises(Refused, match="not a time zone"):
        totals(kernel, timezone="Mars/Olympus")


def test_the_users_own_prices_come_first_and_apply_to_history(tmp_path, home):
    write_files(home, {LOG: jsonl(response("m", 1_000_000))})
    for prices, cost in (({}, 10.0000375), ({"claude-*": {"input": 2, "output": 0}}, 2)):
        with start_in_thread(
            tmp_path, plugins=PLUGINS, state=tmp_path / "s", settings={"analytics_collector": {"prices": prices}}
        ) as kernel:
            assert totals(kernel).cost_usd == pytest.approx(cost)


@pytest.mark.parametrize("model", ["claude-opus-4-6", "claude-sonnet-4-5-20250929", "gpt-5.4", "deepseek-v4-flash"])
@pytest.mark.parametrize("fresh", [10, 200_000 - 70, 200_000 - 69, 400_000])
def test_costs_equal_those_of_genai_prices(model, fresh):
    import genai_prices

    writes = {"cache_write_tokens": 30, "cache_write_1h_tokens": 20} if "claude" in model else {}
    usage = genai_prices.Usage(input_tokens=fresh + 70, output_tokens=9, cache_read_tokens=40, **writes)
    expected = genai_prices.calc_price(usage, model, genai_request_timestamp=datetime.fromtimestamp(NOON, UTC))
    assert Prices({}).cost(model, "", NOON * 1000, fresh, 9, 30, 20, 40) == pytest.approx(float(expected.total_price))


def test_deleted_usage_comes_back_only_when_imported(kernel, home):
    write_files(home, {LOG: jsonl(response("m"))})
    assert totals(kernel).input_tokens == 10
    kernel.ask(DeleteUsage("DELETE"))
    write_files(home, {LOG.replace("s1", "copy"): jsonl(response("m"))})
    assert totals(kernel).input_tokens == 0
    kernel.ask(ImportUsage())
    assert totals(kernel).input_tokens == 10


def test_no_private_text_is_stored_or_exported_and_no_cell_is_a_formula(kernel, home):
    mark = "xyzzyplugh"
    call = tool_call("t", "=cmd|calc", arguments={"a": mark}, output=mark, session=mark)
    said = [claude("user", mark, session=mark), response("m", content=[{"type": "text", "text": mark}], session=mark)]
    title = {"type": "session/title", "seq": 9, "data": {"title": mark}}
    files = {
        f".claude/projects/p/{mark}.jsonl": jsonl(*call, *said, {"type": "summary", "summary": mark}),
        ".codex/sessions/a.jsonl": jsonl(
            codex("session_meta", id=mark), codex("event_msg", type="user_message", message=mark)
        ),
        f".dsh/sessions/p/{mark}/session.jsonl": jsonl(dsh_header(mark), title, *dsh_events()),
    }
    write_files(home, files)
    exports = [kernel.ask(ExportUsage(form)).content for form in ("json", "ndjson", "csv")]
    stored = b"".join(file.read_bytes() for file in (kernel.root / "state").iterdir())
    assert mark not in "".join(exports) and mark.encode() not in stored
    assert "'=cmd|calc" in [row["tool"] for row in csv.DictReader(exports[2].splitlines())]


@pytest.mark.slow
def test_a_kill_in_mid_import_and_two_daemons_change_no_total(project, home, tmp_path):
    files = {
        f".claude/projects/p/{n}.jsonl": jsonl(
            *(line for m in range(2000) for line in tool_call(f"{n}-{m}", session=f"s{n}"))
        )
        for n in range(8)
    }
    write_files(home, files)
    with subprocess.Popen([PROGRAMS / "vagus", "usage"], cwd=project.root, stdout=subprocess.DEVNULL) as importing:
        eventually(lambda: sum(file.stat().st_size for file in (home / "vagus").glob("usage*")) > 500_000)
        importing.kill()
    other = Project(tmp_path / "other")
    try:
        daemons = [project.serve(), other.serve()]
        assert [one.json("usage")["totals"]["tool_calls"] for one in daemons] == [16_000] * 2
        with (home / ".claude/projects/p/0.jsonl").open("ab") as log:
            log.write(jsonl(*tool_call("later")))
        eventually(lambda: project.ask("usage.report", wait=False)["totals"]["tool_calls"] == 16_001)
        for by in ("day", "tool", "model", "session", "project", "agent"):
            assert max(map(len, other.run("usage", "--by", by).stdout.splitlines())) <= 80
    finally:
        other.kill()


def test_a_report_is_the_same_with_the_daemon_as_without(project, home):
    def reports():
        return [project.json("usage", *flags) for flags in ((), ("--by", "tool"), ("--since", "2026-01-26"))]

    write_files(home, {".claude/projects/p/a.jsonl": jsonl(*tool_call("a"), *tool_call("b", "工具", NOON + 86400))})
    alone = reports()
    assert [report["totals"]["tool_calls"] for report in alone] == [2, 2, 1]
    project.serve()
    assert reports() == alone
    assert "colour" in project.run("usage", "--by", "colour", "--format", "json", status=2).stderr
    assert "--typo" in project.run("usage", "--typo", "1", "--format", "json", status=2).stderr


def test_the_daemon_draws_the_same_table_without_the_command_line_being_imported(project, home):
    def printed(**env):
        asked = ((), ("--by", "tool"), ("--by", "session", "--timezone", "+08:00"), ("--since", "2099-01-01"))
        return [
            (done.stdout, done.stderr)
            for columns in ("", "44")
            for done in (project.run("usage", *flags, env={"COLUMNS": columns, **env}) for flags in asked)
        ]

    log = jsonl(*tool_call("a", "[red]工具\x1b"), response("b", model="home-made")) + b'{"type":"assistant",\n'
    write_files(home, {".claude/projects/p/a.jsonl": log})
    alone = printed()
    assert "home-made" in alone[0][1] and "[red]工具" in alone[1][0] and " 20:00" in alone[2][0]
    project.serve()
    assert printed() == alone
    assert "click" not in project.run("usage", env={"PYTHONPROFILEIMPORTTIME": "1"}).stderr
    assert "--columns" in project.run("usage", "--columns", "50", status=2).stderr
