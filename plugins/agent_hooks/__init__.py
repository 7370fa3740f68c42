"""Takes the hooks of Claude Code, Codex and Cursor, publishes what they report, and answers with the briefing."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.agent_hooks.actor import AgentHooks

    return [AgentHooks]
