"""Codex CLI's rollouts."""

import re
import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct
from msgspec.structs import replace

from vagus.agents import Call, Entry, LogFormat, OpenLog, Reply, Response, Result, SameBy, Session, Turn
from vagus.bus.topics.logs import Kind, UsageRow
from vagus.plugins.agent.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import object_in, text_in
from vagus.plugins.toolkit.usage.raw_json import object_of, text_of
from vagus.plugins.toolkit.usage.rows import count, entry_key, key_of

_NAMED_CALLS = ("function_call", "custom_tool_call")
_BUILT_IN_CALLS = ("web_search_call", "local_shell_call", "tool_search_call", "image_generation_call")
_ENDS = ("mcp_tool_call_end", "exec_command_end", "patch_apply_end")
_SHELLS = ("exec_command", "shell", "shell_command")
_TOOLS = {"CommandExecution": "exec_command", "FileChange": "apply_patch", "ImageView": "view_image"}
#: Outputs have no error flag, but a shell's starts with its exit code.
_EXIT_CODE = re.compile(rb'(?:Process exited with code|Exit code:) (-?\d{1,9})|exit_code\\?": ?(-?\d{1,9})')
_STATUS_BYTES = 400
KEPT_UNPAIRED = KEPT_SCRIPTS = 8

Stamp = str | float | None


class Usage(Struct, gc=False):
    input_tokens: float | None = 0
    cached_input_tokens: float | None = 0
    cache_write_input_tokens: float | None = 0
    output_tokens: float | None = 0

    def figures(self) -> tuple[int, ...]:
        return count(self.input_tokens), count(self.cached_input_tokens), count(self.output_tokens)


