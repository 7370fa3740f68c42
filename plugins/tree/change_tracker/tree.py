"""The tree as last seen, and its versions, in memory and in the store."""

from collections.abc import Collection, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from sqlite3 import Connection

import trio

from vagus import Store
from vagus.plugins.tree.change_tracker import disk, in_git, retention, store
from vagus.plugins.tree.change_tracker.disk import Differences, FileState
from vagus.plugins.tree.change_tracker.history import ABSENT, UNKNOWN, Version

#: Old versions and their texts are dropped once in this many revisions.
PRUNE_EVERY = 500
#: A file that was empty for longer was emptied on purpose.
SAVE_SECONDS = 1.0


class Tree:
    """Hold `lock` from looking at some files until their versions are saved. `look_at_all` needs no lock."""

    def __init__(self, root: Path, kept: Store, stored: store.Stored) -> None:
        self._root = root
        self._store = kept
        self.lock = trio.Lock()
        self.files = stored.files
        self.versions = stored.versions
        self.losses = retention.Losses(stored.losses)
        self.has_baseline = stored.has_baseline
        self._pruned_at = 0

    @property
    def revision(self) -> int:
        return self.versions[-1].revision if self.versions else 0

    def latest(self, path: str) -> Version | None:
        return next((one for one in reversed(self.versions) if one.path == path), None)

    def last_save(self, path: str) -> list[Version]:
        """A save empties a file and then fills it, and a look may come in between."""
        latest = list(islice((one for one in reversed(self.versions) if one.path == path), 2))
        was_seen_empty = len(latest) == 2 and latest[1].after == disk.EMPTY
        return latest if was_seen_empty and latest[0].time - latest[1].time < SAVE_SECONDS else latest[:1]

    async def look_at(self, paths: Collection[str]) -> Differences:
        look = disk.look_at if self.has_baseline else disk.look_early_at
        return await trio.to_thread.run_sync(look, self._root, self.files, paths, abandon_on_cancel=True)

    async def look_at_all(self, known: Mapping[str, FileState], first_asked: float) -> Differences:
        """`known` is a copy of `files`. The very first look takes what is older than `first_asked` as it finds it."""
        look = disk.look_at_all if self.has_baseline else partial(disk.first_look, since=first_asked)
        return await trio.to_thread.run_sync(look, self._root, known, abandon_on_cancel=True)

    def forget_overtaken(self, found: Differences, known: Mapping[str, FileState]) -> None:
        """Leave out the files that were looked at again since `known` was copied: `found` may be older."""
        for path in [path for path in found.states if self.files.get(path) is not known.get(path)]:
            del found.states[path]
            found.times.pop(path, None)

    def take(self, found: Differences) -> list[Version]:
        """Make it the present state. Returns the new versions, which have no authors yet."""
        new = []
        for path in sorted(found.times, key=found.times.__getitem__):
            state = found.states[path]
            new += self._add(path, found.times[path], self._before(path, found), state.digest if state else ABSENT)
        for path, state in found.states.items():
            if state is None:
                self.files.pop(path, None)
            else:
                self.files[path] = state
        return new

    async def missed_version(self, path: str, time: float) -> list[Version]:
        """For a file that was edited before our first look. Git may know how it was."""
        staged = await trio.to_thread.run_sync(in_git.staged, self._root, [path])
        return self._add(path, time, staged.get(path, UNKNOWN), self.files[path].digest)

    async def save_look(self, found: Differences, versions: Collection[Version], *, is_whole: bool = False) -> None:
        """In one transaction: a file's new state without its version would be a change that nobody hears of."""
        is_baseline = is_whole and not self.has_baseline
        self.has_baseline |= is_baseline

        def write(db: Connection) -> None:
            store.save_files(db, found.states, found.texts)
            store.save_versions(db, versions)
            if is_baseline:
                store.save_baseline(db)

        if found.states or versions or is_baseline:
            await self._store.write(write)
        if self.revision - self._pruned_at >= PRUNE_EVERY:
            await self._prune()

    async def save_authors(self, versions: Collection[Version]) -> None:
        if versions:
            await self._store.write(partial(store.save_versions, versions=versions))

    async def share_losses(self, conversation: str, since: float) -> None:
        if losses := self.losses.share(conversation, since):
            await self._store.write(partial(store.save_losses, losses=losses))

    async def _prune(self) -> None:
        self._pruned_at = self.revision
        dropped = retention.to_drop(self.versions)
        revisions = {one.revision for one in dropped}
        self.versions = [one for one in self.versions if one.revision not in revisions]
        await self._store.write(partial(store.prune, dropped=dropped, losses=self.losses.add(dropped)))

    def _before(self, path: str, found: Differences) -> str:
        if path in self.files:
            return self.files[path].digest
        if self.has_baseline:
            return ABSENT
        latest = self.latest(path)
        return latest.after if latest else found.staged.get(path, UNKNOWN)

    def _add(self, path: str, time: float, before: str, after: str) -> list[Version]:
        if before == after:
            return []
        self.versions.append(Version(self.revision + 1, path, time, before, after))
        return self.versions[-1:]
