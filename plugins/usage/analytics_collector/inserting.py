"""Adding rows to the table of events. A row that is there already is merged, so nothing counts twice."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from sqlite3 import Connection
from typing import Any

from msgspec.structs import astuple

from vagus.bus.topics.logs import Kind, UsageRow
from vagus.plugins.usage.analytics_collector import responses, store

#: Long statements are faster for each row, and few lengths mean few statements to prepare.
ROWS_PER_STATEMENT = (64, 8, 1)

_LITERALS = {None: "NULL", "": "''", 0: "0"}

# A response is logged again as it streams, so its counts only grow. A result may be reported again with more known.
_MERGE = """
    ON CONFLICT DO UPDATE SET
        input = CASE WHEN excluded.cache_write > cache_write THEN excluded.input
                     WHEN excluded.cache_write < cache_write THEN input ELSE max(input, excluded.input) END,
        output = max(output, excluded.output), cache_write = max(cache_write, excluded.cache_write),
        cache_write_1h = max(cache_write_1h, excluded.cache_write_1h),
        cache_read = max(cache_read, excluded.cache_read), web_searches = max(web_searches, excluded.web_searches),
        name = iif(name = 'unknown' OR (excluded.origin < origin AND excluded.name != 'unknown'), excluded.name, name),
        detail = iif(detail = '', excluded.detail, detail), model = iif(model = '', excluded.model, model),
        provider = iif(provider = '', excluded.provider, provider), cost = coalesce(excluded.cost, cost),
        region = iif(region = '', excluded.region, region),
        ms = coalesce(ms, excluded.ms), error = max(error, excluded.error), time = min(time, excluded.time),
        origin = min(origin, excluded.origin)
    WHERE excluded.output > output OR excluded.input > input OR excluded.cache_write > cache_write
        OR excluded.cache_read > cache_read OR excluded.web_searches > web_searches OR excluded.error > error
        OR (ms IS NULL AND excluded.ms IS NOT NULL) OR excluded.cost != coalesce(cost, -1)
        OR (name = 'unknown' AND excluded.name != name) OR (detail = '' AND excluded.detail != '')
        OR (model = '' AND excluded.model != '') OR (provider = '' AND excluded.provider != '')
        OR (region = '' AND excluded.region != '') OR excluded.time < time OR excluded.origin < origin
"""


def add_rows(db: Connection, rows: Sequence[UsageRow]) -> None:
    earliest: dict[int, int] = {}
    by_kind: dict[int, list[UsageRow]] = defaultdict(list)
    for row in rows:
        by_kind[row.kind].append(row)
        if row.time < earliest.get(row.session, row.time + 1):
            earliest[row.session] = row.time
    taken_back = by_kind.pop(Kind.COPY, [])
    by_kind[Kind.RESPONSE] = responses.settle(db, by_kind[Kind.RESPONSE])
    for alike in filter(None, by_kind.values()):
        _insert(db, alike)
    db.executemany("DELETE FROM events WHERE key = ?", [(row.key,) for row in taken_back])
    store.outdate(db, ((session, time // store.SLOT_MS) for session, time in earliest.items()))


def _insert(db: Connection, rows: list[UsageRow]) -> None:
    """Most columns of one kind of row are empty. Binding those would take longer than storing the rest."""
    marks: list[str] = []
    bound: list[Iterable[Any]] = []
    *columns, _same_by = zip(*map(astuple, rows), strict=True)
    for column in columns:
        if bound and column[0] in _LITERALS and column.count(column[0]) == len(column):
            marks.append(_LITERALS[column[0]])
        else:
            marks.append("?")
            bound.append(map(int, column) if isinstance(column[0], bool | Kind) else column)
    values, one = list(chain.from_iterable(zip(*bound, strict=True))), f"({', '.join(marks)})"
    start = 0
    for size in ROWS_PER_STATEMENT:
        width, into = size * len(bound), f"INTO events VALUES {', '.join([one] * size)}"
        parts = [values[at : at + width] for at in range(start, len(values) - width + 1, width)]
        # To be able to undo a merging statement, SQLite copies each page that it touches. Most rows are new.
        if parts and db.executemany(f"INSERT OR IGNORE {into}", parts).rowcount < size * len(parts):
            db.executemany(f"INSERT {into} {_MERGE}", parts)
        start += width * len(parts)
