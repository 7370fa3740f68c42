"""Serves ``/vagus.js``: the script that reports a page's errors, dead controls and hot updates."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.page_script.actor import PageScript

    return [PageScript]
