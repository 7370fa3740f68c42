from collections.abc import Mapping
from typing import Any

from vagus import Refused, Value, codec
from vagus.agents import Hook, Step, ToolCall, TurnTokens
from vagus.bus.topics.briefing import Briefing
from vagus.plugins.agent.agents import claude_style
from vagus.plugins.agent.agents.claude_style import shaped

STEPS: Mapping[str, Step] = {
    "sessionStart": "start",
    "beforeSubmitPrompt": "prompt",
    "postToolUse": "after_tool",
    "postToolUseFailure": "after_tool",
    "afterFileEdit": "edited",
    "afterAgentResponse": "replied",
    "preCompact": "compacted",
    "stop": "stop",
}
#: When it runs Claude Code's hooks, these arrive too.
_ALL_STEPS: Mapping[str, Step] = {**STEPS, **claude_style.STEPS, "preToolUse": "before_tool"}
EDIT_TOOLS = ("Write", "Edit", "StrReplace", "Delete")


class _Edit(Value):
    file_path: str = ""
    new_string: str = ""
    content: str = ""
    contents: str = ""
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
    generation_id: str = ""
    #: It includes both cache counts.
    input_tokens: int = 0
    output_tokens: int = 0
    cache_write_tokens: int = 0
    cache_read_tokens: int = 0


class _Sender(Value):
    cursor_version: object = None


def is_sender(body: bytes) -> bool:
    return codec.decode(body, _Sender).cursor_version is not None


def read(body: bytes) -> Hook:
    given = codec.decode(body, _Payload)
    step = _ALL_STEPS.get(given.hook_event_name, "other")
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
        tokens=_tokens(given) if step == "stop" and (given.input_tokens or given.output_tokens) else None,
    )


def _tokens(given: _Payload) -> TurnTokens:
    uncached = max(given.input_tokens - given.cache_write_tokens - given.cache_read_tokens, 0)
    return TurnTokens(
        given.generation_id, uncached, given.output_tokens, given.cache_write_tokens, given.cache_read_tokens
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
        command=arguments.command if given.tool_name in ("Shell", "Bash") else "",
        files=(edit.file_path or arguments.path,) if edit is arguments else (given.file_path,),
        added="\n".join(part.new_string or part.content or part.contents for part in edit.edits or [edit]),
        output="\n".join(filter(None, texts)),
        failed=given.hook_event_name.endswith("Failure") or bool(result.exit_code),
        duration_ms=given.duration,
        may_write=given.tool_name.startswith("MCP:"),
    )


def _unpacked(value: object) -> object:
    """Cursor sends some objects as JSON text."""
    try:
        return codec.decode(value, dict) if isinstance(value, str) else value
    except Refused:
        return value


def answer(hook: Hook, briefing: Briefing) -> dict[str, object]:
    if hook.step == "before_tool":  # it takes an empty answer for a denial
        return {"permission": "allow"}
    if hook.step == "prompt":
        return {"continue": True}
    return {"followup_message" if briefing.hold else "additional_context": briefing.text} if briefing.text else {}
