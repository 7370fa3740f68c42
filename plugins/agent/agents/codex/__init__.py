"""OpenAI's Codex."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agent.agents import claude_style
from vagus.plugins.agent.agents.codex import hooks, logs, settings

AGENT = Agent(
    "codex",
    hooks=HookFormat(hooks.read, claude_style.answer),
    settings=settings.wanted,
    obstacles=settings.obstacles,
    user_folder=settings.user_folder,
    programs=("codex",),
    signs=(".codex", "AGENTS.md"),
    advice="Codex runs the hooks only once you have trusted them, and the project.",
    logs=logs.LOGS,
)
