"""OpenAI's Codex."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agents import claude_style
from vagus.plugins.agents.codex import hooks, logs

AGENT = Agent(
    "codex",
    hooks=HookFormat(hooks.read, claude_style.answer),
    settings=hooks.settings,
    signs=(".codex", "AGENTS.md"),
    advice="Codex runs the hooks only once you have trusted them, and the project.",
    logs=logs.LOGS,
)
