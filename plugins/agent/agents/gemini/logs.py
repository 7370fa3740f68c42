"""Gemini CLI's chats. A message is written again, whole, each time that it changes. Older chats are one document."""

import contextlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from vagus.agents import Call, Entry, LogFormat, OpenLog, Reply, Response, Result, Session, Turn, jsonl_files
from vagus.plugins.agent.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, objects_in, text_in
from vagus.plugins.toolkit.usage.raw_json import joined_text
from vagus.plugins.toolkit.usage.rows import is_our_hold

#: The first user message describes the machine, and has this id in every chat.
_CONTEXT_ID = "d04923d38bb0f6017037e74183378ef4"
_ENDED = ("success", "error", "cancelled")
#: A failed command has the status `success`. Its output is followed by these lines.
_SHELL_END = re.compile(
    r"(?:\nExit Code: (-?\d{1,9}))?(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*"
    r"(?:\n</untrusted_context>)?\Z"
)
_SHELL_END_CHARS = 400
#: A subagent's is named for its id alone. The other JSON files there are checkpoints and lists of prompts.
_OLDER_CHAT = re.compile(r"(?:session-.*|[0-9a-f-]{36})\.json", re.IGNORECASE)


def read(line: dict[str, Any], log: OpenLog[dict[str, bool]]) -> Iterator[Entry]:
    name, time = text_in(line, "id"), text_in(line, "timestamp")
    if "sessionId" in line:
        # A subagent's chat is in a folder named for its parent, whose id its hooks carry.
        is_subagent = log.memory["is_subagent"] = line.get("kind") == "subagent"
        folder = Path(log.path).parent.name
        session = folder if is_subagent and folder != "chats" else text_in(line, "sessionId")
        yield Session(session, _project_of(log.path), text_in(line, "startTime"))
    elif line.get("type") == "user":
        is_result = any("functionResponse" in part for part in objects_in(line, "content"))
        is_hold = is_our_hold(joined_text(line.get("content")))
        if not (is_result or is_hold or name == _CONTEXT_ID or log.memory.get("is_subagent")):
            yield Turn(name, time)
    elif line.get("type") == "gemini":
        if tokens := object_in(line, "tokens"):
            if any(isinstance(tokens.get(kind), str) for kind in ("input", "output", "cached", "thoughts", "tool")):
                raise TypeError("a count of tokens is text")
            cached = number_in(tokens, "cached")
            fresh = number_in(tokens, "input") + number_in(tokens, "tool") - cached
            output = number_in(tokens, "output") + number_in(tokens, "thoughts")
            yield Response(name, time, text_in(line, "model"), fresh, output, cache_read=cached)
        yield Reply(time, joined_text(line.get("content")))
        for call in objects_in(line, "toolCalls"):
            yield from _call(call, time)


def _call(call: dict[str, Any], time: str) -> Iterator[Entry]:
    name, tool, arguments = text_in(call, "id"), text_in(call, "name"), object_in(call, "args")
    is_shell = tool == "run_shell_command"
    has_ended_command = is_shell and call.get("status") == "success" and not arguments.get("is_background")
    if tool.startswith("mcp_") and not tool.startswith("mcp__"):
        tool = "mcp__" + tool.removeprefix("mcp_").replace("_", "__", 1)
    yield Call(name, time, tool, command=text_in(arguments, "command") if has_ended_command else "")
    if call.get("status") in _ENDED:
        output, code = _shell_result(call) if is_shell else ("", None)
        yield Result(name, text_in(call, "timestamp"), call["status"] == "error" or bool(code), output, code)


def _shell_result(call: dict[str, Any]) -> tuple[str, int]:
    parts = (object_in(object_in(part, "functionResponse"), "response") for part in objects_in(call, "result"))
    text = "".join(text_in(part, "output") for part in parts).partition("<hook_context>")[0].rstrip()
    end = _SHELL_END.search(text, max(len(text) - _SHELL_END_CHARS, 0))
    assert end is not None  # every part of the pattern is optional
    return text[: end.start()].removeprefix("<untrusted_context>\n").removeprefix("Output: "), int(end[1] or 0)


def _project_of(path: str) -> str:
    for folder in Path(path).parents[1:3]:
        with contextlib.suppress(OSError):
            return (folder / ".project_root").read_text("utf-8-sig", "replace").strip()
    return ""


def records_in(chat: dict[str, Any]) -> list[Any] | None:
    """The lines that a newer version would write."""
    if not ("sessionId" in chat and isinstance(chat.get("messages"), list)):
        return None
    return [{name: chat.get(name) for name in ("sessionId", "projectHash", "startTime", "kind")}, *chat["messages"]]


LOGS = LogFormat(
    folders=lambda: folders_in("GEMINI_CLI_HOME", ["~"], ".gemini/tmp"),
    read=read,
    recognizes=lambda line: {"sessionId", "projectHash"} <= line.keys(),
    files=lambda names: [*jsonl_files(names), *filter(_OLDER_CHAT.fullmatch, names)],
    records_in=records_in,
)
