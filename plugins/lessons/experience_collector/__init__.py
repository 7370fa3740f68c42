"""Finds lessons in what agents propose and run, stages the good ones for review, and recalls those accepted."""

from typing import TYPE_CHECKING

import vagus

if TYPE_CHECKING:
    import click


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.lessons.experience_collector.actor import ExperienceCollector
    from vagus.plugins.lessons.experience_collector.command_lessons import CommandLessons
    from vagus.plugins.lessons.experience_collector.notes import LessonNotes

    return [ExperienceCollector, CommandLessons, LessonNotes]


@vagus.hookimpl
def vagus_commands() -> "list[click.Command]":
    from vagus.plugins.lessons.experience_collector import commands

    return [commands.lessons]
