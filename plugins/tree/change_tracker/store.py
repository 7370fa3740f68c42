"""The files as last seen, their recent versions, and the masked texts that git does not hold."""

from collections.abc import Iterable, Mapping
from sqlite3 import Connection

from vagus import codec
from vagus.plugins.tree.change_tracker.disk import FileState
from vagus.plugins.tree.change_tracker.history import Version

KEPT_VERSIONS = 5000

MIGRATIONS = (
    """
    CREATE TABLE files (path TEXT PRIMARY KEY, size INTEGER, mtime_ns INTEGER, digest TEXT, settled INTEGER)
        WITHOUT ROWID;
    CREATE TABLE versions (revision INTEGER PRIMARY KEY, before TEXT NOT NULL, json BLOB NOT NULL);
    CREATE TABLE texts (digest TEXT PRIMARY KEY, compressed BLOB NOT NULL);
    """,
)


def load(db: Connection) -> tuple[dict[str, FileState], list[Version]]:
    files = {path: FileState(*state) for path, *state in db.execute("SELECT * FROM files")}
    return files, [codec.decode(one, Version) for (one,) in db.execute("SELECT json FROM versions ORDER BY revision")]


def save_files(db: Connection, states: Mapping[str, FileState | None], texts: Mapping[str, bytes]) -> None:
    rows = [(path, one.size, one.mtime_ns, one.digest, one.settled) for path, one in states.items() if one]
    db.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?)", rows)
    db.executemany("DELETE FROM files WHERE path = ?", [(path,) for path, one in states.items() if one is None])
    db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts.items())


def save_versions(db: Connection, versions: Iterable[Version]) -> None:
    rows = [(one.revision, one.before, codec.encode(one)) for one in versions]
    db.executemany("INSERT OR REPLACE INTO versions VALUES (?, ?, ?)", rows)


def prune(db: Connection) -> None:
    db.execute(f"DELETE FROM versions WHERE revision <= (SELECT max(revision) FROM versions) - {KEPT_VERSIONS}")
    db.execute("DELETE FROM texts WHERE digest NOT IN (SELECT digest FROM files UNION SELECT before FROM versions)")


def text_of(db: Connection, digest: str) -> bytes | None:
    row = db.execute("SELECT compressed FROM texts WHERE digest = ?", (digest,)).fetchone()
    return row[0] if row else None
