"""Finds the lessons that agents propose, stages the good ones for review, and recalls those accepted."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.experience_collector.actor import ExperienceCollector
    from vagus.plugins.experience_collector.notes import LessonNotes

    return [ExperienceCollector, LessonNotes]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.experience_collector import commands

    return [commands.lessons]
