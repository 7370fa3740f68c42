"""Bringing the rollups up to date with the events. Reports read only the rollups, apart from percentiles."""

from sqlite3 import Connection

from vagus.bus.topics.logs import Kind, Origin
from vagus.plugins.analytics_collector import dsh_file, running_totals, store
from vagus.plugins.analytics_collector.prices import Prices
from vagus.plugins.analytics_collector.store import SLOT_MS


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
    db.create_function("listed_cost", 10, prices.cost, deterministic=True)
    with store.large_cache(db):
        _roll_up(db)
    if db.execute("SELECT 1 FROM outdated JOIN sessions ON id = session WHERE agent = 'dsh'").fetchone():
        dsh_file.add_remainders(db)
    db.execute("DELETE FROM outdated")
    store.add_to_note(db, "revision", 1)


def _roll_up(db: Connection) -> None:
    for session, slot in db.execute("SELECT session, slot FROM outdated").fetchall():
        db.execute("DELETE FROM rollups WHERE session = ? AND slot >= ?", (session, slot))
        db.execute(
            f"""
            WITH priced AS MATERIALIZED (
                SELECT *, CASE WHEN kind = {Kind.RESPONSE} THEN listed_cost(
                    name, detail, time, input, output, cache_write, cache_write_1h, cache_read, web_searches, provider
                ) END AS listed
                FROM events WHERE session = ? AND time >= ? AND kind NOT IN ({Kind.COPY}, {Kind.TOTAL})
            )
            INSERT INTO rollups SELECT time / {SLOT_MS}, session, kind, name, iif(kind = {Kind.RESPONSE}, '', detail),
                count(*), sum(error), total(ms), count(ms), coalesce(max(ms), 0), min(time), max(time),
                sum(input), sum(output), sum(cache_write), sum(cache_read), sum(coalesce(listed, cost)),
                iif(kind = {Kind.RESPONSE}, name, model),
                max(listed IS NULL AND cost IS NULL AND input + output + cache_write + cache_read > 0),
                max(listed IS NULL AND cost IS NOT NULL)
            FROM priced GROUP BY 1, 3, 4, 5, 18
            """,
            (session, slot * SLOT_MS),
        )
