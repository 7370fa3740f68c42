"""Checking each link of the chain from the page to the agent."""

import shlex
import shutil
import subprocess
from collections.abc import Iterator
from typing import Literal
from urllib.parse import quote

from vagus import Client, ProjectSettings, Refused, VagusError, Value
from vagus.bus.topics.incidents import AwaitPage
from vagus.bus.topics.kernel import GetStatus
from vagus.bus.topics.logs import ListLogs
from vagus.bus.topics.tools import ListTools
from vagus.files import SETTINGS_FILE
from vagus.plugins.setup import wiring
from vagus.plugins.setup.merging import hook_commands, parse_json
from vagus.plugins.toolkit.repository.git import GitError, describe_repository
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.ports import DEFAULT_PORT, is_port_free
from vagus.text import counted, decode_text


class Check(Value):
    name: str
    #: Only `fail` means that the chain is broken.
    state: Literal["ok", "note", "fail"]
    detail: str
    fix: str = ""


def script_tag(name: str, port: int) -> str:
    return f'<script src="http://localhost:{port}/vagus.js?project={quote(name)}"></script>'


def examine(client: Client) -> Iterator[Check]:
    try:
        own = client.settings()
    except Refused as error:
        yield Check("settings", "fail", str(error), "Correct that line.")
        return
    if (client.root / SETTINGS_FILE).exists():
        yield Check("settings", "ok", f"project {own.name or client.root.name}, at {client.root}")
    else:
        yield Check("settings", "fail", f"there is no vagus.toml in {client.root}", "Run `vagus init`.")
    yield from _agents(client)
    try:
        is_shallow = bool(describe_repository(client.root).shallow_commits)
        yield (
            Check("git", "note", "the clone is shallow", "Run `git fetch --unshallow`.")
            if is_shallow
            else Check("git", "ok", "history is readable")
        )
    except GitError as error:
        yield Check("git", "note", f"no history for hotspots: {error}", "Install git, and commit the project.")
    try:
        yield from _daemon(client, own)
    except VagusError as error:
        yield Check("daemon", "fail", str(error), "Run `vagus stop`, then `vagus serve` to see why.")


def _agents(client: Client) -> Iterator[Check]:
    def text_of(name: str) -> str:
        return decode_text(read_bytes(client.root / name) or b"")

    hooked = False
    for agent in wiring.choose_agents(client.provided("agents")):
        remedy, settings = f"Run `vagus init --agent {agent.name}`.", wiring.every_setting(agent)
        commands = []
        for name in dict.fromkeys(setting.file for setting in settings if setting.purpose == "hooks"):
            try:
                parse_json(text_of(name))
                commands += hook_commands(text_of(name))
            except Refused as error:
                yield Check(f"{agent.name} hooks", "fail", f"{name} {error}", "Correct it.")
        if not commands:
            if wiring.is_used(agent, client.root):
                yield Check(f"{agent.name} hooks", "note", "the project uses this agent, but has no hooks", remedy)
            continue
        hooked = True
        yield _hook_program(agent.name, commands[0], remedy)
        for name in {setting.file for setting in settings if setting.purpose == "mcp"}:
            if "vagus" in text_of(name):
                yield Check(f"{agent.name} MCP", "ok", f"in {name}")
            else:
                yield Check(f"{agent.name} MCP", "fail", f"not in {name}", remedy)
    if not hooked:
        yield Check("hooks", "fail", "no agent has the hooks", "Run `vagus init`.")


def _hook_program(agent: str, command: str, remedy: str) -> Check:
    """A settings file is the repository's word, so only the program that we ourselves would name is run."""
    try:
        program = shutil.which(shlex.split(command)[0])
    except ValueError:
        program = None
    if program is None:
        return Check(f"{agent} hooks", "fail", f"the program of `{command}` is missing", remedy)
    ours = wiring.find_program("vagus-hook")
    if program.replace("\\", "/") != ours:
        return Check(f"{agent} hooks", "note", f"they run another installation, {program}", remedy)
    done = subprocess.run([ours, agent], input=b"", capture_output=True, timeout=30)
    if done.returncode:
        return Check(f"{agent} hooks", "fail", done.stderr.decode(errors="replace")[-200:], "Install vagus again.")
    return Check(f"{agent} hooks", "ok", command)


def _daemon(client: Client, own: ProjectSettings) -> Iterator[Check]:
    port, address = DEFAULT_PORT if own.port is None else own.port, client.daemon()
    elsewhere = "Stop the program that has it, or change port in vagus.toml and in the page's script tag."
    status = client.ask(GetStatus())
    yield from (Check("settings", "note", warning) for warning in status.warnings)
    yield from (Check(plugin.name, "fail", plugin.problem) for plugin in status.plugins if plugin.problem)
    if address is None:
        if not is_port_free(port):
            yield Check("port", "fail", f"another program or project has port {port}", elsewhere)
        yield Check(
            "daemon",
            "note",
            "not running; an agent's first hook starts it",
            "To check the rest, run `vagus serve --detach`.",
        )
        return
    if port and address.port != port:
        yield Check(
            "port",
            "fail",
            f"the daemon is on {address.port}, but pages post to {port}",
            f"{elsewhere} Then `vagus stop`.",
        )
    yield Check("daemon", "ok", f"version {address.version}, port {address.port}")
    if not status.durable:
        yield Check("storage", "fail", f"{client.state} cannot be written", "Free some space, or set VAGUS_HOME.")
    states = {plugin.name: plugin for plugin in status.plugins}
    for name in ("agent_hooks", "briefing", "incident_tracker", "browser_ingest", "page_script", "mcp_server"):
        if states[name].state == "disabled":
            yield Check(name, "note", "switched off", f"Set enabled = true under [{name}] in vagus.toml.")
    if states["mcp_server"].state == "running":
        yield Check("MCP", "ok", f"{len(client.ask(ListTools()))} tools")
    if heard := states["agent_hooks"].figures.get("ingested_hooks"):
        yield Check("agent", "ok", f"{counted(int(heard), 'hook')} arrived")
    else:
        yield Check(
            "agent",
            "note",
            "no hook has arrived yet",
            "Start a new conversation. Codex first asks you to trust the hooks.",
        )
    page = client.ask(AwaitPage()) if states["incident_tracker"].state == "running" else None
    if page and page.open:
        yield Check("page", "ok", f"{page.url} is reporting")
    else:
        tag = script_tag(own.name or client.root.name, address.port)
        yield Check("page", "note", "no open page is reporting", f"Put {tag} first in its <head>, and open it.")
    if states["agent_logs"].state == "running":
        yield Check("logs", "ok", f"{counted(len(client.ask(ListLogs()).logs), 'log')} of agents found")
