"""Finds the lessons that agents propose, stages the good ones for review, and recalls those accepted."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    import click

    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.experience_collector.actor import ExperienceCollector

    return [ExperienceCollector]


@hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.experience_collector import commands

    return [commands.lessons]
