"""Reports, read from the rollups."""

import math
from collections import defaultdict
from datetime import timedelta
from sqlite3 import Connection
from typing import Any, Literal

import msgspec

from vagus.bus.topics.logs import Kind
from vagus.bus.topics.usage import Capability, Counter, Grouping, Row, Totals
from vagus.plugins.analytics_collector.days import Span
from vagus.plugins.analytics_collector.store import SLOT_MS
from vagus.plugins.toolkit.usage.rows import SKILL_TOOLS, session_label

FIGURES = f"""
    total(input), total(output), total(cache_write), total(cache_read), sum(cost), total(n * (kind = {Kind.CALL})),
    total(errors), total(n * (kind = {Kind.TURN})), count(DISTINCT session)
"""
#: Each day of the JSON list that is its parameter, joined to its rollups.
BY_DAY = (
    "json_each(?) AS day CROSS JOIN rollups ON slot >= json_extract(value, '$[0]') AND slot < "
    "json_extract(value, '$[1]')"
)
IN_SPAN = "slot >= ? AND slot < ?"
TOOLS = f"kind IN ({Kind.CALL}, {Kind.RESULT})"


def figures_of(values: Any) -> dict[str, Any]:
    fresh, out, write, read, calls, errors, turns, sessions = (int(value) for value in (*values[:4], *values[5:9]))
    return {
        "input_tokens": fresh,
        "output_tokens": out,
        "cache_write_tokens": write,
        "cache_read_tokens": read,
        "total_tokens": fresh + out + write + read,
        "cost_usd": round(values[4], 8) if values[4] is not None else None if fresh + out + write + read else 0.0,
        "tool_calls": calls,
        "tool_errors": errors,
        "error_rate": min(round(100 * errors / calls, 1), 100.0) if calls else 0.0,
        "turns": turns,
        "sessions": sessions,
    }


def day_list(db: Connection, span: Span) -> str:
    """For `BY_DAY`: the days of the span that have any usage, each with its slots."""
    days = {}
    start, end = span.slots
    while (
        slot := db.execute(f"SELECT min(slot) FROM rollups WHERE {IN_SPAN}", (start, end)).fetchone()[0]
    ) is not None:
        day = span.day_of(slot)
        start = max(span.slot_of(day + timedelta(1)), slot + 1)
        days[day.isoformat()] = (slot, start)
    return msgspec.json.encode(days).decode()


def totals(db: Connection, span: Span) -> Totals:
    return Totals(**figures_of(db.execute(f"SELECT {FIGURES} FROM rollups WHERE {IN_SPAN}", span.slots).fetchone()))


def rows_by(db: Connection, span: Span, by: Grouping, top: int | None = None) -> tuple[Row, ...]:
    if by == "day":
        found = db.execute(f"SELECT day.key, {FIGURES} FROM {BY_DAY} GROUP BY 1 ORDER BY 1", (day_list(db, span),))
        return tuple(Row(key=row[0], **figures_of(row[1:])) for row in found)
    if by == "tool":
        return _tools(db, span)[:top]
    if by == "session":
        return _sessions(db, span, top)
    known = "model != '' AND" if by == "model" else ""
    select = f"SELECT {by}, {FIGURES} FROM rollups JOIN sessions ON id = session WHERE {known} {IN_SPAN} GROUP BY 1"
    found = db.execute(select, span.slots)
    rows = [Row(key=row[0] or "unknown", **figures_of(row[1:])) for row in found]
    return tuple(sorted(rows, key=lambda row: (-(row.cost_usd or 0), -row.total_tokens, row.key))[:top])


def capability_of(tool: str, skill: str = "") -> tuple[Literal["native", "mcp", "skill"], str]:
    if tool.startswith("mcp__"):
        server, cut, name = tool[5:].rpartition("__")
        return "mcp", f"{server}/{name}" if cut else name or "unknown"
    if tool.startswith("MCP:"):  # Cursor names no server
        return "mcp", tool[4:]
    return ("skill", skill or "unknown") if tool in SKILL_TOOLS else ("native", tool)


