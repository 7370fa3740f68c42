"""The usage tables, and the changes to them. Several processes share the file, so each change is idempotent."""

import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from sqlite3 import Connection, OperationalError, connect
from typing import Any

import msgspec

from vagus.bus.topics.logs import Kind, SessionFacts

#: Rollups are by the quarter hour, which every time zone's midnight falls on.
SLOT_MS = 15 * 60 * 1000
LARGE_CACHE_KB = 24_000
ERASING_SECONDS = 30.0


def _name_this_install(db: Connection) -> None:
    set_note(db, "install", str(uuid.uuid4()))


MIGRATIONS: list[Any] = [
    f"""
    CREATE TABLE events (
        key INTEGER PRIMARY KEY, kind INTEGER, time INTEGER, session INTEGER, name TEXT, detail TEXT,
        input INTEGER, output INTEGER, cache_write INTEGER, cache_write_1h INTEGER, cache_read INTEGER,
        ms INTEGER, error INTEGER, seq INTEGER, twin INTEGER
    );
    CREATE INDEX events_by_session ON events (session, time);
    CREATE INDEX events_with_twin ON events (twin) WHERE twin IS NOT NULL AND kind != 0;
    CREATE TABLE sessions (id INTEGER PRIMARY KEY, agent TEXT NOT NULL, project TEXT NOT NULL, generation INTEGER);
    CREATE TABLE rollups (
        slot INTEGER, session INTEGER, kind INTEGER, name TEXT, detail TEXT, n INTEGER, errors INTEGER,
        ms INTEGER, samples INTEGER, max_ms INTEGER, first INTEGER, last INTEGER,
        input INTEGER, output INTEGER, cache_write INTEGER, cache_read INTEGER, cost REAL,
        PRIMARY KEY (slot, session, kind, name, detail)
    ) WITHOUT ROWID;
    CREATE INDEX rollups_by_session ON rollups (session, slot);
    CREATE TABLE outdated (session INTEGER PRIMARY KEY, slot INTEGER NOT NULL);  -- its rollups, from this slot on
    CREATE TRIGGER event_changed AFTER UPDATE ON events BEGIN
        INSERT INTO outdated VALUES (old.session, min(old.time, new.time) / {SLOT_MS})
        ON CONFLICT DO UPDATE SET slot = min(slot, excluded.slot);
    END;
    CREATE TABLE logs (
        id INTEGER PRIMARY KEY,  -- a salted hash: a log's name is its session's id
        size INTEGER, mtime_ns INTEGER, position TEXT, agent TEXT, unreadable INTEGER,
        whole INTEGER            -- nothing that it holds was passed over or deleted
    );
    CREATE TABLE live_days (day TEXT PRIMARY KEY, events INTEGER NOT NULL, dropped INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE counters (slot INTEGER, name TEXT, caller TEXT, n INTEGER, PRIMARY KEY (slot, name, caller)) WITHOUT
    ROWID;
    CREATE TABLE dsh_files (install TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE aliases (install TEXT, session INTEGER, hash TEXT, PRIMARY KEY (install, session)) WITHOUT ROWID;
    CREATE TABLE notes (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;
    """,
    _name_this_install,
    """
    ALTER TABLE events ADD model TEXT NOT NULL DEFAULT '';
    ALTER TABLE events ADD provider TEXT NOT NULL DEFAULT '';
    ALTER TABLE events ADD web_searches INTEGER NOT NULL DEFAULT 0;
    ALTER TABLE events ADD cost REAL;
    ALTER TABLE events ADD origin INTEGER NOT NULL DEFAULT 0;
    UPDATE events SET origin = 1
        WHERE session IN (SELECT id FROM sessions WHERE agent NOT IN ('claude', 'codex', 'dsh'));
    CREATE INDEX events_unnamed ON events (session) WHERE origin = 2;
    CREATE INDEX events_totals ON events (seq) WHERE kind = 8;
    CREATE TABLE copies (session INTEGER, key INTEGER, owner INTEGER, PRIMARY KEY (session, key)) WITHOUT ROWID;
    CREATE INDEX copies_by_owner ON copies (owner);
    DROP TABLE rollups;
    CREATE TABLE rollups (
        slot INTEGER, session INTEGER, kind INTEGER, name TEXT, detail TEXT, n INTEGER, errors INTEGER,
        ms INTEGER, samples INTEGER, max_ms INTEGER, first INTEGER, last INTEGER,
        input INTEGER, output INTEGER, cache_write INTEGER, cache_read INTEGER, cost REAL, model TEXT,
        unpriced INTEGER, agent_priced INTEGER,
        PRIMARY KEY (slot, session, kind, name, detail, model)
    ) WITHOUT ROWID;
    CREATE INDEX rollups_by_session ON rollups (session, slot);
    INSERT OR REPLACE INTO outdated SELECT id, 0 FROM sessions;
    CREATE TABLE price_list (digest TEXT NOT NULL, bundled TEXT NOT NULL, json BLOB NOT NULL);
    ALTER TABLE logs ADD has_rows INTEGER NOT NULL DEFAULT 0;
    UPDATE logs SET size = -1, position = '';  -- the logs say more than was stored, so they are read again
    """,
    """
    CREATE TABLE sampled_out (key INTEGER PRIMARY KEY, slot INTEGER, session INTEGER);  -- tool calls
    """,
    f"""
    CREATE TABLE dropped (slot INTEGER PRIMARY KEY, n INTEGER NOT NULL);  -- live events that were not stored
    INSERT INTO dropped  -- only their day was kept, so they go to its noon
        SELECT strftime('%s', day || ' 12:00', 'utc') * 1000 / {SLOT_MS}, dropped FROM live_days WHERE dropped;
    ALTER TABLE live_days DROP dropped;
    CREATE TABLE interrupted (session INTEGER, pause INTEGER, PRIMARY KEY (session, pause)) WITHOUT ROWID;
    """,
    f"""
    ALTER TABLE events RENAME TO earlier_events;
    CREATE TABLE events (
        key INTEGER NOT NULL UNIQUE, kind INTEGER, time INTEGER, session INTEGER, name TEXT, detail TEXT,
        input INTEGER, output INTEGER, cache_write INTEGER, cache_write_1h INTEGER, cache_read INTEGER,
        ms INTEGER, error INTEGER, seq INTEGER, twin INTEGER, model TEXT, provider TEXT, web_searches INTEGER,
        cost REAL, origin INTEGER, region TEXT,
        PRIMARY KEY (session, time, key)  -- the order in which logs are read, and in which rollups are made
    ) WITHOUT ROWID;
    INSERT INTO events SELECT *, '' FROM earlier_events ORDER BY session, time;
    DROP TABLE earlier_events;
    UPDATE events SET origin = 4 WHERE kind = 1 AND origin = 0;
    CREATE INDEX events_with_twin ON events (twin) WHERE twin IS NOT NULL AND kind != 0;
    CREATE INDEX events_unnamed ON events (session) WHERE origin = 2;
    CREATE INDEX events_totals ON events (seq) WHERE kind = 8;
    CREATE TRIGGER event_changed AFTER UPDATE ON events BEGIN
        INSERT INTO outdated VALUES (old.session, min(old.time, new.time) / {SLOT_MS})
        ON CONFLICT DO UPDATE SET slot = min(slot, excluded.slot);
    END;
    ALTER TABLE rollups ADD local INTEGER NOT NULL DEFAULT 0;
    UPDATE logs SET size = -1, position = '';  -- so that they correct those responses
    """,
]


