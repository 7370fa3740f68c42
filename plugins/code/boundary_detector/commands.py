"""`vagus boundary`."""

import os
from typing import TYPE_CHECKING

import click

from vagus import Client, pass_client
from vagus.bus.topics.code import Boundary, DetectBoundary

if TYPE_CHECKING:
    from vagus import Terminal


@click.command()
@click.argument("path")
@click.option("--config", metavar="FILE", help="Rules to use in place of config/boundaries.yaml.")
@pass_client
def boundary(client: Client, path: str, config: str | None) -> None:
    """Say whether a file, or each file in a folder, is user, library, generated or config code."""
    if config and os.path.isfile(config):
        config = os.path.abspath(config)
    client.show(client.ask(DetectBoundary(client.path(path), config=config)), _as_text)


def _as_text(terminal: "Terminal", found: Boundary) -> None:
    if found.error:
        terminal.say(found.message)
    elif found.files:
        terminal.table(["file", "=type", "rule"], [(one.file, one.type, one.matched_rule) for one in found.files])
    else:
        terminal.say(f"{found.file}: {found.type}", "bold")
        terminal.say(f"{found.reason} (rule {found.matched_rule}, confidence {found.confidence:.0%})")
