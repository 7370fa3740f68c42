"""Counts every response and tool call exactly once, from logs, hooks and live events, and reports on them."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.analytics_collector.actor import AnalyticsCollector

    return [AnalyticsCollector]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.analytics_collector import commands

    return [commands.usage]
