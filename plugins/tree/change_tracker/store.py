"""The files as last seen, their recent versions, and the masked texts that git does not hold.

Many rows go in and out as one JSON text. Row by row, the thread would wait for the interpreter's lock at each.
"""

from collections.abc import Collection, Iterable, Mapping
from sqlite3 import Connection

import msgspec

from vagus import Value, codec
from vagus.plugins.tree.change_tracker.disk import FileState
from vagus.plugins.tree.change_tracker.history import Version
from vagus.plugins.tree.change_tracker.retention import Loss, LossKey

MIGRATIONS = (
    """
    CREATE TABLE files (path TEXT PRIMARY KEY, size INTEGER, mtime_ns INTEGER, digest TEXT, settled INTEGER)
        WITHOUT ROWID;
    CREATE TABLE versions (revision INTEGER PRIMARY KEY, before TEXT NOT NULL, json BLOB NOT NULL);
    CREATE TABLE texts (digest TEXT PRIMARY KEY, compressed BLOB NOT NULL);
    """,
    """
    CREATE TABLE baseline (taken INTEGER PRIMARY KEY);
    INSERT INTO baseline SELECT 1 WHERE EXISTS (SELECT * FROM files) OR EXISTS (SELECT * FROM versions);
    CREATE TABLE losses (kind TEXT, name TEXT, revision INTEGER NOT NULL, time REAL NOT NULL, PRIMARY KEY (kind, name))
        WITHOUT ROWID;
    INSERT INTO losses SELECT 'conversation', '', revision - 1, json_extract(CAST(json AS TEXT), '$[2]') FROM versions
        WHERE revision > 1 AND revision = (SELECT min(revision) FROM versions);
    """,
)


class Stored(Value):
    files: dict[str, FileState]
    versions: list[Version]
    losses: dict[LossKey, Loss]
    #: The first look has ended, so `files` has them all.
    has_baseline: bool


def load(db: Connection) -> Stored:
    [files] = db.execute(
        "SELECT json_group_object(path, json_array(size, mtime_ns, digest, settled)) FROM files"
    ).fetchone()
    versions = db.execute("SELECT json FROM versions ORDER BY revision")
    losses = db.execute("SELECT * FROM losses")
    return Stored(
        files=msgspec.json.decode(files, type=dict[str, FileState], strict=False),
        versions=[codec.decode(one, Version) for (one,) in versions],
        losses={(kind, name): Loss(revision, time) for kind, name, revision, time in losses},
        has_baseline=db.execute("SELECT * FROM baseline").fetchone() is not None,
    )


def save_files(db: Connection, states: Mapping[str, FileState | None], texts: Mapping[str, bytes]) -> None:
    db.execute(
        """INSERT OR REPLACE INTO files
        SELECT key, json_extract(value, '$[0]'), json_extract(value, '$[1]'), json_extract(value, '$[2]'),
            json_extract(value, '$[3]')
        FROM json_each(?) WHERE type != 'null'""",
        (_json(states),),
    )
    gone = [path for path, state in states.items() if state is None]
    db.execute("DELETE FROM files WHERE path IN (SELECT value FROM json_each(?))", (_json(gone),))
    db.executemany("INSERT OR IGNORE INTO texts VALUES (?, ?)", texts.items())


def save_baseline(db: Connection) -> None:
    db.execute("INSERT OR IGNORE INTO baseline VALUES (1)")


def save_versions(db: Connection, versions: Iterable[Version]) -> None:
    rows = [(one.revision, one.before, codec.encode(one)) for one in versions]
    db.executemany("INSERT OR REPLACE INTO versions VALUES (?, ?, ?)", rows)


def save_losses(db: Connection, losses: Mapping[LossKey, Loss]) -> None:
    rows = [(*key, loss.revision, loss.time) for key, loss in losses.items()]
    db.executemany("INSERT OR REPLACE INTO losses VALUES (?, ?, ?, ?)", rows)


def prune(db: Connection, dropped: Iterable[Version], losses: Mapping[LossKey, Loss]) -> None:
    """Delete those versions, and the texts that nothing needs any more."""
    revisions = [one.revision for one in dropped]
    db.execute("DELETE FROM versions WHERE revision IN (SELECT value FROM json_each(?))", (_json(revisions),))
    save_losses(db, losses)
    db.execute(
        """DELETE FROM texts WHERE digest NOT IN (
            SELECT digest FROM files
            UNION ALL SELECT before FROM versions
            UNION ALL SELECT json_extract(CAST(json AS TEXT), '$[4]') FROM versions
        )"""
    )


def texts_of(db: Connection, digests: Collection[str]) -> dict[str, bytes]:
    return dict(db.execute("SELECT * FROM texts WHERE digest IN (SELECT value FROM json_each(?))", (_json(digests),)))


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
