"""GitHub's Copilot CLI. It also runs Claude Code's hooks."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agent.agents.copilot import hooks, logs, settings

AGENT = Agent(
    "copilot",
    hooks=HookFormat(hooks.read, hooks.answer, also_runs={"claude": hooks.is_sender}),
    settings=settings.wanted,
    obstacles=settings.obstacles,
    user_folder=settings.user_folder,
    programs=("copilot",),
    signs=(".github/copilot-instructions.md", ".github/hooks", ".github/instructions", ".github/mcp.json"),
    advice="Copilot CLI runs the hooks only in a folder that you have trusted.",
    logs=logs.LOGS,
)
