"""The logs that five real agents wrote against a scripted model, and what each format has of its own."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.support.logs import NOON, claude, codex, jsonl, response, token_count, tool_call
from tests.support.project import write_files
from vagus.agents import Call, LogFormat, Response, Session
from vagus.bus.topics.agent import ReadReplies, ToolFinished, TurnStarted
from vagus.bus.topics.logs import FindExitCode, ReadCommands, ReadLog
from vagus.bus.topics.usage import DeleteUsage, ImportUsage, ReportUsage
from vagus.plugins.agent.agent_logs.reading import read_batches

SAMPLES = Path(__file__).parents[2] / "data/agent_logs"
HOMES = {"claude": ".claude", "codex": ".codex", "gemini": ".gemini", "copilot": ".copilot"}
DATABASE = ".local/share/opencode/opencode.db"
#: A held stop is no turn, but Gemini's sample has no texts to tell it by.
TURNS = {"claude": 3, "codex": 1, "gemini": 2, "opencode": 1, "copilot": 1}


def install(agent, home, root):
    """Put an agent's sample where the agent would, as if it had worked in `root`."""
    folder = SAMPLES / agent / "log"
    for file in filter(Path.is_file, folder.rglob("*")):
        text = file.read_text().replace("/home/dev/shop", root.as_posix())
        if agent == "opencode":
            (home / DATABASE).parent.mkdir(parents=True)
            with closing(sqlite3.connect(home / DATABASE)) as db:
                db.executescript(f"PRAGMA journal_mode = WAL; {text}")
        else:
            write_files(home / HOMES[agent], {str(file.relative_to(folder)): text})


def totals(kernel):
    return kernel.ask(ReportUsage()).totals


@pytest.mark.parametrize("agent", TURNS)
def test_a_real_log_gives_exact_usage_and_each_reply_and_command_once(kernel, home, agent):
    install(agent, home, kernel.root)
    expected = json.loads((SAMPLES / agent / "expected.json").read_text()) | {"turns": TURNS[agent], "key": agent}
    report = kernel.ask(ReportUsage("agent"))
    assert [{name: getattr(row, name) for name in expected} for row in report.rows] == [expected]
    assert not (report.unreadable_lines or report.unreadable_files or report.unpriced_models)
    assert [row.key for row in kernel.ask(ReportUsage("project")).rows] == [kernel.root.as_posix()]

    replies = kernel.ask(ReadReplies(containing="done"))
    assert [(one.agent, one.text) for one in replies.replies] == [(agent, "Done.")] * (3 if agent == "claude" else 1)
    assert not kernel.ask(ReadReplies(replies.positions, "done")).replies

    commands = kernel.ask(ReadCommands())
    ran = {"claude": [("true", False)] * 3, "codex": [("true", False), ("exit 3", True)]}
    assert [(one.command, one.failed) for one in commands.commands if "sed" not in one.command] == ran.get(
        agent, [("node crash.js", True)]
    )
    if agent in ("gemini", "copilot"):
        assert "TypeError: Cannot read" in commands.commands[0].output and "vagus:" not in commands.commands[0].output
    assert not kernel.ask(ReadCommands(commands.positions)).commands


@pytest.mark.parametrize(
    ("agent", "conversation", "call_id"),
    [
        ("gemini", "66b0bfd0-d68c-4837-bd29-16b669bba46e", ""),
        ("copilot", "4bf20689-57e9-4741-b023-285254dda08f", ""),
        ("opencode", "ses_d520fce62ffeeyNorSlJQPJS2b", "toolu_07be476ce5294f72bcf0c0cd"),
        ("codex", "01a2ae13-67de-7ac2-8be1-44ebed7a463d", "exec-d87d372f-d600-4913-a5e8-5ee6fd0252cc"),
    ],
)
def test_what_a_hook_reported_counts_once_with_the_log(kernel, home, agent, conversation, call_id):
    kernel.publish(TurnStarted(agent, conversation, NOON))
    kernel.publish(ToolFinished(agent, conversation, call_id, "Hooked", NOON, error=True))
    assert totals(kernel).tool_calls == 1
    install(agent, home, kernel.root)
    expected, report = json.loads((SAMPLES / agent / "expected.json").read_text()), kernel.ask(ReportUsage("tool"))
    assert (report.totals.tool_calls, report.totals.tool_errors) == (expected["tool_calls"], 1)
    assert report.totals.turns == TURNS[agent] and "Hooked" not in [row.key for row in report.rows]


