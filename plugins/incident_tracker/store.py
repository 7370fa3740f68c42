"""Incidents on disk, with the positions in the browser's streams that they account for."""

from collections.abc import Iterable, Mapping, Sequence
from sqlite3 import Connection

import msgspec

from vagus.plugins.incident_tracker.ledger import Case, Evidence

#: An SDK resends within seconds, if at all.
KEPT_REPORT_IDS = 10_000

MIGRATIONS = [
    """
    CREATE TABLE incidents (id TEXT PRIMARY KEY, json BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE evidence (id TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE positions (stream TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE server_reports (place INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
    """
]


def load(db: Connection) -> tuple[list[Case], dict[str, int]]:
    decode = msgspec.json.Decoder(Case).decode
    cases = [decode(json) for (json,) in db.execute("SELECT json FROM incidents")]
    return cases, dict(db.execute("SELECT stream, number FROM positions"))


def save(
    db: Connection,
    cases: Mapping[str, bytes],
    evidence: Mapping[str, bytes],
    forgotten: Iterable[str],
    positions: Mapping[str, int],
    report_ids: Sequence[str],
) -> None:
    for table in ("incidents", "evidence"):
        db.executemany(f"DELETE FROM {table} WHERE id = ?", [(id_,) for id_ in forgotten])
    db.executemany("INSERT OR REPLACE INTO incidents VALUES (?, ?)", cases.items())
    db.executemany("INSERT OR REPLACE INTO evidence VALUES (?, ?)", evidence.items())
    db.executemany("INSERT OR REPLACE INTO positions VALUES (?, ?)", positions.items())
    if report_ids:
        db.executemany("INSERT OR IGNORE INTO server_reports (id) VALUES (?)", [(id_,) for id_ in report_ids])
        db.execute(
            f"DELETE FROM server_reports WHERE place <= (SELECT max(place) - {KEPT_REPORT_IDS} FROM server_reports)"
        )


def known_reports(db: Connection, ids: Iterable[str]) -> set[str]:
    return {id_ for id_ in ids if db.execute("SELECT 1 FROM server_reports WHERE id = ?", (id_,)).fetchone()}


def evidence_of(db: Connection, id_: str) -> Evidence:
    row = db.execute("SELECT json FROM evidence WHERE id = ?", (id_,)).fetchone()
    return msgspec.json.decode(row[0], type=Evidence) if row else Evidence()
