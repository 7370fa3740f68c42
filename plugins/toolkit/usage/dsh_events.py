"""dsh's session events as usage rows, whether they come from a log or live from a host."""

from typing import Any

from msgspec.structs import replace

from vagus.bus.topics.logs import Kind, UsageRow
from vagus.plugins.toolkit.formats.outside_json import object_in, objects_in, text_in
from vagus.plugins.toolkit.usage.rows import (
    MODEL_CHARS,
    SKILL_TOOLS,
    Pending,
    call_row,
    count,
    key_of,
    label,
    result_row,
    skill_in,
)

_PLAIN = {
    "turn/start": Kind.TURN,
    "step/start": Kind.STEP,
    "command/run": Kind.COMMAND,
    "session/created": Kind.OTHER,
    "session/title": Kind.OTHER,
}
_MODEL_CHOICES = ("request/context", "model/selection")
_RESPONSES = ("assistant/message", "compaction/summary")
#: A call made from inside run_code is written once, when it has ended.
_DISPATCHES = ("tool/code-dispatch", "tool/ptc-dispatch")
TYPES = frozenset({*_PLAIN, *_MODEL_CHOICES, *_RESPONSES, *_DISPATCHES, "tool/call", "tool/result"})


def dsh_rows(
    pending: Pending, session: int, model: str, kind: str, place: object, time: int, data: dict[str, Any]
) -> list[UsageRow]:
    """`place` is the event's `seq`, or whatever else tells it from the session's other events."""
    key = key_of(f"dsh {session} {place}")
    message = object_in(data, "message")
    rows: list[UsageRow]
    if kind in _PLAIN:
        rows = [UsageRow(key, _PLAIN[kind], time, session)]
    elif kind in _MODEL_CHOICES:
        named = text_in(data, "model") or text_in(object_in(data, "selection"), "model")
        rows = [UsageRow(key, Kind.OTHER, time, session, label(named, MODEL_CHARS) if named else "")]
    elif kind in _RESPONSES:
        usage = object_in(data, "usage") or object_in(message, "usage")
        source = object_in(message, "source")
        named = text_in(source, "model") or text_in(data, "model") or model
        provider = label(source["provider"], MODEL_CHARS) if text_in(source, "provider") else ""
        tokens = (
            _first(usage, "input_tokens", "promptTokens", "inputTokens", "prompt_tokens"),
            _first(usage, "output_tokens", "completionTokens", "outputTokens", "completion_tokens"),
            _first(usage, "cacheWriteTokens", "cache_creation_input_tokens"),
            0,
            _first(usage, "cacheReadTokens", "cache_read_input_tokens"),
        )
        rows = [UsageRow(key, Kind.RESPONSE, time, session, label(named, MODEL_CHARS), "", *tokens, provider=provider)]
        rows = rows if any(tokens) else [UsageRow(key, Kind.OTHER, time, session)]
    elif kind == "tool/result":
        call = _call(session, text_in(message, "toolCallId") or text_in(object_in(message, "source"), "callId"))
        failed = any(part.get("isError") is True for part in (message, *objects_in(message, "content")[:1]))
        rows = [_keyed(result_row(pending, call, time, session, error=failed), key, call)]
    else:
        call = _call(session, text_in(data, "callId") or text_in(data, "subCallId") or str(key))
        pending.pop(call, None)  # some providers number the calls of each step anew
        skill = skill_in(data.get("arguments")) if data.get("name") in SKILL_TOOLS else ""
        rows = [_keyed(call_row(pending, call, time, session, data.get("name"), skill, model), key, call)]
        if kind in _DISPATCHES:
            ended = result_row(pending, call, time, session, error=data.get("isError") is True)
            rows.append(replace(ended, key=rows[0].key + 1, ms=None))
    return [replace(row, seq=place) for row in rows] if isinstance(place, int) else rows


def _call(session: int, call_id: str) -> int:
    return key_of(f"call {session} {call_id[:80]}")


def _keyed(row: UsageRow, key: int, call: int) -> UsageRow:
    # Sampling reads bits 1 to 16 of a key, so there a call and its result carry their call id's.
    return replace(row, key=key & ~0x1FFFF | call & 0x1FFFE | row.key & 1)


def _first(usage: dict[str, Any], *names: str) -> int:
    return next(filter(None, (count(usage.get(name)) for name in names)), 0)
