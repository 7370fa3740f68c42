"""Plans what the probes try after a change, compares each run with the earlier ones, and gives the verdict.

It knows no browser and no tool. Each of those is a probe, which answers the queries in `vagus.bus.topics.probes`.
"""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.check.app_check.actor import AppCheck
    from vagus.plugins.check.app_check.base.actor import SideCheck
    from vagus.plugins.toolkit.needs import warn_without

    return [
        AppCheck,
        SideCheck,
        warn_without("change_tracker", say("without.verdict", "app_check gives no verdict")),
        warn_without("incident_tracker", say("without.verdict", "app_check gives no verdict")),
    ]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.check.app_check import commands

    return [commands.check]
