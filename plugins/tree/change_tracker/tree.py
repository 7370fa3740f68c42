"""The tree as last seen, and its versions, in memory and in the store."""

from collections import deque
from collections.abc import Collection
from functools import partial
from pathlib import Path

import trio

from vagus import Refused, Store
from vagus.plugins.tree.change_tracker import disk, store
from vagus.plugins.tree.change_tracker.history import ABSENT, Version

#: The store drops old versions and their texts once in this many revisions.
PRUNE_EVERY = 500


class Tree:
    """Make one call at a time."""

    def __init__(self, root: Path, kept: Store, files: dict[str, disk.FileState], versions: list[Version]) -> None:
        self._root = root
        self._store = kept
        self.files = files
        self.versions = deque(versions, maxlen=store.KEPT_VERSIONS)
        self._has_baseline = bool(files or versions)
        self._pruned_at = 0
        #: Why the whole tree cannot be looked at, such as its size.
        self.refusal = ""

    @property
    def revision(self) -> int:
        return self.versions[-1].revision if self.versions else 0

    def latest(self, path: str) -> Version | None:
        return next((one for one in reversed(self.versions) if one.path == path), None)

    async def look(self, paths: Collection[str] | None = None) -> list[Version]:
        """The new versions of these files, or of all. The very first look only learns how things are."""
        if paths is None or not self._has_baseline:
            look = partial(disk.look_at_all, self._root, self.files)
        else:
            look = partial(disk.look_at, self._root, self.files, paths)
        try:
            found = await trio.to_thread.run_sync(look, abandon_on_cancel=True)
        except Refused as refusal:
            self.refusal = str(refusal)
            return []
        self.refusal = ""
        new = []
        for path in sorted(found.times, key=found.times.__getitem__) if self._has_baseline else ():
            before, after = (state.digest if state else ABSENT for state in (self.files.get(path), found.states[path]))
            new.append(self._add(path, found.times[path], before, after))
        self._has_baseline = True
        for path, state in found.states.items():
            if state is None:
                self.files.pop(path, None)
            else:
                self.files[path] = state
        if found.states:
            await self._store.write(partial(store.save_files, states=found.states, texts=found.texts))
        return new

    async def missed_version(self, path: str, time: float) -> list[Version]:
        """For a file that was edited before our first look. Git may know how it was."""
        before = await trio.to_thread.run_sync(disk.digest_in_git, self._root, path)
        return [] if before == self.files[path].digest else [self._add(path, time, before, self.files[path].digest)]

    async def save(self, versions: Collection[Version]) -> None:
        await self._store.write(partial(store.save_versions, versions=versions))
        if self.revision - self._pruned_at >= PRUNE_EVERY:
            self._pruned_at = self.revision
            await self._store.write(store.prune)

    def _add(self, path: str, time: float, before: str, after: str) -> Version:
        self.versions.append(Version(self.revision + 1, path, time, before, after))
        return self.versions[-1]
