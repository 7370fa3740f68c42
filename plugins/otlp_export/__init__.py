"""Sends usage totals as OTLP metrics to an endpoint that the user configured, once they have consented."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.otlp_export.actor import OtlpExport

    return [OtlpExport]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.otlp_export import commands

    return [commands.telemetry]
