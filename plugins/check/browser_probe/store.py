"""What lasts across restarts: each app's site map, the saved login, and the leave to write."""

from sqlite3 import Connection
from typing import Any, TypeVar, cast

import msgspec

from vagus import Store

T = TypeVar("T")

NAME = "app_check"
WRITES, SESSION = "writes allowed", "session"

#: The table of screenshots, and the record of the last verdict, are read only by a migration of app_check's.
MIGRATIONS = [
    """
    CREATE TABLE records (name TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE screenshots (journey TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
    """
]


def site_name(folder: str) -> str:
    return f"book {folder}"


def has_a_site(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM records WHERE name LIKE ?", (site_name("%"),)).fetchone() is not None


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
