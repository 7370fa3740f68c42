"""Finds, follows and reads the logs of every agent that a plugin defines, for whoever keeps a position in them."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.agent.agent_logs.actor import AgentLogs
    from vagus.plugins.toolkit.needs import warn_without

    return [AgentLogs, warn_without("agents", "agent_logs reads no built-in agent's logs")]
