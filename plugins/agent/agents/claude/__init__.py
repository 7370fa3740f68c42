"""Claude Code."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agent.agents import claude_style
from vagus.plugins.agent.agents.claude import hooks, logs, settings

AGENT = Agent(
    "claude",
    hooks=HookFormat(hooks.read, claude_style.answer),
    settings=settings.wanted,
    obstacles=settings.obstacles,
    user_folder=settings.user_folder,
    programs=("claude",),
    signs=(".claude", "CLAUDE.md", "CLAUDE.local.md", ".mcp.json"),
    logs=logs.LOGS,
)
