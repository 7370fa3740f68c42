"""Counts every response and tool call exactly once, from logs, hooks and live events, and reports on them."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.usage.analytics_collector.actor import AnalyticsCollector

    return [AnalyticsCollector]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.usage.analytics_collector import commands

    return [commands.usage]
