"""Says whose code a path is: the user's, a library's, a generator's, or configuration.

Hotspots, the index and the briefing all ask, so that they speak only of code that a person maintains.
"""

from typing import TYPE_CHECKING

from vagus import Actor, hookimpl

if TYPE_CHECKING:
    import click


@hookimpl
def vagus_actors() -> list[type[Actor]]:
    from vagus.plugins.boundary_detector.actor import BoundaryDetector

    return [BoundaryDetector]


@hookimpl
def vagus_commands() -> list["click.Command"]:
    from vagus.plugins.boundary_detector.commands import boundary

    return [boundary]
