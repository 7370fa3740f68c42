"""The times when collecting was off. All processes share them, and nothing that happened in one is ever stored."""

import tomllib
from collections.abc import Iterable
from sqlite3 import Connection

from vagus.bus.topics.logs import UsageRow
from vagus.files import user_settings_file
from vagus.plugins.toolkit.formats.outside_json import object_in
from vagus.plugins.toolkit.usage.rows import MAX_TIME
from vagus.plugins.usage.analytics_collector import store
from vagus.text import decode_text

#: When collecting went off, and on again. One that has not ended goes to `MAX_TIME`.
Interval = tuple[int, int]


def stored(db: Connection) -> list[Interval]:
    return [(off, on) for off, on in store.note(db, "pauses", [])]


def for_live_events(db: Connection) -> list[Interval]:
    """Each ends a millisecond sooner, since a host may publish in the very one in which it switches collecting on."""
    return [(off, on - 1) for off, on in stored(db)]


def is_paused(db: Connection) -> bool:
    return any(on == MAX_TIME for _, on in stored(db))


def touch(pauses: Iterable[Interval], first: int, last: int) -> bool:
    """Whether any of them has a moment in common with this time."""
    return any(off <= last and first <= on for off, on in pauses)


def note_interrupted(db: Connection, rows: Iterable[UsageRow]) -> None:
    """Keep in which pauses a session went on. Its running totals hold that usage, whatever time they bear."""
    paused = stored(db)
    found = {(row.session, off) for row in rows for off, on in paused if off <= row.time <= on}
    db.executemany("INSERT OR IGNORE INTO interrupted VALUES (?, ?)", found)


def switch(db: Connection, time: int, *, collect: bool) -> None:
    pauses = stored(db)
    if collect:
        pauses = [(off, max(off, time) if on == MAX_TIME else on) for off, on in pauses]
    elif not is_paused(db):
        pauses.append((time, MAX_TIME))
    store.set_note(db, "pauses", pauses)
    store.set_note(db, "off_in_file", None)


def follow_settings(db: Connection, now: int, *, collect: bool) -> None:
    """Take in the setting that a process starts with.

    The user's file may have been edited long before vagus next runs, so a switch made there counts from the edit.
    """
    edited, is_off_in_file = _read_settings_file(now)
    last_seen_off = store.note(db, "off_in_file")
    if collect:
        switch(db, now if last_seen_off is None else max(edited, last_seen_off), collect=True)
    elif is_off_in_file and "collect" not in store.note(db, "settings", {}):
        switch(db, edited, collect=False)
        store.set_note(db, "off_in_file", now)
    else:
        switch(db, now, collect=False)


def note_still_off(db: Connection, now: int) -> None:
    """A process reads the file only as it starts, so an edit made while it ran has switched nothing on yet."""
    if store.note(db, "off_in_file") is not None:
        store.set_note(db, "off_in_file", now)


def _read_settings_file(now: int) -> tuple[int, bool]:
    """When the user's file was last written, and whether it switches collecting off."""
    file = user_settings_file()
    try:
        edited, tables = file.stat().st_mtime_ns // 1_000_000, tomllib.loads(decode_text(file.read_bytes()))
    except (OSError, tomllib.TOMLDecodeError):
        return now, False
    return min(edited, now), object_in(tables, "analytics_collector").get("collect") is False
