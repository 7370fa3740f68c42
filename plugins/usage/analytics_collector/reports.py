"""Reports, read from the rollups."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from datetime import date, datetime, timedelta
from itertools import compress
from sqlite3 import Connection
from typing import Any, Literal

import msgspec
from msgspec.structs import replace

from vagus.bus.topics.logs import Kind
from vagus.bus.topics.usage import Capability, Counter, Grouping, ModelShare, Row, SessionOrder, Totals
from vagus.plugins.toolkit.usage.rows import SKILL_TOOLS, session_label
from vagus.plugins.usage.analytics_collector.selection import Selection, short_names
from vagus.plugins.usage.analytics_collector.store import SLOT_MS

FIGURES = f"""
    total(input), total(output), total(cache_write), total(cache_read), sum(cost), total(n * (kind = {Kind.CALL})),
    total(errors), total(n * (kind = {Kind.TURN})), count(DISTINCT session)
"""
#: Each period of the JSON object that is its parameter, joined to its rollups.
BY_PERIOD = (
    "json_each(?) AS period CROSS JOIN rollups"
    " ON slot >= json_extract(value, '$[0]') AND slot < json_extract(value, '$[1]')"
)
#: What is said of a model's cost: each field of a report, and its column in the rollups.
MARKS = {"unpriced_models": "unpriced", "agent_priced_models": "agent_priced", "local_models": "local"}
ANY_MARKS = ", ".join(f"max({column})" for column in MARKS.values())
TOOLS = f"kind IN ({Kind.CALL}, {Kind.RESULT})"

HOUR_MS = 3600 * 1000
#: A subscription's limits are counted in windows of this length. The first response opens one, from its whole hour.
BLOCK_MS = 5 * HOUR_MS

#: For a day: the name of its period, and the first day of the next. Weeks begin on Monday.
_PERIODS: dict[str, Callable[[date], tuple[str, date]]] = {
    "day": lambda day: (day.isoformat(), day + timedelta(1)),
    "week": lambda day: ((day - timedelta(day.weekday())).isoformat(), day + timedelta(7 - day.weekday())),
    "month": lambda day: (day.isoformat()[:7], (day.replace(day=28) + timedelta(4)).replace(day=1)),
}


def figures_of(values: Any) -> dict[str, Any]:
    fresh, out, write, read, calls, errors, turns, sessions = (int(value) for value in (*values[:4], *values[5:9]))
    tokens = fresh + out + write + read
    cost = values[4] if values[4] is not None or tokens else 0.0
    return {
        "input_tokens": fresh,
        "output_tokens": out,
        "cache_write_tokens": write,
        "cache_read_tokens": read,
        "total_tokens": tokens,
        "cost_usd": cost and round(cost, 8),
        "tool_calls": calls,
        "tool_errors": errors,
        "error_rate": min(round(100 * errors / calls, 1), 100.0) if calls else 0.0,
        "turns": turns,
        "sessions": sessions,
    }


def periods(db: Connection, chosen: Selection, length: str = "day") -> str:
    """For `BY_PERIOD`: the periods that have any usage, each with its slots."""
    found, span = {}, chosen.span
    start, end = span.slots
    while (slot := _first_slot(db, start, end)) is not None:
        name, next_day = _PERIODS[length](span.day_of(slot))
        start = max(span.slot_of(next_day), slot + 1)
        found[name] = (slot, min(start, end))
    return msgspec.json.encode(found).decode()


def _first_slot(db: Connection, start: int, end: int) -> int | None:
    [(slot,)] = db.execute("SELECT min(slot) FROM rollups WHERE slot >= ? AND slot < ?", (start, end))
    return None if slot is None else int(slot)


def totals(db: Connection, chosen: Selection) -> Totals:
    return Totals(**figures_of(db.execute(f"SELECT {FIGURES} FROM rollups WHERE {chosen.where}").fetchone()))


def rows_by(db: Connection, chosen: Selection, by: Grouping, order: SessionOrder = "latest") -> tuple[Row, ...]:
    if by in _PERIODS:
        source = f"{BY_PERIOD} WHERE {chosen.of_sessions}"
        return tuple(_grouped(db, "period.key", source, [periods(db, chosen, by)]).values())
    if by == "block":
        return _blocks(db, chosen)
    if by == "tool":
        return _tools(db, chosen)
    if by == "session":
        return _sessions(db, chosen, order)
    known = "model != ''" if by == "model" else "1"
    rows = _grouped(db, by, f"rollups JOIN sessions ON id = session WHERE {known} AND {chosen.where}").values()
    ranked = sorted(rows, key=_costliest)
    if by == "project":
        names = short_names({row.key for row in ranked})
        return tuple(replace(row, project_name=names[row.key]) for row in ranked)
    return tuple(replace(row, models=msgspec.UNSET) if by == "model" else row for row in ranked)


def _grouped(db: Connection, key: str, source: str, parameters: Sequence[object] = ()) -> dict[Any, Row]:
    """A row for each value of `key`, with its models."""
    models: dict[Any, list[ModelShare]] = defaultdict(list)
    marked: dict[Any, dict[str, Any]] = defaultdict(lambda: dict.fromkeys(MARKS, ()))
    select = f"SELECT {key}, model, {ANY_MARKS}, {FIGURES} FROM {source} AND model != '' GROUP BY 1, 2"
    for name, model, *values in db.execute(select, parameters):
        models[name].append(ModelShare(key=model, **figures_of(values[len(MARKS) :])))
        for mark in compress(MARKS, values):
            marked[name][mark] += (model,)
    return {
        name: Row(
            key=str(name or "unknown"),
            **figures_of(figures),
            **marked[name],
            models=tuple(sorted(models[name], key=_costliest)),
        )
        for name, *figures in db.execute(f"SELECT {key}, {FIGURES} FROM {source} GROUP BY 1 ORDER BY 1", parameters)
    }


def _costliest(row: Row | ModelShare) -> tuple[float, int, str]:
    return -(row.cost_usd or 0), -row.total_tokens, row.key


def _blocks(db: Connection, chosen: Selection) -> tuple[Row, ...]:
    """Each agent has its own windows, which all of its projects share."""
    windows: dict[str, dict[int, tuple[int, int]]] = defaultdict(dict)
    ends: dict[str, int] = {}
    responded = f"rollups JOIN sessions ON id = session WHERE kind = {Kind.RESPONSE}"
    for slot, agent in db.execute(f"SELECT DISTINCT slot, agent FROM {responded} ORDER BY 1"):
        if slot >= ends.get(agent, 0):
            start = slot * SLOT_MS // HOUR_MS * HOUR_MS
            ends[agent] = (start + BLOCK_MS) // SLOT_MS
            windows[agent][start] = (start // SLOT_MS, ends[agent])
    rows = []
    source = f"{BY_PERIOD} JOIN sessions ON sessions.id = session WHERE agent = ? AND {chosen.where}"
    for agent, slots in windows.items():
        parameters = (msgspec.json.encode(slots).decode(), agent)
        found = _grouped(db, "period.key", source, parameters)
        select = f"SELECT period.key, min(first), max(last) FROM {source} AND kind = {Kind.RESPONSE} GROUP BY 1"
        for start, first, last in db.execute(select, parameters):
            key = datetime.fromtimestamp(int(start) / 1000).astimezone(chosen.span.zone).isoformat(timespec="minutes")
            rows.append(replace(found[start], key=key, agent=agent, first=first, last=last, end=int(start) + BLOCK_MS))
    return tuple(sorted(rows, key=lambda row: (row.end, row.agent)))


def with_pace(block: Row, now: int) -> Row:
    """The current block gets its time left, and its burn rate from its first response to its latest."""
    assert isinstance(block.end, int) and isinstance(block.first, int) and isinstance(block.last, int)
    if not block.end - BLOCK_MS <= now < block.end:
        return block
    minutes = (block.last - block.first) / 60_000
    return replace(
        block,
        minutes_left=math.ceil((block.end - now) / 60_000),
        tokens_per_minute=round(block.total_tokens / minutes, 1) if minutes else None,
        cost_per_hour=round(block.cost_usd / minutes * 60, 4) if minutes and block.cost_usd is not None else None,
    )


def capability_of(tool: str, skill: str = "") -> tuple[Literal["native", "mcp", "skill"], str]:
    if tool.startswith("mcp__"):
        server, cut, name = tool[5:].rpartition("__")
        return "mcp", f"{server}/{name}" if cut else name or "unknown"
    if tool.startswith("MCP:"):  # Cursor names no server
        return "mcp", tool[4:]
    return ("skill", skill or "unknown") if tool in SKILL_TOOLS else ("native", tool)


def capabilities(db: Connection, chosen: Selection) -> tuple[Capability, ...]:
    select = (
        f"SELECT name, detail, total(n * (kind = {Kind.CALL})), total(errors) FROM rollups"
        f" WHERE {TOOLS} AND {chosen.where} AND (name LIKE 'mcp%' OR name LIKE 'skill') GROUP BY 1, 2"
    )
    sums: dict[tuple[Any, str], list[int]] = defaultdict(lambda: [0, 0])
    for tool, skill, calls, errors in db.execute(select):
        both = sums[capability_of(tool, skill)]
        both[:] = both[0] + int(calls), both[1] + int(errors)
    found = [
        Capability(kind, key, calls, errors)
        for (kind, key), (calls, errors) in sums.items()
        if kind != "native" and calls + errors
    ]
    return tuple(sorted(found, key=lambda one: (-one.calls, one.key)))


def counters(db: Connection, chosen: Selection) -> tuple[Counter, ...]:
    """They belong to no project or agent."""
    select = f"SELECT name, caller, sum(n) FROM counters WHERE {chosen.where} GROUP BY 1, 2 ORDER BY 3 DESC, 1, 2"
    return tuple(Counter(*row) for row in db.execute(select)) if chosen.sessions is None else ()


def marked_models(db: Connection, chosen: Selection) -> dict[str, tuple[str, ...]]:
    select = f"SELECT model, {ANY_MARKS} FROM rollups WHERE kind = {Kind.RESPONSE} AND {chosen.where} GROUP BY 1"
    models = sorted(db.execute(select))
    return {mark: tuple(row[0] for row in models if row[place]) for place, mark in enumerate(MARKS, 1)}


def sampled_out_calls(db: Connection, chosen: Selection) -> int:
    select = f"SELECT count(*) FROM sampled_out WHERE {chosen.where} AND key NOT IN (SELECT key FROM events)"
    return int(db.execute(select).fetchone()[0])


def model_of(db: Connection, session: int) -> str:
    """The one that it last used or chose."""
    select = (
        f"SELECT iif(kind = {Kind.OTHER}, name, model) AS chosen FROM rollups"
        " WHERE session = ? AND chosen NOT IN ('', 'unknown') ORDER BY slot DESC, last DESC LIMIT 1"
    )
    return str((db.execute(select, (session,)).fetchone() or [""])[0])


def _sessions(db: Connection, chosen: Selection, order: SessionOrder) -> tuple[Row, ...]:
    source = f"rollups JOIN sessions ON id = session WHERE {chosen.where}"
    found = _grouped(db, "session", source)
    names = short_names({project for (project,) in db.execute("SELECT DISTINCT project FROM sessions")})
    select = f"SELECT session, agent, project, min(first), max(last) FROM {source} GROUP BY 1 ORDER BY 5 DESC, 1"
    rows = [
        replace(
            found[id_],
            key=session_label(id_),
            agent=agent,
            project=project,
            project_name=names[project],
            model=model_of(db, id_),
            first=first,
            last=last,
        )
        for id_, agent, project, first, last in db.execute(select).fetchall()
    ]
    return tuple(sorted(rows, key=_costliest) if order == "cost" else rows)


def _tools(db: Connection, chosen: Selection) -> tuple[Row, ...]:
    select = (
        f"SELECT name, json_group_array(ms) FROM events WHERE kind = {Kind.RESULT} AND ms IS NOT NULL"
        f" AND time >= ? AND time < ? AND {chosen.of_sessions} GROUP BY 1"
    )
    percentiles: dict[str, dict[str, Any]] = defaultdict(lambda: {"p50_ms": None, "p95_ms": None})
    for name, listed in db.execute(select, [slot * SLOT_MS for slot in chosen.span.slots]):
        durations = sorted(msgspec.json.decode(listed))
        percentiles[name] = {f"p{rank}_ms": durations[math.ceil(len(durations) * rank / 100) - 1] for rank in (50, 95)}
    found = db.execute(f"SELECT name, {FIGURES} FROM rollups WHERE {TOOLS} AND {chosen.where} GROUP BY 1")
    rows = [
        Row(key=name, kind=capability_of(name)[0], **percentiles[name], **figures_of(rest)) for name, *rest in found
    ]
    used = (row for row in rows if row.tool_calls or row.tool_errors)
    return tuple(sorted(used, key=lambda row: (-row.tool_calls, row.key)))
