"""Watches for rage clicks and dead clicks, and writes ``.agent-aware/alert/behavior.json``."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.page.behavior_detector.actor import BehaviorDetector

    return [BehaviorDetector]
