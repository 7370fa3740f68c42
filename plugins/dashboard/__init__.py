"""Serves the dashboard, a page that uses only the public API, and the one-time links that let a browser in."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.dashboard.actor import Dashboard

    return [Dashboard]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.dashboard import commands

    return [commands.open_dashboard]
