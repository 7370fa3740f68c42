"""Groups errors and dead controls into incidents, finds their line of source, and follows each until it is fixed."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.check.incident_tracker.actor import IncidentTracker
    from vagus.plugins.toolkit.needs import warn_without

    return [
        IncidentTracker,
        warn_without("change_tracker", say("without.blame", "incident_tracker blames no change and holds no stop")),
    ]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.check.incident_tracker import commands

    return [commands.incidents]
