"""Offers every query that is marked for agents as an MCP tool, at ``/mcp`` and to the relay, `vagus mcp`."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.agent.mcp_server.actor import McpServer

    return [McpServer]
