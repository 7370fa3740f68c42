"""What the staging file cannot hold: the candidates that were filtered or dealt with, and how far logs were read."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection
from typing import Any

from vagus.plugins.toolkit.formats import outside_json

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
    """
]

#: A candidate's status, and its entry as the staging file has it.
Remembered = tuple[str, dict[str, Any]]


def candidates(db: Connection) -> dict[str, Remembered]:
    rows = db.execute("SELECT id, status, entry FROM candidates ORDER BY rowid")
    return {id_: (status, outside_json.decode(entry)) for id_, status, entry in rows}


def save(db: Connection, changed: Mapping[str, Remembered | None], positions: Iterable[tuple[str, str]] = ()) -> None:
    for id_, remembered in changed.items():
        db.execute("DELETE FROM candidates WHERE id = ?", (id_,))
        if remembered:
            db.execute(
                "INSERT INTO candidates VALUES (?, ?, ?)", (id_, remembered[0], outside_json.encode(remembered[1]))
            )
    db.executemany("INSERT OR REPLACE INTO positions VALUES (?, ?)", positions)
    latest = (
        f"SELECT rowid FROM candidates WHERE status = 'filtered' ORDER BY rowid DESC LIMIT -1 OFFSET {KEPT_FILTERED}"
    )
    db.execute(f"DELETE FROM candidates WHERE rowid IN ({latest})")


def positions(db: Connection) -> dict[str, str]:
    return dict(db.execute("SELECT log, position FROM positions"))
