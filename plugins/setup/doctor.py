"""Checking each link of the chain from the page to the agent."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args
from urllib.parse import quote

from vagus import Client, ProjectSettings, Refused, VagusError, Value
from vagus.agents import Agent, Scope, Setting
from vagus.bus.topics.check import DescribeCheck
from vagus.bus.topics.incidents import AwaitPage
from vagus.bus.topics.kernel import GetStatus
from vagus.bus.topics.logs import ListLogs
from vagus.bus.topics.tools import ListTools
from vagus.files import settings_file, work_tree_roots
from vagus.plugins.setup import wiring
from vagus.plugins.setup.json_text import parse_json
from vagus.plugins.setup.merging import has_server, hook_commands, with_setting
from vagus.plugins.setup.plan import has_hooks, text_at
from vagus.plugins.toolkit.repository.git import GitError, describe_repository
from vagus.ports import DEFAULT_PORT, is_port_free
from vagus.text import counted

_SERVER_PROGRAM = re.compile(r'command"?\s*[:=][\s\[]*"((?:[^"]*/)?vagus(?:\.exe)?)"', re.IGNORECASE)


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
    if settings_file(client.root):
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
    yield from _app_check(client)
    try:
        yield from _daemon(client, own)
    except VagusError as error:
        yield Check("daemon", "fail", str(error), "Run `vagus stop`, then `vagus serve` to see why.")


def _agents(client: Client) -> Iterator[Check]:
    agents, seconds = wiring.choose_agents(client.provided("agents")), wiring.hook_seconds(client)
    hooked = False
    for agent in agents:
        name, remedy = f"{agent.name} hooks", f"Run `vagus init --agent {agent.name}`."
        settings = [one for scope in get_args(Scope) for one in wiring.settings_of(agent, scope, seconds)]
        for file in dict.fromkeys(one.file for one in settings if isinstance(one.content, dict)):
            try:
                parse_json(text_at(client.root / file))
            except Refused as error:
                yield Check(name, "fail", f"{file} {error}", "Correct it.")
        if has_hooks(client.root, settings):
            hooked = True
            yield from _wired_agent(client.root, agent, settings, remedy)
        elif wiring.is_used(agent, client.root):
            yield Check(name, "note", "the project has this agent's files, but no hooks for it", remedy)
    if not hooked:
        yield Check("hooks", "fail", "no agent has the hooks", "Run `vagus init`.")


def _wired_agent(root: Path, agent: Agent, settings: list[Setting], remedy: str) -> Iterator[Check]:
    """One check for its hooks and one for its MCP server; or in their place, whatever stands in their way."""
    hooks = next(one for one in settings if has_hooks(root, [one]))
    if Path(hooks.file).is_absolute():
        remedy = f"Run `vagus init --user --agent {agent.name}`."
    checks = {"hooks": _hook_program(agent.name, hook_commands(text_at(root / hooks.file))[0], remedy)}
    twins = [one for one in settings if (one.file, one.purpose) == (hooks.file, "hooks")]
    if checks["hooks"].state == "ok" and not any(_is_in_place(root, one) for one in twins):
        detail = f"{hooks.file} has other events or time-outs than this version writes"
        checks["hooks"] = Check(f"{agent.name} hooks", "note", detail, remedy)
    if servers := [one for one in settings if one.purpose == "mcp"]:
        found = next((one for one in servers if has_server(one, text_at(root / one.file))), None)
        checks["mcp"] = _mcp_server(agent.name, root, found, remedy)
    obstacles = list(agent.obstacles(root)) if agent.obstacles else []
    for purpose, check in checks.items():
        in_the_way = [one for one in obstacles if one.purpose == purpose]
        if check.state != "ok" or not in_the_way:
            yield check
        yield from (Check(check.name, "fail" if one.certain else "note", one.detail, one.fix) for one in in_the_way)


def _is_in_place(root: Path, setting: Setting) -> bool:
    """Whether init would change nothing but the program's folder."""
    text = text_at(root / setting.file)
    try:
        return _without_folders(with_setting(setting, text, "\n")) == _without_folders(text)
    except Refused:
        return False


