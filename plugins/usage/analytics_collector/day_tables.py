"""The day tables, sessions and events that the dsh API shows."""

from collections import Counter, defaultdict
from sqlite3 import Connection

from vagus import Refused
from vagus.bus.topics.logs import Kind
from vagus.bus.topics.usage_tables import CapabilityDay, Day, DayTables, EventPage, Session, StoredEvent, ToolDay
from vagus.plugins.toolkit.usage.rows import session_label
from vagus.plugins.usage.analytics_collector import dsh_file, gaps
from vagus.plugins.usage.analytics_collector.days import Span
from vagus.plugins.usage.analytics_collector.reports import BY_PERIOD, capability_of, model_of, periods
from vagus.plugins.usage.analytics_collector.selection import Selection
from vagus.plugins.usage.analytics_collector.store import SLOT_MS

_COUNTED = {Kind.CALL: "tool_calls", Kind.TURN: "turns", Kind.STEP: "steps", Kind.COMMAND: "commands"}


def tabulate(db: Connection, span: Span) -> DayTables:
    days: dict[str, Counter[str]] = defaultdict(Counter)
    tools: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    capabilities: dict[tuple[str, str, str], Counter[str]] = defaultdict(Counter)
    select = (
        "SELECT period.key, kind, name, detail, sum(n), sum(errors), sum(ms), sum(samples), max(max_ms), max(last),"
        f" sum(input), sum(output), sum(cache_write), sum(cache_read) FROM {BY_PERIOD} GROUP BY 1, 2, 3, 4"
    )
    for day, kind, name, skill, n, errors, ms, samples, max_ms, last, *tokens in db.execute(
        select, (periods(db, Selection(span)),)
    ):
        calls = n * (kind == Kind.CALL)
        days[day].update(
            dict(zip(("tokens_in", "tokens_out", "cache_write_tokens", "cache_read_tokens"), tokens, strict=True))
        )
        days[day].update({"events": n, "tool_errors": errors, "ms": ms, "ms_samples": samples})
        days[day].update({_COUNTED[kind]: n} if kind in _COUNTED else {})
        days[day] |= Counter(max_ms=max_ms)
        if kind in (Kind.CALL, Kind.RESULT):
            tools[day, name].update(calls=calls, errors=errors, ms=ms, samples=samples)
            tools[day, name] |= Counter(max_ms=max_ms, last_at=last)
            capability, key = capability_of(name, skill)
            if capability != "native":
                days[day]["mcp" if capability == "mcp" else "skills"] += calls
                capabilities[day, capability, key].update(calls=calls, errors=errors)
                capabilities[day, capability, key] |= Counter(last_at=last)
    starts = [session.first for session in _sessions(db, None)]
    for start in starts:
        if span.first <= (began := span.day_of(start // SLOT_MS)) <= span.last:
            days[began.isoformat()]["sessions"] += 1
    for slot, dropped in gaps.dropped_in(db, span).items():
        days[span.day_of(slot).isoformat()]["dropped"] += dropped
    return DayTables(
        tuple(Day(day, **days[day]) for day in sorted(days)),
        tuple(ToolDay(day, tool, capability_of(tool)[0], **tools[day, tool]) for day, tool in sorted(tools)),
        tuple(CapabilityDay(day, kind, key, **sums) for (day, kind, key), sums in sorted(capabilities.items())),
        len(starts),
    )


def latest_sessions(db: Connection, limit: int) -> tuple[Session, ...]:
    return tuple(sorted(_sessions(db, limit), key=lambda one: (-one.last, one.id))[:limit])


def _sessions(db: Connection, limit: int | None) -> list[Session]:
    """With a limit, each also has its model."""
    select = (
        f"SELECT session, min(first), max(last), sum(n * (kind = {Kind.TURN})), sum(n * (kind = "
        f"{Kind.CALL})), sum(errors)"
        " FROM rollups GROUP BY 1 ORDER BY 3 DESC LIMIT ?"
    )
    pseudo = dsh_file.pseudo_sessions(db)
    rows = db.execute(select, (limit + len(pseudo) if limit else -1,)).fetchall()
    own = [
        Session(session_label(id_), first, last, turns, calls, errors, model_of(db, id_) if limit else "")
        for id_, first, last, turns, calls, errors in rows
        if id_ not in pseudo
    ]
    return [*own, *dsh_file.sessions_without_logs(db)]


def page_of_events(db: Connection, limit: int, cursor: str | None) -> EventPage:
    try:
        time, key = map(int, (cursor or f"{2**62}:0").split(":"))
        if max(abs(time), abs(key)) >= 2**63:
            raise ValueError
    except ValueError:
        raise Refused("The cursor must be the `nextCursor` of the page before.") from None
    select = (
        "SELECT key, kind, time, session, agent, name, ms, error, input, output, cache_write, cache_read FROM events"
        f" JOIN sessions ON id = session WHERE kind NOT IN ({Kind.COPY}, {Kind.OTHER}, {Kind.TOTAL})"
        " AND (time, key) < (?, ?) ORDER BY time DESC, key DESC LIMIT ?"
    )
    rows = db.execute(select, (time, key, limit + 1)).fetchall()
    events = tuple(
        StoredEvent(
            *(session_label(key), Kind(kind).name.lower(), time, session_label(session), agent),
            *(name if kind in (Kind.CALL, Kind.RESULT) else None, name if kind == Kind.RESPONSE else None),
            *(ms, bool(error), *tokens),
        )
        for key, kind, time, session, agent, name, ms, error, *tokens in rows[:limit]
    )
    return EventPage(events, f"{rows[limit - 1][2]}:{rows[limit - 1][0]}" if len(rows) > limit else None)
