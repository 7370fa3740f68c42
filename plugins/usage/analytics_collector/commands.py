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
    SessionOrder,
    UpdatePrices,
)
from vagus.plugins.usage.analytics_collector.report_text import report_as_text
from vagus.plugins.usage.shared.zones import read_zone
from vagus.text import counted, harmless

if TYPE_CHECKING:
    from vagus import Terminal

GROUPINGS = click.Choice(get_args(Grouping), case_sensitive=False)
_REPORT_OPTIONS = (
    click.option("--since", metavar="DAY", help="2026-01-31, today, or 7d for the last 7 days."),
    click.option("--until", metavar="DAY", help="The last day, included."),
    click.option("--timezone", metavar="ZONE", help="Such as Asia/Shanghai or +08:00.  [default: yours]"),
    click.option("--project", metavar="NAME", help="One project: the end of its path, or a folder such as ."),
    click.option("--agent", metavar="NAME", help="One agent, such as claude."),
    click.option(
        "--sort",
        type=click.Choice(get_args(SessionOrder), case_sensitive=False),
        help="The order of sessions.  [default: cost in a table, else latest]",
    ),
)


def report_options(command: Callable[..., Any]) -> Callable[..., Any]:
    for option in reversed(_REPORT_OPTIONS):
        option(command)
    return command


def _given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value} | {"caller_tz": os.environ.get("TZ", "")}


@click.group(invoke_without_command=True)
@click.option("--by", type=GROUPINGS, help="[default: day]")
@report_options
@pass_client
def usage(client: Client, **options: Any) -> None:
    """Report the tokens, estimated cost and tool calls of your coding agents, in all your projects."""
    if click.get_current_context().invoked_subcommand is None:
        options["sort"] = options["sort"] or ("cost" if client.format == "text" else "latest")
        query = ReportUsage(**_given(options))
        zone, is_filtered = read_zone(query.timezone), bool(query.project or query.agent)
        client.show(client.ask(query), partial(report_as_text, zone=zone, is_filtered=is_filtered))


@usage.command("import")
@click.argument("paths", nargs=-1, metavar="[PATH]...")
@pass_client
def import_logs(client: Client, paths: tuple[str, ...]) -> None:
    """Read logs, or the dsh plugin's data file. Nothing is counted twice, or from while collecting was off."""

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
        terminal.warn(["what happened while collecting was off stays out."] if done.skipped_pauses else [])
        terminal.warn([] if done.durable else ["The disk cannot be written, so this is not stored for good."])

    client.show(client.ask(ImportUsage(tuple(os.path.abspath(os.path.expanduser(path)) for path in paths))), as_text)


@usage.command()
@click.option("--by", type=GROUPINGS, help="[default: a row for each day, session, model and tool]")
@click.option("--output", "--out", "-o", metavar="FILE", help="[default: standard output]")
@click.option("--bom", is_flag=True, help="Begin CSV with the byte order mark that Excel needs.")
@report_options
@pass_client(formats=("json", "csv", "ndjson"))
def export(client: Client, output: str | None, bom: bool, **options: Any) -> None:
    """Write the usage as JSON, CSV or NDJSON."""
    above = click.get_current_context().parent
    inherited = {name: above.params.get(name) for name in options if name != "by"} if above else {}
    form: Any = client.format
    exported = client.ask(ExportUsage(form, bom=bom, **_given(inherited) | _given(options)))
    if output is None:
        click.echo(exported.content.encode(), nl=False)
    else:
        try:
            Path(output).write_text(exported.content, "utf-8")
        except OSError as error:
            raise Refused(f"{output} cannot be written: {error.strerror}.") from None
        click.echo(harmless(f"Wrote {counted(exported.rows, 'row')} to {output}."), err=True)
    for note in exported.notes:
        click.echo(harmless(f"note: {note}"), err=True)


@usage.command("update-prices")
@pass_client
def update_prices(client: Client) -> None:
    """Download the latest prices of genai-prices, and apply them to all history. Nothing of yours is sent."""
    client.show(
        client.ask(UpdatePrices()),
        lambda terminal, done: terminal.say(f"The prices of {counted(done.models, 'model')} are up to date."),
    )


@usage.command()
@click.option("--confirm", prompt="This deletes the usage of every project. Type DELETE", help="The word DELETE.")
@pass_client
def delete(client: Client, confirm: str) -> None:
    """Delete all stored usage, and keep the settings. What the logs hold now is read again only if you import it."""
    client.show(
        client.ask(DeleteUsage(confirm)), lambda terminal, done: terminal.say(f"Deleted {counted(done.rows, 'event')}.")
    )
