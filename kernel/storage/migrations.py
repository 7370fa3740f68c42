"""Numbered migrations. A file's `user_version` is how many of them it has had."""

import sqlite3
from collections.abc import Callable, Iterator, Sequence

from vagus.bus.errors import VagusError
from vagus.bus.topics.sentences import say

#: An SQL script, or a function that changes the connection. Never edit one that was released: append another.
Migration = str | Callable[[sqlite3.Connection], object]


def stored_version(db: sqlite3.Connection, migrations: Sequence[Migration], name: object) -> int:
    version = int(db.execute("PRAGMA user_version").fetchone()[0])
    if version > len(migrations):
        raise VagusError(
            say(
                "store.too_new",
                "{0} was written by a newer version (format {1}; this one knows {2}), "
                "and is left untouched. Upgrade, or move the file away.",
                str(name),
                version,
                len(migrations),
            )
        )
    return version


def migrate(db: sqlite3.Connection, migrations: Sequence[Migration], name: object) -> None:
    if stored_version(db, migrations, name) == len(migrations):
        return
    db.execute("BEGIN IMMEDIATE")
    with db:
        # Read again: another process may have migrated it while we waited.
        for migration in migrations[stored_version(db, migrations, name) :]:
            if isinstance(migration, str):
                for statement in _statements(migration):
                    db.execute(statement)
            else:
                migration(db)
        db.execute(f"PRAGMA user_version = {len(migrations)}")


def _statements(script: str) -> Iterator[str]:
    """`executescript` would commit first, and a kill could then leave half a migration."""
    statement = ""
    for piece in script.split(";"):
        statement += piece + ";"
        if sqlite3.complete_statement(statement):
            yield statement
            statement = ""
    if statement:
        yield statement
