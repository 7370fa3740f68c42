"""The dsh API's replies, made from the day tables. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

import vagus
from vagus.bus.topics.usage import Diagnosis, UsageSettings
from vagus.bus.topics.usage_tables import Day, DayTables, ToolDay
from vagus.plugins.usage.dsh_api.parameters import Window

PLUGIN = "dsh-plugin-usage-analytics"
PREFIX = f"/{PLUGIN}/api"
EXPORT_COLUMNS = ("kind", "key", "day", "calls", "errors", "ms", "extra")

Json = dict[str, Any]

_SUMMED = (
    "toolCalls",
    "toolErrors",
    "turns",
    "sessions",
    "tokensIn",
    "tokensOut",
    "ms",
    "msSamples",
    "mcp",
    "skills",
    "steps",
    "cacheWriteTokens",
    "cacheReadTokens",
)


def percent(part: float, whole: float) -> float:
    return min(int(1000 * part / whole + 0.5) / 10, 100) if whole else 0


def mean(ms: float, samples: float) -> int | None:
    return int(ms / samples + 0.5) if samples else None


def gaps(incomplete_days: Sequence[str]) -> Json:
    """A reply about a complete range has only the fields that the dsh plugin gave it."""
    return {"incomplete": True, "incompleteDays": incomplete_days} if incomplete_days else {}


def mark(day: str, incomplete_days: Sequence[str]) -> Json:
    return {"incomplete": True} if day in incomplete_days else {}


def _daily(tables: DayTables, incomplete_days: Sequence[str]) -> list[Day]:
    """An export says in a day's row that it is incomplete, so such a day has one even with no usage."""
    days = {day: Day(day) for day in incomplete_days} | {day.day: day for day in tables.days}
    return [days[day] for day in sorted(days)]


def days_of(tables: DayTables, window: Window) -> list[Day]:
    known = {day.day: day for day in tables.days}
    return [known.get(day) or Day(day) for day in window.days]


def series_row(day: Day) -> Json:
    counts = {"toolCalls": day.tool_calls, "toolErrors": day.tool_errors, "turns": day.turns, "sessions": day.sessions}
    return {"day": day.day, **counts, "avgMs": mean(day.ms, day.ms_samples)}


def overview(tables: DayTables, week: DayTables, window: Window, today: str, top: int) -> Json:
    rows = msgspec.to_builtins(tables.days)
    totals = {name: sum(row[name] for row in rows) for name in _SUMMED}
    totals |= {
        "errorRate": percent(totals["toolErrors"], totals["toolCalls"]),
        "avgMs": mean(totals["ms"], totals["msSamples"]),
        "last7Calls": sum(day.tool_calls for day in week.days),
    }
    now = next((day for day in week.days if day.day == today), Day(today))
    return {
        "window": {"days": len(window.days), "from": window.days[0], "to": window.days[-1]},
        "totals": totals,
        "today": {**series_row(now), "errorRate": percent(now.tool_errors, now.tool_calls)},
        "tools": tools(tables)[:top],
        "sessions": tables.sessions,
        "capabilities": capabilities(tables)[:top],
    }


def tools(tables: DayTables) -> list[Json]:
    by_name: dict[str, list[ToolDay]] = defaultdict(list)
    for row in tables.tools:
        by_name[row.tool].append(row)
    everything = sum(row.calls for row in tables.tools)
    found = [
        {
            "tool": name,
            "cap": rows[0].cap,
            **_sums(rows),
            "maxMs": max(row.max_ms for row in rows),
            "share": percent(sum(row.calls for row in rows), everything),
        }
        for name, rows in by_name.items()
    ]
    return sorted(found, key=lambda tool: (-tool["calls"], tool["tool"]))


def capabilities(tables: DayTables) -> list[Json]:
    found: dict[tuple[str, str], Json] = {}
    for row in tables.capabilities:
        sums = found.setdefault((row.type, row.key), {"type": row.type, "key": row.key, "calls": 0, "errors": 0})
        sums.update(calls=sums["calls"] + row.calls, errors=sums["errors"] + row.errors)
    return sorted(found.values(), key=lambda one: (-one["calls"], one["key"]))


