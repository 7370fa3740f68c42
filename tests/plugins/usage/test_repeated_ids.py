"""Lines that share a response's id: snapshots and copies count once, and a gateway's responses each."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.logs import NOON, claude, codex, jsonl, token_count
from tests.support.project import write_files
from vagus import start_in_thread
from vagus.bus.topics.usage import ImportUsage, ModelResponded, ReportUsage
from vagus.plugins.toolkit.usage.rows import entry_key, session_number
from vagus.plugins.usage.analytics_collector import store

CASES = Path(__file__).parents[2] / "data/usage_cases"
LONG, ANTHROPICS = "chatcmpl-the-same-for-all", "msg_01AbCdEfGhIjKlMnOpQrStUv"
OPUS, SONNET = "claude-opus-4-6", "claude-sonnet-4-6"


def said(second, prompt, output, name=LONG, *, model=OPUS, stop=None, call=None, session="s1", request=None, **usage):
    block = {"type": "tool_use", "id": call, "name": "Read"} if call else {"type": "text", "text": "ok"}
    usage = {"input_tokens": prompt, "output_tokens": output, **usage}
    line = claude("assistant", [block], NOON + second, session, id=name, model=model, stop_reason=stop, usage=usage)
    return line | {"requestId": request}


def prompt(second, session="s1"):
    return claude("user", "go on", NOON + second, session)


def result(second, call):
    return claude("user", [{"type": "tool_result", "tool_use_id": call}], NOON + second)


def echo(line):
    return {"type": "progress", "sessionId": "s1", "data": {"message": line}}


def counted(kernel):
    totals = kernel.ask(ReportUsage()).totals
    return totals.input_tokens, totals.output_tokens


def by_model(kernel):
    rows = kernel.ask(ReportUsage("model")).rows
    return {row.key: (row.input_tokens, row.output_tokens, row.cache_write_tokens) for row in rows}


def test_a_gateways_responses_count_on_their_own_days(kernel):
    kernel.ask(ImportUsage((str(CASES / "gateway-id"),)))
    report = kernel.ask(ReportUsage(timezone="UTC"))
    assert [(row.input_tokens, row.output_tokens) for row in report.rows] == [(30_000, 3000)] * 2
    assert report.totals.cost_usd == pytest.approx(0.27)


ONE_LOG = {
    "like answers to two prompts": ([said(1, 10, 1), prompt(2), said(3, 10, 1)], (20, 2)),
    "each with its own request": ([said(1, 10, 1, request="a"), prompt(2), said(3, 10, 1, request="b")], (20, 2)),
    "a loop of tools": ([said(1, 10, 5, call="a"), result(2, "a"), said(3, 20, 7, stop="end_turn")], (30, 12)),
    "a loop with no count of input": ([said(1, 0, 5, call="a"), result(2, "a"), said(3, 0, 2)], (0, 7)),
    "ended, with nothing between": ([said(1, 10, 1, stop="end_turn"), said(2, 20, 2, stop="end_turn")], (30, 3)),
    "ids that come round again": ([said(1, 10, 1, "m1"), said(2, 20, 2, "m2"), said(3, 30, 3, "m1")], (60, 6)),
    "snapshots of each": ([said(1, 0, 0), said(2, 10, 4), prompt(3), said(4, 0, 0), said(5, 20, 6)], (30, 10)),
    "a result amid one response": ([said(1, 10, 1, call="a"), result(2, "a"), said(3, 10, 9, call="b")], (10, 9)),
    "an estimate of its input": (
        [said(1, 8, 1, call="a"), result(2, "a"), said(3, 10, 9, call="b", stop="tool_use")],
        (10, 9),
    ),
    "the same, with a short id": (
        [said(1, 8, 1, "relay", call="a"), result(2, "a"), said(3, 10, 9, "relay", call="b", stop="tool_use")],
        (18, 10),
    ),
    "ended, with no count of input": (
        [said(1, 0, 1, call="a", stop="tool_use"), result(2, "a"), said(3, 0, 2, call="b", stop="tool_use")],
        (0, 3),
    ),
    "a call and then a like answer": (
        [said(1, 10, 1, call="a", stop="tool_use"), result(2, "a"), said(3, 10, 1, stop="end_turn")],
        (20, 2),
    ),
    "like calls with their own requests": (
        [said(1, 10, 1, call="a", request="a"), result(2, "a"), said(3, 10, 1, call="b", request="b")],
        (20, 2),
    ),
    "one request too": ([said(1, 10, 1, request="a"), prompt(2), said(3, 20, 2, model=SONNET, request="a")], (30, 3)),
    "a prompt amid one response": ([said(1, 10, 1, ANTHROPICS), prompt(2), said(3, 10, 9, ANTHROPICS)], (10, 9)),
    "an id like Anthropic's": ([said(1, 10, 1, ANTHROPICS), prompt(2), said(3, 20, 2, ANTHROPICS)], (30, 3)),
    "a replay": ([said(1, 10, 1, request="a"), said(2, 10, 1, request="b")], (10, 1)),
    "history written again": ([said(1, 10, 1), prompt(2), said(3, 20, 2)] * 2, (30, 3)),
}


@pytest.mark.parametrize("case", ONE_LOG)
def test_one_log_counts_the_same_line_by_line_as_when_it_is_read_again_whole(kernel, home, case):
    lines, expected = ONE_LOG[case]
    for length in range(1, len(lines) + 1):
        write_files(home, {".claude/projects/p/s1.jsonl": jsonl(*lines[:length])})
        found = counted(kernel)
    write_files(home, {".claude/projects/p/copy.jsonl": jsonl(*lines)})
    assert found == counted(kernel) == expected


PARENT = [said(1, 10, 1), prompt(2), said(3, 20, 2)]
SEVERAL_LOGS = {
    "two sessions": ([PARENT, [said(9, 40, 4, session="s2")]], (70, 7)),
    "like sessions": ([PARENT, [said(9, 10, 1, session="s2")]], (40, 4)),
    "like sessions of one response": ([[said(1, 10, 1)], [said(9, 10, 1, session="s2")]], (20, 2)),
    "like subagents": ([[said(1, 10, 1)], [said(2, 10, 2)]], (20, 3)),
    "a replay": ([[said(1, 10, 1, request="a")], [said(9, 10, 1, request="b")]], (10, 1)),
    "a fork": ([PARENT, [*({**line, "sessionId": "s2"} for line in PARENT), prompt(8), said(9, 40, 4)]], (70, 7)),
    "a fork of the end alone": ([PARENT, [said(3, 20, 2, session="s2")]], (30, 3)),
    "a fork with a new time": ([[said(1, 10, 1, ANTHROPICS)], [said(9, 10, 1, ANTHROPICS, session="s2")]], (10, 1)),
    "a subagent": ([[*PARENT, echo(said(6, 40, 4))], [said(5, 40, 1), said(6, 40, 4)]], (70, 7)),
    "an echo with a sound id": ([[echo(said(6, 40, 4, "m7"))], [said(5, 30, 1, "m7"), said(6, 40, 5, "m7")]], (40, 5)),
}


@pytest.mark.parametrize("order", [1, -1])
@pytest.mark.parametrize("case", SEVERAL_LOGS)
def test_several_logs_count_the_same_in_either_order(kernel, home, case, order):
    logs, expected = SEVERAL_LOGS[case]
    for number, lines in enumerate(logs[::order] * 2):
        write_files(home, {f".claude/projects/p/{number}.jsonl": jsonl(*lines)})
        found = counted(kernel)
    assert found == expected


def test_a_marked_copy_with_a_new_time_counts_once_whoever_issued_its_id(kernel, home):
    for session, line in enumerate([said(1, 10, 1), said(9, 10, 1, session="s2") | {"forkedFrom": {}}]):
        write_files(home, {f".claude/projects/p/{session}.jsonl": jsonl(line)})
        assert counted(kernel) == (10, 1)


def test_codex_records_with_one_id_count_each(kernel, home):
    for session, (first, second) in enumerate([(100, 200), (4000, 8000)]):
        at = NOON + 60 * session
        lines = [codex("session_meta", at, id=f"s{session}")]
        for total, last in ((first, first), (first + second, second)):
            record = codex("token_usage_record", at + 1, response_id=LONG, usage={"input_tokens": last})
            lines += [record, token_count(total, last, at + 2)]
        write_files(home, {f".codex/sessions/{session}.jsonl": jsonl(*lines)})
    assert counted(kernel) == (12_300, 0)


FIRST = said(1, 10, 50, request="a", cache_creation_input_tokens=700)
LAST = said(2, 8, 20, model=SONNET, stop="end_turn", request="a")


@pytest.mark.parametrize("logs", [([FIRST], [FIRST, LAST]), ([FIRST, LAST], [FIRST])])
def test_after_a_fallback_the_last_snapshot_counts_whole(kernel, home, logs):
    for number, lines in enumerate(logs):
        write_files(home, {f".claude/projects/p/{number}.jsonl": jsonl(*lines)})
        found = by_model(kernel)
    assert found == {SONNET: (8, 20, 0)}


def test_a_hosts_later_report_of_another_model_replaces_the_earlier(kernel):
    for model, output in ((OPUS, 50), (SONNET, 20)):
        kernel.publish(ModelResponded("host", "c", model, NOON, 10, output, response_id="r"))
    assert by_model(kernel) == {SONNET: (10, 20, 0)}


def after_an_upgrade(tmp_path, home, merged, lines):
    """`merged` has what the released version stored for each id: the second, input, output and cache write."""
    state = tmp_path / "state"
    state.mkdir()
    shutil.copy(CASES.parent / "formats/2/user/usage-default.sqlite", state)
    with closing(sqlite3.connect(state / "usage-default.sqlite")) as db:
        session = session_number("s1", store.note(db, "install"))
        db.execute("DELETE FROM events")
        db.execute("DELETE FROM rollups")
        db.execute("INSERT OR IGNORE INTO sessions VALUES (?, 'claude', '', NULL)", (session,))
        for name, (second, *tokens) in merged.items():
            key, time = entry_key("response", "claude", session, name), (NOON + second) * 1000
            db.execute(
                "INSERT INTO events (key, kind, time, session, name, detail, input, output, cache_write,"
                " cache_write_1h, cache_read, error) VALUES (?, 1, ?, ?, ?, '', ?, ?, ?, 0, 0, 0)",
                (key, time, session, OPUS, *tokens),
            )
        db.commit()
    write_files(home, {f".claude/projects/p/{number}.jsonl": jsonl(*log) for number, log in enumerate(lines)})
    with start_in_thread(tmp_path, plugins=["agent_logs", "analytics_collector"], state=state) as kernel:
        return by_model(kernel)


EARLY, LATE = [said(1, 20, 1)], [said(9, 5, 9, session="s2")]
UPGRADES = {
    "all logs remain": ({LONG: (1, 20, 9, 0)}, [EARLY, LATE], {OPUS: (25, 10, 0)}),
    "the early one is gone": ({LONG: (1, 20, 9, 0)}, [[said(9, 20, 9, session="s2")]], {OPUS: (20, 9, 0)}),
    "the late one is gone": ({LONG: (1, 20, 9, 0)}, [[said(1, 5, 1)]], {OPUS: (25, 10, 0)}),
    "all are gone": ({LONG: (1, 20, 9, 0)}, [], {OPUS: (20, 9, 0)}),
    "a fallback": ({LONG: (1, 10, 50, 700)}, [[FIRST, LAST]], {SONNET: (8, 20, 0)}),
    "a host knew more": ({ANTHROPICS: (1, 5, 90, 0)}, [[said(1, 5, 1, ANTHROPICS)]], {OPUS: (5, 90, 0)}),
    "Anthropic's fallback": (
        {ANTHROPICS: (1, 10, 50, 0)},
        [[said(1, 10, 50, ANTHROPICS), said(2, 8, 20, ANTHROPICS, model=SONNET)]],
        {SONNET: (8, 20, 0)},
    ),
}


@pytest.mark.parametrize("case", UPGRADES)
def test_history_that_was_merged_is_corrected_as_far_as_its_logs_remain(tmp_path, home, case):
    merged, logs, expected = UPGRADES[case]
    assert after_an_upgrade(tmp_path, home, merged, logs) == expected
