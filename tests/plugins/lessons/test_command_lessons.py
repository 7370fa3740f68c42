import json

import pytest

from vagus import Refused
from vagus.bus.topics.briefing import Brief
from vagus.bus.topics.incidents import ReportCommand
from vagus.bus.topics.lessons import AcceptLessons, ListLessons, RecallLessons, RejectLessons, RestoreLessons
from vagus.plugins.lessons.experience_collector.recurring import ALWAYS_TOLD
from vagus.testing import open_test_kernel

PLUGINS = ("experience_collector", "command_output", "briefing")
ERROR = "Exit code 127\nsh: 1: python: not found"
STUMBLE = [("python report.py 2>&1", ERROR), ("ls", None), ("cd /app && python3 report.py | tail -5", None)]
TOLD = (
    'vagus: In 2 earlier conversations here, a command such as "python report.py" failed with '
    '"sh: 1: python: not found"; "python3 report.py" then worked.'
)


async def converse(kernel, name, commands=()):
    """Gives what the conversation is told at its start. A command with no output succeeds."""
    told = (await kernel.ask(Brief("claude", name, "start"))).text
    for command, error in commands:
        await kernel.ask(ReportCommand(command, error is not None and "|" not in command, error or "", None, name))
        await kernel.advance(1)
    await kernel.settle()
    return told


async def staged(kernel):
    return (await kernel.ask(ListLessons(filtered=True))).candidates


async def test_a_recurring_error_is_staged_once_and_told_from_the_third_conversation(mock_clock, tmp_path):
    options = {"root": tmp_path, "state": tmp_path / "state", "settings": {"experience_collector": {"semantic": False}}}
    async with open_test_kernel(PLUGINS, **options) as kernel:
        assert await converse(kernel, "first", STUMBLE * 2) == "" and not await staged(kernel)
    async with open_test_kernel(PLUGINS, **options) as kernel:
        assert await converse(kernel, "second", STUMBLE) == ""
        assert await converse(kernel, "third", STUMBLE) == TOLD
        assert (await kernel.ask(Brief("claude", "third", "prompt", "go on"))).text == ""
        (candidate,) = await staged(kernel)
        assert (candidate.status, candidate.decision) == (
            "staged",
            "In this project, prefer `python3 report.py` to `python report.py`",
        )
        await kernel.ask(AcceptLessons((candidate.id,)))
        assert (await kernel.ask(RecallLessons(error="sh: 1: python: not found"))).lessons


@pytest.mark.parametrize(
    "commands",
    [
        [("pytest -q", "ERROR: not found: tests"), ("pytest -q", None)],
        [("pytest -q", "FAILED tests/test_a.py::test_a - KeyError\n1 failed in 1s"), ("pytest -q tests/b", None)],
        [("tsc -p app", "app/a.ts(1,2): error TS2304: Cannot find name 'a'."), ("tsc -p app --noEmit", None)],
        [("git push", "error: failed to push some refs"), ("git status", None)],
        [("jq .", "sh: jq: not found"), ("which jq .", None)],
        [("python a.py", ERROR), *[("ls", None)] * 4, ("python3 a.py", None)],
        [("python a.py", ERROR), ("python3 a.py", "Exit code 1")],
        [("python a.py", "<tool_use_error>Sibling tool call errored</tool_use_error>"), ("python3 a.py", None)],
        [("python a.py", ERROR + "\nmore" * 300), ("python3 a.py", None)],
        [*STUMBLE, ("python report.py", None)],
    ],
)
async def test_these_teach_nothing(mock_clock, commands):
    async with open_test_kernel(PLUGINS) as kernel:
        assert [await converse(kernel, name, commands) for name in "abc"] == ["", "", ""]
        assert not await staged(kernel)


async def test_different_errors_are_different_candidates_and_secrets_are_masked(mock_clock, tmp_path):
    secret = "ghp_" + "a1B2" * 9
    commands = [
        *STUMBLE,
        ("wrap bun run test | tail", "error: unrecognized subcommand 'bun'\nUsage: wrap COMMAND"),
        ("bun run test", None),
        (f"deploy --token {secret} {tmp_path}/site", "error: PROFILE is missing"),
        (f"PROFILE=dev deploy --token {secret} {tmp_path}/site", None),
    ]
    async with open_test_kernel(PLUGINS, root=tmp_path, state=tmp_path / "state") as kernel:
        for name in "ab":
            await converse(kernel, name, commands)
        assert [(one.status, one.related) for one in await staged(kernel)] == [("staged", None)] * 3
        assert "./site" in (await staged(kernel))[-1].decision
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and secret.encode() in file.read_bytes()]


async def test_it_is_told_until_it_stops_recurring(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        for name in "ab":
            await converse(kernel, name, STUMBLE)
        told = [await converse(kernel, str(n), [("ls", None)]) for n in range(ALWAYS_TOLD + 1)]
        assert told == [TOLD] * ALWAYS_TOLD + [""]
        for name in ("again", "and again"):
            await converse(kernel, name, STUMBLE)
        assert "In 4 earlier" in await converse(kernel, "next")


async def test_an_error_that_few_conversations_meet_is_not_told_to_all(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        commands = [STUMBLE if n in (0, 1, 12) else [("ls", None)] for n in range(15)]
        told = [await converse(kernel, str(n), ran) for n, ran in enumerate(commands)]
        assert [n for n, text in enumerate(told) if text] == [2, 3, 4, 5, 6]


async def test_a_rejection_silences_it_and_can_be_undone(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        for name in "ab":
            await converse(kernel, name, STUMBLE)
        (candidate,) = await staged(kernel)
        with pytest.raises(Refused, match="waits for review already"):
            await kernel.ask(RestoreLessons((candidate.id,)))
        await kernel.ask(RejectLessons((candidate.id,)))
        assert await converse(kernel, "c") == "" and not await staged(kernel)
        assert [one.status for one in (await kernel.ask(ListLessons(rejected=True))).candidates] == ["rejected"]
        assert (await kernel.ask(RestoreLessons((candidate.id[:4].upper(),)))).restored == (candidate.id,)
        assert await converse(kernel, "d") == TOLD and await staged(kernel) == (candidate,)


def log_of(name, root, minute):
    for number, (command, error) in enumerate(STUMBLE):
        row = {"sessionId": name, "cwd": str(root), "timestamp": f"2026-01-01T00:{minute:02}:{number:02}Z"}
        call = {"type": "tool_use", "id": f"{name}{number}", "name": "Bash", "input": {"command": command}}
        result = {"type": "tool_result", "tool_use_id": call["id"], "content": error or "", "is_error": bool(error)}
        yield json.dumps({**row, "type": "assistant", "message": {"id": call["id"], "content": [call]}})
        yield json.dumps({**row, "type": "user", "message": {"content": [result]}})


def test_learn_mines_the_logs_of_this_project_alone_and_counts_nothing_twice(project, home, tmp_path):
    folder = home / ".claude" / "projects" / "any"
    folder.mkdir(parents=True)
    for minute, (name, root) in enumerate([("a", project.root), ("b", project.root), ("c", tmp_path / "other")]):
        (folder / f"{name}.jsonl").write_text("\n".join(log_of(name, root, minute)) + "\n")
    assert (
        "Read 6 commands in 2 conversations: 1 recurring error, 1 newly staged."
        in project.run("lessons", "learn").stdout
    )
    assert project.json("lessons", "learn") == {"conversations": 2, "commands": 6, "recurring": 1, "ids": []}
