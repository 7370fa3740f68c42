"""One line for Claude Code's status bar: what the session and the day cost, the context, and the last verdict."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.usage.statusline.actor import StatusLine

    return [StatusLine]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.usage.statusline import commands

    return [commands.statusline]
