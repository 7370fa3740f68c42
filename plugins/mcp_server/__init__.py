"""Offers every query that is marked for agents as an MCP tool, at ``/mcp`` and through `vagus mcp`."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.mcp_server.actor import McpServer

    return [McpServer]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.mcp_server import commands

    return [commands.mcp]
