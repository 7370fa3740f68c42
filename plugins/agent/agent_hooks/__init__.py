"""Takes agents' hooks, publishes what they report, and answers with the briefing."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.agent.agent_hooks.actor import AgentHooks

    return [AgentHooks]
