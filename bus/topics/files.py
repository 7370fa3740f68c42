"""Changes to the project's files. Only the daemon watches, so a single command never sees these."""

from typing import Literal

from vagus.bus.messages import Event, Value


class FileChange(Value):
    """One file as it is now. A rename is a deletion and a change; a deleted folder is one deletion."""

    #: Relative to the root, with forward slashes.
    path: str
    #: Editors save by replacing the file, so "created" and "modified" cannot be told apart.
    kind: Literal["changed", "deleted"] = "changed"


class FilesChanged(Event):
    """Files were written or removed, by anyone. What git ignores is left out."""

    topic = "files.changed"

    changes: tuple[FileChange, ...] = ()
    #: When the watcher saw it, in seconds since the epoch.
    at: float = 0.0
    #: The list cannot be trusted to be whole (too many changes, or new ignore rules): look at everything again.
    rescan: bool = False