class Info(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class ThreadSettings(Struct, gc=False):
    model: str | None = None
    service_tier: str | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    cwd: str | None = None
    model: str | None = None
    model_provider: str | None = None
    service_tier: str | None = None
    thread_settings: ThreadSettings | None = None
    history_mode: str | None = None
    role: str | None = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    info: Info | None = None
    usage: Usage | None = None
    response_id: str | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    exit_code: int | None = None
    success: bool | None = None
    started_at_ms: float | None = None
    completed_at_ms: float | None = None
    arguments: Raw = Raw()
    action: Raw = Raw()
    aggregated_output: Raw = Raw()
    source: Raw = Raw()
    git: Raw = Raw()
    message: Raw = Raw()
    content: Raw = Raw()
    output: Raw = Raw()
    result: Raw = Raw()
    item: Raw = Raw()


class Line(Struct, gc=False):
    type: str = ""
    timestamp: str | float | None = None
    payload: Payload | None = None


class Report(Struct, array_like=True):
    """A response's tokens, as a `token_usage_record` or as a `token_count`."""

    is_record: bool
    figures: tuple[int, ...]
    id: str
    model: str = ""
    time: Stamp = None


class Memory(Struct, omit_defaults=True):
    has_begun: bool = False
    model: str = ""
    provider: str = ""
    tier: str = ""
    #: Since the last response: web searches, and the kind of line that told of a prompt.
    searches: int = 0
    prompted_by: str = ""
    #: The ids of the latest scripts. They count as calls only in a log that lacks the calls that they make.
    scripts: list[str] = []
    logs_nested_calls: bool = False
    #: The last cumulative usage, and how often it has started over.
    total: tuple[int, ...] = ()
    epoch: int = 0
    #: Counts the things that have no id.
    serial: int = 0
    #: The latest `response_id`, and the figures that first came with it.
    first_with_id: Report | None = None
    #: What only one of the two kinds of line has reported so far.
    unpaired: list[Report] = []


def read(line: Line, log: OpenLog[Memory]) -> Iterator[Entry]:
    payload, time, memory = line.payload, line.timestamp, log.memory
    if payload is None:
        return
    kind = payload.type or ""
    if line.type == "session_meta":
        yield _session(payload, time, memory)
    elif line.type == "turn_context":
        memory.model, memory.tier = payload.model or memory.model, payload.service_tier or memory.tier
    elif payload.thread_settings:
        memory.model = payload.thread_settings.model or memory.model
        memory.tier = payload.thread_settings.service_tier or ""
    elif line.type == "token_usage_record" and payload.usage:
        name = payload.response_id or f"{log.session} {time}"
        report = Report(True, payload.usage.figures(), name, payload.model or memory.model, time)
        yield _response(_with_own_id(report, memory), payload.usage, memory)
    elif kind == "token_count" and payload.info:
        yield from _token_count(payload.info, time, memory)
    elif kind == "user_message":
        memory.serial += 1
        if _is_new_prompt(kind, memory):
            yield Turn(f"turn {memory.serial} {key_of(bytes(payload.message).hex()[:400])}", time, local=True)
    elif kind == "item_completed":
        yield from _item(payload, time, log)
    elif line.type == "response_item" and (kind in _NAMED_CALLS or kind in _BUILT_IN_CALLS):
        yield from _call(payload, kind, time, log)
    elif line.type == "response_item" and kind.endswith("_output") and payload.call_id:
        yield from _output(payload.call_id, payload.output, time, log)
    elif kind in _ENDS and payload.call_id:
        result = object_of(payload.result)
        if "Err" in result or object_in(result, "Ok").get("isError") or payload.exit_code or payload.success is False:
            yield Result(payload.call_id, time, True, text_of(payload.aggregated_output), payload.exit_code)
    elif log.wants_text and line.type == "event_msg" and kind == "agent_message":
        yield Reply(time, text_of(payload.message))
    elif log.wants_text and kind == "message" and payload.role == "assistant":
        yield Reply(time, text_of(payload.content))


def _session(meta: Payload, time: Stamp, memory: Memory) -> Session:
    if memory.has_begun:  # the parent's own, copied along with its history
        return Session("", parent=meta.id or "")
    memory.has_begun, memory.provider = True, meta.model_provider or ""
    memory.logs_nested_calls = meta.history_mode == "paginated"
    spawn = object_in(object_in(object_of(meta.source), "subagent"), "thread_spawn")
    parent = meta.forked_from_id or meta.parent_thread_id or text_in(spawn, "parent_thread_id")
    return Session(meta.id or "", meta.cwd or "", time, text_in(object_of(meta.git), "branch"), parent)


def _token_count(info: Info, time: Stamp, memory: Memory) -> Iterator[Response]:
    last = info.last_token_usage
    total = info.total_token_usage.figures() if info.total_token_usage else ()
    if total and total == memory.total:
        return
    if total and memory.total and total[0] < memory.total[0]:
        memory.epoch += 1
        memory.total = ()
    if last is None and total:
        new, cached, out = (now - before for now, before in zip(total, memory.total or (0, 0, 0), strict=True))
        last = Usage(new, cached, 0, out)
    memory.total = total
    if last is not None and any(last.figures()):
        report = Report(False, last.figures(), f"usage {memory.epoch} {total or time}", memory.model, time)
        yield _response(report, last, memory)


def _with_own_id(record: Report, memory: Memory) -> Report:
    """Some gateways give all responses one id. A record is written once, so other figures mean another response."""
    first = memory.first_with_id
    if first is None or first.id != record.id:
        memory.first_with_id = first = record
    return record if record.figures == first.figures else replace(record, id=f"{record.id} {record.figures}")


def _response(report: Report, usage: Usage, memory: Memory) -> Response:
    """Newer versions report a response twice, as a count and as a record. The second stands for the first."""
    others = (one for one in memory.unpaired if one.is_record != report.is_record and one.figures == report.figures)
    if first := next(others, None):
        memory.unpaired.remove(first)
        report = first
    else:
        memory.unpaired = [*memory.unpaired[1 - KEPT_UNPAIRED :], report]
    prompt, cached, output = report.figures
    written = count(usage.cache_write_input_tokens)
    tokens = (prompt - cached - written, output, written, cached)
    searches, memory.searches, memory.prompted_by = memory.searches, 0, ""
    return Response(
        report.id,
        report.time,
        report.model,
        *tokens,
        web_searches=searches,
        tier="" if memory.tier in ("default", "auto") else memory.tier,
        provider=memory.provider,
        local=not report.is_record,
        same_by=SameBy.PROMPT if report.is_record else SameBy.ID,
    )


def _is_new_prompt(kind: str, memory: Memory) -> bool:
    """A prompt may be logged both as an event and as an item."""
    is_repeat = memory.prompted_by not in ("", kind)
    memory.prompted_by = "" if is_repeat else kind
    return not is_repeat


def _call(call: Payload, kind: str, time: Stamp, log: OpenLog[Memory]) -> Iterator[Entry]:
    memory, name = log.memory, call.name if kind in _NAMED_CALLS else kind.removesuffix("_call")
    if name and call.namespace and call.namespace.startswith("mcp__"):
        name = f"{call.namespace.removesuffix('__')}__{name.removeprefix('__')}"
    if kind == "web_search_call" and object_of(call.action).get("type", "search") == "search":
        memory.searches += 1
    if not call.call_id:
        memory.serial += 1
        yield Call(f"{kind} {memory.serial} {memory.total}", time, name, model=memory.model, local=True)
        return
    if (kind, name) == ("custom_tool_call", "exec"):
        memory.scripts = [*memory.scripts[1 - KEPT_SCRIPTS :], call.call_id]
        if memory.logs_nested_calls:
            yield from _take_back(call.call_id, log)
            return
    arguments = object_of(text_of(call.arguments)) if log.wants_text and name in _SHELLS else {}
    command = _command_line(arguments.get("cmd") or arguments.get("command"))
    yield Call(call.call_id, time, name, command=command, model=memory.model)


def _output(call_id: str, output: Raw, time: Stamp, log: OpenLog[Memory]) -> Iterator[Result]:
    if log.memory.logs_nested_calls and call_id in log.memory.scripts:
        return
    view = memoryview(output)
    found = _EXIT_CODE.search(view[:_STATUS_BYTES]) or _EXIT_CODE.search(view[-_STATUS_BYTES // 4 :])
    code = int(found[1] or found[2]) if found else None
    if not log.wants_text:
        yield Result(call_id, time, bool(code))
    elif code is not None:  # else the command is still running
        text = text_of(output)
        printed = text_in(object_of(text), "output") or text.split("Output:\n", 1)[-1]
        yield Result(call_id, time, bool(code), printed, code)


def _item(completed: Payload, time: Stamp, log: OpenLog[Memory]) -> Iterator[Entry]:
    """In code mode the model calls `exec` with a script. The calls that count are the script's, logged as items."""
    memory, item = log.memory, object_of(completed.item)
    name, kind, code = text_in(item, "id"), text_in(item, "type"), item.get("exit_code")
    if kind == "UserMessage" and _is_new_prompt(kind, memory):
        yield Turn(name, time)
    is_nested = name.startswith("exec-")
    if is_nested and not memory.logs_nested_calls:
        memory.logs_nested_calls = True
        for script in memory.scripts:
            yield from _take_back(script, log)
    is_wanted = is_nested or (log.wants_text and code is not None)
    if is_wanted:
        tool = f"mcp__{item.get('server')}__{item.get('tool')}" if kind == "McpToolCall" else _TOOLS.get(kind, kind)
        command = _command_line(item.get("command")) if code is not None else ""
        yield Call(name, completed.started_at_ms or time, tool, command=command, model=memory.model)
    failed = bool(code or item.get("status") == "failed" or object_in(item, "result").get("isError"))
    if name and (is_wanted or failed):
        yield Result(name, completed.completed_at_ms or time, failed, text_in(item, "aggregated_output"), code)


def _take_back(script: str, log: OpenLog[Memory]) -> Iterator[UsageRow]:
    """An earlier read may have stored a script as a call, with its result."""
    key = entry_key("call", "codex", log.session, script)
    for stored in (key, key + 1):
        yield UsageRow(stored, Kind.COPY, log.time, log.session)


def _command_line(command: object) -> str:
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    return words[-1] if len(words) >= 3 and words[-2] in ("-c", "-lc", "-Command") else shlex.join(words)


def matters(line: dict[str, Any]) -> bool:
    kinds = (line.get("type"), object_in(line, "payload").get("type"))
    ours = ("session_meta", "turn_context", "token_usage_record", "token_count", *_NAMED_CALLS)
    return any(kind in ours for kind in kinds)


LOGS = LogFormat(
    folders=lambda: folders_in("CODEX_HOME", ["~/.codex"], "sessions", "archived_sessions"),
    read=read,
    recognizes=lambda line: isinstance(line.get("payload"), dict) and bool(text_in(line, "type")),
    record=Line,
    matters=matters,
    memory=Memory,
)
