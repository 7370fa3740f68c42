"""Publishes changes to the project's files, leaving out what git ignores."""

import vagus


@vagus.hookimpl
def vagus_actors() -> "list[type[vagus.Actor]]":
    from vagus.plugins.tree.file_watcher.actor import FileWatcher

    return [FileWatcher]
