"""Pilot, a made-up coding agent: its hooks, its settings and its logs."""

from collections.abc import Iterator
from typing import Any

from vagus import Value, codec, hookimpl
from vagus.agents import (
    Agent,
    Entry,
    Hook,
    HookFormat,
    LogFormat,
    OpenLog,
    Response,
    Session,
    Setting,
    Step,
    ToolCall,
    Wiring,
)
from vagus.bus.topics.briefing import Briefing

STEPS: dict[str, Step] = {"asked": "prompt", "running": "before_tool", "ran": "after_tool", "finished": "stop"}


class Payload(Value):
    event: str
    chat: str
    cwd: str
    prompt: str = ""
    command: str = ""
    output: str = ""
    status: int = 0


def read_hook(body: bytes) -> Hook:
    given = codec.decode(body, Payload)
    call = ToolCall("shell", command=given.command, output=given.output, failed=given.status != 0)
    step = STEPS.get(given.event, "other")
    return Hook(step, given.chat, cwd=given.cwd, prompt=given.prompt, call=call if given.command else None)


def answer_hook(hook: Hook, briefing: Briefing) -> dict[str, object]:
    return {"tell": briefing.text, "go_on": briefing.hold} if briefing.text else {}


def settings(wiring: Wiring) -> list[Setting]:
    hooks = {event: [{"run": wiring.hook_command, "seconds": wiring.seconds}] for event in STEPS}
    return [
        Setting("hooks", ".pilot/settings.json", {"hooks": hooks}),
        Setting("mcp", ".pilot/settings.json", {"servers": {"vagus": {"command": list(wiring.mcp_command)}}}),
        Setting("guidance", "PILOT.md", wiring.guidance),
    ]


def read_log(record: dict[str, Any], log: OpenLog[Any]) -> Iterator[Entry]:
    if "pilot_chat" in record:
        yield Session(record["pilot_chat"], record["cwd"])
    elif "tokens" in record:
        yield Response(record["id"], record["at"], record["model"], record["tokens"]["in"], record["tokens"]["out"])


@hookimpl
def vagus_agents() -> list[Agent]:
    logs = LogFormat(folders=lambda: ["~/.pilot/logs"], recognizes=lambda first: "pilot_chat" in first, read=read_log)
    return [Agent("pilot", HookFormat(read_hook, answer_hook), settings, signs=(".pilot",), logs=logs)]
