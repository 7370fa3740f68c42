from typing import Any

import click
from msgspec.structs import replace

from vagus import Client, Refused, Terminal, pass_client
from vagus.bus.topics.trust import ListCommands
from vagus.plugins.toolkit.trust import dialogue

NOTHING = (
    "vagus knows no command that it can run here. `vagus doctor` says if a linter, type checker or test runner is not"
    " installed, and [project_checks] commands in vagus.toml adds any other. If the project has a dev server, start"
    " that once with `vagus run -- COMMAND`, and vagus offers it."
)


@click.command()
@click.option("--yes", is_flag=True, help="Trust all that is listed, without asking.")
@click.option("--revoke", is_flag=True, help="Take back all trust in this project, and end what vagus has started.")
@pass_client
def trust(client: Client, yes: bool, revoke: bool) -> None:
    """List the commands that vagus would run here, such as the tests or the dev server, and ask which it may.

    The answer is kept outside the repository, for the project and all its work trees. A command whose text changes,
    or whose script in package.json does, needs trust again.
    """
    if yes and revoke:
        raise Refused("--yes gives trust, and --revoke takes it back. Choose one.")
    if revoke:
        dialogue.revoke(client)
        client.show({"commands": []}, lambda terminal, _: terminal.say(dialogue.summary(0)))
        return
    listed = client.ask(ListCommands())

    def as_text(terminal: Terminal, _: Any) -> None:
        dialogue.show(terminal, listed)
        if yes:
            terminal.say(dialogue.summary(len(listed)))

    if not listed:
        client.show({"commands": []}, lambda terminal, _: terminal.say(NOTHING))
    elif yes:
        dialogue.keep(client, listed, listed)
        client.show({"commands": [replace(one, trusted=True) for one in listed]}, as_text)
    elif client.format == "text" and dialogue.has_a_terminal():
        dialogue.ask(client, listed)
    else:
        client.show({"commands": listed}, as_text)
        if not all(one.trusted for one in listed):
            raise Refused(
                "There is no terminal to ask in, so nothing has changed. "
                "The project's owner can run `vagus trust` in one, or `vagus trust --yes` to allow all of these."
            )
