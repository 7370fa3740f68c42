"""Asks the other plugins, and tells an agent only what is new to its conversation: usually nothing."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.briefing.actor import Briefer

    return [Briefer]
