"""Watching a tree without its ignored folders. Everything here blocks.

Linux needs a watch for each folder, and a recursive one would spend them all on node_modules. So there we choose
the folders ourselves. Other systems watch a whole tree for the price of one.
"""

import os
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path

from watchfiles import Change
from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from vagus.bus.topics.files import FileChange
from vagus.plugins.toolkit.repository.project_files import SKIPPED_FOLDERS, ignored_paths
from vagus.plugins.tree.file_watcher.polling import Poller

#: Changes are gathered until this long passes without one, and for at most `GATHER_MS`.
QUIET_MS = 40
GATHER_MS = 500
#: Past this, such as at a branch switch, looking at everything is cheaper than a list.
MOST_CHANGES = 2000
MOST_FOLDERS = 50_000
#: How often we make sure that the root is still the folder that we watch.
LOOK_UP_MS = 1000
#: How often, while polling, we ask the system for watches again.
RETRY_SECONDS = 60.0
OPEN_ATTEMPTS = 5

_BY_FOLDER = sys.platform == "linux"


class _Notifier:
    """The system's own notifications. Raises OSError if it has no more watches to give."""

    def __init__(self, folders: list[str]) -> None:
        # The last argument would ignore unreadable folders, but it also ignores that the watches have run out.
        self._notify = RustNotify(folders, False, False, 0, not _BY_FOLDER, False)

    def changes(self, stopped: threading.Event) -> set[tuple[int, str]]:
        found = self._notify.watch(GATHER_MS, QUIET_MS, LOOK_UP_MS, stopped)
        return set() if isinstance(found, str) else found

    def close(self) -> None:
        self._notify.close()


class Watch:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.stopped = threading.Event()
        self.folders: set[str] = set()
        self._source: _Notifier | Poller = Poller(())
        self._identity: tuple[int, int] | None = None
        self._opened_at = 0.0
        self._attach()

    @property
    def polling(self) -> bool:
        return isinstance(self._source, Poller)

    @property
    def has_root(self) -> bool:
        return self._identity is not None

    def close(self) -> None:
        self._source.close()

    def wait(self) -> tuple[tuple[FileChange, ...], bool]:
        """The next changes, and whether the list may be incomplete. Nothing if none come for a while."""
        try:
            raw = self._source.changes(self.stopped)
        except (WatchfilesRustInternalError, OSError):  # such as a name that is not Unicode
            self._open()
            return (), True
        # A folder that is deleted and made again may well get the same inode, but it has lost its watch.
        root_was_deleted = (Change.deleted, str(self._root)) in raw
        if root_was_deleted or _identity_of(self._root) != self._identity:
            self._attach()
            return (), self.has_root
        if self.polling and time.monotonic() - self._opened_at > RETRY_SECONDS:
            self._open()
            return self._interpret(raw)[0], True
        return self._interpret(raw) if raw else ((), False)

    def _interpret(self, raw: set[tuple[int, str]]) -> tuple[tuple[FileChange, ...], bool]:
        names = {os.path.relpath(path, self._root).replace(os.sep, "/") for _, path in raw} - {"."}
        paths = {name for name in names if SKIPPED_FOLDERS.isdisjoint(name.split("/"))}
        # A `.git` below the root begins a nested repository, or a linked work tree that is not ours to watch.
        new_repository = any(name.endswith("/.git") for name in names)
        new_rules = new_repository or any(path.rpartition("/")[2] == ".gitignore" for path in paths)
        folders = {path for path in paths if (self._root / path).is_dir() and not (self._root / path).is_symlink()}
        folders = self._unignored(folders)
        if (_BY_FOLDER or self.polling) and (new_rules or folders):
            self.folders = self._folders_under([""]) if new_rules else self.folders | self._folders_under(folders)
            self._open()
        if len(paths) > MOST_CHANGES:
            return (), True
        # Files may have come into a new folder before we watched it.
        has_new_folder = bool(folders) and (_BY_FOLDER or any(kind == Change.added for kind, _ in raw))
        return self._changes(paths - folders), new_rules or has_new_folder

    def _changes(self, paths: set[str]) -> tuple[FileChange, ...]:
        files = {path for path in paths if not (self._root / path).is_dir()}
        kept = sorted(files - ignored_paths(self._root, files)) if files else []
        return tuple(FileChange(path, "changed" if os.path.lexists(self._root / path) else "deleted") for path in kept)

    def _attach(self) -> None:
        self._identity = _identity_of(self._root)
        self.folders = self._folders_under([""]) if _BY_FOLDER else set()
        self._open()

    def _open(self) -> None:
        self._source.close()  # first, or we would need twice the watches
        self._opened_at = time.monotonic()
        if not _BY_FOLDER:
            self.folders = {""}
        for _ in range(OPEN_ATTEMPTS):
            self.folders = {folder for folder in self.folders if os.access(self._root / folder, os.R_OK | os.X_OK)}
            try:
                self._source = _Notifier([str(self._root / folder) for folder in self.folders])
                return
            except (FileNotFoundError, PermissionError):  # removed since we listed it
                continue
            except (OSError, WatchfilesRustInternalError):
                break
        self.folders = self._folders_under([""])
        self._source = Poller(str(self._root / folder) for folder in self.folders)

    def _unignored(self, folders: Iterable[str]) -> set[str]:
        probes = {f"{folder}/file": folder for folder in folders}
        return {probes[probe] for probe in probes.keys() - ignored_paths(self._root, probes)} if probes else set()

    def _folders_under(self, tops: Iterable[str]) -> set[str]:
        found: set[str] = set()
        level = set(tops)
        while level and len(found) < MOST_FOLDERS and not self.stopped.is_set():
            found |= level
            level = self._unignored(child for folder in level for child in self._children(folder))
        return found

    def _children(self, folder: str) -> list[str]:
        try:
            with os.scandir(self._root / folder) as entries:
                names = [entry.name for entry in entries if entry.is_dir(follow_symlinks=False)]
        except OSError:
            return []
        return [f"{folder}/{name}".lstrip("/") for name in names if name not in SKIPPED_FOLDERS and name.isprintable()]


def _identity_of(folder: Path) -> tuple[int, int] | None:
    try:
        status = folder.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
