"""`vagus usage`."""

import os
from collections.abc import Callable
from functools import partial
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
)
from vagus.plugins.analytics_collector.report_text import report_as_text
from vagus.text import counted

if TYPE_CHECKING:
    from vagus import Terminal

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
        client.show(client.ask(ReportUsage(by, **span)), partial(report_as_text, timezone=span["timezone"]))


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
        notes = (
            (done.unreadable_lines, "line", "could not be read."),
            (done.skipped_files, "file", "could not be read as a log."),
            (done.unfinished_files, "file", "ended in half a line, which a later import reads."),
        )
        terminal.warn([*(f"{counted(count, noun)} {note}" for count, noun, note in notes if count), *done.problems])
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
