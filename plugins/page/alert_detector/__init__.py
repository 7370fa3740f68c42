"""Watches for errors in the page, and writes ``.agent-aware/alert/error.json``."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.page.alert_detector.actor import AlertDetector

    return [AlertDetector]
