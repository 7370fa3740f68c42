"""The probe that runs the project's own linters, type checkers and tests, once the person trusts them."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.check.project_checks.actor import ProjectChecks

    return [ProjectChecks]
