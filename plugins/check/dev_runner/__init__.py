"""`vagus run -- COMMAND`: runs a dev server as if vagus were not there, and reads its URL, reloads and errors."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.check.dev_runner.actor import DevRunner

    return [DevRunner]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.check.dev_runner import commands

    return [commands.run]
