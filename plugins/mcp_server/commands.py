"""`vagus mcp`: MCP on standard input and output, as a client of the daemon."""

import contextlib
import os
import threading
from typing import Any

import click

from vagus import Client, Query, VagusError, pass_client
from vagus.bus.topics.tools import ListTools

#: The daemon leaves when nobody uses it, and a connected agent counts as somebody.
KEEP_AWAKE_SECONDS = 300.0


@click.command()
@pass_client(formats=())
def mcp(client: Client) -> None:
    """Serve the MCP tools on standard input and output. The daemon is started if it is not running."""
    import trio

    if not client.marked and os.environ.get("PROJECT_ROOT"):
        client = Client(os.environ["PROJECT_ROOT"])
    starting = threading.Lock()

    def ask_daemon(query: Query[Any]) -> Any:
        with starting:
            client.need_daemon()
        return client.ask(query)

    async def ask(query: Query[Any]) -> Any:
        return await trio.to_thread.run_sync(ask_daemon, query, abandon_on_cancel=True)

    def keep_awake() -> None:
        with contextlib.suppress(VagusError):  # the first call reports it
            ask_daemon(ListTools())
        while not threading.Event().wait(KEEP_AWAKE_SECONDS):
            with contextlib.suppress(VagusError):
                if client.daemon():
                    client.ask(ListTools())

    async def serve() -> None:
        from mcp.server.stdio import stdio_server

        from vagus.plugins.mcp_server.protocol import make_server

        server = make_server(ask)
        async with stdio_server() as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    threading.Thread(target=keep_awake, daemon=True).start()
    trio.run(serve)
