"""The built-in coding agents, a package for each. It runs no actor."""

import vagus


@vagus.hookimpl
def vagus_agents() -> "list[vagus.Agent]":
    from vagus.plugins.agents import claude, codex, cursor, dsh

    return [claude.AGENT, codex.AGENT, cursor.AGENT, dsh.AGENT]
