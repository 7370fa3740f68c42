"""dsh's session logs. Their events are those that a host may send live, and both get the same keys."""

import os
import re
from collections.abc import Iterator
from typing import Any

from msgspec import Raw, Struct

from vagus.agents import Entry, Inherited, LogFormat, OpenLog, Reply, Session, jsonl_files
from vagus.bus.topics.logs import Kind
from vagus.plugins.agent.agents.homes import folders_in
from vagus.plugins.toolkit.formats.outside_json import object_in, objects_in, text_in
from vagus.plugins.toolkit.usage.dsh_events import TYPES, dsh_rows
from vagus.plugins.toolkit.usage.raw_json import joined_text, object_of
from vagus.plugins.toolkit.usage.rows import Pending, key_of, milliseconds

_LOG = re.compile(r"session(?:\.v(\d{1,6}))?\.jsonl(?:\.zstd?)?", re.IGNORECASE)
_DATA_FILE = re.compile(r"plugin_analytics_.*\.json", re.IGNORECASE)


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


class Memory(Struct, omit_defaults=True):
    lines: int = 0
    model: str = ""
    pending: Pending = {}
    #: Events below this number are inherited; all are, while `seeded`.
    first_seq: int = 0
    seeded: bool = False


def read(line: Line, log: OpenLog[Memory]) -> Iterator[Entry]:
    memory = log.memory
    memory.lines += 1
    if line.type == "session" and line.id:
        memory.first_seq, memory.seeded = line.seed_length or 0, bool(line.is_seeded)
        generation = max(line.version, _generation(os.path.basename(log.path)) or 0)
        yield Session(line.id, line.cwd or "", line.created_at, generation=generation)
    elif line.type == "session/end-seed" and object_of(line.data).get("inherited") is True:
        memory.seeded = False
        yield Inherited()  # only the last such mark ends the inheritance
    elif line.type in TYPES and not memory.seeded and (line.seq is None or line.seq >= memory.first_seq):
        data, time = object_of(line.data), milliseconds(line.time) or log.time
        has_number = line.seq is not None and abs(line.seq) < 2**62
        place = line.seq if has_number else (memory.lines, key_of(bytes(line.data).hex()))
        for row in dsh_rows(memory.pending, log.session, memory.model, line.type, place, time, data):
            if row.kind == Kind.OTHER and row.name:
                memory.model = row.name
            yield row
        if log.wants_text and line.type == "assistant/message":
            blocks = objects_in(object_in(data, "message"), "content")
            yield Reply(time, joined_text([block for block in blocks if block.get("type") == "text"]))


def _generation(name: str) -> int | None:
    named = _LOG.fullmatch(name)
    return int(named[1] or 0) if named else None


def files(names: list[str]) -> list[str]:
    """The latest generation of a session's log, and the usage plugin's data files."""
    latest = max((_generation(name) or 0 for name in names), default=0)
    logs = [name for name in jsonl_files(names) if _generation(name) in (None, latest)]
    return logs + [name for name in names if _DATA_FILE.fullmatch(name)]


def recognizes(line: dict[str, Any]) -> bool:
    kind = text_in(line, "type")
    return (kind == "session" and "id" in line) or ("/" in kind and "seq" in line and "data" in line)


LOGS = LogFormat(
    folders=lambda: folders_in("DSH_HOME", ["~/.dsh"], "sessions", "storages"),
    read=read,
    recognizes=recognizes,
    files=files,
    record=Line,
    matters=lambda line: text_in(line, "type") in (*TYPES, "session"),
    memory=Memory,
)
