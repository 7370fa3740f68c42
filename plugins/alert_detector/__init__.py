"""Watches for errors in the page, and writes ``.agent-aware/alert/error.json``."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.alert_detector.actor import AlertDetector

    return [AlertDetector]