def capabilities(db: Connection, span: Span) -> tuple[Capability, ...]:
    select = (
        f"SELECT name, detail, total(n * (kind = {Kind.CALL})), total(errors) FROM rollups WHERE {TOOLS} AND {IN_SPAN}"
        " AND (name LIKE 'mcp%' OR name LIKE 'skill') GROUP BY 1, 2"
    )
    sums: dict[tuple[Any, str], list[int]] = defaultdict(lambda: [0, 0])
    for tool, skill, calls, errors in db.execute(select, span.slots):
        both = sums[capability_of(tool, skill)]
        both[:] = both[0] + int(calls), both[1] + int(errors)
    found = [
        Capability(kind, key, calls, errors)
        for (kind, key), (calls, errors) in sums.items()
        if kind != "native" and calls + errors
    ]
    return tuple(sorted(found, key=lambda one: (-one.calls, one.key)))


def counters(db: Connection, span: Span) -> tuple[Counter, ...]:
    select = f"SELECT name, caller, sum(n) FROM counters WHERE {IN_SPAN} GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"
    return tuple(Counter(*row) for row in db.execute(select, span.slots))


def unpriced_models(db: Connection, span: Span) -> tuple[str, ...]:
    select = f"SELECT DISTINCT name FROM rollups WHERE kind = {Kind.RESPONSE} AND cost IS NULL AND {IN_SPAN} ORDER BY 1"
    return tuple(name for (name,) in db.execute(select, span.slots))


def model_of(db: Connection, session: int) -> str:
    """The one that it last used or chose."""
    select = (
        f"SELECT iif(kind = {Kind.OTHER}, name, model) AS chosen FROM rollups"
        " WHERE session = ? AND chosen NOT IN ('', 'unknown') ORDER BY slot DESC, last DESC LIMIT 1"
    )
    return str((db.execute(select, (session,)).fetchone() or [""])[0])


def _sessions(db: Connection, span: Span, top: int | None) -> tuple[Row, ...]:
    select = (
        f"SELECT session, agent, project, min(first), max(last), {FIGURES} FROM rollups JOIN sessions ON id = session"
        f" WHERE {IN_SPAN} GROUP BY 1 ORDER BY 5 DESC, 1 LIMIT ?"
    )
    return tuple(
        Row(
            key=session_label(id_),
            agent=agent,
            project=project,
            model=model_of(db, id_),
            first=first,
            last=last,
            **figures_of(rest),
        )
        for id_, agent, project, first, last, *rest in db.execute(select, (*span.slots, top or -1)).fetchall()
    )


def _tools(db: Connection, span: Span) -> tuple[Row, ...]:
    select = (
        f"SELECT name, json_group_array(ms) FROM events WHERE kind = {Kind.RESULT} AND ms IS NOT NULL AND time >= "
        "? AND time < ? GROUP BY 1"
    )
    percentiles: dict[str, dict[str, Any]] = {}
    for name, listed in db.execute(select, [slot * SLOT_MS for slot in span.slots]):
        durations = sorted(msgspec.json.decode(listed))
        percentiles[name] = {f"p{rank}_ms": durations[math.ceil(len(durations) * rank / 100) - 1] for rank in (50, 95)}
    found = db.execute(f"SELECT name, {FIGURES} FROM rollups WHERE {TOOLS} AND {IN_SPAN} GROUP BY 1", span.slots)
    rows = [
        Row(
            key=name,
            kind=capability_of(name)[0],
            **percentiles.get(name, {"p50_ms": None, "p95_ms": None}),
            **figures_of(rest),
        )
        for name, *rest in found
    ]
    return tuple(
        sorted((row for row in rows if row.tool_calls or row.tool_errors), key=lambda row: (-row.tool_calls, row.key))
    )
