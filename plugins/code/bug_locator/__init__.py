"""Ranks the files where a bug may be, from its frames, its words, similar past fixes, the call graph and churn."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.code.bug_locator.actor import BugLocator

    return [BugLocator]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.code.bug_locator import commands

    return [commands.locate]
