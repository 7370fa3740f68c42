import re
from collections.abc import Iterator
from pathlib import Path

from vagus import Value
from vagus.agents import Obstacle, Setting, Wiring
from vagus.plugins.agent.agents.claude_style import mcp_settings
from vagus.plugins.agent.agents.copilot.hooks import STEPS
from vagus.plugins.agent.agents.their_settings import folder_from, is_within, read_settings

HOOK_FILE = ".github/hooks/vagus.json"
_INSTRUCTIONS_HEAD = '---\napplyTo: "**"\n---\n'


class _Settings(Value, rename="camel"):
    disable_all_hooks: bool = False
    disabled_mcp_servers: tuple[str, ...] = ()
    trusted_folders: tuple[str, ...] = ()


def user_folder() -> Path:
    return folder_from("COPILOT_HOME", "~/.copilot")


def wanted(wiring: Wiring) -> list[Setting]:
    command = wiring.hook_command
    in_powershell = re.sub(r"^(?=['\"])", "& ", command)  # which runs a quoted path only after an &
    handler = {"type": "command", "bash": command, "powershell": in_powershell, "timeoutSec": wiring.seconds}
    is_user = wiring.scope == "user"
    hooks = {"version": 1, "hooks": {event: [handler] for event in STEPS}}
    server_file = f"{user_folder()}/mcp-config.json" if is_user else ".github/mcp.json"
    return [
        Setting("hooks", f"{user_folder()}/hooks/vagus.json" if is_user else HOOK_FILE, hooks),
        Setting("mcp", server_file, mcp_settings(wiring.mcp_command)),
        Setting("guidance", ".github/instructions/vagus.instructions.md", wiring.guidance, _INSTRUCTIONS_HEAD),
    ]


def obstacles(root: Path) -> Iterator[Obstacle]:
    config = user_folder() / "config.json"
    in_project = (root / ".github/copilot" / name for name in ("settings.json", "settings.local.json"))
    for path in (config, user_folder() / "settings.json", root / HOOK_FILE, *in_project):
        layer = read_settings(path, _Settings)
        if layer.disable_all_hooks:
            yield Obstacle("hooks", f"disableAllHooks is set in {path}", "Remove it.")
        if "vagus" in layer.disabled_mcp_servers:
            yield Obstacle("mcp", f"the server is disabled in {path}", "Take vagus out of that list.")
    is_trusted = any(is_within(root, folder) for folder in read_settings(config, _Settings).trusted_folders)
    if (root / HOOK_FILE).exists() and not is_trusted:
        detail = "Copilot CLI does not remember this folder as trusted, and skips the hooks until it is"
        yield Obstacle("hooks", detail, "Start copilot here, and trust the folder.", certain=config.exists())
