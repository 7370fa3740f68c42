"""dsh's session logs."""

from typing import Any

import msgspec
from msgspec import Raw, Struct

from vagus.bus.topics.logs import Kind, SessionFacts
from vagus.plugins.agent_logs.parser import Parser, Reply, milliseconds, plain
from vagus.plugins.toolkit.formats.outside_json import object_in, objects_in, text_in
from vagus.plugins.toolkit.usage.dsh_events import TYPES, dsh_rows
from vagus.plugins.toolkit.usage.rows import key_of, session_hash, session_number


class Line(Struct, gc=False, rename="camel"):
    type: str = ""
    seq: int | None = None
    time: float | None = None
    data: Raw = Raw()
    id: str | None = None
    version: int = 0
    created_at: float | None = None
    cwd: str | None = None
    seed_length: int | None = None
    is_seeded: bool | None = None


class DshParser(Parser):
    agent = "dsh"
    decoder = msgspec.json.Decoder(Line)

    def take(self, line: Line) -> None:
        state = self.state
        state.serial += 1
        if line.type == "session" and line.id:
            state.session, state.project = session_number(line.id, self.salt), line.cwd or ""
            state.first_seq, state.seeded = line.seed_length or 0, bool(line.is_seeded)
            aliases = {salt: session_hash(line.id, salt) for salt in self.other_salts}
            generation = max(line.version, self.generation)
            self.sessions[state.session] = SessionFacts(state.session, "dsh", state.project, generation, aliases)
            self.moment(line.created_at)
        elif line.type == "session/end-seed" and plain(bytes(line.data)).get("inherited") is True:
            # Only the last such mark ends the inheritance, so what we took since the one before was not its own.
            self.rows.clear()
            self.retracts, state.seeded = state.has_rows, False
        elif line.type in TYPES and not state.seeded and (line.seq is None or line.seq >= state.first_seq):
            data = bytes(line.data)
            place = line.seq if line.seq is not None and abs(line.seq) < 2**62 else (state.serial, key_of(data.hex()))
            rows = dsh_rows(
                state.pending, state.session, state.model, line.type, place, self.moment(line.time), plain(data)
            )
            state.model = next((row.name for row in rows if row.kind == Kind.OTHER and row.name), state.model)
            self.rows += rows

    def feed(self, text: bytes) -> None:
        super().feed(text)
        self.state.has_rows |= bool(self.rows)
        self.sessions.setdefault(self.state.session, SessionFacts(self.state.session, "dsh", self.state.project))

    def is_foreign(self, line: bytes) -> bool:
        found = plain(line)
        return bool(found) and text_in(found, "type") not in (*TYPES, "session")

    @classmethod
    def reply_in(cls, line: dict[str, Any], header: dict[str, Any]) -> Reply | None:
        if line.get("type") != "assistant/message":
            return None
        parts = objects_in(object_in(object_in(line, "data"), "message"), "content")
        text = "\n\n".join(text_in(part, "text") for part in parts if part.get("type") == "text")
        return Reply(text_in(header, "id"), text, milliseconds(line.get("time")) or 0, text_in(header, "cwd"))
