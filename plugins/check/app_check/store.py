"""What lasts across restarts: each app's book, pictures of failed steps, the last verdict and the user's choices."""

from sqlite3 import Connection
from typing import Any, TypeVar, cast

import msgspec

from vagus import Store

T = TypeVar("T")

MIGRATIONS = [
    """
    CREATE TABLE records (name TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE screenshots (journey TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
    """
]


def screenshot_of(db: Connection, journey: str) -> bytes | None:
    row = db.execute("SELECT jpeg FROM screenshots WHERE journey = ?", (journey,)).fetchone()
    return bytes(row[0]) if row else None


def save_screenshot(db: Connection, journey: str, jpeg: bytes) -> None:
    """An empty one removes it."""
    db.execute("DELETE FROM screenshots WHERE journey = ?", (journey,))
    if jpeg:
        db.execute("INSERT INTO screenshots VALUES (?, ?)", (journey, jpeg))


class Records:
    """Values by name, each read from the store once."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._read: dict[str, Any] = {}

    async def get(self, name: str, kind: type[T]) -> T | None:
        if name not in self._read:
            self._read.setdefault(name, await self.store.read(lambda db: _load(db, name, kind)))
        return cast(T | None, self._read[name])

    async def put(self, name: str, value: object) -> None:
        self._read[name] = value
        row = name, msgspec.json.encode(value)
        await self.store.write(lambda db: db.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", row))


def _load(db: Connection, name: str, kind: type[T]) -> T | None:
    row = db.execute("SELECT json FROM records WHERE name = ?", (name,)).fetchone()
    return msgspec.json.decode(row[0], type=kind) if row else None
