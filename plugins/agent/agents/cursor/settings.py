from pathlib import Path

from vagus.agents import Setting, Wiring
from vagus.plugins.agent.agents.claude_style import mcp_settings
from vagus.plugins.agent.agents.cursor.hooks import STEPS
from vagus.plugins.agent.agents.shells import for_cursor

_RULE_HEAD = "---\ndescription: vagus\nalwaysApply: true\n---\n"


def user_folder() -> Path:
    return Path.home() / ".cursor"


def wanted(wiring: Wiring) -> list[Setting]:
    events = {event: [{"command": for_cursor(wiring), "timeout": wiring.seconds}] for event in STEPS}
    # Cursor does not start MCP servers in the project.
    server = mcp_settings((*wiring.mcp_command, "--project-root", "${workspaceFolder}"))
    folder = user_folder() if wiring.scope == "user" else ".cursor"
    return [
        Setting("hooks", f"{folder}/hooks.json", {"version": 1, "hooks": events}),
        Setting("mcp", f"{folder}/mcp.json", server),
        Setting("guidance", ".cursor/rules/vagus.mdc", wiring.guidance, _RULE_HEAD),
    ]
