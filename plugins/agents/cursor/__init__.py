"""Cursor. It also runs Claude Code's hooks."""

from vagus.agents import Agent, HookFormat
from vagus.plugins.agents.cursor import hooks

AGENT = Agent(
    "cursor",
    hooks=HookFormat(hooks.read, hooks.answer, hooks.is_sender),
    settings=hooks.settings,
    signs=(".cursor", ".cursorrules"),
)
