"""serve, stop, status, token and mcp."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click
from msgspec.structs import asdict

from vagus.bus.topics.kernel import GetStatus
from vagus.bus.words import harmless
from vagus.kernel.cli.client import Client, pass_client
from vagus.kernel.cli.mcp_relay import relay
from vagus.kernel.cli.prune_command import show_leftovers
from vagus.kernel.daemon.address import LOG_FILE, Address, find_daemon
from vagus.kernel.daemon.already_running import AlreadyRunning
from vagus.kernel.daemon.leftovers import find_leftovers
from vagus.kernel.daemon.places import settings_file

if TYPE_CHECKING:
    from vagus.kernel.cli.terminal import Terminal


@click.command()
@click.option("--port", type=click.IntRange(0, 65535), help="0 picks a free one.  [default: vagus.toml, PORT, 4100]")
@click.option("--detach", is_flag=True, help="Run in the background, and return once it has started.")
@click.option("--background", is_flag=True, hidden=True)
@click.option("--automatic", is_flag=True, hidden=True)
@pass_client
def serve(client: Client, port: int | None, detach: bool, background: bool, automatic: bool) -> None:
    """Run the daemon for this project."""

    def announce(address: Address) -> None:
        if client.format == "json":
            client.print_json({"running": True, "port": address.port or None, "pid": address.pid})
        else:
            where = f" at http://localhost:{address.port}" if address.port else ""
            ending = "`vagus stop`" if detach else "Ctrl-C"
            click.echo(f"vagus is running for {harmless(client.root)}{where}. {ending} stops it.")

    if detach:
        if running := find_daemon(client.state):
            raise AlreadyRunning(client.root, running)
        if not client.marked:
            click.echo("note: no vagus.toml was found, so the root is this folder. `vagus init` marks it.", err=True)
        address = client.start_daemon(*([] if port is None else ["--port", str(port)]))
        if address.port:
            client.ask_daemon(address, GetStatus())  # it is answered once every plugin has started
        announce(address)
        return
    if automatic and client.daemon():  # this also replaces an older one
        return
    from vagus.kernel.daemon import process as daemon

    marked = settings_file(client.root) is not None if background else client.marked
    try:
        daemon.serve(daemon.Launch(client.root, marked, port, automatic, background), announce)
    except AlreadyRunning:
        if not automatic:
            raise
    sys.stdout.flush()
    os._exit(0)  # everything is closed; threads that were abandoned must not keep the lock


@click.command()
@pass_client
def stop(client: Client) -> None:
    """Stop the daemon, after it has written what is pending."""
    stopped = client.stop_daemon() is not None
    if client.format == "json":
        client.print_json({"running": False, "stopped": stopped})
    else:
        click.echo("vagus has stopped." if stopped else f"vagus is not running for {harmless(client.root)}.")


@click.command()
@pass_client
def status(client: Client) -> None:
    """Say whether the daemon runs, how its plugins are, and for which projects that are gone state is kept."""
    status = client.ask(GetStatus())
    leftovers = [one for one in find_leftovers() if one.root]

    def as_text(terminal: "Terminal", _: object) -> None:
        if not status.running:
            terminal.say(f"vagus is not running for {status.root}. Start it with `vagus serve --detach`.")
        else:
            minutes = int(status.uptime_seconds // 60)
            terminal.say(f"vagus {status.version} is running for {status.root}", "bold")
            terminal.say(f"port {status.port}, process {status.pid}, up {minutes // 60} h {minutes % 60} min")
            terminal.say(f"log: {Path(client.state, LOG_FILE)}\n")
            terminal.table(
                ["=plugin", "=state", "figures"], [(one.name, one.state, _list(one.figures)) for one in status.plugins]
            )
        terminal.warn(one.problem for one in status.plugins if one.problem)
        terminal.warn(status.warnings if status.running else ())
        terminal.warn([] if status.durable else ["The disk cannot be written, so new data is only in memory."])
        show_leftovers(terminal, leftovers)

    client.show(asdict(status) | {"leftovers": leftovers}, as_text)


def _list(figures: dict[str, float]) -> str:
    return ", ".join(f"{name.replace('_', ' ')} {value:,.10g}" for name, value in figures.items())


@click.command()
@pass_client
def token(client: Client) -> None:
    """Print the token of the HTTP API. Send it as `Authorization: Bearer TOKEN`."""
    if running := find_daemon(client.state):
        secret = running.token
    else:
        from vagus.kernel.daemon.process import read_token

        secret = read_token(Path(client.state))
    if client.format == "json":
        client.print_json({"token": secret})
    else:
        click.echo(secret)


@click.command()
@click.option("--if-configured", is_flag=True, help="Where there is no vagus.toml, offer no tools and start nothing.")
@pass_client(formats=())
def mcp(client: Client, if_configured: bool) -> None:
    """Serve the MCP tools on standard input and output. The daemon is started if it is not running."""
    relay(str(client.root) if client.marked else None, if_configured=if_configured)
