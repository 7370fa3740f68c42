"""The conversations, and a record of the briefings and the stops."""

import json
from collections.abc import Iterable
from sqlite3 import Connection

from msgspec.structs import replace

from vagus import codec
from vagus.bus.topics.briefing import Briefed, NoteCount, Stop
from vagus.plugins.agent.briefing.memory import Conversation

KEPT_CONVERSATIONS = 200
KEPT_BRIEFINGS = 1000
KEPT_STOPS = 500
#: Of one stop's files, and of its reasons and its other lists.
KEPT_FILES, KEPT_REASONS = 100, 200


def _key_all_that_was_heard(db: Connection) -> None:
    for id_, stored in db.execute("SELECT id, json FROM conversations").fetchall():
        old = json.loads(stored)
        heard = [*old["said"], *(f"hold {incident}" for incident in old["held"])]
        for incident, (status, since) in old["told"].items():
            heard += [f"incident {incident}", f"incident {incident} {status} {since}"]
        new = {"heard": heard, "edits": old["edits"], "deferred": old["deferred"]}
        db.execute("UPDATE conversations SET json = ? WHERE id = ?", (codec.encode(new), id_))


MIGRATIONS = (
    """
    CREATE TABLE conversations (id INTEGER NOT NULL UNIQUE, json BLOB NOT NULL);
    CREATE TABLE briefings (incidents TEXT NOT NULL, json BLOB NOT NULL);
    CREATE TABLE totals (briefings INTEGER NOT NULL, characters INTEGER NOT NULL);
    INSERT INTO totals VALUES (0, 0);
    """,
    _key_all_that_was_heard,
    "CREATE TABLE kinds (kind TEXT PRIMARY KEY, said INTEGER, actionable INTEGER, acted_on INTEGER)",
    "CREATE TABLE stops (id TEXT NOT NULL UNIQUE, conversation TEXT NOT NULL, json BLOB NOT NULL)",
)


def load(db: Connection, id_: int) -> Conversation:
    row = db.execute("SELECT json FROM conversations WHERE id = ?", (id_,)).fetchone()
    return codec.decode(row[0], Conversation) if row else Conversation()


def totals(db: Connection) -> tuple[int, int]:
    briefings, characters = db.execute("SELECT briefings, characters FROM totals").fetchone()
    return briefings, characters


def save(db: Connection, id_: int, conversation: bytes, told: Briefed | None) -> None:
    db.execute("INSERT OR REPLACE INTO conversations VALUES (?, ?)", (id_, conversation))
    oldest = f"SELECT rowid FROM conversations ORDER BY rowid DESC LIMIT -1 OFFSET {KEPT_CONVERSATIONS}"
    db.execute(f"DELETE FROM conversations WHERE rowid IN ({oldest})")
    if told is not None:
        db.execute("INSERT INTO briefings VALUES (?, ?)", (" ".join(told.incidents), codec.encode(told)))
        db.execute(f"DELETE FROM briefings WHERE rowid <= last_insert_rowid() - {KEPT_BRIEFINGS}")
        db.execute("UPDATE totals SET briefings = briefings + 1, characters = characters + ?", (len(told.text),))


def counts(db: Connection) -> list[NoteCount]:
    return [NoteCount(*row) for row in db.execute("SELECT * FROM kinds")]


def save_counts(db: Connection, counts: Iterable[NoteCount]) -> None:
    rows = [(one.kind, one.said, one.actionable, one.acted_on) for one in counts]
    db.executemany("INSERT OR REPLACE INTO kinds VALUES (?, ?, ?, ?)", rows)


def briefings(db: Connection, incident: str | None, limit: int) -> tuple[Briefed, ...]:
    select = "SELECT json FROM briefings WHERE ?1 IS NULL OR instr(incidents, ?1) ORDER BY rowid DESC LIMIT ?2"
    return tuple(codec.decode(stored, Briefed) for (stored,) in db.execute(select, (incident, limit)))


def save_stop(db: Connection, id_: str, stop: Stop) -> None:
    db.execute("INSERT INTO stops VALUES (?, ?, ?)", (id_, stop.conversation, codec.encode(stop)))
    db.execute(f"DELETE FROM stops WHERE rowid <= last_insert_rowid() - {KEPT_STOPS}")


def confirm_stop(db: Connection, id_: str) -> None:
    if row := db.execute("SELECT json FROM stops WHERE id = ?", (id_,)).fetchone():
        delivered = replace(codec.decode(row[0], Stop), delivered=True)
        db.execute("UPDATE stops SET json = ? WHERE id = ?", (codec.encode(delivered), id_))


def stops(db: Connection, conversation: str | None, limit: int) -> tuple[Stop, ...]:
    select = "SELECT json FROM stops WHERE ?1 IS NULL OR conversation = ?1 ORDER BY rowid DESC LIMIT ?2"
    return tuple(codec.decode(stored, Stop) for (stored,) in db.execute(select, (conversation, limit)))
