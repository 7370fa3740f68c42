"""Tells the project's own code from library, generated and config files."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.boundary_detector.actor import BoundaryDetector

    return [BoundaryDetector]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.boundary_detector import commands

    return [commands.boundary]
