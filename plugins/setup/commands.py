"""`vagus init`, `doctor` and `demo`."""

import difflib
import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from vagus import Client, Refused, Terminal, pass_client
from vagus.files import SETTINGS_FILE
from vagus.plugins.setup import plan, wiring
from vagus.plugins.setup.doctor import Check, examine, script_tag
from vagus.plugins.setup.merging import with_setting
from vagus.ports import claim_port
from vagus.text import decode_text


@click.command()
@click.option("--agent", "names", multiple=True, metavar="NAME", help="[default: those that the project uses]")
@click.option("--shared", is_flag=True, help="Write the files meant to be committed, with no path of this machine.")
@click.option("--dry-run", is_flag=True, help="Show the changes, and make none.")
@click.option("--undo", is_flag=True, help="Take out what init put in.")
@pass_client
def init(client: Client, names: tuple[str, ...], shared: bool, dry_run: bool, undo: bool) -> None:
    """Set this project up: the agents' hooks and MCP server, a few lines on lessons, and vagus.toml."""
    root, state = client.root, Path(client.state)
    if root == Path.home().resolve():
        raise Refused("This is your home folder, whose agents' settings apply to every project. Run it in a project.")
    report: dict[str, Any] = {"dry_run": dry_run}
    running, port = client.daemon(), None
    agents = wiring.choose_agents(client.provided("agents"), names)
    if undo:
        own = [setting for agent in agents for setting in wiring.every_setting(agent)]
        edits = plan.plan_undo(root, state, own)
        edits = {name: edit for name, edit in edits.items() if not names or name in {one.file for one in own}}
    else:
        used = [agent for agent in agents if names or wiring.is_used(agent, root)]
        name, port, with_identity = plan.identity(client, running.port if running else None)
        settings = [one for agent in used for one in wiring.settings_of(agent, "shared" if shared else "personal")]
        changes = {setting.file: partial(with_setting, setting) for setting in settings}
        edits = plan.plan_edits(root, {SETTINGS_FILE: with_identity, **changes})
        report |= {"agents": [agent.name for agent in used], "name": name, "port": port, "shared": shared}
        report |= {"script_tag": script_tag(name, port), "advice": [agent.advice for agent in used if agent.advice]}
    if not dry_run:
        plan.apply(root, state, edits, undo=undo)
        if port is not None:
            claim_port(root, port)
        if running and SETTINGS_FILE in edits:  # it has the old name and port
            client.stop_daemon()
            if not undo:
                client.start_daemon()
    client.show({**report, "changed": list(edits)}, lambda terminal, report: _init_as_text(terminal, report, edits))


def _init_as_text(terminal: Terminal, report: dict[str, Any], edits: dict[str, plan.Edit]) -> None:
    for name, edit in edits.items():
        verb = "create" if edit.before is None else "remove" if edit.after is None else "update"
        terminal.say(
            f"Would {verb} {name}" if report["dry_run"] else f"{verb.title()}d {name}", "bold" * report["dry_run"]
        )
        texts = [decode_text(side or b"").splitlines() for side in edit] if report["dry_run"] else [[], []]
        for line in list(difflib.unified_diff(texts[0], texts[1], n=0, lineterm=""))[2:]:
            if not line.startswith("@@"):
                terminal.say(f"  {line}", "green" if line.startswith("+") else "red")
    if not edits:
        terminal.say("Nothing needs to change.")
    if "script_tag" not in report:
        return
    terminal.say("\nPut this first in your page's <head>, in development only:")
    terminal.say(f"  {report['script_tag']}", "bold")
    terminal.say("\nThen start a new conversation with your agent. `vagus doctor` checks each link.")
    if not report["agents"]:
        terminal.warn(["no agent's files were found, so no hooks were added. Name one: vagus init --agent claude"])
    elif edits and not report["shared"]:
        terminal.warn(["the hooks and the MCP server have this machine's paths. For files to commit, use --shared."])
    terminal.warn(report["advice"])


@click.command()
@pass_client
def doctor(client: Client) -> None:
    """Check each link from the page to the agent, and say how to mend it. Exits 1 if one is broken."""

    def as_text(terminal: Terminal, report: dict[str, Any]) -> None:
        for check in checks:
            terminal.say(
                f"{check.state:<5}{check.name}: {check.detail}", {"fail": "red", "note": "yellow"}.get(check.state, "")
            )
            if check.fix:
                terminal.say(f"     {check.fix}")

    checks: list[Check] = list(examine(client))
    healthy = all(check.state != "fail" for check in checks)
    client.show({"ok": healthy, "checks": checks}, as_text)
    sys.exit(0 if healthy else 1)


@click.command()
@click.option("--no-open", "--no-browser", is_flag=True, help="Print the shop's address, and open no browser.")
@pass_client(formats=())
def demo(client: Client, no_open: bool) -> None:
    """Watch vagus catch an agent's bug in a small shop. It runs in a temporary folder."""
    from vagus.plugins.setup.demo import run_demo

    run_demo(open_browser=not no_open)
