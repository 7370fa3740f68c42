"""The checkpoint: the number of the last batch whose alert, if it needed one, has been written."""

from sqlite3 import Connection

MIGRATIONS = ["CREATE TABLE position (number INTEGER NOT NULL); INSERT INTO position VALUES (0)"]


def load(db: Connection) -> int:
    return int(db.execute("SELECT number FROM position").fetchone()[0])


def save(db: Connection, number: int) -> None:
    db.execute("UPDATE position SET number = ?", (number,))