def prepare(db: Connection) -> None:
    db.execute("PRAGMA temp_store = MEMORY")  # for the journal of each statement


@contextmanager
def large_cache(db: Connection) -> Iterator[None]:
    """Keys are random, so bulk work touches pages all over the file. A daemon should not keep them afterwards."""
    usual = db.execute("PRAGMA cache_size").fetchone()[0]
    db.execute(f"PRAGMA cache_size = -{LARGE_CACHE_KB}")
    try:
        yield
    finally:
        db.execute(f"PRAGMA cache_size = {usual}")


def note(db: Connection, name: str, default: Any = None) -> Any:
    row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
    return msgspec.json.decode(row[0]) if row else default


def set_note(db: Connection, name: str, value: object) -> None:
    db.execute("INSERT OR REPLACE INTO notes VALUES (?, ?)", (name, msgspec.json.encode(value)))


def add_to_note(db: Connection, name: str, amount: int) -> None:
    if amount:
        set_note(db, name, note(db, name, 0) + amount)


def outdate(db: Connection, slots: Iterable[tuple[int, int]]) -> None:
    db.executemany(
        "INSERT INTO outdated VALUES (?, ?) ON CONFLICT DO UPDATE SET slot = min(slot, excluded.slot)", slots
    )


def add_session(db: Connection, facts: SessionFacts) -> bool:
    """False if a later generation of its log has been read, so that this one must be passed over."""
    row = db.execute("SELECT generation FROM sessions WHERE id = ?", (facts.id,)).fetchone()
    if row and row[0] is not None and facts.generation is not None and facts.generation != row[0]:
        if facts.generation < row[0]:
            return False
        drop_session(db, facts.id)  # a new format may number the same events differently
    db.execute(
        "INSERT INTO sessions VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
        " project = iif(project = '', excluded.project, project), generation = coalesce(excluded.generation, "
        "generation)",
        (facts.id, facts.agent, facts.project, facts.generation),
    )
    db.executemany(
        "INSERT OR IGNORE INTO aliases VALUES (?, ?, ?)",
        [(salt, facts.id, name) for salt, name in facts.aliases.items()],
    )
    return True


