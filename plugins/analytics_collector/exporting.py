"""Usage as a file."""

from datetime import UTC, datetime
from sqlite3 import Connection
from typing import Any

import msgspec

from vagus import codec
from vagus.bus.topics.logs import Kind
from vagus.bus.topics.usage import Export, ExportUsage, Totals
from vagus.plugins.analytics_collector import reports
from vagus.plugins.analytics_collector.days import Span
from vagus.plugins.toolkit.usage.exports import MIME_TYPES, as_csv, as_ndjson
from vagus.plugins.toolkit.usage.rows import session_label
from vagus.text import harmless

_PLACE = ("day", "agent", "project", "session", "model", "tool")
_SUMMABLE = tuple(name for name in Totals.__struct_fields__ if name not in ("error_rate", "sessions"))


def export(db: Connection, span: Span, query: ExportUsage, now: float) -> Export:
    if query.by:
        found = msgspec.to_builtins(reports.rows_by(db, span, query.by))
        rows = [{query.by: row.pop("key"), **row} for row in found]
        columns = list(rows[0] if rows else (query.by, *Totals.__struct_fields__))
    else:
        rows, columns = _details(db, span), [*_PLACE, *_SUMMABLE]
    moment = datetime.fromtimestamp(now, UTC)
    if query.format == "json":
        document = {
            "generated_at": moment.isoformat(timespec="seconds"),
            "totals": reports.totals(db, span),
            "rows": rows,
        }
        content = msgspec.json.format(codec.encode(document), indent=2).decode() + "\n"
    else:
        content = as_csv(rows, columns) if query.format == "csv" else as_ndjson(rows)
    return Export(f"vagus-usage-{moment.date()}.{query.format}", MIME_TYPES[query.format], harmless(content), len(rows))


def _details(db: Connection, span: Span) -> list[dict[str, Any]]:
    select = (
        f"SELECT day.key, agent, project, session, iif(kind = {Kind.RESPONSE}, name, ''), "
        f"iif({reports.TOOLS}, name, ''),"
        f" {reports.FIGURES} FROM {reports.BY_DAY} JOIN sessions ON sessions.id = session GROUP BY 1, 4, 5, 6"
    )
    rows = []
    for day, agent, project, session, model, tool, *values in db.execute(select, (reports.day_list(db, span),)):
        figures = {name: value for name, value in reports.figures_of(values).items() if name in _SUMMABLE}
        if any(figures.values()):
            rows.append(
                dict(zip(_PLACE, (day, agent, project, session_label(session), model, tool), strict=True)) | figures
            )
    return rows
