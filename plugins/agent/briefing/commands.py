"""`vagus stops`."""

import time
from typing import TYPE_CHECKING

import click

from vagus import Client, pass_client
from vagus.bus.topics.briefing import ListStops, Stop

if TYPE_CHECKING:
    from vagus import Terminal

SHOWN_FILES = 3


@click.command()
@click.option("--limit", type=click.IntRange(1, 500), default=10, show_default=True, help="How many of the latest.")
@click.option("--conversation", metavar="ID", help="Only those of the conversation with this short id.")
@pass_client
def stops(client: Client, limit: int, conversation: str | None) -> None:
    """List the agents' stops, held or not, and why."""
    client.show(client.ask(ListStops(conversation, limit)), _as_text)


def _as_text(terminal: "Terminal", found: tuple[Stop, ...]) -> None:
    if not found:
        terminal.say("No stops. `vagus doctor` checks that your agent's hooks report here.")
        return
    rows = [
        (
            time.strftime("%m-%d %H:%M:%S", time.localtime(one.time)),
            f"{one.agent}\n{one.conversation}",
            f"{one.outcome}\nafter {one.seconds:.1f} s",
            "\n".join(_details(one)),
        )
        for one in found
    ]
    terminal.table(["=time", "=agent", "=outcome", "details"], rows)


def _details(stop: Stop) -> list[str]:
    lines = []
    if stop.files:
        more = f" and {stop.file_count - SHOWN_FILES:,} more" if stop.file_count > SHOWN_FILES else ""
        lines.append(f"Changed: {', '.join(stop.files[:SHOWN_FILES])}{more}")
    if stop.verdict:
        lines.append(f"Verdict: {stop.verdict}")
    if stop.told_agent:
        label = "Woken: " if stop.outcome == "woken" else "Held: "
        lines.append(label + stop.told_agent.partition("\n")[0].removeprefix("vagus: "))
    if stop.not_held:
        lines.append(f"Not held: {stop.not_held}")
    if stop.incidents:
        lines.append(f"Incidents: {', '.join(stop.incidents)}")
    lines += [f"Checked: {clause}" for clause in stop.examined]
    if stop.outcome == "ready" and not stop.examined:
        lines.append("No plugin examined anything." if stop.file_count else "It had undone all its changes.")
    if stop.reasons:
        lines += ["Unchecked:", *(f"  {reason}" for reason in stop.reasons)]
    if not stop.delivered:
        lines.append("The hook did not confirm that it passed this on.")
    return lines
