"""Sends usage totals as OTLP metrics to an endpoint that the user configured, once they have consented."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.toolkit.needs import warn_without
    from vagus.plugins.usage.otlp_export.actor import OtlpExport

    return [
        OtlpExport,
        warn_without("analytics_collector", say("without.usage_export", "otlp_export has no usage to send")),
    ]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.usage.otlp_export import commands

    return [commands.telemetry]
