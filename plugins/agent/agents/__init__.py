"""The built-in coding agents, a package for each. It runs no actor."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    from vagus.agents import Agent


@vagus.hookimpl
def vagus_agents() -> "list[Agent]":
    from vagus.plugins.agent.agents import claude, codex, copilot, cursor, dsh, gemini, opencode

    return [package.AGENT for package in (claude, codex, gemini, opencode, copilot, cursor, dsh)]
