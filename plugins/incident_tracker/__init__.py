"""Groups errors and dead controls into incidents, finds their line of source, and follows each until it is fixed."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.incident_tracker.actor import IncidentTracker

    return [IncidentTracker]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.incident_tracker import commands

    return [commands.incidents]
