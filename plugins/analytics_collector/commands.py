"""`vagus usage`."""

import os
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, get_args

import click

from vagus import Client, Refused, pass_client
from vagus.bus.topics.usage import (
    DeleteUsage,
    ExportUsage,
    Grouping,
    Imported,
    ImportUsage,
    ReportUsage,
    Totals,
    UsageReport,
)
from vagus.bus.words import counted

if TYPE_CHECKING:
    from vagus.kernel.cli.terminal import Terminal

SHOWN_ROWS = 60
GROUPINGS = click.Choice(get_args(Grouping), case_sensitive=False)


def range_options(command: Callable[..., Any]) -> Callable[..., Any]:
    click.option("--timezone", metavar="ZONE", help="Such as Asia/Shanghai or +08:00.  [default: this machine's]")(
        command
    )
    click.option("--until", metavar="DAY", help="The last day, included.")(command)
    return click.option("--since", metavar="DAY", help="2026-01-31, today, or 7d for the last 7 days.")(command)


@click.group(invoke_without_command=True)
@click.option("--by", type=GROUPINGS, default="day", help="[default: day]")
@range_options
@pass_client
def usage(client: Client, by: Any, **span: Any) -> None:
    """Report the tokens, estimated cost and tool calls of Claude Code, Codex, Cursor and dsh, in all your projects."""
    if click.get_current_context().invoked_subcommand is None:
        client.show(client.ask(ReportUsage(by, **span)), _report_as_text)


@usage.command("import")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@pass_client
def import_logs(client: Client, paths: tuple[str, ...]) -> None:
    """Read logs, or the dsh plugin's data file. Nothing is counted twice, and deleted history comes back."""

    def as_text(terminal: "Terminal", done: Imported) -> None:
        terminal.say(
            f"Read {done.bytes_read / 1e6:,.1f} MB of {counted(done.files, 'file')}: "
            f"{counted(done.responses, 'new response')} and {counted(done.tool_calls, 'new tool call')}."
        )
        notes = {
            "lines could not be read.": done.unreadable_lines,
            "files are not logs, or could not be read.": done.skipped_files,
            "files end in half a line, which a later import reads.": done.unfinished_files,
        }
        terminal.warn([*(f"{count:,} {note}" for note, count in notes.items() if count), *done.problems])
        terminal.warn([] if done.durable else ["The disk cannot be written, so this is not stored for good."])

    client.show(client.ask(ImportUsage(tuple(os.path.abspath(os.path.expanduser(path)) for path in paths))), as_text)


@usage.command()
@click.option("--by", type=GROUPINGS, help="[default: a row for each day, session, model and tool]")
@click.option("--output", "--out", "-o", metavar="FILE", help="[default: standard output]")
@range_options
@pass_client(formats=("json", "csv", "ndjson"))
def export(client: Client, output: str | None, **options: Any) -> None:
    """Write the usage as JSON, CSV or NDJSON."""
    above = click.get_current_context().parent
    spans = {
        name: value for name, value in (above.params if above else {}).items() if name in ("since", "until", "timezone")
    }
    form: Any = client.format
    exported = client.ask(ExportUsage(form, **(spans | {name: value for name, value in options.items() if value})))
    if output is None:
        click.echo(exported.content.encode(), nl=False)
        return
    try:
        Path(output).write_text(exported.content, "utf-8")
    except OSError as error:
        raise Refused(f"{output} cannot be written: {error.strerror}.") from None
    click.echo(f"Wrote {counted(exported.rows, 'row')} to {output}.", err=True)


@usage.command()
@click.option("--confirm", prompt="This deletes the usage of every project. Type DELETE", help="The word DELETE.")
@pass_client
def delete(client: Client, confirm: str) -> None:
    """Delete all stored usage. What the logs hold up to now is not read again unless you import it."""
    client.show(
        client.ask(DeleteUsage(confirm)), lambda terminal, done: terminal.say(f"Deleted {counted(done.rows, 'event')}.")
    )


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


def _name(row: Any) -> str:
    if row.agent:
        return (
            f"{row.key[:6]} {time.strftime('%m-%d %H:%M', time.localtime(row.last / 1000))}\n {row.agent} "
            f"{Path(row.project).name}"
        )
    home = str(Path.home())
    return "~" + row.key[len(home) :] if row.key.startswith(home + os.sep) else str(row.key)


def _report_as_text(terminal: "Terminal", report: UsageReport) -> None:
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
        shown = slice(6 if report.by == "model" else 7)  # a call belongs to no model
        headings = [report.by, ">input", ">output", ">cache\nwrite", ">cache\nread", ">cost", ">calls"]
        terminal.table(
            headings[shown], [[_name(row), *_cells(row)][shown] for row in rows], ["total", *_cells(total)][shown]
        )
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
