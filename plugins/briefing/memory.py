"""What each conversation has been told and has edited, and a record of the briefings. No prompt is stored."""

from sqlite3 import Connection

import msgspec

from vagus import codec
from vagus.bus.topics.briefing import Briefed
from vagus.bus.topics.incidents import Status

KEPT_CONVERSATIONS = 200
KEPT_BRIEFINGS = 1000

MIGRATIONS = [
    """
    CREATE TABLE conversations (id INTEGER NOT NULL UNIQUE, json BLOB NOT NULL);
    CREATE TABLE briefings (incidents TEXT NOT NULL, json BLOB NOT NULL);
    CREATE TABLE totals (briefings INTEGER NOT NULL, characters INTEGER NOT NULL);
    INSERT INTO totals VALUES (0, 0);
    """
]


class Note(msgspec.Struct, frozen=True):
    """A line of a briefing. A conversation hears each key once."""

    key: str
    text: str


class Conversation(msgspec.Struct):
    #: The incidents' revision up to which there is no news.
    revision: int = 0
    #: For each incident that it knows of: the status that it was told, and when that began.
    told: dict[str, tuple[Status, float]] = {}
    held: set[str] = set()
    said: set[str] = set()
    #: When it first and last edited each file.
    edits: dict[str, tuple[float, float]] = {}
    #: Waiting for a hook that can carry them.
    deferred: list[Note] = []


def load(db: Connection, id_: int) -> Conversation:
    row = db.execute("SELECT json FROM conversations WHERE id = ?", (id_,)).fetchone()
    return msgspec.json.decode(row[0], type=Conversation) if row else Conversation()


def totals(db: Connection) -> tuple[int, int]:
    briefings, characters = db.execute("SELECT briefings, characters FROM totals").fetchone()
    return briefings, characters


def save(db: Connection, id_: int, conversation: bytes, told: Briefed | None) -> None:
    db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?)", (id_, conversation))
    latest = f"SELECT rowid FROM conversations ORDER BY rowid DESC LIMIT -1 OFFSET {KEPT_CONVERSATIONS}"
    db.execute(f"DELETE FROM conversations WHERE rowid IN ({latest})")
    if told is not None:
        db.execute("INSERT INTO briefings VALUES (?, ?)", (" ".join(told.incidents), codec.encode(told)))
        db.execute(f"DELETE FROM briefings WHERE rowid <= last_insert_rowid() - {KEPT_BRIEFINGS}")
        db.execute("UPDATE totals SET briefings = briefings + 1, characters = characters + ?", (len(told.text),))


def briefings(db: Connection, incident: str | None, limit: int) -> tuple[Briefed, ...]:
    select = "SELECT json FROM briefings WHERE ?1 IS NULL OR instr(incidents, ?1) ORDER BY rowid DESC LIMIT ?2"
    return tuple(msgspec.json.decode(json, type=Briefed) for (json,) in db.execute(select, (incident, limit)))
