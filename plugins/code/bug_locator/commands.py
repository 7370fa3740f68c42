"""`vagus locate`."""

import contextlib
from typing import TYPE_CHECKING

import click

from vagus import Client, NoAnswerer, pass_client, read_input
from vagus.bus.topics.code import BugLocations, LocateBug
from vagus.bus.topics.index import ManageIndex
from vagus.text import decode_text

if TYPE_CHECKING:
    from vagus import Terminal


@click.command()
@click.argument("text", nargs=-1, required=True)
@click.option("--top", "--top-n", type=click.IntRange(1, 50), default=5, help="How many files.  [default: 5]")
@pass_client
def locate(client: Client, text: tuple[str, ...], top: int) -> None:
    """Rank the files where a bug may be, from its description or stack trace. - reads standard input."""
    report = decode_text(read_input("-", 2**20)) if text == ("-",) else " ".join(text)
    if client.daemon():
        with contextlib.suppress(NoAnswerer):
            client.ask(ManageIndex("build"))
    client.show(client.ask(LocateBug(report, top)), _as_text)


def _as_text(terminal: "Terminal", found: BugLocations) -> None:
    rows = [
        (f"{one.confidence:.0%}", f"{one.file_path}:{one.line_range[0]}  {one.symbol or ''}\n{one.reason}\n")
        for one in found.candidates
    ]
    if rows:
        terminal.table([">odds", "place, and why"], rows)
    else:
        terminal.say("Nothing in this project matches.")
    terminal.warn(found.warnings)
