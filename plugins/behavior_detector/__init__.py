"""Watches for rage clicks and dead clicks, and writes ``.agent-aware/alert/behavior.json``."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.behavior_detector.actor import BehaviorDetector

    return [BehaviorDetector]
