import json
import os
import subprocess

import pytest

from tests.support.project import PROGRAMS, Project, commit, eventually
from tests.support.records import error
from tests.support.shop_code import FILES
from vagus.kernel.daemon.address import LAUNCH_FILE
from vagus.kernel.daemon.places import make_private_folder

TOOL = {"hook_event_name": "PostToolUse", "tool_name": "Read", "session_id": "s"}
PROMPT = {"hook_event_name": "UserPromptSubmit", "prompt": "fix the rounding in cartTotal", "session_id": "s"}


def hook(project, payload, *flags, agent="claude", **options):
    return project.run(agent, *flags, program="vagus-hook", stdin=json.dumps(payload), **options).stdout


def test_a_briefing_counts_as_told_only_once_it_is_printed(daemon):
    def told():
        return [one["text"] for one in daemon.ask("briefing.list")]

    daemon.http.post("/errors", json={"errors": [error("the cart is empty")]})
    eventually(daemon.incidents)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAMS / "vagus-hook", "claude"], cwd=daemon.root, **pipes) as unheard:
        unheard.stdout.close()  # the agent has given up on it
        unheard.stdin.write(json.dumps(TOOL).encode())
    assert unheard.returncode == 0 and told() == []
    assert "the cart is empty" in eventually(lambda: hook(daemon, TOOL))
    assert len(eventually(told)) == 1 and hook(daemon, TOOL) == ""

    plain = [daemon.http.post("/hooks/claude", json=TOOL | {"session_id": "t"}, headers=daemon.bearer) for _ in "12"]
    assert "the cart is empty" in plain[0].json()["hookSpecificOutput"]["additionalContext"] and plain[1].text == ""

    many = json.dumps(TOOL | {"tool_input": [[{}]] * 170_000})
    refusal = daemon.http.post("/hooks/claude", content=many, headers=daemon.bearer)
    assert refusal.status_code == 413 and "500,000 commas" in refusal.json()["error"]
    said = daemon.run("claude", program="vagus-hook", stdin=many, env={"VAGUS_HOOK_DEBUG": "1"})
    assert said.stdout == "" and "500,000 commas" in said.stderr


@pytest.mark.parametrize("is_slow", [False, True])
def test_the_first_prompt_after_a_cold_start_is_not_lost(project, is_slow):
    commit(project.root, FILES | {"vagus.toml": ""})
    project.run("search", "cart")
    if is_slow:  # a daemon was launched long enough ago that a prompt no longer waits for it
        make_private_folder(str(project.state))
        (project.state / LAUNCH_FILE).touch()
        launched = (project.state / LAUNCH_FILE).stat().st_mtime - 5
        os.utime(project.state / LAUNCH_FILE, (launched, launched))
    told = hook(project, PROMPT)
    if is_slow:
        assert told == "" and not any(b"rounding" in one.read_bytes() for one in project.state.glob("[ls]*"))
        project.serve()
    assert "src/cart.ts:10" in (told or eventually(lambda: hook(project, TOOL)))


def test_no_daemon_is_launched_for_a_home_folder_or_by_a_users_hook_in_an_unmarked_one(project, home):
    hook(project, PROMPT, cwd=home)
    hook(project, PROMPT, "--user")
    assert not Project(home).state.exists() and not project.state.exists()


UNANSWERED = "vagus: Unchecked: the daemon did not answer. See `vagus doctor`."
STOP = {"hook_event_name": "Stop", "session_id": "s"}


@pytest.mark.parametrize(
    ("agent", "payload", "printed"),
    [
        ("claude", STOP, {"systemMessage": UNANSWERED}),
        ("codex", STOP, {"systemMessage": UNANSWERED}),
        ("gemini", {"hook_event_name": "AfterAgent", "timestamp": "now"}, {"systemMessage": UNANSWERED}),
        ("opencode", {"step": "stop", "interrupted": False}, {"notice": UNANSWERED}),
        ("opencode", {"step": "stop", "interrupted": True}, None),
        ("copilot", STOP, None),
        ("claude", STOP | {"timestamp": "now"}, None),
        ("claude", STOP | {"cursor_version": "3"}, {}),
        ("claude", TOOL, None),
    ],
)
def test_a_stop_that_finds_no_daemon_says_so_where_the_agent_shows_notices(project, agent, payload, printed):
    project.write({"vagus.toml": ""})
    make_private_folder(str(project.state))
    (project.state / LAUNCH_FILE).touch()  # one is on its way, so the hook launches none
    assert json.loads(hook(project, payload, agent=agent) or "null") == printed


def test_a_stop_outside_any_project_says_nothing(project, home):
    assert hook(project, STOP, cwd=home) == hook(project, STOP, "--user") == ""


def test_cursor_gets_its_consent_with_no_daemon(project):
    before_edit = {"hook_event_name": "preToolUse", "cursor_version": "3", "tool_name": "Write"}
    assert hook(project, before_edit, "--user") == '{"permission":"allow"}'
    assert hook(project, TOOL | {"tool_input": {"pattern": "cursor_version"}}, "--user") == ""