def test_a_command_and_its_result_may_come_in_two_reads_and_only_this_projects_come(kernel, home):
    secret = "ghp_" + "a1B2" * 9
    arguments = {"command": f"TOKEN={secret} make"}
    call, result = tool_call("t", failed=True, arguments=arguments, output=f"no {secret}", cwd=str(kernel.root))
    waiting = tool_call("u", arguments={"command": "serve", "run_in_background": True}, cwd=str(kernel.root))
    elsewhere = jsonl(*tool_call("v", arguments=arguments))
    write_files(home, {".claude/projects/p/a.jsonl": jsonl(call), ".claude/projects/q/b.jsonl": elsewhere})
    first = kernel.ask(ReadCommands())
    write_files(home, {".claude/projects/p/a.jsonl": jsonl(call, result, *waiting)})
    [found] = kernel.ask(ReadCommands(first.positions)).commands
    assert found.command.endswith(" make") and found.failed and found.output.startswith("no ")
    assert secret not in f"{first} {found}"


def test_a_codex_shell_calls_exit_code_comes_from_the_log(kernel):
    [log] = (SAMPLES / "codex").rglob("*.jsonl")
    calls = ("exec-db322e79-369a-4122-949f-63a677b6a867", "exec-d87d372f-d600-4913-a5e8-5ee6fd0252cc", "exec-d87d")
    assert [kernel.ask(FindExitCode("codex", str(log), call, 0)) for call in calls] == [0, 3, None]


def test_a_codex_script_is_a_call_only_until_its_own_calls_are_logged(kernel, home):
    script = codex("response_item", type="custom_tool_call", name="exec", call_id="c1")
    items = [
        codex("event_msg", type="item_completed", item={"type": "McpToolCall", "id": name, "server": "s", "tool": "t"})
        for name in ("exec-1", "exec-2")
    ]
    ended = codex("response_item", type="custom_tool_call_output", call_id="c1", output="Exit code: 1")
    lines = [codex("session_meta", id="a"), token_count(5, 5), script]
    for content, expected in ((lines, [("exec", 1, 0)]), ([*lines, *items, ended], [("mcp__s__t", 2, 0)])):
        write_files(home, {".codex/sessions/a.jsonl": jsonl(*content)})
        assert [(row.key, row.tool_calls, row.tool_errors) for row in kernel.ask(ReportUsage("tool")).rows] == expected


def test_opencodes_rows_change_in_place_and_a_fork_counts_only_its_own(kernel, home):
    install("opencode", home, kernel.root)
    before = totals(kernel)
    assert [file.name for file in (home / DATABASE).parent.iterdir()] == ["opencode.db"]
    with closing(sqlite3.connect(home / DATABASE)) as db:
        db.executescript("""
            INSERT INTO session (id, project_id, slug, directory, title, version, time_created, time_updated)
                VALUES ('fork', '', '', '/', '', '', 1798214600000, 1798214600000);
            INSERT INTO message SELECT id || 'copy', 'fork', time_created, 1798214600000, data FROM message;
            UPDATE message SET time_updated = 1798214600001, data = json_set(data, '$.tokens.reasoning', 7,
                '$.tokens.total', 1401) WHERE id = 'msg_2adf0c650001LXxzMzadQx6eVI';
        """)
        after = totals(kernel)
    assert (after.output_tokens, after.input_tokens) == (before.output_tokens + 7, before.input_tokens)


