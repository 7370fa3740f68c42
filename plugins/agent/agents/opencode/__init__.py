"""OpenCode. It has no command hooks, so `vagus init` gives it a plugin that calls the hook program."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agent.agents.opencode import hooks, logs, settings

AGENT = Agent(
    "opencode",
    hooks=HookFormat(hooks.read, hooks.answer),
    settings=settings.wanted,
    obstacles=settings.obstacles,
    user_folder=settings.user_folder,
    programs=("opencode",),
    signs=(".opencode", "opencode.json", "opencode.jsonc"),
    logs=logs.LOGS,
)
