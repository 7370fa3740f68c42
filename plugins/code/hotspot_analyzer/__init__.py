"""Ranks files by how often they change times how complex they are.

It also tells other plugins about one file: its rank, what changes with it, its last commit, the function at a line.
"""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.code.hotspot_analyzer.actor import HotspotAnalyzer
    from vagus.plugins.code.hotspot_analyzer.notes import PartnerNotes
    from vagus.plugins.toolkit.needs import warn_without

    return [
        HotspotAnalyzer,
        PartnerNotes,
        warn_without("code_parser", say("without.complexity", "hotspot_analyzer measures no complexity")),
    ]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.code.hotspot_analyzer import commands

    return [commands.hotspots, commands.complexity]
