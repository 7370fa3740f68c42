"""What a range of time lacks: live events that were dropped, and all that happened while collecting was off."""

from collections.abc import Mapping
from datetime import timedelta
from sqlite3 import Connection

from vagus import Value
from vagus.bus.topics.usage import Pause
from vagus.plugins.toolkit.usage.rows import MAX_TIME
from vagus.plugins.usage.analytics_collector import pauses, store
from vagus.plugins.usage.analytics_collector.days import Span
from vagus.plugins.usage.analytics_collector.store import SLOT_MS


class Gaps(Value):
    dropped_events: int
    pauses: tuple[Pause, ...]

    @property
    def incomplete(self) -> bool:
        return bool(self.dropped_events or self.pauses)


def add_dropped(db: Connection, by_slot: Mapping[int, int]) -> None:
    db.executemany("INSERT INTO dropped VALUES (?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n", by_slot.items())


def dropped_in(db: Connection, span: Span) -> dict[int, int]:
    """By slot."""
    return dict(db.execute("SELECT slot, n FROM dropped WHERE slot >= ? AND slot < ?", span.slots))


def in_span(db: Connection, span: Span, now: int) -> Gaps:
    first, end = span.slots
    return between(db, first * SLOT_MS, end * SLOT_MS - 1, now)


def between(db: Connection, first: int, last: int, now: int) -> Gaps:
    """Of all projects and agents together. Both times are included."""
    select = "SELECT total(n) FROM dropped WHERE slot BETWEEN ? AND ?"
    [(dropped,)] = db.execute(select, (first // SLOT_MS, last // SLOT_MS))
    first = max(first, _start_of_history(db))
    found = [
        Pause(off, None if on == MAX_TIME else on)
        for off, on in pauses.stored(db)
        if pauses.touch([(off, max(off, now) if on == MAX_TIME else on)], first, last)
    ]
    return Gaps(int(dropped), tuple(found) if first <= last else ())


def incomplete_days(db: Connection, span: Span, now: int) -> tuple[str, ...]:
    days = set(map(span.day_of, dropped_in(db, span)))
    for pause in in_span(db, span, now).pauses:
        first = max(span.day_of(pause.start // SLOT_MS), span.first)
        last = min(span.day_of((pause.end or max(pause.start, now)) // SLOT_MS), span.last)
        days.update(first + timedelta(count) for count in range((last - first).days + 1))
    return tuple(day.isoformat() for day in sorted(days))


def _start_of_history(db: Connection) -> int:
    """A pause takes nothing from history that was deleted, until an import brings that back."""
    cutoff = int(store.note(db, "cutoff", 0))
    [(first_slot,)] = db.execute("SELECT min(slot) FROM rollups")
    return cutoff if first_slot is None or first_slot >= cutoff // SLOT_MS else 0
