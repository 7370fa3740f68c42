"""Finds, follows and reads the logs of every agent that a plugin defines, for whoever keeps a position in them."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.agent.agent_logs.actor import AgentLogs
    from vagus.plugins.toolkit.needs import warn_without

    return [AgentLogs, warn_without("agents", say("without.logs", "agent_logs reads no built-in agent's logs"))]
