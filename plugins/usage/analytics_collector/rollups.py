"""Bringing the rollups up to date with the events. Reports read only the rollups, apart from percentiles."""

from sqlite3 import Connection

from vagus.bus.topics.logs import Kind, Origin
from vagus.plugins.usage.analytics_collector import dsh_file, running_totals, store
from vagus.plugins.usage.analytics_collector.prices import Prices
from vagus.plugins.usage.analytics_collector.store import SLOT_MS

_ROLL_UP_RESPONSES = f"""
    WITH priced AS MATERIALIZED (
        SELECT time, name, input, output, cache_write, cache_read, cost, provider, listed_cost(
            name, detail, time, input, output, cache_write, cache_write_1h, cache_read, web_searches, provider, region
        ) AS listed
        FROM events WHERE session = ?1 AND time >= ?2 AND kind = {Kind.RESPONSE}
    )
    INSERT INTO rollups SELECT time / {SLOT_MS}, ?1, {Kind.RESPONSE}, name, '', count(*), 0, 0, 0, 0,
        min(time), max(time), sum(input), sum(output), sum(cache_write), sum(cache_read), sum(coalesce(listed, cost)),
        name, max(listed IS NULL AND cost IS NULL AND input + output + cache_write + cache_read > 0),
        max(listed IS NULL AND cost IS NOT NULL), max(iif(listed = 0, is_free(name, provider), 0))
    FROM priced GROUP BY 1, 4
"""
_ROLL_UP_OTHERS = f"""
    INSERT INTO rollups SELECT time / {SLOT_MS}, ?1, kind, name, detail, count(*), sum(error), total(ms), count(ms),
        coalesce(max(ms), 0), min(time), max(time), 0, 0, 0, 0, NULL, model, 0, 0, 0
    FROM events WHERE session = ?1 AND time >= ?2 AND kind NOT IN ({Kind.COPY}, {Kind.RESPONSE}, {Kind.TOTAL})
    GROUP BY 1, 3, 4, 5, model
"""


def are_current(db: Connection, prices: Prices) -> bool:
    return store.note(db, "prices") == prices.version and not db.execute("SELECT 1 FROM outdated").fetchone()


def refresh(db: Connection, prices: Prices) -> None:
    if store.note(db, "prices") != prices.version:
        db.execute("INSERT OR REPLACE INTO outdated SELECT id, 0 FROM sessions")
        store.set_note(db, "prices", prices.version)
    # A fork's copy of its parent's history shows only now, whichever of the two logs was read first.
    db.execute(
        f"UPDATE events SET kind = {Kind.COPY} WHERE twin IS NOT NULL AND kind != 0 AND EXISTS"
        " (SELECT 1 FROM events AS parent WHERE parent.key = events.twin AND parent.time <= events.seq)"
    )
    # With no id, nothing ties a hook's report to its line in the log. The log is the fuller account.
    superseded = db.execute(
        f"DELETE FROM events AS live WHERE origin = {Origin.UNNAMED} AND session IN (SELECT session FROM outdated)"
        f" AND (session, kind) IN (SELECT session, kind FROM events WHERE origin = {Origin.LOG} AND session IN"
        f" (SELECT session FROM events JOIN outdated USING (session) WHERE origin = {Origin.UNNAMED}))"
        " RETURNING session, time"
    )
    store.outdate(db, [(session, time // SLOT_MS) for session, time in superseded])
    running_totals.reconcile(db)
    db.create_function("listed_cost", 11, prices.cost, deterministic=True)
    db.create_function("is_free", 2, prices.is_free, deterministic=True)
    with store.large_cache(db):
        _roll_up(db)
    if db.execute("SELECT 1 FROM outdated JOIN sessions ON id = session WHERE agent = 'dsh'").fetchone():
        dsh_file.add_remainders(db)
    db.execute("DELETE FROM outdated")
    store.add_to_note(db, "revision", 1)


def _roll_up(db: Connection) -> None:
    for session, slot in db.execute("SELECT session, slot FROM outdated").fetchall():
        db.execute("DELETE FROM rollups WHERE session = ? AND slot >= ?", (session, slot))
        for statement in (_ROLL_UP_RESPONSES, _ROLL_UP_OTHERS):
            db.execute(statement, (session, slot * SLOT_MS))
