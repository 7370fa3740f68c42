"""Candidates that were filtered or reviewed, what undoes an acceptance, how far logs were read, and caches."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import Any

import msgspec

from vagus import codec
from vagus.plugins.lessons.experience_collector.rewrites import Undo

#: Filtered candidates are mostly templates, and only the latest are worth a look.
KEPT_FILTERED = 1000

MIGRATIONS = [
    """
    CREATE TABLE candidates (
        id TEXT NOT NULL UNIQUE,
        status TEXT NOT NULL,  -- staged, filtered, accepted, rejected, or removed from the file by someone else
        entry BLOB NOT NULL
    );
    CREATE TABLE positions (log TEXT PRIMARY KEY, position TEXT NOT NULL) WITHOUT ROWID;
    CREATE TABLE parsed (name TEXT PRIMARY KEY, version TEXT NOT NULL, lesson BLOB NOT NULL);
    CREATE TABLE vectors (digest BLOB NOT NULL UNIQUE, vector BLOB NOT NULL);
    """,
    "CREATE TABLE undos (candidate TEXT NOT NULL UNIQUE, undo BLOB NOT NULL)",
]

#: A candidate's status, and its entry as the staging file has it.
Remembered = tuple[str, dict[str, Any]]


def candidates(db: Connection) -> dict[str, Remembered]:
    rows = db.execute("SELECT id, status, entry FROM candidates ORDER BY rowid")
    return {id_: (status, codec.loads(entry)) for id_, status, entry in rows}


def undos(db: Connection) -> dict[str, Undo]:
    """By the candidate's id, oldest first."""
    rows = db.execute("SELECT candidate, undo FROM undos ORDER BY rowid")
    return {id_: msgspec.msgpack.decode(packed, type=Undo) for id_, packed in rows}


def save(
    db: Connection,
    parsed: Mapping[str, tuple[str, bytes] | None],
    candidates: Mapping[str, Remembered | None],
    undos: Mapping[str, Undo | None],
) -> None:
    """None deletes a row."""
    db.executemany("DELETE FROM parsed WHERE name = ?", [(name,) for name in parsed])
    db.executemany("INSERT INTO parsed VALUES (?, ?, ?)", [(name, *row) for name, row in parsed.items() if row])
    db.executemany("DELETE FROM candidates WHERE id = ?", [(id_,) for id_, row in candidates.items() if not row])
    rows = [(id_, row[0], codec.dumps(row[1])) for id_, row in candidates.items() if row]
    keeping_its_place = "ON CONFLICT DO UPDATE SET status = excluded.status, entry = excluded.entry"
    db.executemany(f"INSERT INTO candidates VALUES (?, ?, ?) {keeping_its_place}", rows)
    older = "SELECT rowid FROM candidates WHERE status = 'filtered' ORDER BY rowid DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM candidates WHERE rowid IN ({older})", (KEPT_FILTERED,))
    db.executemany("DELETE FROM undos WHERE candidate = ?", [(id_,) for id_ in undos])
    packed = [(id_, msgspec.msgpack.encode(undo)) for id_, undo in undos.items() if undo]
    db.executemany("INSERT INTO undos VALUES (?, ?)", packed)


def positions(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT log, position FROM positions"))


def save_positions(db: Connection, positions: Mapping[str, str]) -> None:
    db.executemany("INSERT OR REPLACE INTO positions VALUES (?, ?)", positions.items())


def vectors(db: Connection) -> dict[bytes, bytes]:
    return dict(db.execute("SELECT digest, vector FROM vectors"))


def save_vectors(db: Connection, new: Mapping[bytes, bytes]) -> None:
    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())


def delete_vectors(db: Connection, digests: Iterable[bytes]) -> None:
    db.executemany("DELETE FROM vectors WHERE digest = ?", [(digest,) for digest in digests])
