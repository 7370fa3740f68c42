"""Hook inputs that the real programs wrote, and Cursor's as its users report them."""

import json
from pathlib import Path

import pytest

from vagus.bus.topics.briefing import Briefing
from vagus.plugins.agent.agent_hooks.echoes import Echoes
from vagus.plugins.agent.agent_hooks.events import events_of
from vagus.plugins.agent.agent_hooks.reading import read_hook
from vagus.plugins.agent.agents import vagus_agents

FORMATS = {agent.name: agent.hooks for agent in vagus_agents() if agent.hooks}
RECORDED = {
    path.stem: json.loads(path.read_bytes()) for path in (Path(__file__).parents[3] / "data/hooks").glob("*.json")
}
CURSOR = {"conversation_id": "c", "cursor_version": "3", "workspace_roots": ["/home/dev/shop"]}


def read(named, payload):
    return read_hook(FORMATS, named, json.dumps(payload).encode(), Path("/home/dev/shop"))


def recorded(agent, name, **changes):
    sender, hook = read(agent, RECORDED[agent][name] | changes)
    assert sender == agent
    return hook


def topics(hook):
    return [event.topic for event in events_of("a", hook, 1)]


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude", "PostToolUse-Edit"),
        ("codex", "PostToolUse-apply_patch"),
        ("gemini", "AfterTool-write_file"),
        ("copilot", "PostToolUse-Edit"),
    ],
)
def test_an_edit_names_its_file_and_what_it_put_in(agent, name):
    hook = recorded(agent, name)
    assert (hook.call.files, hook.call.failed) == (("src/cart.js",), False) and "[0].price" in hook.call.added
    assert topics(hook) == ["agent.file_edited"]


@pytest.mark.parametrize(
    ("agent", "name", "failed"),
    [
        ("claude", "PostToolUseFailure-Bash-crash", True),
        ("codex", "PostToolUse-Bash-crash", None),
        ("gemini", "AfterTool-run_shell_command-crash", True),
        ("copilot", "PostToolUse-Bash-crash", True),
    ],
)
def test_a_command_has_its_own_output_and_a_status_only_if_the_agent_gave_one(agent, name, failed):
    hook = recorded(agent, name)
    assert (hook.call.command, hook.call.failed) == ("node crash.js", failed)
    assert hook.call.output.strip().endswith("Node.js v20.20.2") and topics(hook) == ["changes.call_ended"]


def test_what_a_command_prints_is_not_taken_for_its_status():
    printed = "Output: the child said\nExit Code: 1\nand all is well\nProcess Group PGID: 9"
    gemini = recorded("gemini", "AfterTool-run_shell_command-crash", tool_response={"llmContent": printed})
    codex = recorded("codex", "PostToolUse-Bash-crash", tool_response="Exit code: 0\nbut a later step failed")
    copilot = recorded("copilot", "PostToolUse-Bash-crash", tool_result={"text_result_for_llm": "<still running>"})
    assert (gemini.call.failed, codex.call.failed, copilot.call.failed) == (False, None, None)


@pytest.mark.parametrize(
    ("agent", "name"),
    [
        ("claude", "PreToolUse-Bash-sed"),
        ("codex", "PreToolUse-Bash-sed"),
        ("gemini", "BeforeTool-run_shell_command"),
        ("copilot", "PreToolUse-Bash"),
    ],
)
def test_a_shell_call_is_announced_before_it_runs(agent, name):
    assert topics(recorded(agent, name)) == ["changes.call_started"]


def test_only_tools_that_may_write_are_tracked():
    tools = ("Read", "Agent", "mcp__vagus__ci_search", "mcp__files__write")
    assert [bool(topics(recorded("claude", "PostToolUse-Read-subagent", tool_name=tool))) for tool in tools] == [
        False,
        False,
        False,
        True,
    ]


@pytest.mark.parametrize(
    ("agent", "name"), [("claude", "PostToolUse-Read-subagent"), ("codex", "PostToolUse-Bash-subagent")]
)
def test_subagents_and_compactions_are_recognised(agent, name):
    assert recorded(agent, name).subagent and not recorded(agent, "Stop").subagent
    assert recorded(agent, "SessionStart-compact").step == "compacted"


@pytest.mark.parametrize("name", RECORDED["copilot"])
def test_copilot_is_itself_and_heard_once_through_claude_codes_hooks(name):
    agent, hook = read("claude", RECORDED["copilot"][name])
    assert agent == "copilot"
    echoes = Echoes()
    echoes.note("copilot", recorded("copilot", name), 10)
    assert echoes.is_echo("claude", hook, 11)
    assert not echoes.is_echo("copilot", hook, 11) and not echoes.is_echo("claude", hook, 20)


def test_cursor_consents_to_a_tool_and_reports_its_tokens_at_a_stop():
    agent, hook = read("claude", CURSOR | {"hook_event_name": "preToolUse", "tool_name": "Write"})
    assert FORMATS[agent].answer(hook, Briefing()) == {"permission": "allow"}
    counts = {"input_tokens": 900, "output_tokens": 15, "cache_read_tokens": 700, "cache_write_tokens": 50}
    _, hook = read("cursor", CURSOR | counts | {"hook_event_name": "stop", "generation_id": "g", "model": "m"})
    [event] = events_of("cursor", hook, 1)
    assert (event.response_id, event.input_tokens, event.output_tokens, event.cache_read_tokens) == ("g", 150, 15, 700)


@pytest.mark.parametrize(("agent", "name"), [("claude", "Stop"), ("codex", "Stop"), ("gemini", "AfterAgent")])
def test_a_notice_goes_to_the_person_and_holds_nothing(agent, name):
    assert FORMATS[agent].answer(recorded(agent, name), Briefing(notice="unchecked")) == {"systemMessage": "unchecked"}
