"""Cursor. It also runs Claude Code's hooks."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agent.agents.cursor import hooks, settings

AGENT = Agent(
    "cursor",
    hooks=HookFormat(hooks.read, hooks.answer, also_runs={"claude": hooks.is_sender}),
    settings=settings.wanted,
    user_folder=settings.user_folder,
    programs=("cursor", "cursor-agent"),
    signs=(".cursor", ".cursorrules"),
)
