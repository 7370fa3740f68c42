"""Gathers the other plugins' notes, and tells an agent only what is new to its conversation: usually nothing."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.agent.briefing.actor import Briefer
    from vagus.plugins.agent.briefing.alerts import AlertNotes

    return [Briefer, AlertNotes]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.agent.briefing import commands

    return [commands.stops]
