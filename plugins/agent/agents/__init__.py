"""The built-in coding agents, a package for each. It runs no actor."""

import vagus


@vagus.hookimpl
def vagus_agents() -> "list[vagus.Agent]":
    from vagus.plugins.agent.agents import claude, codex, copilot, cursor, dsh, gemini, opencode

    return [package.AGENT for package in (claude, codex, gemini, opencode, copilot, cursor, dsh)]