def _without_folders(text: str) -> list[str]:
    return re.sub(r'"[^"\n]*vagus-hook\S*', "", text).split()


def _mcp_server(agent: str, root: Path, setting: Setting | None, remedy: str) -> Check:
    if setting is None:
        return Check(f"{agent} MCP", "fail", "the agent's settings do not name the server", remedy)
    named = _SERVER_PROGRAM.search(text_at(root / setting.file))
    if named and shutil.which(named[1]) is None:
        return Check(f"{agent} MCP", "fail", *_missing(named[1], remedy))
    return Check(f"{agent} MCP", "ok", f"in {setting.file}")


def _missing(program: str, remedy: str) -> tuple[str, str]:
    if "/" in program:
        return f"{program} is missing", remedy
    return f"{program} is not on PATH", f"Add {Path(wiring.find_program('vagus')).parent} to PATH."


def _hook_program(agent: str, command: str, remedy: str) -> Check:
    """A settings file is the repository's word, so only the program that we ourselves would name is run."""
    try:
        named = shlex.split(command)[0]
    except ValueError:
        named = command
    if (program := shutil.which(named)) is None:
        return Check(f"{agent} hooks", "fail", *_missing(named, remedy))
    ours = wiring.find_program("vagus-hook")
    if program.replace("\\", "/") != ours:
        return Check(f"{agent} hooks", "note", f"they run another installation, {program}", remedy)
    done = subprocess.run([ours, agent], input=b"", capture_output=True, timeout=30)
    if done.returncode:
        return Check(f"{agent} hooks", "fail", done.stderr.decode(errors="replace")[-200:], "Install vagus again.")
    return Check(f"{agent} hooks", "ok", command)


def _port(client: Client, port: int, own_port: int | None) -> Iterator[Check]:
    """Of a repository's work trees, one has the port, and passes on what the others' pages post."""
    daemons = (Client(tree).daemon() for tree in work_tree_roots(str(client.root)))
    if not port or any(daemon and daemon.port == port for daemon in daemons):
        return
    elsewhere = "Stop the program that has it, or change port in vagus.toml and in the page's script tag."
    if not is_port_free(port):
        yield Check("port", "fail", f"another program or project has port {port}", elsewhere)
    elif own_port is not None:
        yield Check("port", "fail", f"the daemon is on {own_port}, but pages post to {port}", "Run `vagus stop`.")


def _app_check(client: Client) -> Iterator[Check]:
    try:
        setup = client.ask(DescribeCheck())
    except VagusError as error:
        yield Check("app check", "note", f"it does not run: {error}")
        return
    yield from (Check("app check", "note", sentence) for sentence in setup.missing)
    if not setup.missing:
        yield Check("app check", "ok", f"{setup.server}, with {setup.browser}")


def _daemon(client: Client, own: ProjectSettings) -> Iterator[Check]:
    port, address = DEFAULT_PORT if own.port is None else own.port, client.daemon()
    status = client.ask(GetStatus())
    yield from (Check("settings", "note", warning) for warning in status.warnings)
    yield from (Check(plugin.name, "fail", plugin.problem) for plugin in status.plugins if plugin.problem)
    yield from _port(client, port, address.port if address else None)
    if address is None:
        to_check = "To check the rest, run `vagus serve --detach`."
        yield Check("daemon", "note", "not running; an agent's first hook starts it", to_check)
        return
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
        yield Check("agent", "note", "no hook has arrived yet", "Start a new conversation.")
    page = client.ask(AwaitPage()) if states["incident_tracker"].state == "running" else None
    if page and page.open:
        yield Check("page", "ok", f"{page.url} is reporting")
    else:
        tag = script_tag(own.name or client.root.name, port or address.port)
        yield Check("page", "note", "no open page is reporting", f"Put {tag} first in its <head>, and open it.")
    if states["agent_logs"].state == "running":
        yield Check("logs", "ok", f"{counted(len(client.ask(ListLogs()).logs), 'log')} of agents found")
