"""What an agent's running totals add to its logged responses: unlisted ones, such as compaction, and their cost.

A total is cumulative from a start time, and a fork goes on from its parent's. So each is compared with the total
before it, and with the responses between the two. All of it is worked out anew whenever those change.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from sqlite3 import Connection
from typing import Any, NamedTuple

from vagus.bus.topics.logs import Kind, Origin, UsageRow
from vagus.plugins.toolkit.usage.rows import MAX_TIME, key_of
from vagus.plugins.usage.analytics_collector import inserting, pauses, store

_FIGURES = "input, output, cache_write, cache_write_1h, cache_read, web_searches"
#: Usual prices as multiples of the input's. They only share a known cost out among its responses.
_WEIGHTS = (1, 5, 1.25, 0.75, 0.1, 0)

Figures = tuple[int, ...]
_NONE: Figures = (0,) * len(_WEIGHTS)


class Logged(NamedTuple):
    key: int
    time: int
    model: str
    region: str
    figures: Figures


@dataclass
class Total:
    session: int
    start: int
    time: int
    #: Responses up to this time are in it: a subagent may go on after the last line of its parent.
    until: int = MAX_TIME
    figures: dict[str, Figures] = field(default_factory=dict)
    costs: dict[str, float | None] = field(default_factory=dict)

    @property
    def order(self) -> tuple[int, int, int]:
        return self.time, sum(map(sum, self.figures.values())), self.session


@dataclass
class Period:
    """From one total to the next."""

    before: Total
    after: Total
    responses: dict[str, list[Logged]]
    growth: dict[str, Figures]
    unlisted: dict[str, Figures]


def reconcile(db: Connection) -> None:
    """For every session that is outdated, or that shares a start with one."""
    select = (
        f"SELECT session, seq, time, name, cost, {_FIGURES} FROM events WHERE kind = {Kind.TOTAL} AND seq IN"
        f" (SELECT seq FROM events JOIN outdated USING (session) WHERE kind = {Kind.TOTAL}) ORDER BY time"
    )
    families: dict[int, dict[tuple[int, int], Total]] = defaultdict(dict)
    for session, start, time, model, cost, *figures in db.execute(select).fetchall():
        total = families[start].setdefault((session, time), Total(session, start, time))
        total.figures[model], total.costs[model] = tuple(figures), cost
    for family in families.values():
        for session in {total.session for total in family.values()}:
            _reconcile_session(db, session, list(family.values()))


def _reconcile_session(db: Connection, session: int, family: list[Total]) -> None:
    responses = _responses(db, session)
    own = [total for total in family if total.session == session]
    for place, total in enumerate(own):
        total.until = _end_of_run(db, total, own[place + 1].time if place + 1 < len(own) else None)
        period = _period(own[place - 1], total, responses) if place else _first_period(db, total, family, responses)
        if period and _is_whole(db, period):
            _store(db, period)


def _responses(db: Connection, session: int) -> list[Logged]:
    """The session's own, and all that it shares with a parent or a fork, whichever of them was read first."""
    select = f"""
        WITH shared AS (
            SELECT iif(owner = :session, copies.session, owner) AS other, max(time) AS last
            FROM copies JOIN events USING (key) WHERE copies.session = :session OR owner = :session GROUP BY 1
        ), wanted AS (
            SELECT :session AS other, {MAX_TIME} AS last UNION ALL SELECT * FROM shared
        )
        SELECT key, time, name, region, {_FIGURES} FROM wanted JOIN events ON session = other AND time <= last
        WHERE kind = {Kind.RESPONSE} AND origin != {Origin.UNLISTED}
    """
    found = db.execute(select, {"session": session})
    return [Logged(key, time, name, region, tuple(figures)) for key, time, name, region, *figures in found]


def _end_of_run(db: Connection, total: Total, next_total: int | None) -> int:
    select = f"SELECT min(time) FROM events WHERE session = ? AND time > ? AND kind IN ({Kind.TURN}, {Kind.COMMAND})"
    [(next_prompt,)] = db.execute(select, (total.session, total.time))
    if next_prompt is not None and next_prompt <= (next_total or MAX_TIME):
        return int(next_prompt - 1)
    return MAX_TIME if next_total is None else total.time


