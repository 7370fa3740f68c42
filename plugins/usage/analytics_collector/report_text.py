"""How a usage report looks in a terminal."""

import os
from datetime import datetime, tzinfo
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vagus.bus.topics.usage import Pause, Totals, UsageReport
from vagus.plugins.usage.shared.dollars import dollars
from vagus.text import counted

if TYPE_CHECKING:
    from vagus import Terminal

SHOWN_ROWS = 60
SHOWN_PAUSES = 3
_OLDEST_FIRST = ("day", "week", "month", "block")


def report_as_text(terminal: "Terminal", report: UsageReport, zone: tzinfo | None, *, is_filtered: bool) -> None:
    rows: Any = report.rows[-SHOWN_ROWS:] if report.by in _OLDEST_FIRST else report.rows[:SHOWN_ROWS]
    if not rows:
        terminal.say(_why_empty(report, is_filtered))
    elif report.by == "tool":
        _tool_table(terminal, rows, report.totals)
    else:
        _cost_table(terminal, rows, report, zone)
    if len(report.rows) > len(rows):
        terminal.say(
            f"The total includes {counted(len(report.rows) - len(rows), 'more row')}; --format json lists all."
        )
    for block in (row for row in rows if row.minutes_left):
        terminal.say(_pace(block))
    if report.by == "tool" and report.capabilities:
        terminal.say()
        terminal.table(
            ["=type", "capability", ">calls", ">errors"],
            [(one.type, one.key, one.calls, one.errors) for one in report.capabilities[:SHOWN_ROWS]],
        )
    if report.counters:
        terminal.say()
        terminal.table(["counter", "caller", ">count"], [(one.name, one.caller, one.count) for one in report.counters])
    terminal.say(f"Time zone: {report.timezone}")
    if report.incomplete:  # not a note, which would be lost when the table is piped
        terminal.say(f"Incomplete: {why_incomplete(report, zone)}.")
    terminal.warn(notes_on(report))


def notes_on(report: UsageReport) -> list[str]:
    unpriced, agent_priced = ", ".join(report.unpriced_models), ", ".join(report.agent_priced_models)
    notes = {
        f"the cost (+) leaves out models with no known price: {unpriced}. Try `vagus usage update-prices`.": unpriced,
        f"the cost (*) is the agent's own figure for models with no known price: {agent_priced}.": agent_priced,
        f"models that run locally cost nothing: {', '.join(report.local_models)}.": report.local_models,
        f"{counted(report.unreadable_lines, 'line')} of logs could not be read.": report.unreadable_lines,
        f"track() refused {counted(report.refused_counts, 'call')}, by rate or track_names.": report.refused_counts,
        f"tool calls are a {100 * report.sample_rate:g}% sample.": report.sample_rate < 1,
        f"sampling left out {counted(report.sampled_out_calls, 'tool call')}.": report.sampled_out_calls,
        "collecting is switched off.": not report.collecting,
        "the disk cannot be written, so new usage is only in memory.": not report.durable,
    }
    return [*(note for note, applies in notes.items() if applies), *report.unreadable_files]


def why_incomplete(report: UsageReport, zone: tzinfo | None) -> str:
    reasons = []
    if report.dropped_events:
        dropped = counted(report.dropped_events, "live event")
        reasons.append(f"{dropped} could not be counted, past max_events_per_day or another limit")
    if report.pauses:
        times = [_pause(pause, zone) for pause in report.pauses[-SHOWN_PAUSES:]]
        if earlier := len(report.pauses) - len(times):
            times.append(f"and {counted(earlier, 'time')} before")
        reasons.append(f"collecting was off {', '.join(times)}")
    return "; ".join(reasons)


def _pause(pause: Pause, zone: tzinfo | None) -> str:
    def moment(time: int) -> str:
        return f"{datetime.fromtimestamp(time / 1000, zone):%Y-%m-%d %H:%M}"

    return f"from {moment(pause.start)} to {'now' if pause.end is None else moment(pause.end)}"


