"""Serves the dashboard, a page that uses only the public API, and the one-time links that let a browser in."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.serve.dashboard.actor import Dashboard

    return [Dashboard]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.serve.dashboard import commands

    return [commands.open_dashboard]