def _first_period(db: Connection, total: Total, family: list[Total], responses: list[Logged]) -> Period | None:
    """A fork does not name the total that it went on from. Of its parent's, it is the one that leaves least over."""
    nothing = Total(total.session, total.start, total.start, until=total.start - 1)
    earlier = [
        Total(other.session, other.start, other.time, other.time, other.figures, other.costs)
        for other in family
        if other.order < total.order
    ]
    if not earlier:
        return _period(nothing, total, responses)
    shared = {response.key for response in responses}
    parents = {other.session for other in earlier if _last_response(db, other) in shared}
    earlier = [other for other in earlier if other.session in parents] or earlier
    periods = [_period(before, total, responses) for before in (nothing, *earlier)]
    possible = [period for period in periods if all(min(figures) >= 0 for figures in period.unlisted.values())]
    return min(possible, key=lambda period: sum(map(sum, period.unlisted.values())), default=None)


def _last_response(db: Connection, total: Total) -> int | None:
    """A fork copies at least this one, even if it was made after a compaction."""
    before = ((one.time, one.key) for one in _responses(db, total.session) if one.time <= total.time)
    return max(before, default=(0, None))[1]


def _period(before: Total, after: Total, responses: list[Logged]) -> Period:
    models = before.figures.keys() | after.figures.keys()
    growth = {
        model: _less(after.figures.get(model, _NONE), before.figures.get(model, _NONE)) for model in sorted(models)
    }
    period = Period(before, after, {model: [] for model in growth}, growth, dict(growth))
    between = [response for response in responses if before.until < response.time <= after.until]
    # A total names the model as it was asked for, and a response as it answered. Exact names are settled first.
    for response in sorted(between, key=lambda response: response.model not in growth):
        model = response.model if response.model in growth else max(growth, key=lambda one: sum(period.unlisted[one]))
        period.responses[model].append(response)
        period.unlisted[model] = _less(period.unlisted[model], response.figures)
    return period


def _is_whole(db: Connection, period: Period) -> bool:
    """Whether none of it was deleted or fell in a pause. Such usage must not come back as unlisted."""
    start, cutoff = period.before.time, store.note(db, "cutoff", 0)
    older = db.execute("SELECT 1 FROM events WHERE session = ? AND time < ?", (period.after.session, cutoff))
    was_paused = pauses.touch(pauses.stored(db), start, period.after.time)
    select = "SELECT 1 FROM interrupted WHERE session = ? AND pause BETWEEN ? AND ?"
    went_on = db.execute(select, (period.after.session, start, period.after.until)).fetchone() is not None
    return (start >= cutoff or older.fetchone() is not None) and not (was_paused or went_on)


def _store(db: Connection, period: Period) -> None:
    total = period.after
    for model, unlisted in period.unlisted.items():
        key, figures = key_of(f"unlisted {total.session} {total.time} {model}"), tuple(max(n, 0) for n in unlisted)
        region = max((one.region for one in period.responses[model]), default="")  # a total names none
        stored = db.execute(f"SELECT region, {_FIGURES} FROM events WHERE key = ?", (key,)).fetchone()
        if (region, *figures) != (stored or (region, *_NONE)):
            db.execute("DELETE FROM events WHERE key = ?", (key,))
            store.outdate(db, [(total.session, total.time // store.SLOT_MS)])
            if any(figures):
                named: dict[str, Any] = dict(zip(_FIGURES.split(", "), figures, strict=True))
                named["region"] = region
                row = UsageRow(key, Kind.RESPONSE, total.time, total.session, model, origin=Origin.UNLISTED, **named)
                inserting.add_rows(db, [row])
        cost, cost_before = total.costs.get(model), period.before.costs.get(model, 0.0)
        if cost and cost_before is not None and cost > cost_before and _weight(period.growth[model]) > 0:
            rate = (cost - cost_before) / _weight(period.growth[model])
            shares = [(rate * _weight(one.figures), one.key) for one in period.responses[model]]
            update = "UPDATE events SET cost = ?1 WHERE key = ?2 AND cost IS NOT ?1"
            db.executemany(update, [*shares, (rate * _weight(figures), key)])


def _less(figures: Figures, others: Figures) -> Figures:
    return tuple(one - other for one, other in zip(figures, others, strict=True))


def _weight(figures: Figures) -> float:
    return sum(count * weight for count, weight in zip(figures, _WEIGHTS, strict=True))
