"""Tells the project's own code from library, generated and config files."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.code.boundary_detector.actor import BoundaryDetector
    from vagus.plugins.code.boundary_detector.notes import BoundaryNotes

    return [BoundaryDetector, BoundaryNotes]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.code.boundary_detector import commands

    return [commands.boundary]
