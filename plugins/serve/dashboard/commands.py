"""`vagus open`."""

import click

from vagus import Client, pass_client
from vagus.bus.topics.dashboard import MakeLink
from vagus.bus.topics.usage import ChangeUsageSettings


@click.command("open")
@click.option("--no-open", "--no-browser", is_flag=True, help="Only print the link.")
@click.option("--enable", is_flag=True, help="Switch panelEnabled back on.")
@pass_client
def open_dashboard(client: Client, no_open: bool, enable: bool) -> None:
    """Print and open a one-time link to the dashboard. The daemon is started if it is not running."""
    import webbrowser

    client.need_daemon()
    if enable:
        client.ask(ChangeUsageSettings(panel_enabled=True))
    link = client.ask(MakeLink())
    client.show(link, lambda terminal, link: click.echo(link.url))
    if not no_open:
        webbrowser.open(link.url)
