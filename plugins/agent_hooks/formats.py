"""The hook formats of Claude Code, Codex and Cursor, translated once in each direction."""

import re
from typing import Any, Literal

from vagus import Refused, Value
from vagus.bus.topics.briefing import Briefing
from vagus.plugins.toolkit.formats import outside_json
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, objects_in, text_in, well_formed
from vagus.plugins.toolkit.usage.rows import SKILL_TOOLS, skill_in

Step = Literal["start", "prompt", "before_tool", "after_tool", "edited", "replied", "stop", "other"]

_STEPS: dict[str, Step] = {
    "sessionstart": "start",
    "userpromptsubmit": "prompt",
    "beforesubmitprompt": "prompt",
    "pretooluse": "before_tool",
    "posttooluse": "after_tool",
    "posttoolusefailure": "after_tool",
    "afterfileedit": "edited",
    "afteragentresponse": "replied",
    "subagentstop": "replied",
    "stop": "stop",
}
_EDIT_TOOLS = ("edit", "write", "multiedit", "notebookedit", "apply_patch", "applypatch", "strreplace", "delete")
_SHELL_TOOLS = ("bash", "shell", "powershell", "exec_command", "shell_command", "local_shell")
_PATCHED_FILE = re.compile(r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+?)\r?$")
_EXIT_CODE = re.compile(r"(?im)^(?:process exited with code|exit code:?) (-?\d{1,9})")
_TRACE = re.compile(r"(?m)^Traceback \(most recent call last\):|^    at .{1,500}:\d+:\d+\)?$")
_READERS = ("cat", "grep", "rg", "head", "tail", "sed", "less", "git", "echo", "printf", "type")
MOST_FILES = 50


class Hook(Value):
    """One hook, whichever agent sent it."""

    #: The format of the answer, and the agent that is really running. Cursor also runs Claude Code's hooks.
    dialect: str
    agent: str
    event: str
    step: Step
    conversation: str
    cwd: str = ""
    prompt: str = ""
    reply: str = ""
    model: str = ""
    tool: str = ""
    call_id: str = ""
    skill: str | None = None
    arguments: str = ""
    output: str = ""
    duration_ms: float = 0
    failed: bool = False
    interrupted: bool = False
    command: str = ""
    files: tuple[str, ...] = ()
    #: The text that an edit put in.
    added: str = ""

    @property
    def carries_context(self) -> bool:
        return self.step in ("start", "after_tool", "stop") or self.agent != "cursor"


def read_hook(dialect: str, given: object) -> Hook:
    if not isinstance(given, dict):
        raise Refused("A hook's input must be a JSON object.")
    event = text_in(given, "hook_event_name")
    tool, arguments = text_in(given, "tool_name"), _unpacked(given.get("tool_input"))
    fields = arguments if isinstance(arguments, dict) else {"command": arguments}
    result = _unpacked(given.get("tool_response", given.get("tool_output")))
    output = "\n".join(filter(None, [text_in(given, "error"), text_in(given, "error_message"), _text_of(result)]))
    command = _command_in(fields)
    is_shell, is_edit = tool.lower() in _SHELL_TOOLS, tool.lower() in _EDIT_TOOLS
    patched = _PATCHED_FILE.findall(command) if is_edit or (is_shell and "apply_patch" in command[:200]) else []
    edit = given if event.lower() == "afterfileedit" else fields if is_edit else {}
    named = [text_in(edit, key) for key in ("file_path", "notebook_path", "path", "target_file")]
    added = [
        text_in(part, key)
        for part in (edit, *objects_in(edit, "edits"))
        for key in ("new_string", "content", "contents")
    ]
    added += [line[1:] for line in command.split("\n") if line.startswith("+")] if patched else []
    workspaces = given.get("workspace_roots")
    return Hook(
        dialect=dialect,
        agent="cursor" if "cursor_version" in given else dialect,
        event=event,
        step=_STEPS.get(event.lower(), "other"),
        conversation=text_in(given, "conversation_id") or text_in(given, "session_id") or "unknown",
        cwd=text_in(given, "cwd") or (str(workspaces[0]) if isinstance(workspaces, list) and workspaces else ""),
        prompt=text_in(given, "prompt"),
        reply=text_in(given, "last_assistant_message")
        or (text_in(given, "text") if event == "afterAgentResponse" else ""),
        model=text_in(given, "model"),
        tool=tool,
        call_id=text_in(given, "tool_use_id"),
        skill=skill_in(arguments) if tool in SKILL_TOOLS else None,
        arguments=well_formed(outside_json.encode(arguments).decode()) if arguments else "",
        output=output,
        duration_ms=max(number_in(given, "duration_ms") or number_in(given, "duration"), 0),
        failed=event.lower().endswith("failure") or _has_failed(dialect, result, output, command if is_shell else None),
        interrupted=given.get("is_interrupt") is True or given.get("status") in ("aborted", "error"),
        command=command if is_shell else "",
        files=tuple(dict.fromkeys([*filter(None, named), *patched]))[:MOST_FILES],
        added="\n".join(filter(None, added)),
    )


def write_answer(hook: Hook, briefing: Briefing) -> dict[str, Any]:
    if hook.dialect == "cursor":
        if hook.step == "prompt":
            return {"continue": True}
        return {"followup_message" if briefing.hold else "additional_context": briefing.text} if briefing.text else {}
    if briefing.hold:
        return {"decision": "block", "reason": briefing.text}
    context = {"hookEventName": hook.event[:1].upper() + hook.event[1:], "additionalContext": briefing.text}
    return {"hookSpecificOutput": context} if briefing.text else {}


def _unpacked(value: object) -> Any:
    """Cursor sends some objects as JSON text."""
    try:
        return (
            outside_json.decode(value.encode(errors="replace"))
            if isinstance(value, str) and value[:1] == "{"
            else value
        )
    except Refused:
        return value


def _command_in(fields: dict[str, Any]) -> str:
    command = next((fields[key] for key in ("command", "cmd", "patch", "input") if fields.get(key)), "")
    return well_formed("\n".join(map(str, command)) if isinstance(command, list) else str(command))


def _text_of(result: object) -> str:
    if isinstance(result, dict):
        return "\n".join(
            filter(None, (text_in(result, key) for key in ("stdout", "stderr", "output", "aggregated_output")))
        )
    return well_formed(result) if isinstance(result, str) else ""


def _has_failed(dialect: str, result: object, output: str, command: str | None) -> bool:
    """Only Claude Code has an event of its own for every failure."""
    parts = (result, object_in(result, "metadata")) if isinstance(result, dict) else ()
    for part in parts:
        if part.get("isError") is True or part.get("is_error") is True:
            return True
        for key in ("exit_code", "exitCode"):
            if isinstance(part.get(key), int):
                return bool(part[key])
    if dialect == "claude":
        return False
    if code := _EXIT_CODE.search(output[:400]):
        return int(code[1]) != 0
    # Codex may give a command's output with no status. A trace that is not merely being read then stands for one.
    return command is not None and not command.startswith(_READERS) and bool(_TRACE.search(output[-20_000:]))
