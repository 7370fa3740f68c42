"""Learns the conventions that this project's code really follows, and finds the places that break them.

Three kinds: how things are named, which calls come in pairs, and what is done with a function's result or errors.
"""

from typing import TYPE_CHECKING

from vagus import Actor, hookimpl

if TYPE_CHECKING:
    import click


@hookimpl
def vagus_actors() -> list[type[Actor]]:
    from vagus.plugins.pattern_learner.actor import PatternLearner

    return [PatternLearner]


@hookimpl
def vagus_commands() -> list["click.Command"]:
    from vagus.plugins.pattern_learner.commands import patterns

    return [patterns]
