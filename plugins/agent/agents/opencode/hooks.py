"""The input that plugin.js sends, and the answer that it reads."""

from typing import Any

from vagus import Value, codec
from vagus.agents import Hook, Step, ToolCall
from vagus.bus.topics.briefing import Briefing
from vagus.plugins.agent.agents.claude_style import shaped
from vagus.plugins.agent.agents.patches import added_by, patched_files

EDIT_TOOLS = ("edit", "write", "multiedit", "apply_patch", "patch")


class _Payload(Value, rename={"call_id": "callID"}):
    step: Step = "other"
    conversation: str = ""
    subagent: str = ""
    cwd: str = ""
    prompt: str = ""
    reply: str = ""
    interrupted: bool = False
    tool: str = ""
    call_id: str = ""
    args: Any = None
    output: str | None = None
    exit: int | None = None


class _Arguments(Value, rename="camel"):
    command: str = ""
    file_path: str = ""
    new_string: str = ""
    content: str = ""
    patch_text: str = ""


def read(body: bytes) -> Hook:
    given = codec.decode(body, _Payload)
    arguments, is_shell = shaped(given.args, _Arguments), given.tool == "bash"
    edit = arguments if given.tool in EDIT_TOOLS else _Arguments()
    is_mcp = "_" in given.tool and given.tool not in EDIT_TOOLS  # SERVER_TOOL
    call = ToolCall(
        given.tool,
        given.call_id,
        given.args,
        command=arguments.command if is_shell else "",
        files=(edit.file_path, *patched_files(edit.patch_text)),
        added=edit.new_string or edit.content or added_by(edit.patch_text),
        output=given.output or "",
        failed=None if is_shell and given.exit is None else bool(given.exit),
        may_write=is_mcp and not given.tool.startswith("vagus_"),
    )
    return Hook(
        given.step,
        given.conversation,
        cwd=given.cwd,
        prompt=given.prompt,
        reply=given.reply,
        call=call if given.tool else None,
        interrupted=given.interrupted,
        carries_context=given.step not in ("before_tool", "compacted"),
        subagent=given.subagent,
    )


def answer(hook: Hook, briefing: Briefing) -> dict[str, object]:
    return {"text": briefing.text, "notice": briefing.notice} if briefing.text or briefing.notice else {}
