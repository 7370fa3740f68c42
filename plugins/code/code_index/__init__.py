"""Keeps an index of the project's words, definitions and calls, and answers search, graph and intent from it."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.bus.topics.sentences import say
    from vagus.plugins.code.code_index.actor import CodeIndex
    from vagus.plugins.code.code_index.intent import IntentReader
    from vagus.plugins.code.code_index.notes import PromptNotes
    from vagus.plugins.toolkit.needs import warn_without

    return [
        CodeIndex,
        IntentReader,
        PromptNotes,
        warn_without("code_parser", say("without.symbols", "code_index knows no definitions or calls")),
    ]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.code.code_index import commands

    return [commands.index, commands.search, commands.calls, commands.graph, commands.intent]
