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
    if not known and not reused and len({row.key for row in responses}) == len(responses):
        return list(responses)
    settled: dict[int, list[UsageRow]] = defaultdict(list)
    for row in responses:
        if row.key in reused:  # that is known of the first to have the id only now
            row = replace(row, same_by=SameBy.TIME)
        if row.same_by and (_key_apart(row) in known or not _may_have_its_key(row, known.get(row.key))):
            row = replace(row, key=_key_apart(row))
        earlier = known.get(row.key)
        if earlier is None:
            known[row.key] = row
        elif _replaces(row, earlier):
            _delete(db, earlier)
            known[row.key], settled[row.key] = row, []
        elif _is_another_attempt(row, earlier):
            continue
        elif row.session != earlier.session:  # a fork and its parent share it, and it stays with the first
            db.execute("INSERT OR IGNORE INTO copies VALUES (?, ?, ?)", (row.session, row.key, earlier.session))
        settled[row.key].append(row)
    return [row for snapshots in settled.values() for row in snapshots]


def _stored(db: Connection, keys: list[int]) -> dict[int, UsageRow]:
    select = "SELECT events.* FROM json_each(?) CROSS JOIN events ON events.key = value"
    return {row[0]: UsageRow(*row) for row in db.execute(select, (msgspec.json.encode(keys).decode(),))}


def _key_apart(row: UsageRow) -> int:
    """For a response that shares its id with another. It is even, as all keys but those of results are."""
    return row.key ^ (2 * row.time)


def _may_have_its_key(row: UsageRow, holder: UsageRow | None) -> bool:
    if holder and holder.time == row.time:
        return True
    if row.same_by == SameBy.TIME:
        return False
    if holder is None or holder.origin == Origin.LIVE:
        return True
    prompts = (_prompt(row), _prompt(holder))
    is_as_long = prompts[0] == prompts[1] or 0 in prompts
    return is_as_long and (row.same_by == SameBy.PROMPT or row.session == holder.session)


def _replaces(row: UsageRow, earlier: UsageRow) -> bool:
    if earlier.origin == Origin.UNVERIFIED and row.origin == Origin.LOG:
        # If it looks right it stays, since it may hold more output than this log tells of.
        has_sound_id = row.same_by in (SameBy.ID, SameBy.PROMPT)
        return not (has_sound_id and (row.name, _prompt(row)) == (earlier.name, _prompt(earlier)))
    return _is_another_attempt(row, earlier) and (row.seq or 0) >= (earlier.seq or 0)


def _is_another_attempt(row: UsageRow, earlier: UsageRow) -> bool:
    """A host may spell a model otherwise than the log does, so only reports of one origin are compared."""
    return row.name != earlier.name and row.origin == earlier.origin and "unknown" not in (row.name, earlier.name)


def _prompt(row: UsageRow) -> int:
    return row.input + row.cache_write + row.cache_read


def _delete(db: Connection, row: UsageRow) -> None:
    db.execute("DELETE FROM events WHERE key = ?", (row.key,))
    db.execute("DELETE FROM copies WHERE owner = ? AND key = ?", (row.session, row.key))
    store.outdate(db, [(row.session, row.time // store.SLOT_MS)])
