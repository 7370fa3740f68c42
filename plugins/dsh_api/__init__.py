"""Serves the API of dsh-plugin-usage-analytics, for its clients, from what the analytics collector stores."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.dsh_api.actor import DshApi

    return [DshApi]
