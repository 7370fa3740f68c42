"""Ranks the files where a bug may be, from its frames, its words, similar past fixes, the call graph and churn."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.bug_locator.actor import BugLocator

    return [BugLocator]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.bug_locator import commands

    return [commands.locate]
