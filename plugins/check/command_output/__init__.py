"""Reads what the agent's commands print, and reports each real failure of a test, a check or a program as a problem.

It runs nothing itself.
"""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.check.command_output.actor import CommandOutput
    from vagus.plugins.toolkit.needs import warn_without

    return [
        CommandOutput,
        warn_without(
            "incident_tracker", say("without.failures", "the failures that command_output finds become no incidents")
        ),
    ]
