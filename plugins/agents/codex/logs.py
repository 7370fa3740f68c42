"""Codex CLI's rollouts."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from vagus.agents import Call, Entry, LogFormat, OpenLog, Reply, Response, Result, Session, Turn
from vagus.plugins.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import object_in, text_in
from vagus.plugins.toolkit.usage.raw_json import object_of, text_of
from vagus.plugins.toolkit.usage.rows import count, key_of

_NAMED_CALLS = ("function_call", "custom_tool_call")
_BUILT_IN_CALLS = ("web_search_call", "local_shell_call", "tool_search_call", "image_generation_call")
_ENDS = ("mcp_tool_call_end", "exec_command_end", "patch_apply_end", "item_completed")
#: Outputs have no error flag, but a shell's starts with its exit code.
_EXIT_CODE = re.compile(rb'(?:Process exited with code|Exit code:) (-?\d{1,9})|exit_code\\?": ?(-?\d{1,9})')
_STATUS_BYTES = 400
KEPT_UNPAIRED = 8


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


class Payload(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    cwd: str | None = None
    model: str | None = None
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


class Memory(Struct, omit_defaults=True):
    has_begun: bool = False
    model: str = ""
    #: The last cumulative usage, and how often it has started over.
    total: tuple[int, ...] = ()
    epoch: int = 0
    #: Counts the things that have no id.
    serial: int = 0
    #: What only one of the two kinds of line has reported so far.
    unpaired: list[Report] = []


def read(line: Line, log: OpenLog[Memory]) -> Iterator[Entry]:
    payload, time, memory = line.payload, line.timestamp, log.memory
    if payload is None:
        return
    kind = payload.type or ""
    if line.type == "session_meta":
        yield _session(payload, time, memory)
    elif line.type == "turn_context" and payload.model:
        memory.model = payload.model
    elif line.type == "token_usage_record" and payload.usage:
        name = payload.response_id or f"{log.session} {time}"
        yield _response(Report(True, payload.usage.figures(), name), payload.usage, time, memory)
    elif kind == "token_count" and payload.info:
        yield from _token_count(payload.info, time, memory)
    elif kind == "user_message":
        memory.serial += 1
        yield Turn(f"turn {memory.serial} {key_of(bytes(payload.message).hex()[:400])}", time, local=True)
    elif line.type == "response_item" and (kind in _NAMED_CALLS or kind in _BUILT_IN_CALLS):
        yield _call(payload, kind, time, memory)
    elif line.type == "response_item" and kind.endswith("_output") and payload.call_id:
        output = memoryview(payload.output)
        code = _EXIT_CODE.search(output[:_STATUS_BYTES]) or _EXIT_CODE.search(output[-_STATUS_BYTES // 4 :])
        yield Result(payload.call_id, time, failed=bool(code and int(code[1] or code[2])))
    elif kind in _ENDS:
        item, result = object_of(payload.item), object_of(payload.result)
        failed = "Err" in result or object_in(result, "Ok").get("isError") or item.get("status") == "failed"
        call = payload.call_id or text_in(item, "id")
        if call and (failed or payload.exit_code or item.get("exit_code") or payload.success is False):
            yield Result(call, time, failed=True)
    elif log.wants_text and kind == "agent_message":
        yield Reply(time, text_of(payload.message))
    elif log.wants_text and kind == "message" and payload.role == "assistant":
        yield Reply(time, text_of(payload.content))


def _session(meta: Payload, time: str | float | None, memory: Memory) -> Session:
    if memory.has_begun:  # the parent's own, copied along with its history
        return Session("", parent=meta.id or "")
    memory.has_begun = True
    spawn = object_in(object_in(object_of(meta.source), "subagent"), "thread_spawn")
    parent = meta.forked_from_id or meta.parent_thread_id or text_in(spawn, "parent_thread_id")
    return Session(meta.id or "", meta.cwd or "", time, text_in(object_of(meta.git), "branch"), parent)


def _token_count(info: Info, time: str | float | None, memory: Memory) -> Iterator[Response]:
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
        yield _response(Report(False, last.figures(), f"usage {memory.epoch} {total or time}"), last, time, memory)


def _response(report: Report, usage: Usage, time: str | float | None, memory: Memory) -> Response:
    """Newer versions report a response twice, as a count and as a record. The second takes the first's id."""
    others = (one for one in memory.unpaired if one.is_record != report.is_record and one.figures == report.figures)
    if first := next(others, None):
        memory.unpaired.remove(first)
        report = first
    else:
        memory.unpaired = [*memory.unpaired[1 - KEPT_UNPAIRED :], report]
    prompt, cached, output = report.figures
    written = count(usage.cache_write_input_tokens)
    tokens = (prompt - cached - written, output, written, cached)
    return Response(report.id, time, memory.model, *tokens, local=not report.is_record)


def _call(call: Payload, kind: str, time: str | float | None, memory: Memory) -> Call:
    name = call.name if kind in _NAMED_CALLS else kind.removesuffix("_call")
    if name and call.namespace and call.namespace.startswith("mcp__"):
        name = f"{call.namespace.removesuffix('__')}__{name.removeprefix('__')}"
    if call.call_id:
        return Call(call.call_id, time, name, model=memory.model)
    memory.serial += 1
    return Call(f"{kind} {memory.serial} {memory.total}", time, name, model=memory.model, local=True)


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
