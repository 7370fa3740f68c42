"""Copilot CLI's session events."""

from collections.abc import Iterator
from typing import Any

from vagus.agents import Call, Entry, LogFormat, OpenLog, Reply, Response, Result, RunningTotal, Session, Turn
from vagus.plugins.agent.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, text_in
from vagus.plugins.toolkit.usage.rows import is_our_hold

_SHELLS = ("bash", "powershell")


def read(line: dict[str, Any], log: OpenLog[dict[str, str]]) -> Iterator[Entry]:
    data, time = object_in(line, "data"), text_in(line, "timestamp")
    match line.get("type"):
        case "session.start":
            place = object_in(data, "context")
            log.memory["began"] = text_in(data, "startTime") or time
            yield Session(text_in(data, "sessionId"), text_in(place, "cwd"), time, text_in(place, "branch"))
        case "user.message" if not (line.get("agentId") or is_our_hold(text_in(data, "content"))):
            yield Turn(text_in(line, "id"), time)
        case "assistant.message":
            yield Reply(time, text_in(data, "content"))
        case "session.usage_record":
            usage = object_in(data, "usage")
            yield _response(text_in(usage, "apiCallId") or text_in(line, "id"), time, text_in(usage, "model"), usage)
        case "session.shutdown":  # older versions log no other tokens
            models = object_in(data, "modelMetrics")
            for model in models:
                total = _response("", time, model, object_in(object_in(models, model), "usage"))
                yield RunningTotal(log.memory.get("began"), total)
        case "tool.execution_start":
            yield _call(data, time)
        case "tool.execution_complete":
            code = object_in(data, "shellExecution").get("exitCode")
            failed = data.get("success") is False or bool(code)
            output = text_in(object_in(data, "result"), "content")
            if not log.wants_text or code is not None:  # a command with no exit code is still running
                yield Result(text_in(data, "toolCallId"), time, failed, output, code)


def _response(name: str, time: str, model: str, usage: dict[str, Any]) -> Response:
    written, cached = number_in(usage, "cacheWriteTokens"), number_in(usage, "cacheReadTokens")
    fresh = number_in(usage, "inputTokens") - written - cached
    return Response(name, time, model, fresh, number_in(usage, "outputTokens"), written, cached)


def _call(data: dict[str, Any], time: str) -> Call:
    tool, arguments = text_in(data, "toolName"), object_in(data, "arguments")
    if server := text_in(data, "mcpServerName"):
        tool = f"mcp__{server}__{text_in(data, 'mcpToolName') or tool}"
    command = text_in(arguments, "command") if tool in _SHELLS else ""
    return Call(text_in(data, "toolCallId"), time, tool, text_in(arguments, "skill"), command, text_in(data, "model"))


LOGS = LogFormat(
    folders=lambda: folders_in("COPILOT_HOME", ["~/.copilot"], "session-state"),
    read=read,
    recognizes=lambda line: line.get("type") == "session.start" and "sessionId" in object_in(line, "data"),
)
