"""Finds, follows and reads the logs of Claude Code, Codex and dsh, for whoever keeps a position in them."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.agent_logs.actor import AgentLogs

    return [AgentLogs]
