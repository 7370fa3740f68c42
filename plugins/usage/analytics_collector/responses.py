"""What becomes of a response whose id is known already: it is merged, replaces what is stored, or is kept apart."""

from collections import defaultdict
from collections.abc import Sequence
from sqlite3 import Connection

import msgspec
from msgspec.structs import replace

from vagus.bus.topics.logs import Origin, SameBy, UsageRow
from vagus.plugins.usage.analytics_collector import store


def settle(db: Connection, responses: Sequence[UsageRow]) -> list[UsageRow]:
    """The rows to insert, each under its right key. What they replace is deleted."""
    known = _stored(db, [row.key for row in responses] + [_key_apart(row) for row in responses if row.same_by])
    reused = {row.key for row in responses if row.same_by == SameBy.TIME}
    settled: dict[int, list[UsageRow]] = defaultdict(list)

    def delete(row: UsageRow) -> None:
        db.execute("DELETE FROM events WHERE key = ?", (row.key,))
        db.execute("DELETE FROM copies WHERE owner = ? AND key = ?", (row.session, row.key))
        store.outdate(db, [(row.session, row.time // store.SLOT_MS)])
        del known[row.key]
        settled[row.key] = []

    if not known and not reused and len({row.key for row in responses}) == len(responses):
        return list(responses)
    for row in responses:
        if row.key in reused:  # that is known of the first to have the id only now
            row = replace(row, same_by=SameBy.TIME)
        if row.key in known and _disproves(row, known[row.key]):
            delete(known[row.key])
        if row.same_by and (_key_apart(row) in known or not _may_have_its_key(row, known.get(row.key))):
            row = replace(row, key=_key_apart(row))
        if row.key in known and _is_another_attempt(row, known[row.key]):
            if (row.seq or 0) < (known[row.key].seq or 0):
                continue
            delete(known[row.key])
        first = known.setdefault(row.key, row)
        if row.session != first.session:  # a fork and its parent share it, and it stays with the first
            db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?, ?)", (row.session, row.key, first.session))
        settled[row.key].append(row)
    return [row for snapshots in settled.values() for row in snapshots]


def _stored(db: Connection, keys: list[int]) -> dict[int, UsageRow]:
    select = "SELECT events.* FROM json_each(?) CROSS JOIN events ON events.key = value"
    return {row[0]: UsageRow(*row) for row in db.execute(select, (msgspec.json.encode(keys).decode(),))}


def _key_apart(row: UsageRow) -> int:
    """For a response that shares its id with another. It is even, as all keys but those of results are."""
    return row.key ^ (2 * row.time)


def _may_have_its_key(row: UsageRow, holder: UsageRow | None) -> bool:
    if row.same_by <= SameBy.ECHO:
        return True
    if holder is None or holder.origin == Origin.LIVE:
        return row.same_by != SameBy.TIME
    if row.same_by == SameBy.PROMPT:
        return row.time == holder.time or _prompt(row) == _prompt(holder)
    if holder.origin == Origin.UNVERIFIED:  # it stands for another response, until that one disproves it
        return False
    is_a_replay = (row.session, row.output, _prompt(row)) == (holder.session, holder.output, _prompt(holder))
    return row.time == holder.time or (is_a_replay and row.same_by == SameBy.SESSION)


def _disproves(row: UsageRow, stored: UsageRow) -> bool:
    """What an earlier version merged has the earliest time of all its responses, and the highest of each count."""
    if stored.origin != Origin.UNVERIFIED or row.origin != Origin.LOG:
        return False
    if row.same_by >= SameBy.SESSION:
        return row.output == stored.output or (row.time, _prompt(row)) == (stored.time, _prompt(stored))
    # If it looks right it stays, since it may hold more output than this log tells of.
    return _may_have_its_key(row, stored) and (row.name, _prompt(row)) != (stored.name, _prompt(stored))


def _is_another_attempt(row: UsageRow, earlier: UsageRow) -> bool:
    """A host may spell a model otherwise than the log does, so only reports of one origin are compared."""
    return row.name != earlier.name and row.origin == earlier.origin and "unknown" not in (row.name, earlier.name)


def _prompt(row: UsageRow) -> int:
    return row.input + row.cache_write + row.cache_read
