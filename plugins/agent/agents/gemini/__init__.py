"""Google's Gemini CLI."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agent.agents import claude_style
from vagus.plugins.agent.agents.gemini import hooks, logs, settings

AGENT = Agent(
    "gemini",
    hooks=HookFormat(hooks.read, claude_style.answer),
    settings=settings.wanted,
    obstacles=settings.obstacles,
    user_folder=settings.user_folder,
    programs=("gemini",),
    signs=(".gemini", "GEMINI.md"),
    advice="Gemini CLI runs the hooks only in a folder that you have trusted.",
    logs=logs.LOGS,
)
