"""Noticing changes by looking at every file, for when the system has no more watches to give."""

import contextlib
import os
import threading
from collections.abc import Iterable

from watchfiles import Change

POLL_SECONDS = 2.0


class Poller:
    """The library's own polling compares whole seconds, so it misses the second of two quick saves."""

    def __init__(self, folders: Iterable[str]) -> None:
        self._folders = list(folders)
        self._stamps = self._look()

    def changes(self, stopped: threading.Event) -> set[tuple[int, str]]:
        if stopped.wait(POLL_SECONDS):
            return set()
        before, now = self._stamps, self._look()
        self._stamps = now
        found: set[tuple[int, str]] = {(Change.deleted, path) for path in before.keys() - now.keys()}
        found |= {(Change.added, path) for path in now.keys() - before.keys()}
        return found | {(Change.modified, path) for path in now.keys() & before.keys() if now[path] != before[path]}

    def close(self) -> None:
        pass

    def _look(self) -> dict[str, tuple[int, ...]]:
        stamps: dict[str, tuple[int, ...]] = {}
        for folder in self._folders:
            with contextlib.suppress(OSError), os.scandir(folder) as entries:
                for entry in entries:
                    with contextlib.suppress(OSError):
                        stamps[entry.path] = _stamp(entry)
        return stamps


def _stamp(entry: os.DirEntry[str]) -> tuple[int, ...]:
    if entry.is_dir(follow_symlinks=False):
        return ()
    status = entry.stat(follow_symlinks=False)
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size
