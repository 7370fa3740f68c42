"""A copy of the project as it was at some revision, in which tools may run and write."""

import os
import posixpath
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from vagus import Actor, AnswerFailed, NoAnswerer, QueryTimeout, Refused, Value
from vagus.bus.topics.changes import EarlierFiles, MarkTree, ReadEarlierFiles
from vagus.bus.topics.sentences import say
from vagus.files import make_private_folder
from vagus.plugins.check.project_checks.processes import CannotRun
from vagus.plugins.check.shared.copying import entries, repository
from vagus.plugins.check.shared.copying.mirror import Mirror
from vagus.plugins.check.shared.copying.plan import NO_REPOSITORY, plan_copy

#: The copy is brought up to date again if another file was edited while it was made.
MOST_ATTEMPTS = 4
#: If what these held is not known, the present ones will do. Tools leave the first kind behind, and the copy has the
#: packages that are installed now, whatever a lock file says.
_OF_NO_ACCOUNT = re.compile(
    r"\.DS_Store|Thumbs\.db|\.coverage(?:\..*)?|\.eslintcache|.*\.(?:log|pyc|tsbuildinfo|swp)"
    r"|package-lock\.json|pnpm-lock\.yaml|(?:yarn|bun|uv|poetry|pdm)\.lockb?"
)


class Copy(Value):
    root: Path
    #: The files in which it differs from the project: those changed, added or deleted since.
    differences: tuple[str, ...]


class Copies:
    """There is one place, so a tool's cache sees each file change with a later time, as it would in the project.

    Those who want the same revision share it. Another revision waits, so never ask for one while holding another.
    """

    def __init__(self, owner: Actor, folder: Path) -> None:
        self._owner = owner
        self._project = owner.project.root
        self._folder = Path(os.path.realpath(folder))
        self._root = self._folder / self._project.name
        self._mirror = Mirror(self._folder)
        self._turn = trio.Lock()
        self._revision, self._holders = 0, 0
        self._released = trio.Event()

    @asynccontextmanager
    async def at(self, revision: int) -> AsyncIterator[Copy]:
        """Raises `CannotRun` if there can be no faithful copy."""
        async with self._turn:
            if revision != self._revision:
                await self._until_free()
            try:
                earlier = await (self._earlier_files(revision) if self._holders else self._make(revision))
            except (Refused, NoAnswerer, QueryTimeout, AnswerFailed, OSError) as error:
                raise CannotRun(
                    say("tool.no_copy", "had no copy of the project to run in: {0}", str(error).removesuffix("."))
                ) from None
            self._revision = revision
            self._holders += 1
        try:
            yield Copy(self._root, tuple(sorted(_known(earlier))))
        finally:
            self._holders -= 1
            self._released.set()

    async def remove(self) -> None:
        """Delete the copy, or what an earlier daemon left of one, once nobody holds it."""
        async with self._turn:
            await self._until_free()
            await trio.to_thread.run_sync(self._mirror.remove)

    async def _until_free(self) -> None:
        while self._holders:
            self._released = trio.Event()
            await self._released.wait()

    async def _make(self, revision: int) -> EarlierFiles:
        """The disk is looked at afterwards too, for a file that was edited before its turn to be copied."""
        used = await self._earlier_files(revision)
        for _ in range(MOST_ATTEMPTS):
            await trio.to_thread.run_sync(self._update, used)
            latest = await self._earlier_files(revision)
            if _known(latest) <= _known(used):
                return latest
            used = latest
        raise Refused("its files kept changing")

    async def _earlier_files(self, revision: int) -> EarlierFiles:
        await self._owner.ask(MarkTree())
        earlier = await self._owner.ask(ReadEarlierFiles(revision))
        unknown = [path for path in earlier.unknown if not _OF_NO_ACCOUNT.fullmatch(posixpath.basename(path))]
        if unknown:
            others = f" and {len(unknown) - 1} more" if len(unknown) > 1 else ""
            raise Refused(f"it is not known what {unknown[0]}{others} held before")
        return earlier

    def _update(self, earlier: EarlierFiles) -> None:
        top = repository.top_of(self._project)
        plan: entries.Folder = {".git": NO_REPOSITORY, top.name: plan_copy(self._project, top, self._folder)}
        root = self._project.relative_to(top.parent).as_posix()
        self._root = self._folder / root
        for path in earlier.absent:
            entries.drop(plan, f"{root}/{path}")
        for path, data in earlier.contents.items():
            entries.put(plan, f"{root}/{path}", data)
        make_private_folder(str(self._folder))
        os.chmod(self._folder, 0o700)  # it may have been there, and it is to hold the project's secrets
        self._mirror.update(plan)
        self._root.mkdir(parents=True, exist_ok=True)  # all its files may be new


def _known(earlier: EarlierFiles) -> set[str]:
    return {*earlier.contents, *earlier.absent}
