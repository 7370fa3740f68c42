"""`vagus telemetry`."""

from typing import TYPE_CHECKING

import click

from vagus import Client, pass_client
from vagus.bus.topics.telemetry import (
    ClearTelemetry,
    ConsentToTelemetry,
    GetTelemetry,
    PreviewTelemetry,
    SendTelemetry,
    TelemetryStatus,
)

if TYPE_CHECKING:
    from vagus import Terminal


@click.command()
@click.argument("action", type=click.Choice(["status", "on", "off", "preview", "send", "clear"]), default="status")
@pass_client
def telemetry(client: Client, action: str) -> None:
    """Send usage totals to your own OTLP endpoint. `on` and `off` give and withdraw your consent."""
    if action == "preview":
        client.show(client.ask(PreviewTelemetry()), lambda terminal, preview: terminal.say(preview.body))
        return
    if action == "send":
        client.ask(SendTelemetry())
    elif action == "clear":
        client.ask(ClearTelemetry())
    elif action != "status":
        client.ask(ConsentToTelemetry(action == "on"))
    client.show(client.ask(GetTelemetry()), _as_text)


def _as_text(terminal: "Terminal", status: TelemetryStatus) -> None:
    if status.enabled:
        terminal.say(f"Usage totals go to {status.endpoint}. Reports waiting: {status.queued}.")
    elif status.endpoint:
        terminal.say(f"Nothing is sent. `vagus telemetry on` starts sending to {status.endpoint}.")
    else:
        terminal.say("Nothing is sent, and no endpoint is configured.")
    terminal.warn(filter(None, [status.last_error, status.last_warning]))
