"""Gathers the other plugins' notes, and tells an agent only what is new to its conversation: usually nothing."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.agent.briefing.actor import Briefer
    from vagus.plugins.agent.briefing.alerts import AlertNotes

    return [Briefer, AlertNotes]
