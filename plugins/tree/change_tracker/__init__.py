"""Keeps each version of the tree's files, and learns which tool call of which conversation wrote it."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.toolkit.needs import warn_without
    from vagus.plugins.tree.change_tracker.actor import ChangeTracker

    return [
        ChangeTracker,
        warn_without("code_parser", say("without.comments", "change_tracker takes a new comment for a change of code")),
    ]