def drop_session(db: Connection, session: int) -> None:
    db.execute("DELETE FROM events WHERE session = ?", (session,))
    outdate(db, [(session, 0)])


def delete_before(db: Connection, time: int) -> int:
    """Delete what happened before a time, which automatic reading then ignores. Gives the number of events."""
    deleted = db.execute("DELETE FROM events WHERE time < ?", (time,)).rowcount
    for table in ("rollups", "counters", "sampled_out", "dropped"):
        db.execute(f"DELETE FROM {table} WHERE slot < ?", (time // SLOT_MS,))
    if deleted:
        db.execute("DELETE FROM sessions WHERE agent != 'dsh' AND id NOT IN (SELECT session FROM events)")
        db.execute("DELETE FROM copies WHERE key NOT IN (SELECT key FROM events)")
        db.execute("UPDATE logs SET whole = 0")
    set_note(db, "cutoff", max(time, note(db, "cutoff", 0)))
    add_to_note(db, "revision", 1)
    return deleted


def wipe(db: Connection, now: int) -> int:
    """Everything goes but the install's id, the settings, the pauses, the prices, and which logs need no reading."""
    deleted = db.execute(f"SELECT count(*) FROM events WHERE kind != {Kind.TOTAL}").fetchone()[0]
    for table in (
        "events",
        "sessions",
        "rollups",
        "outdated",
        "live_days",
        "counters",
        "dsh_files",
        "aliases",
        "copies",
        "sampled_out",
        "dropped",
        "interrupted",
    ):
        db.execute(f"DELETE FROM {table}")
    kept = "'install', 'created', 'revision', 'changes', 'settings', 'pauses', 'off_in_file'"
    db.execute(f"DELETE FROM notes WHERE name NOT IN ({kept})")
    db.execute("UPDATE logs SET whole = 0, unreadable = 0, has_rows = 0, position = ''")  # a position names its project
    set_note(db, "cutoff", now)
    add_to_note(db, "revision", 1)
    return int(deleted)


def erase_free_space(path: Path) -> None:
    """Deleted rows stay readable in free pages and in the journal. This cannot run in a transaction. It blocks."""
    with closing(connect(path, timeout=ERASING_SECONDS, isolation_level=None)) as db:
        db.execute("VACUUM")
        [(is_busy, _, _)] = db.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    if is_busy:
        raise OperationalError("another process is reading it")


def unreadable_lines(db: Connection) -> int:
    return int(db.execute("SELECT total(unreadable) FROM logs WHERE agent != ''").fetchone()[0])