def cost_state(tokens, responses, session="s1", model="new-model", cost=0.0):
    usage = {model: {"inputTokens": tokens, "outputTokens": responses, "costUSD": cost}}
    return {"type": "cost-state", "sessionId": session, "startTime": (NOON - 1) * 1000, "modelUsage": usage}


def said(name, tokens, after, session="s1"):
    return response(name, tokens, model="new-model", at=NOON + after, session=session)


@pytest.mark.parametrize(
    "order", ["parent subagent early late", "late early parent subagent", "running parent subagent"]
)
def test_claudes_compaction_counts_once_whatever_forks_there_are(kernel, tmp_path, order):
    """The parent's subagent uses 20 and its compaction 400. The late fork compacts too, for 70,000."""
    compact = claude("user", "<command-name>/compact</command-name>", NOON + 30)
    logs = {
        "parent": [said("a", 1, 9), cost_state(21, 2), compact, cost_state(421, 3)],
        "subagent": [said("sub", 20, 5)],
        "early": [said("a", 1, 9, "s2"), said("b", 3000, 20, "s2"), cost_state(3021, 3, "s2")],
        "late": [said("a", 1, 9, "s3"), said("c", 500_000, 40, "s3"), cost_state(570_421, 5, "s3")],
        "running": [said("a", 1, 9, "s4")],
    }
    for name in order.split():
        write_files(tmp_path, {f"{name}.jsonl": jsonl(*logs[name])})
        kernel.ask(ImportUsage((str(tmp_path / f"{name}.jsonl"),)))
        found = totals(kernel)
    assert found.input_tokens == (421 if "running" in order else 573_421)


@pytest.mark.parametrize("asked_for", ["new-model", "new-model[1m]", "alias"])
def test_an_unpriced_model_costs_what_the_agent_says_on_each_day(kernel, home, asked_for):
    lines = [said("a", 95, 0), said("b", 295, 86400), cost_state(390, 2, model=asked_for, cost=4.0)]
    write_files(home, {".claude/projects/p/s.jsonl": jsonl(*lines)})
    report = kernel.ask(ReportUsage(timezone="UTC"))
    assert [(row.input_tokens, row.cost_usd) for row in report.rows] == [(95, 1), (295, 3)]
    assert (report.agent_priced_models, report.unpriced_models) == (("new-model",), ())


def test_deleted_usage_does_not_return_through_a_running_total(kernel, home):
    write_files(home, {".claude/projects/p/s.jsonl": jsonl(said("a", 100, 0))})
    kernel.ask(DeleteUsage("DELETE"))
    later = said("b", 5, 200 * 365 * 86400 // 2)
    write_files(home, {".claude/projects/p/s.jsonl": jsonl(said("a", 100, 0), later, cost_state(105, 2))})
    assert totals(kernel).input_tokens == 5


def test_a_third_partys_database_is_read_and_a_record_that_trips_its_reader_costs_only_itself(tmp_path):
    def read(row, log):
        yield Session("s", "/shop")
        yield Response(row["id"], row["changed"], "m", int(row["tokens"]))
        yield Call(row["id"], row["changed"], "look")

    with closing(sqlite3.connect(tmp_path / "own.db")) as db:
        db.executescript("CREATE TABLE t (id, tokens, at); INSERT INTO t VALUES ('a', 'x', 1000), ('b', 7, 2000)")
    formats = {"own": LogFormat(folders=list, read=read, query="SELECT id, tokens, at AS changed FROM t")}
    [batch] = read_batches(ReadLog(str(tmp_path / "own.db"), "salt"), formats)
    assert (batch.agent, [(row.name, row.input) for row in batch.rows]) == ("own", [("m", 7), ("look", 0)])
    assert (batch.rows[0].output, batch.rows[0].cache_write, batch.rows[0].cache_read) == (0, 0, 0)
    assert batch.problems[0].startswith("1: ValueError")
