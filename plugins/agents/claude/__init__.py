"""Claude Code."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agents import claude_style
from vagus.plugins.agents.claude import hooks, logs

AGENT = Agent(
    "claude",
    hooks=HookFormat(hooks.read, claude_style.answer),
    settings=hooks.settings,
    signs=(".claude", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json"),
    logs=logs.LOGS,
)
