"""Learns the conventions that this project really follows, and finds the places that break them."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.pattern_learner.actor import PatternLearner

    return [PatternLearner]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.pattern_learner import commands

    return [commands.patterns]