def _why_empty(report: UsageReport, is_filtered: bool) -> str:
    if report.unreadable_files:
        return f"There is no usage to show, and {counted(len(report.unreadable_files), 'log')} could not be read."
    if is_filtered:
        return "No usage matches. `vagus usage --by project` and `--by agent` list the names."
    return "No usage was found. `vagus usage import PATH` reads logs that are kept elsewhere."


def _tool_table(terminal: "Terminal", rows: Any, total: Totals) -> None:
    def counts(row: Totals) -> tuple[object, ...]:
        return row.tool_calls, row.tool_errors, f"{row.error_rate}%"

    terminal.table(
        ["tool", ">calls", ">errors", ">rate", ">p50", ">p95"],
        [(row.key, *counts(row), _duration(row.p50_ms), _duration(row.p95_ms)) for row in rows],
        ("total", *counts(total), "", ""),
    )


def _cost_table(terminal: "Terminal", rows: Any, report: UsageReport, zone: tzinfo | None) -> None:
    lines = []
    for row in rows:
        name, models = _name(row, report.by, zone), list(row.models or ())
        if report.by == "model":
            name = _model_name(row, row)
        if len(models) == 1:  # its figures are the row's
            name += f"\n {_model_name(models[0], row)}"
        lines.append([name, *_cells(row, row.unpriced_models, row.agent_priced_models)])
        for model in models if len(models) > 1 else ():
            marks = (model.key in row.unpriced_models, model.key in row.agent_priced_models)
            lines.append([f" {_model_name(model, row)}", *_cells(model, *marks)])
    headings = [report.by, ">input", ">output", ">cache\nwrite", ">cache\nread", ">cost", ">calls"]
    terminal.table(
        headings, lines, ["total", *_cells(report.totals, report.unpriced_models, report.agent_priced_models)]
    )


def _model_name(model: Any, row: Any) -> str:
    if model.key not in row.local_models:
        return str(model.key)
    return f"{model.key} ({'partly local' if model.cost_usd else 'local'})"


def _cells(row: Totals, unpriced: object, agent_priced: object) -> list[object]:
    tokens = (row.input_tokens, row.output_tokens, row.cache_write_tokens, row.cache_read_tokens)
    marks = ("*" if agent_priced else "") + ("+" if unpriced else "")
    return [*map(_short, tokens), None if row.cost_usd is None else dollars(row.cost_usd) + marks, row.tool_calls]


def _name(row: Any, by: str, zone: tzinfo | None) -> str:
    if by == "session":
        return f"{row.key}\n {datetime.fromtimestamp(row.last / 1000, zone):%m-%d %H:%M} {row.agent} {row.project_name}"
    if by == "block":
        return f"{datetime.fromisoformat(row.key):%Y-%m-%d %H:%M} {row.agent}"
    home = str(Path.home())
    return "~" + row.key[len(home) :] if row.key.startswith(home + os.sep) else str(row.key)


def _pace(block: Any) -> str:
    hours, minutes = divmod(block.minutes_left, 60)
    left = f"The current block of {block.agent} has {hours} h {minutes} min left"
    if block.tokens_per_minute is None:
        return f"{left}."
    cost = (
        ""
        if block.cost_per_hour is None
        else f", {dollars(block.cost_per_hour)}{'+' * bool(block.unpriced_models)} an hour"
    )
    return f"{left}.\nIts burn rate is {_short(block.tokens_per_minute)} tokens a minute{cost}."


def _short(number: float) -> str:
    for size, suffix in ((1e9, "B"), (1e6, "M"), (1e3, "k")):
        if number >= size * 0.9995:
            return f"{number / size:.{0 if number >= size * 99.95 else 1}f}{suffix}"
    return f"{number:.0f}"


def _duration(ms: int | None) -> str | None:
    return None if ms is None else f"{ms} ms" if ms < 1000 else f"{ms / 1000:.1f} s"
