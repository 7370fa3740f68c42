"""Usage as a file."""

import re
from datetime import UTC, date, datetime
from sqlite3 import Connection
from typing import Any

import msgspec

from vagus import codec
from vagus.bus.topics.logs import Kind
from vagus.bus.topics.usage import Export, ExportUsage, Totals, UsageReport
from vagus.plugins.toolkit.usage.rows import session_label
from vagus.plugins.usage.analytics_collector import reports
from vagus.plugins.usage.analytics_collector.days import FIRST_DAY, LAST_DAY
from vagus.plugins.usage.analytics_collector.report_text import notes_on, why_incomplete
from vagus.plugins.usage.analytics_collector.reports import MARKS
from vagus.plugins.usage.analytics_collector.selection import Selection
from vagus.plugins.usage.shared.exports import MIME_TYPES, as_csv, as_ndjson
from vagus.text import harmless

_PLACE = ("day", "agent", "project", "session", "model", "tool")
_SUMMABLE = tuple(name for name in Totals.__struct_fields__ if name not in ("error_rate", "sessions"))
_GAPS = ("sampled_out_calls", "dropped_events", "pauses", "incomplete")


def export(db: Connection, chosen: Selection, query: ExportUsage, report: UsageReport, now: float) -> Export:
    if query.by:
        rows = [{query.by: row.pop("key"), **row} for row in msgspec.to_builtins(report.rows)]
        named = [name for row in rows for name in row] or [query.by, *Totals.__struct_fields__]
        columns = list(dict.fromkeys(named))
    else:
        rows, columns = _details(db, chosen), [*_PLACE, *_SUMMABLE, *MARKS]
    moment = datetime.fromtimestamp(now, UTC)
    since, until = _days_covered(db, chosen, now)
    notes, lines, context = notes_on(report), rows, {"timezone": report.timezone}
    if report.incomplete:
        reason = why_incomplete(report, chosen.span.zone)
        notes.insert(0, f"this is incomplete: {reason}.")
        # CSV and NDJSON have only rows to say it in, so a range with no usage gets one of zeros.
        context["incomplete"] = reason
        lines = rows or [_zeros(columns, since)]
    if query.format == "json":
        document = {"generated_at": moment.isoformat(timespec="seconds"), "since": since, "until": until}
        document |= {"timezone": report.timezone, "project": query.project, "agent": query.agent}
        document |= {name: getattr(report, name) for name in ("totals", *MARKS, *_GAPS)}
        document["rows"] = rows
        content = harmless(msgspec.json.format(codec.encode(document), indent=2).decode()) + "\n"
    elif query.format == "csv":
        content = as_csv([_flat(row) | context for row in lines], [*columns, *context])
        content = "\ufeff" + content if query.bom else content
    else:
        content = as_ndjson([row | context for row in lines])
    zone = re.sub(r"[^\w+-]", "-", report.timezone.replace(":", ""))
    name = f"vagus-usage{f'-by-{query.by}' if query.by else ''}-{since}-to-{until}-{zone}.{query.format}"
    return Export(name, MIME_TYPES[query.format], content, len(rows), tuple(notes))


def _days_covered(db: Connection, chosen: Selection, now: float) -> tuple[date, date]:
    """A range with no start begins with the first usage, and one with no end goes to today."""
    span = chosen.span
    [slots] = db.execute(f"SELECT min(slot), max(slot) FROM rollups WHERE {chosen.where}")
    days = [datetime.fromtimestamp(now, span.zone).date(), *(span.day_of(slot) for slot in slots if slot is not None)]
    first = min(*days, span.last) if span.first == FIRST_DAY else span.first
    return first, max(*days, first) if span.last == LAST_DAY else span.last


def _zeros(columns: list[str], day: date) -> dict[str, Any]:
    row = {name: 0 if name in Totals.__struct_fields__ else "" for name in columns if name not in MARKS}
    return row | {"day": day.isoformat()} if "day" in row else row


def _flat(row: dict[str, Any]) -> dict[str, Any]:
    """A cell holds only the names of a list of models."""
    names = {"models": [model["key"] for model in row.get("models", ())]} | {mark: row.get(mark, ()) for mark in MARKS}
    return row | {column: " ".join(listed) for column, listed in names.items()}


def _details(db: Connection, chosen: Selection) -> list[dict[str, Any]]:
    select = (
        f"SELECT period.key, agent, project, session, iif(kind = {Kind.RESPONSE}, name, ''),"
        f" iif({reports.TOOLS}, name, ''), {reports.ANY_MARKS}, {reports.FIGURES}"
        f" FROM {reports.BY_PERIOD} JOIN sessions ON sessions.id = session"
        f" WHERE {chosen.of_sessions} GROUP BY 1, 4, 5, 6"
    )
    rows = []
    for found in db.execute(select, (reports.periods(db, chosen),)):
        place = dict(zip(_PLACE, found[:6], strict=True))
        marks = {mark: [place["model"]] if applies else [] for mark, applies in zip(MARKS, found[6:9], strict=True)}
        figures = {name: value for name, value in reports.figures_of(found[9:]).items() if name in _SUMMABLE}
        if any(figures.values()):
            rows.append(place | {"session": session_label(place["session"])} | figures | marks)
    return rows
