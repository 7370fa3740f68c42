"""Keeps an index of the project's words, definitions and calls, and answers search, graph and intent from it."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.code_index.actor import CodeIndex
    from vagus.plugins.code_index.intent import IntentReader

    return [CodeIndex, IntentReader]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.code_index import commands

    return [commands.index, commands.search, commands.calls, commands.graph, commands.intent]
