"""`vagus statusline`."""

import os
import sys

import click

from vagus import Client, pass_client
from vagus.bus.topics.usage import DrawStatusLine


@click.command()
@pass_client
def statusline(client: Client) -> None:
    """Print one line for Claude Code's status bar. Claude Code describes the session on standard input."""
    given = "" if sys.stdin.isatty() else sys.stdin.buffer.read().decode(errors="replace")
    drawn = client.ask(DrawStatusLine(given, os.environ.get("TZ", "")))
    client.show(drawn, lambda terminal, line: terminal.say(line.out.rstrip()))
