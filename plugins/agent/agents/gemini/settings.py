from collections.abc import Iterator
from pathlib import Path

from vagus import Value
from vagus.agents import Obstacle, Setting, Wiring
from vagus.plugins.agent.agents.claude_style import hook_settings, mcp_settings
from vagus.plugins.agent.agents.gemini.hooks import SHELL_TOOL, STEPS
from vagus.plugins.agent.agents.their_settings import folder_from, is_within, read_settings


class _Switch(Value):
    enabled: bool | None = None
    disabled: tuple[str, ...] = ()


class _Servers(Value):
    allowed: tuple[str, ...] = ("vagus",)
    excluded: tuple[str, ...] = ()


class _Security(Value, rename="camel"):
    folder_trust: _Switch = _Switch()


class _Settings(Value, rename="camel"):
    hooks_config: _Switch = _Switch()
    mcp: _Servers = _Servers()
    security: _Security = _Security()


def user_folder() -> Path:
    return folder_from("GEMINI_CLI_HOME", "~") / ".gemini"


def wanted(wiring: Wiring) -> list[Setting]:
    events = dict.fromkeys(STEPS) | {"BeforeTool": f"^({SHELL_TOOL}|mcp_.*)$"}
    file = f"{user_folder() if wiring.scope == 'user' else '.gemini'}/settings.json"
    return [
        Setting("hooks", file, hook_settings(wiring.hook_command, wiring.seconds * 1000, events)),
        Setting("mcp", file, mcp_settings(wiring.mcp_command)),
        Setting("guidance", "GEMINI.md", wiring.guidance),
    ]


def obstacles(root: Path) -> Iterator[Obstacle]:
    user_file = user_folder() / "settings.json"
    layers = {path: read_settings(path, _Settings) for path in (root / ".gemini/settings.json", user_file)}
    deciding = next((path for path, layer in layers.items() if layer.hooks_config.enabled is not None), None)
    for path, layer in layers.items():
        is_listed = any("vagus-hook" in command for command in layer.hooks_config.disabled)
        if is_listed or (path == deciding and not layer.hooks_config.enabled):
            yield Obstacle("hooks", f"they are disabled under hooksConfig in {path}", "Remove that entry.")
        if "vagus" in layer.mcp.excluded or "vagus" not in layer.mcp.allowed:
            yield Obstacle("mcp", f"the server is not allowed under mcp in {path}", "Allow vagus there.")
    switches = read_settings(user_folder() / "mcp-server-enablement.json", dict[str, _Switch])
    if switches.get("vagus", _Switch()).enabled is False:
        yield Obstacle("mcp", "the server is disabled", "Run `gemini mcp enable vagus`.")
    if layers[user_file].security.folder_trust.enabled is not False and not _is_trusted(root):
        detail, fix = "Gemini CLI does not trust this folder", "Start gemini here, and trust it."
        yield Obstacle("hooks", detail, fix, certain=user_file.exists())
        yield Obstacle("mcp", detail, fix, certain=user_file.exists())


def _is_trusted(root: Path) -> bool:
    """The longest rule that covers the folder decides."""
    rules = read_settings(user_folder() / "trustedFolders.json", dict[str, str])
    for folder in sorted(rules, key=len, reverse=True):
        if is_within(root, f"{folder}/.." if rules[folder] == "TRUST_PARENT" else folder):
            return rules[folder] != "DO_NOT_TRUST"
    return False
