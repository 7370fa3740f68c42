"""Claude Code's transcripts. The types name only what we read, so the bulk of a line is skipped unparsed."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from vagus.bus.topics.logs import Kind, SessionFacts, UsageRow
from vagus.plugins.agent_logs.parser import Parser, Reply, milliseconds, plain
from vagus.plugins.toolkit.formats.outside_json import object_in, objects_in, text_in
from vagus.plugins.toolkit.usage.rows import (
    MODEL_CHARS,
    SKILL_TOOLS,
    call_row,
    count,
    key_of,
    label,
    result_row,
    session_number,
)

_NO_PROMPT = ("<local-command-", "[Request interrupted", "<task-notification", "<bash-std")
_RESPONSE = int(Kind.RESPONSE)


class Block(Struct, gc=False):
    type: str = ""
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    text: Raw = Raw()
    tool_use_id: str | None = None
    is_error: bool | None = None


class CacheWrites(Struct, gc=False):
    ephemeral_1h_input_tokens: int | float | None = 0


class Usage(Struct, gc=False):
    input_tokens: int | float | None = 0
    output_tokens: int | float | None = 0
    cache_creation_input_tokens: int | float | None = 0
    cache_read_input_tokens: int | float | None = 0
    cache_creation: CacheWrites | None = None
    speed: str | None = None


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[Block | str] | str | None = None
    usage: Usage | None = None


class Echo(Struct, gc=False):
    message: "Line | str | None" = None


class Line(Struct, gc=False, rename="camel"):
    type: str = ""
    uuid: str | None = None
    session_id: str | None = None
    request_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    is_meta: bool | None = None
    is_sidechain: bool | None = None
    is_compact_summary: bool | None = None
    message: Message | None = None
    data: Echo | None = None


class ClaudeParser(Parser):
    agent = "claude"
    decoder = msgspec.json.Decoder(Line)
    _session_id: str | None = None

    def take(self, line: Line) -> None:
        inner = line.data.message if line.data is not None and line.type == "progress" else line
        if not isinstance(inner, Line) or inner.message is None or inner.type not in ("assistant", "user"):
            return
        state = self.state
        if line.session_id != self._session_id or not self.sessions:
            self._session_id = line.session_id
            state.session = session_number(line.session_id, self.salt) if line.session_id else state.session
            self.sessions.setdefault(state.session, SessionFacts(state.session, "claude", line.cwd or ""))
        time, message = self.moment(inner.timestamp or line.timestamp), inner.message
        if inner.type == "assistant" and message.usage is not None and message.model != "<synthetic>":
            self._response(inner, message, message.usage, time)
        has_results = False
        for block in message.content if isinstance(message.content, list) else ():
            if isinstance(block, str):
                continue
            if block.type == "tool_use":
                arguments = plain(bytes(block.input)) if block.name in SKILL_TOOLS else None
                key = key_of(f"call {block.id or (inner.uuid, time, block.name)}")
                self.rows.append(call_row(state.pending, key, time, state.session, block.name, arguments))
            elif block.type == "tool_result":
                has_results = True
                key = key_of(f"call {block.tool_use_id}")
                self.rows.append(result_row(state.pending, key, time, state.session, error=bool(block.is_error)))
        if line.type == "user" and not (has_results or line.is_meta or line.is_sidechain or line.is_compact_summary):
            self._prompt(line, message, time)

    def _response(self, line: Line, message: Message, usage: Usage, time: int) -> None:
        written = count(usage.cache_creation_input_tokens)
        for_an_hour = count(usage.cache_creation.ephemeral_1h_input_tokens) if usage.cache_creation else 0
        self.rows.append(
            UsageRow(
                key_of(f"response {message.id or line.request_id or line.uuid or (self.state.session, time, usage)}"),
                _RESPONSE,
                time,
                self.state.session,
                label(message.model, MODEL_CHARS),
                "fast" if usage.speed == "fast" else "",
                count(usage.input_tokens),
                count(usage.output_tokens),
                max(written, for_an_hour),
                for_an_hour,
                count(usage.cache_read_input_tokens),
            )
        )

    def _prompt(self, line: Line, message: Message, time: int) -> None:
        first = next(iter(message.content), "") if isinstance(message.content, list) else message.content or ""
        start = first[:300] if isinstance(first, str) else bytes(memoryview(first.text)[1:300]).decode(errors="replace")
        if not start.startswith(_NO_PROMPT):
            kind = Kind.COMMAND if "<command-name>" in start else Kind.TURN
            self.rows.append(
                UsageRow(key_of(f"prompt {line.uuid or (self.state.session, time)}"), kind, time, self.state.session)
            )

    def is_foreign(self, line: bytes) -> bool:
        found = plain(line)
        return bool(found) and found.get("type") not in ("assistant", "user")

    @classmethod
    def reply_in(cls, line: dict[str, Any], header: dict[str, Any]) -> Reply | None:
        message = object_in(line, "message")
        if line.get("type") != "assistant" or message.get("model") == "<synthetic>":
            return None
        parts = [text_in(block, "text") for block in objects_in(message, "content") if block.get("type") == "text"]
        text, time = "\n\n".join(parts) or text_in(message, "content"), milliseconds(line.get("timestamp")) or 0
        return Reply(text_in(line, "sessionId"), text, time, text_in(line, "cwd"), text_in(line, "gitBranch") or None)
