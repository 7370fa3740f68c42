from collections.abc import Mapping
from typing import Any

from vagus import Refused, Value, codec
from vagus.agents import Hook, Setting, Step, ToolCall, Wiring
from vagus.bus.topics.briefing import Briefing
from vagus.plugins.agents import claude_style
from vagus.plugins.agents.claude_style import shaped

STEPS: Mapping[str, Step] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "after_tool",
    "postToolUseFailure": "after_tool",
    "afterFileEdit": "edited",
    "afterAgentResponse": "replied",
    "stop": "stop",
}
EDIT_TOOLS = ("Write", "Edit", "StrReplace", "Delete")


class _Edit(Value):
    file_path: str = ""
    new_string: str = ""
    content: str = ""
    edits: tuple["_Edit", ...] = ()


class _Arguments(_Edit):
    command: str = ""
    path: str = ""


class _Result(Value, rename="camel"):
    output: str = ""
    stdout: str = ""
    stderr: str = ""
    exit_code: int | None = None


class _Payload(_Edit):
    """The fields of an edit are those of `afterFileEdit`."""

    hook_event_name: str = ""
    conversation_id: str = ""
    session_id: str = ""
    cwd: str = ""
    workspace_roots: tuple[str, ...] = ()
    model: str | None = None
    prompt: str = ""
    text: str = ""
    status: str = ""
    tool_name: str = ""
    tool_use_id: str = ""
    tool_input: Any = None
    tool_output: Any = None
    error_message: str = ""
    is_interrupt: bool = False
    duration: float = 0


def is_sender(body: bytes) -> bool:
    class Sender(Value):
        cursor_version: str = ""

    return bool(codec.decode(body, Sender).cursor_version)


def read(body: bytes) -> Hook:
    given = codec.decode(body, _Payload)
    step = {**claude_style.STEPS, **STEPS}.get(given.hook_event_name, "other")
    return Hook(
        step=step,
        conversation=given.conversation_id or given.session_id,
        event=given.hook_event_name,
        cwd=given.cwd or next(iter(given.workspace_roots), ""),
        prompt=given.prompt,
        reply=given.text if step == "replied" else "",
        model=given.model or "",
        call=_call(given) if given.tool_name or given.file_path else None,
        interrupted=given.is_interrupt or given.status in ("aborted", "error"),
        carries_context=step in ("start", "after_tool", "stop"),
    )


def _call(given: _Payload) -> ToolCall:
    tool_input, tool_output = _unpacked(given.tool_input), _unpacked(given.tool_output)
    arguments, result = shaped(tool_input, _Arguments), shaped(tool_output, _Result)
    edit = arguments if given.tool_name in EDIT_TOOLS else given
    texts = [given.error_message, shaped(tool_output, str), result.output, result.stdout, result.stderr]
    return ToolCall(
        given.tool_name,
        given.tool_use_id,
        tool_input,
        command=arguments.command if given.tool_name == "Shell" else "",
        files=(edit.file_path or arguments.path,) if edit is arguments else (given.file_path,),
        added="\n".join(part.new_string or part.content for part in edit.edits or [edit]),
        output="\n".join(filter(None, texts)),
        failed=given.hook_event_name.endswith("Failure") or bool(result.exit_code),
        duration_ms=given.duration,
    )


def _unpacked(value: object) -> object:
    """Cursor sends some objects as JSON text."""
    try:
        return codec.decode(value, dict) if isinstance(value, str) else value
    except Refused:
        return value


def answer(hook: Hook, briefing: Briefing) -> dict[str, object]:
    if hook.step == "prompt":
        return {"continue": True}
    return {"followup_message" if briefing.hold else "additional_context": briefing.text} if briefing.text else {}


def settings(wiring: Wiring) -> list[Setting]:
    events = {event: [{"command": wiring.hook_command, "timeout": wiring.seconds}] for event in STEPS}
    program, *arguments = wiring.mcp_command
    rule_head = "---\ndescription: vagus\nalwaysApply: true\n---\n"
    return [
        Setting("hooks", ".cursor/hooks.json", {"version": 1, "hooks": events}),
        Setting("mcp", ".cursor/mcp.json", {"mcpServers": {"vagus": {"command": program, "args": arguments}}}),
        Setting("guidance", ".cursor/rules/vagus.mdc", wiring.guidance, rule_head),
    ]
