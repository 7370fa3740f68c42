"""How a usage report looks in a terminal."""

import os
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vagus.bus.topics.usage import Totals, UsageReport
from vagus.plugins.analytics_collector.days import read_zone
from vagus.text import counted

if TYPE_CHECKING:
    from vagus import Terminal

SHOWN_ROWS = 60


def _short(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.{0 if number >= size * 99.95 else 1}f}{suffix}"
    return f"{number:.0f}"


def _duration(ms: int | None) -> str | None:
    return None if ms is None else f"{ms} ms" if ms < 1000 else f"{ms / 1000:.1f} s"


def _cells(row: Totals) -> list[object]:
    tokens = (row.input_tokens, row.output_tokens, row.cache_write_tokens, row.cache_read_tokens)
    return [*map(_short, tokens), None if row.cost_usd is None else f"${row.cost_usd:,.2f}", row.tool_calls]


def _name(row: Any, zone: tzinfo | None) -> str:
    if row.agent:
        return (
            f"{row.key[:6]} {datetime.fromtimestamp(row.last / 1000, zone):%m-%d %H:%M}\n {row.agent} "
            f"{Path(row.project).name}"
        )
    home = str(Path.home())
    return "~" + row.key[len(home) :] if row.key.startswith(home + os.sep) else str(row.key)


def report_as_text(terminal: "Terminal", report: UsageReport, timezone: str | None) -> None:
    zone = read_zone(timezone)
    total = report.totals
    rows: Any = report.rows[-SHOWN_ROWS:] if report.by == "day" else report.rows[:SHOWN_ROWS]
    if not rows:
        terminal.say("No usage was found. `vagus usage import PATH` reads logs that are kept elsewhere.")
    elif report.by == "tool":
        terminal.table(
            ["tool", ">calls", ">errors", ">rate", ">p50", ">p95"],
            [
                (
                    row.key,
                    row.tool_calls,
                    row.tool_errors,
                    f"{row.error_rate}%",
                    _duration(row.p50_ms),
                    _duration(row.p95_ms),
                )
                for row in rows
            ],
            ("total", total.tool_calls, total.tool_errors, f"{total.error_rate}%", "", ""),
        )
    else:
        headings = [report.by, ">input", ">output", ">cache\nwrite", ">cache\nread", ">cost", ">calls"]
        terminal.table(headings, [[_name(row, zone), *_cells(row)] for row in rows], ["total", *_cells(total)])
    if len(report.rows) > len(rows):
        terminal.say(
            f"The total includes {counted(len(report.rows) - len(rows), 'more row')}; --format json lists all."
        )
    if report.by == "tool" and report.capabilities:
        terminal.say()
        terminal.table(
            ["=type", "capability", ">calls", ">errors"],
            [(one.type, one.key, one.calls, one.errors) for one in report.capabilities[:SHOWN_ROWS]],
        )
    if report.counters:
        terminal.say()
        terminal.table(["counter", "caller", ">count"], [(one.name, one.caller, one.count) for one in report.counters])
    notes = {
        f"the cost leaves out models with no known price: {', '.join(report.unpriced_models)}.": report.unpriced_models,
        f"{counted(report.unreadable_lines, 'line')} of logs could not be read.": report.unreadable_lines,
        f"track() refused {counted(report.refused_counts, 'call')}, by rate or track_names.": report.refused_counts,
        f"tool calls are a {report.sample_rate:.0%} sample.": report.sample_rate < 1,
        "collecting is switched off.": not report.collecting,
        "the disk cannot be written, so new usage is only in memory.": not report.durable,
    }
    terminal.warn([*(note for note, applies in notes.items() if applies), *report.unreadable_files])
