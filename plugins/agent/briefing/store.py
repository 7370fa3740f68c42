"""The conversations, and a record of the briefings, the stops and the turns."""

import json
from collections.abc import Iterable
from itertools import zip_longest
from sqlite3 import Connection

from msgspec.structs import replace

from vagus import codec
from vagus.bus.topics.briefing import Briefed, NoteCount, Stop
from vagus.bus.topics.turns import ListTurns, Turns
from vagus.plugins.agent.briefing.memory import Conversation
from vagus.plugins.agent.briefing.turns import TurnRecord

KEPT_CONVERSATIONS = 200
KEPT_BRIEFINGS = 1000
KEPT_STOPS = 500
KEPT_TURNS = 500

_IN_A_TURN = "SELECT json FROM {} WHERE json_extract(CAST(json AS TEXT), '$.turn') = ? ORDER BY rowid"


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
    "CREATE TABLE turns (id TEXT NOT NULL UNIQUE, conversation TEXT NOT NULL, json BLOB NOT NULL)",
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


def save_turn(db: Connection, record: TurnRecord) -> None:
    row = record.turn.id, record.turn.conversation, codec.encode(record)
    db.execute("INSERT INTO turns VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET json = ?3", row)
    db.execute(f"DELETE FROM turns WHERE rowid <= (SELECT max(rowid) FROM turns) - {KEPT_TURNS}")


def latest_turn(db: Connection, conversation: str) -> TurnRecord | None:
    return next(iter(_turns(db, "conversation = ? ORDER BY rowid DESC LIMIT 1", conversation)), None)


def turn_and_its_end(db: Connection, id_: str) -> tuple[TurnRecord, float | None] | None:
    """Its changes end where those of its conversation's next turn begin."""
    own = _turns(db, "conversation = (SELECT conversation FROM turns WHERE id = ?) ORDER BY rowid", id_)
    for record, following in zip_longest(own, own[1:]):
        if record.turn.id == id_:
            return record, following.changes_after if following else None
    return None


def turns(db: Connection, query: ListTurns) -> Turns:
    wanted = "?1 IS NULL OR conversation = ?1"
    page = _turns(db, f"{wanted} ORDER BY rowid DESC LIMIT ?2 OFFSET ?3", query.conversation, query.limit, query.offset)
    [(total,)] = db.execute(f"SELECT count(*) FROM turns WHERE {wanted}", (query.conversation,))
    latest = _turns(db, "rowid IN (SELECT max(rowid) FROM turns GROUP BY conversation) ORDER BY rowid DESC")
    return Turns(tuple(one.turn for one in page), total, tuple(one.turn for one in latest))


def briefings_in(db: Connection, turn: str) -> tuple[Briefed, ...]:
    """What a stop was told is in its own record."""
    told = (codec.decode(stored, Briefed) for (stored,) in db.execute(_IN_A_TURN.format("briefings"), (turn,)))
    return tuple(one for one in told if one.moment != "stop")


def stops_in(db: Connection, turn: str) -> tuple[Stop, ...]:
    return tuple(codec.decode(stored, Stop) for (stored,) in db.execute(_IN_A_TURN.format("stops"), (turn,)))


def _turns(db: Connection, condition: str, *values: object) -> list[TurnRecord]:
    rows = db.execute(f"SELECT json FROM turns WHERE {condition}", values)
    return [codec.decode(stored, TurnRecord) for (stored,) in rows]
