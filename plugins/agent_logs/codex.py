"""Codex CLI's rollouts."""

import re
from typing import Any

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace

from vagus.bus.topics.logs import Kind, SessionFacts, UsageRow
from vagus.plugins.agent_logs.parser import Parser, Reply, milliseconds, plain
from vagus.plugins.toolkit.formats.outside_json import object_in, objects_in, text_in
from vagus.plugins.toolkit.usage.rows import (
    GLOBAL_ID_CHARS,
    MODEL_CHARS,
    call_key,
    call_row,
    count,
    key_of,
    label,
    result_row,
    session_number,
)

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
    message: Raw = Raw()
    output: Raw = Raw()
    result: Raw = Raw()
    item: Raw = Raw()


class Line(Struct, gc=False):
    type: str = ""
    timestamp: str | float | None = None
    payload: Payload | None = None


class CodexParser(Parser):
    agent = "codex"
    decoder = msgspec.json.Decoder(Line)

    def take(self, line: Line) -> None:
        payload, state = line.payload, self.state
        if payload is None:
            return
        kind = payload.type or ""
        if line.type == "session_meta":
            self._begin(payload, self.moment(line.timestamp))
        elif line.type == "turn_context" and payload.model:
            state.model = label(payload.model, MODEL_CHARS)
        elif line.type == "token_usage_record" and payload.usage:
            identity = payload.response_id or f"{state.session} {line.timestamp}"
            self._response(line, payload.usage, key_of(f"response {identity}"), None, is_record=True)
        elif kind == "token_count" and payload.info:
            self._token_count(line, payload.info)
        elif kind == "user_message":
            state.serial += 1
            self._add(line, Kind.TURN, f"turn {state.serial} {key_of(bytes(payload.message).hex()[:400])}")
        elif line.type == "response_item" and (kind in _NAMED_CALLS or kind in _BUILT_IN_CALLS):
            self._call(line, payload, kind)
        elif line.type == "response_item" and kind.endswith("_output") and payload.call_id:
            output = memoryview(payload.output)
            code = _EXIT_CODE.search(output[:_STATUS_BYTES]) or _EXIT_CODE.search(output[-_STATUS_BYTES // 4 :])
            self._result(line, payload.call_id, failed=bool(code and int(code[1] or code[2])))
        elif kind in _ENDS:
            item = plain(bytes(payload.item)) if payload.item else {}
            result = plain(bytes(payload.result)) if payload.result else {}
            failed = "Err" in result or object_in(result, "Ok").get("isError") or item.get("status") == "failed"
            call = payload.call_id or text_in(item, "id")
            if call and (failed or payload.exit_code or item.get("exit_code") or payload.success is False):
                self._result(line, call, failed=True)

    def feed(self, text: bytes) -> None:
        super().feed(text)
        self.sessions[self.state.session] = SessionFacts(self.state.session, "codex", self.state.project)

    def _begin(self, meta: Payload, time: int) -> None:
        state, number = self.state, session_number(meta.id or "", self.salt)
        if not state.has_rows:
            spawn = object_in(object_in(plain(bytes(meta.source)), "subagent"), "thread_spawn")
            parent = meta.forked_from_id or meta.parent_thread_id or text_in(spawn, "parent_thread_id")
            state.session, state.project, state.forked_at, state.has_rows = number, meta.cwd or "", time, True
            state.parent = session_number(parent, self.salt) if parent else 0
        elif number != state.session and not state.parent:  # the parent's own, copied along with its history
            state.parent = number

    def _token_count(self, line: Line, info: Info) -> None:
        state, last = self.state, info.last_token_usage
        total = info.total_token_usage.figures() if info.total_token_usage else ()
        if total and total == state.total:
            return
        if total and state.total and total[0] < state.total[0]:
            state.epoch += 1
            state.total = ()
        if last is None and total:
            new, cached, out = (now - before for now, before in zip(total, state.total or (0, 0, 0), strict=True))
            last = Usage(new, cached, 0, out)
        state.total = total
        if last is not None and any(last.figures()):
            self._response(line, last, *self._keys(f"usage {state.epoch} {total or line.timestamp}"), is_record=False)

    def _response(self, line: Line, usage: Usage, key: int, twin: int | None, *, is_record: bool) -> None:
        """Newer versions report a response twice, as a count and as a record. The second takes the first's key."""
        state, figures = self.state, usage.figures()
        match = next((one for one in state.unpaired if one[:2] == (not is_record, figures)), None)
        if match:
            state.unpaired.remove(match)
            key, twin = match[2], None
        else:
            state.unpaired = [*state.unpaired[1 - KEPT_UNPAIRED :], (is_record, figures, key)]
        written = count(usage.cache_write_input_tokens)
        tokens = (max(figures[0] - figures[1] - written, 0), figures[2], written, 0, figures[1])
        row = UsageRow(
            key, Kind.RESPONSE, self.moment(line.timestamp), state.session, state.model or "unknown", "", *tokens
        )
        self._keep(row, twin)

    def _call(self, line: Line, call: Payload, kind: str) -> None:
        state = self.state
        name = call.name if kind in _NAMED_CALLS else kind.removesuffix("_call")
        if name and call.namespace and call.namespace.startswith("mcp__"):
            name = f"{call.namespace.removesuffix('__')}__{name.removeprefix('__')}"
        if call.call_id:
            key, twin = self._call_keys(call.call_id)
            self._keep(call_row(state.pending, key, self.moment(line.timestamp), state.session, name, None), twin)
        else:
            state.serial += 1
            self._add(line, Kind.CALL, f"{kind} {state.serial} {state.total}", label(name, MODEL_CHARS))

    def _result(self, line: Line, call_id: str, *, failed: bool) -> None:
        key, twin = self._call_keys(call_id)
        row = result_row(self.state.pending, key, self.moment(line.timestamp), self.state.session, error=failed)
        self._keep(row, twin and twin + 1)

    def _add(self, line: Line, kind: Kind, identity: str, name: str = "") -> None:
        key, twin = self._keys(identity)
        self._keep(UsageRow(key, kind, self.moment(line.timestamp), self.state.session, name), twin)

    def _keys(self, identity: str) -> tuple[int, int | None]:
        parent = self.state.parent
        return key_of(f"{self.state.session} {identity}"), key_of(f"{parent} {identity}") if parent else None

    def _call_keys(self, call_id: str) -> tuple[int, int | None]:
        has_twin = self.state.parent and len(call_id) < GLOBAL_ID_CHARS
        return call_key("codex", self.state.session, call_id), call_key(
            "codex", self.state.parent, call_id
        ) if has_twin else None

    def _keep(self, row: UsageRow, twin: int | None) -> None:
        self.rows.append(replace(row, twin=twin, seq=self.state.forked_at) if twin else row)

    def is_foreign(self, line: bytes) -> bool:
        found = plain(line)
        kinds = (found.get("type"), object_in(found, "payload").get("type"))
        ours = ("session_meta", "turn_context", "token_usage_record", "token_count", *_NAMED_CALLS)
        return bool(found) and not any(kind in ours for kind in kinds)

    @classmethod
    def reply_in(cls, line: dict[str, Any], header: dict[str, Any]) -> Reply | None:
        payload, meta = object_in(line, "payload"), object_in(header, "payload")
        if payload.get("type") == "agent_message":
            text = text_in(payload, "message")
        elif payload.get("type") == "message" and payload.get("role") == "assistant":
            text = "\n\n".join(text_in(part, "text") for part in objects_in(payload, "content"))
        else:
            return None
        branch = text_in(object_in(meta, "git"), "branch") or None
        return Reply(text_in(meta, "id"), text, milliseconds(line.get("timestamp")) or 0, text_in(meta, "cwd"), branch)