def detail(tables: DayTables, window: Window, tool: str) -> Json:
    rows = {row.day: row for row in tables.tools if row.tool == tool}
    total = _sums(list(rows.values()))
    return {
        "tool": tool,
        "window": {"from": window.days[0], "to": window.days[-1]},
        "total": {"calls": total["calls"], "errors": total["errors"]},
        "series": [{"day": day, **_sums([rows[day]] if day in rows else [])} for day in window.days],
    }


def export_rows(tables: DayTables, incomplete_days: Sequence[str]) -> list[Json]:
    def row(*values: object) -> Json:
        return {column: value for column, value in zip(EXPORT_COLUMNS, values, strict=True) if value is not None}

    days = _daily(tables, incomplete_days)
    extras = (
        {"turns": day.turns, "sessions": day.sessions, "tokensIn": day.tokens_in, "tokensOut": day.tokens_out}
        | mark(day.day, incomplete_days)
        for day in days
    )
    return [
        *(
            row("daily", one.day, one.day, one.tool_calls, one.tool_errors, one.ms, extra)
            for one, extra in zip(days, extras, strict=True)
        ),
        *(
            row("tool_daily", one.tool, one.day, one.calls, one.errors, one.ms, {"cap": one.cap})
            for one in tables.tools
        ),
        *(
            row("capability_daily", one.key, one.day, one.calls, one.errors, None, {"type": one.type})
            for one in tables.capabilities
        ),
    ]


def stored_rows(tables: DayTables, incomplete_days: Sequence[str]) -> Iterable[Json]:
    for day in _daily(tables, incomplete_days):
        yield {"kind": "daily", **msgspec.to_builtins(day), **mark(day.day, incomplete_days)}
    for kind, rows in (("tool_daily", tables.tools), ("cap_daily", tables.capabilities)):
        yield from ({"kind": kind, **row} for row in msgspec.to_builtins(rows))


def settings(own: UsageSettings, mode: str) -> Json:
    named = {_camel(name): value for name, value in msgspec.structs.asdict(own).items() if name != "telemetry"}
    return {"mode": mode, **named, "layout": "single"}


def row_counts(found: Diagnosis) -> Json:
    stored = found.stored
    return {
        "daily": stored["days"],
        "tool_daily": stored["tool_days"],
        "cap_daily": stored["capability_days"],
        "sessions": stored["sessions"],
    }


def storage(found: Diagnosis) -> Json:
    done = found.activity
    return {
        "kind": "domain" if found.durable else "memory",
        "domain": f"plugin_analytics_{found.profile}",
        "layout": "single",
        "writes": done.get("writes", 0),
        "flushes": done.get("flushes", 0),
        "lastFlushAt": done.get("last_flush_at"),
        "dirtyRows": done.get("waiting", 0),
        "rows": row_counts(found),
    }


def diagnostics(found: Diagnosis, mode: str, now_ms: int, endpoints: Sequence[str]) -> Json:
    counted = ("backfilled", "events", "tool_calls", "tool_results", "sampled", "self_excluded", "dropped", "pending")
    collector = {_camel(name): found.activity.get(name, 0) for name in counted}
    stored = found.stored
    return {
        "plugin": PLUGIN,
        "version": vagus.__version__,
        "ready": True,
        "mode": mode,
        "uptimeMs": now_ms - found.started_at,
        "profileName": found.profile,
        "profileSource": found.profile_source,
        "settings": settings(found.settings, mode),
        "fence": "loopback host, same origin",
        "endpoints": endpoints,
        "storage": storage(found),
        "collector": {
            **collector,
            "adopted": stored["sessions"],
            "errors": stored["unreadable_lines"],
            "lastEventAt": found.activity.get("last_event_at"),
        },
        "meta": {
            "installId": found.install_id,
            "createdAt": found.created_at,
            "cursors": stored["positions"],
            "dropped": stored["dropped"],
            "sampled": stored["sampled"],
            "schemaVersion": 1,
        },
    }


def _sums(rows: Sequence[ToolDay]) -> Json:
    calls, errors, ms, samples = (
        sum(getattr(row, name) for row in rows) for name in ("calls", "errors", "ms", "samples")
    )
    return {"calls": calls, "errors": errors, "avgMs": mean(ms, samples)}


def _camel(name: str) -> str:
    first, *rest = name.split("_")
    return first + "".join(word.title() for word in rest)
