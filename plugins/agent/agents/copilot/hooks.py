import re
from collections.abc import Mapping

from msgspec.structs import replace

from vagus import Value, codec
from vagus.agents import Hook, Step, ToolCall
from vagus.bus.topics.briefing import Briefing
from vagus.plugins.agent.agents import claude_style
from vagus.plugins.agent.agents.claude_style import Payload, shaped
from vagus.plugins.agent.agents.patches import added_by, patched_files

STEPS: Mapping[str, Step] = {**claude_style.STEPS, "PreCompact": "compacted"}
EDIT_TOOLS = ("Edit", "Write")

#: A command that is still running has no such last line.
_EXIT_CODE = re.compile(r"\n?<[^<>\n]{0,80}with exit code (-?\d{1,9})>\Z")


class _Result(Value):
    result_type: str = "success"
    text_result_for_llm: str = ""


class _Payload(Payload):
    tool_result: _Result = _Result()
    error: str = ""


class _Arguments(Value):
    command: str = ""
    path: str = ""
    new_str: str = ""
    file_text: str = ""


class _Sender(Value):
    timestamp: object = None
    transcript_path: str | None = None


def is_sender(body: bytes) -> bool:
    """Claude Code's own input has no time, and names a log of another kind."""
    given = codec.decode(body, _Sender)
    names_other_log = bool(given.transcript_path) and not str(given.transcript_path).endswith("events.jsonl")
    return isinstance(given.timestamp, str) and not names_other_log


def read(body: bytes) -> Hook:
    given = codec.decode(body, _Payload)
    arguments, output = shaped(given.tool_input, _Arguments), given.error or given.tool_result.text_result_for_llm
    edit = arguments if given.tool_name in EDIT_TOOLS else _Arguments()
    patch = shaped(given.tool_input, str)
    call = ToolCall(
        given.tool_name,
        arguments=given.tool_input,
        files=(edit.path, *patched_files(patch)),
        added=edit.new_str or edit.file_text or added_by(patch),
        output=output,
        failed=given.hook_event_name == "PostToolUseFailure" or given.tool_result.result_type != "success",
        may_write="-" in given.tool_name and not given.tool_name.startswith("vagus-"),  # SERVER-TOOL
    )
    if given.tool_name == "Bash" and (ending := _EXIT_CODE.search(output[-120:])):
        call = replace(call, command=arguments.command, output=output.removesuffix(ending[0]), failed=ending[1] != "0")
    elif given.tool_name == "Bash":
        call = replace(call, command=arguments.command, failed=call.failed or None)
    hook = given.as_hook(call, STEPS)
    return replace(hook, carries_context=hook.step not in ("before_tool", "compacted"))


def answer(hook: Hook, briefing: Briefing) -> dict[str, object]:
    if briefing.hold:
        return {"decision": "block", "reason": briefing.text}
    return {"additionalContext": briefing.text} if briefing.text else {}
