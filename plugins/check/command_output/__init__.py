"""Reads what the agent's commands print, and reports each real failure of a test, a check or a program as a problem.

It runs nothing itself.
"""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.check.command_output.actor import CommandOutput

    return [CommandOutput]
