"""Offers every query that is marked for agents as an MCP tool, at ``/mcp`` and through `vagus mcp`."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.mcp_server.actor import McpServer

    return [McpServer]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.mcp_server import commands

    return [commands.mcp]
