"""`vagus plugins`: list, graph, dead-letters and new."""

import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from vagus.bus.topics.kernel import DeadLetters, GetStatus, GetTopicGraph, ListDeadLetters, PluginStatus
from vagus.bus.words import counted
from vagus.kernel.cli.client import Client, pass_client

if TYPE_CHECKING:
    from vagus.kernel.cli.terminal import Terminal


@click.group()
def plugins() -> None:
    """List, draw, debug and create plugins."""


@plugins.command("list")
@pass_client
def list_plugins(client: Client) -> None:
    """Show each plugin's state and counts. Without a daemon, each is imported to see that it loads."""

    def as_text(terminal: "Terminal", answer: dict[str, tuple[PluginStatus, ...]]) -> None:
        terminal.table(
            ["plugin", "=state", ">queued", ">handled", ">dropped", ">failed", ">restarts", ">time"],
            [
                (one.name, one.state, one.mailbox, one.handled, one.dropped, one.failed, one.restarts, _time(one))
                for one in answer["plugins"]
            ],
        )
        terminal.warn(one.problem for one in answer["plugins"] if one.problem)

    status = client.ask(GetStatus())
    client.show({"plugins": status.plugins if status.running else _try_loading(client)}, as_text)


def _time(plugin: PluginStatus) -> str:
    seconds = plugin.handler_seconds
    return f"{seconds * 1000:.0f}ms" if seconds < 1 else f"{seconds:.1f}s"


def _try_loading(client: Client) -> tuple[PluginStatus, ...]:
    import trio

    from vagus.kernel.hosting.engine import run_engine
    from vagus.kernel.hosting.plan import plan_command

    plan = plan_command(client.root, None)

    async def load() -> tuple[PluginStatus, ...]:
        async with run_engine(plan) as engine:
            engine.registry.load(engine.registry.entries)
            return engine.registry.statuses()

    statuses = trio.run(load)
    client.terminal.warn(plan.settings.warnings)
    return statuses


@plugins.command()
@pass_client
def graph(client: Client) -> None:
    """Print the topic graph as Mermaid: solid arrows are events, dotted ones queries."""
    from vagus.kernel.loading.graph import as_mermaid

    client.show(client.ask(GetTopicGraph()), lambda terminal, graph: click.echo(as_mermaid(graph)))


@plugins.command("dead-letters")
@click.argument("plugin", required=False)
@pass_client
def dead_letters(client: Client, plugin: str | None) -> None:
    """Show the daemon's latest failures, with their tracebacks."""

    def as_text(terminal: "Terminal", answer: DeadLetters) -> None:
        if answer.earlier:
            terminal.say(f"No longer kept: {counted(answer.earlier, 'earlier failure')}.\n")
        for letter in answer.dead_letters:
            moment = time.strftime("%Y-%m-%d %H:%M:%S", time.localtime(letter.time))
            terminal.say(f"{moment}  {letter.plugin} failed on {letter.topic}", "bold")
            terminal.say("\n".join(filter(None, [letter.message, letter.traceback])) + "\n")
        if not (answer.dead_letters or answer.earlier):
            terminal.say("Nothing has failed." if client.daemon() else "The daemon keeps these, and it is not running.")

    client.show(client.ask(ListDeadLetters(plugin)), as_text)


@plugins.command()
@click.argument("name")
@pass_client(formats=())
def new(client: Client, name: str) -> None:
    """Write a plugin package into ./NAME, with a manifest, an actor and a test."""
    from vagus.kernel.cli.scaffold import write_plugin

    package = write_plugin(Path.cwd(), name)
    click.echo(
        f"Wrote ./{name}. Next:\n"
        f"  pip install -e './{name}[test]'\n"
        f"  pytest {name}\n"
        f"  vagus {package}.count\n"
        "A daemon that is running finds it after `vagus stop` and `vagus serve --detach`."
    )
