"""What lasts across restarts: each subject's observations, pictures of failures, and the last verdict."""

import contextlib
import sqlite3
from collections.abc import Mapping
from pathlib import Path
from sqlite3 import Connection

import msgspec

from vagus import Value, codec
from vagus.bus.topics.check import Verdict
from vagus.plugins.check.app_check.differences import Differences
from vagus.plugins.check.app_check.schedule import Entry

#: The file app_check.sqlite is the browser probe's.
NAME = "observations"


class Position(Value):
    """How far the check has followed the tree."""

    #: The revision up to which changes have made their subjects due, and that of the last which outdated results.
    revision: int = 0
    outdated_at: int = 0
    #: The revision at which a person or an agent last asked for a check.
    asked_at: int = 0
    #: The record of changes began anew, and no code has changed since.
    has_lost_changes: bool = False


def _take_over_the_last_verdict(db: Connection) -> None:
    """Stored formats 2 and 3 have it, and its pictures, in the browser probe's file."""
    [(_, _, own_file)] = db.execute("PRAGMA database_list").fetchall()[:1]
    file = Path(own_file).with_name("app_check.sqlite") if own_file else None
    if file is None or not file.exists():
        return
    with contextlib.suppress(sqlite3.Error), contextlib.closing(sqlite3.connect(file)) as earlier:
        verdicts = earlier.execute("SELECT name, json FROM records WHERE name = 'verdict'").fetchall()
        pictures = earlier.execute("SELECT journey, jpeg FROM screenshots").fetchall()
        db.executemany("INSERT INTO records VALUES (?, ?)", verdicts)
        db.executemany("INSERT INTO pictures VALUES (?, ?)", pictures)


MIGRATIONS = (
    """
    CREATE TABLE subjects (key TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE pictures (subject TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
    CREATE TABLE records (name TEXT PRIMARY KEY, json BLOB NOT NULL);
    """,
    _take_over_the_last_verdict,
)


def load(db: Connection) -> tuple[list[Entry], Position | None, Verdict | None]:
    entries = [msgspec.json.decode(json, type=Entry) for (json,) in db.execute("SELECT json FROM subjects")]
    records = dict(db.execute("SELECT name, json FROM records"))
    position = msgspec.json.decode(records.get("position", b"null"), type=Position | None)
    return entries, position, msgspec.json.decode(records.get("verdict", b"null"), type=Verdict | None)


def load_differences(db: Connection) -> Differences:
    row = db.execute("SELECT json FROM records WHERE name = 'differences'").fetchone()
    return msgspec.json.decode(row[0], type=Differences) if row else Differences()


def save_differences(db: Connection, json: bytes) -> None:
    db.execute("INSERT OR REPLACE INTO records VALUES ('differences', ?)", (json,))


def save_subjects(db: Connection, entries: Mapping[str, bytes | None], position: Position) -> None:
    """In one transaction, so that no change is passed without its subjects being due. None removes an entry."""
    for key, json in entries.items():
        if json is None:
            db.execute("DELETE FROM subjects WHERE key = ?", (key,))
            save_picture(db, key, b"")
        else:
            db.execute("INSERT INTO subjects VALUES (?1, ?2) ON CONFLICT DO UPDATE SET json = ?2", (key, json))
    db.execute("INSERT OR REPLACE INTO records VALUES ('position', ?)", (codec.encode(position),))


def save_verdict(db: Connection, verdict: Verdict) -> None:
    db.execute("INSERT OR REPLACE INTO records VALUES ('verdict', ?)", (codec.encode(verdict),))


def picture_of(db: Connection, subject: str) -> bytes | None:
    row = db.execute("SELECT jpeg FROM pictures WHERE subject = ?", (subject,)).fetchone()
    return bytes(row[0]) if row else None


def save_picture(db: Connection, subject: str, jpeg: bytes) -> None:
    """An empty one removes it."""
    db.execute("DELETE FROM pictures WHERE subject = ?", (subject,))
    if jpeg:
        db.execute("INSERT INTO pictures VALUES (?, ?)", (subject, jpeg))
