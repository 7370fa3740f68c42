"""Learns the conventions that this project really follows, and finds the places that break them."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.code.pattern_learner.actor import PatternLearner
    from vagus.plugins.code.pattern_learner.notes import PatternNotes
    from vagus.plugins.toolkit.needs import warn_without

    return [
        PatternLearner,
        PatternNotes,
        warn_without("code_parser", say("without.conventions", "pattern_learner finds no conventions")),
    ]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.code.pattern_learner import commands

    return [commands.patterns]
