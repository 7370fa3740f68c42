"""Publishes changes to the project's files, leaving out what git ignores."""

from typing import TYPE_CHECKING

from vagus import hookimpl

if TYPE_CHECKING:
    from vagus import Actor


@hookimpl
def vagus_actors() -> "list[type[Actor]]":
    from vagus.plugins.file_watcher.actor import FileWatcher

    return [FileWatcher]
