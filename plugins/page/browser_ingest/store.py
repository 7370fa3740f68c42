"""The two numbered streams of records. Every function runs in the store's thread, inside its transaction."""

import itertools
from collections.abc import Sequence
from sqlite3 import Connection
from typing import Any

from vagus import codec
from vagus.bus.topics.browser import Behavior, BehaviorsRecorded, ErrorsRecorded
from vagus.plugins.page.browser_ingest.records import Record
from vagus.plugins.page.shared.summaries import WINDOW
from vagus.plugins.toolkit.browser.agent_aware import Kind, read_record

Batch = BehaviorsRecorded | ErrorsRecorded

#: How far back a consumer can catch up, and how long an id is known. It holds the largest batch.
KEPT = 20_000
#: Records beyond the window are also dropped once they take this much room.
KEPT_BYTES = 64 * 1024 * 1024

MIGRATIONS = [
    """
    CREATE TABLE streams (
        kind TEXT PRIMARY KEY,
        number INTEGER NOT NULL DEFAULT 0,    -- of the latest batch
        cleared INTEGER NOT NULL DEFAULT 0,   -- of the latest deletion
        imported INTEGER NOT NULL DEFAULT 0,  -- of the batch that came from a detail file
        place INTEGER NOT NULL DEFAULT 0      -- of the latest record
    ) WITHOUT ROWID;
    CREATE TABLE behaviors (place INTEGER PRIMARY KEY, batch INTEGER NOT NULL, id TEXT NOT NULL UNIQUE,
                            type TEXT NOT NULL, json BLOB NOT NULL);
    CREATE TABLE errors    (place INTEGER PRIMARY KEY, batch INTEGER NOT NULL, id TEXT NOT NULL UNIQUE,
                            type TEXT NOT NULL, json BLOB NOT NULL);
    """
]


def latest_number(db: Connection, kind: Kind) -> int | None:
    """The number of the stream's latest batch; None before the stream was begun."""
    row = db.execute("SELECT number FROM streams WHERE kind = ?", (kind,)).fetchone()
    return row[0] if row else None


def begin(db: Connection, kind: Kind, imported: Sequence[Record], now: float) -> Batch | None:
    """Begin a stream, with the records that were found in its detail file."""
    batch, _ = append(db, kind, imported, now, imported=True)
    db.execute("INSERT OR IGNORE INTO streams (kind) VALUES (?)", (kind,))
    db.execute("UPDATE streams SET imported = number WHERE kind = ?", (kind,))
    return batch


def append(
    db: Connection, kind: Kind, records: Sequence[Record], now: float, *, imported: bool = False
) -> tuple[Batch | None, tuple[int, ...]]:
    """Store the records whose ids are new. Gives their batch, if there are any, and the others' indexes."""
    after, number, place = _advance(db, kind, now)
    stored, duplicates = [], []
    for record in records:
        message = record.message
        type_ = message.type if isinstance(message, Behavior) else message.error_type
        row = (place + 1, number, message.id, type_, record.json)
        if db.execute(f"INSERT OR IGNORE INTO {kind} VALUES (?, ?, ?, ?, ?)", row).rowcount:
            place += 1
            stored.append(message)
        else:
            duplicates.append(record.index)
    if not stored:
        return None, tuple(duplicates)
    db.execute(
        "INSERT INTO streams (kind, number, place) VALUES (?, ?, ?)"
        " ON CONFLICT (kind) DO UPDATE SET number = excluded.number, place = excluded.place",
        (kind, number, place),
    )
    if place // WINDOW != (place - len(stored)) // WINDOW:
        _prune(db, kind, place)
    return _batch(kind, stored, number=number, after=after, imported=imported), tuple(duplicates)


def clear(db: Connection, kind: Kind, now: float) -> Batch:
    """Delete every record, which is itself a batch of the stream."""
    after, number, place = _advance(db, kind, now)
    db.execute(f"DELETE FROM {kind}")
    db.execute("INSERT OR REPLACE INTO streams VALUES (?, ?, ?, 0, ?)", (kind, number, number, place))
    return _batch(kind, (), number=number, after=after, cleared=True)


def batches_after(db: Connection, kind: Kind, after: int, newest: int) -> tuple[Any, ...]:
    """The batches since ``after``. A number that this stream never reached is from a store since lost: all is new."""
    stream = db.execute("SELECT number, cleared, imported FROM streams WHERE kind = ?", (kind,)).fetchone()
    latest, cleared, imported = stream or (0, 0, 0)
    if after == latest:
        return ()
    after = 0 if after > latest else after
    batches = []
    if cleared > after:
        batches.append(_batch(kind, (), number=cleared, after=after, cleared=True))
        after = cleared
    cursor = db.execute(f"SELECT batch, json FROM {kind} ORDER BY place DESC LIMIT ?", (newest,))
    rows = list(itertools.takewhile(lambda row: row[0] > after, cursor))
    cursor.close()
    for number, group in itertools.groupby(reversed(rows), key=lambda row: row[0]):
        messages = [read_record(kind, codec.loads(json)) for _, json in group]
        batches.append(_batch(kind, messages, number=number, after=after, imported=number == imported))
        after = number
    return tuple(batches)


def newest(db: Connection, kind: Kind, limit: int = WINDOW, types: Sequence[str] = ()) -> list[bytes]:
    """The JSON of the newest records in the window, the oldest first."""
    rows = db.execute(f"SELECT type, json FROM {kind} ORDER BY place DESC LIMIT ?", (WINDOW,))
    wanted = list(itertools.islice((json for type_, json in rows if not types or type_ in types), limit))
    rows.close()
    return wanted[::-1]


def count_types(db: Connection, kind: Kind) -> dict[str, int]:
    """How many records of each type the window holds."""
    window = f"SELECT type FROM {kind} ORDER BY place DESC LIMIT {WINDOW}"
    return {row[0]: row[1] for row in db.execute(f"SELECT type, count(*) FROM ({window}) GROUP BY type")}


def most_used_elements(db: Connection, limit: int) -> list[dict[str, Any]]:
    """The page elements with the most behaviors in the window. Of two equals, the one used first leads."""
    elements: dict[str, dict[str, Any]] = {}
    for json in newest(db, "behaviors"):
        target = codec.loads(json)["target"]
        element = elements.setdefault(target["selector"], {"selector": target["selector"], "interactionCount": 0})
        element["interactionCount"] += 1
        if target.get("name") is not None:
            element.setdefault("name", target["name"])
    return sorted(elements.values(), key=lambda element: -element["interactionCount"])[:limit]


def _advance(db: Connection, kind: Kind, now: float) -> tuple[int, int, int]:
    after, place = db.execute("SELECT number, place FROM streams WHERE kind = ?", (kind,)).fetchone() or (0, 0)
    # Numbers follow the clock, so that they keep growing when the store is lost and its consumers' positions are not.
    return after, max(after + 1, int(now * 1_000_000)), place


def _prune(db: Connection, kind: Kind, place: int) -> None:
    db.execute(f"DELETE FROM {kind} WHERE place <= ?", (place - KEPT,))
    if db.execute(f"SELECT total(length(json)) FROM {kind}").fetchone()[0] > KEPT_BYTES:
        db.execute(f"DELETE FROM {kind} WHERE place <= ?", (place - WINDOW,))


def _batch(kind: Kind, messages: Sequence[Any], **place: Any) -> Batch:
    return (BehaviorsRecorded if kind == "behaviors" else ErrorsRecorded)(tuple(messages), **place)
