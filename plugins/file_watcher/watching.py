"""Watching a tree without its ignored folders. Everything here blocks.

Linux needs a watch for each folder, and a recursive one would spend them all on node_modules. So there we choose
the folders ourselves. Other systems watch a whole tree for the price of one.
"""

import os
import sys
import threading
from collections.abc import Iterable
from pathlib import Path

from watchfiles._rust_notify import RustNotify, WatchfilesRustInternalError

from vagus.bus.topics.files import FileChange
from vagus.plugins.toolkit.repository.project_files import SKIPPED_FOLDERS, ignored_paths

#: Changes are gathered until this long passes without one, and for at most `GATHER_MS`.
QUIET_MS = 40
GATHER_MS = 500
#: Past this, such as at a branch switch, looking at everything is cheaper than a list.
MOST_CHANGES = 2000
MOST_FOLDERS = 50_000
POLL_MS = 2000

_BY_FOLDER = sys.platform == "linux"


class Watch:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.stopped = threading.Event()
        self.folders = self._folders_under([""]) if _BY_FOLDER else {""}
        self.polling = False
        self._notify = self._open()

    def close(self) -> None:
        self._notify.close()

    def wait(self) -> tuple[tuple[FileChange, ...], bool]:
        """The next changes, and whether the list may be incomplete. Nothing once it is stopped."""
        try:
            raw = self._notify.watch(GATHER_MS, QUIET_MS, 0, self.stopped)
        except (WatchfilesRustInternalError, OSError):  # such as a name that is not Unicode
            self._reopen()
            return (), True
        if isinstance(raw, str):
            return (), False
        names = (os.path.relpath(path, self._root).replace(os.sep, "/") for _, path in raw)
        paths = {name for name in names if name != "." and SKIPPED_FOLDERS.isdisjoint(name.split("/"))}
        new_rules = any(path.rpartition("/")[2] == ".gitignore" for path in paths)
        folders = {path for path in paths if (self._root / path).is_dir() and not (self._root / path).is_symlink()}
        folders = self._unignored(folders)
        if _BY_FOLDER and (new_rules or folders):
            self.folders = self._folders_under([""]) if new_rules else self.folders | self._folders_under(folders)
            self._reopen()
        if new_rules or (folders and (_BY_FOLDER or any(kind == 1 for kind, _ in raw))) or len(paths) > MOST_CHANGES:
            # Files may have come into a new folder before we watched it.
            return self._changes(paths - folders) if len(paths) <= MOST_CHANGES else (), True
        return self._changes(paths - folders), False

    def _changes(self, paths: set[str]) -> tuple[FileChange, ...]:
        files = {path for path in paths if not (self._root / path).is_dir()}
        kept = sorted(files - ignored_paths(self._root, files)) if files else []
        return tuple(FileChange(path, "changed" if os.path.lexists(self._root / path) else "deleted") for path in kept)

    def _reopen(self) -> None:
        self.folders = {folder for folder in self.folders if (self._root / folder).is_dir()}
        old, self._notify = self._notify, self._open()
        old.close()

    def _open(self) -> RustNotify:
        for _ in range(5):
            try:
                paths = [str(self._root / folder) for folder in self.folders]
                return RustNotify(paths, False, self.polling, POLL_MS, not _BY_FOLDER, True)
            except FileNotFoundError:  # removed since we listed it
                self.folders = {folder for folder in self.folders if (self._root / folder).is_dir()}
            except (OSError, WatchfilesRustInternalError):  # the system has run out of watches
                self.polling = True
        return RustNotify([str(self._root)], False, True, POLL_MS, False, True)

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
