"""The changes that a check is about, as the change tracker gives them. Each answer is kept while it holds."""

from collections.abc import Container, Iterable
from pathlib import Path

import trio
from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.changes import Change, Changes, ListChanges
from vagus.bus.topics.sentences import Wording, with_its_code
from vagus.plugins.check.app_check.compare import ChangesSince
from vagus.plugins.check.app_check.lines import ChangedCode, changed_code
from vagus.plugins.check.shared.authorship import is_handwritten_code
from vagus.plugins.check.shared.files import kind_of, without_checkouts
from vagus.plugins.toolkit.source.files import read_source

#: An agent's change is examined for a working day, and anybody else's for an hour. Then it is the project as it is.
AGENTS_SECONDS, OTHERS_SECONDS = 8 * 3600.0, 3600.0
#: A conversation whose last change is this close to the latest one may still be at work too. So many are told apart.
AT_WORK_SECONDS, MOST_AT_WORK = 600.0, 3


class TreeAt:
    """The tree at one revision."""

    def __init__(
        self, owner: Actor, revision: int, recent: tuple[Change, ...], recent_since: float, gap: Wording
    ) -> None:
        self._owner = owner
        self.revision = revision
        self.recent, self.recent_since = recent, recent_since
        #: Why some recent changes may be missing.
        self.gap = gap
        self._since: dict[int, tuple[Change, ...]] = {}
        self._bases: list[int] | None = None

    @classmethod
    async def read(cls, owner: Actor, revision: int) -> "TreeAt":
        now = owner.now()
        query = ListChanges(until=revision, after=now - AGENTS_SECONDS, detail=True)
        listed = await owner.ask(query)
        changes = [one for one in listed.changes if one.conversations or one.time > now - OTHERS_SECONDS]
        changes += await _undoings(owner, query, listed)
        changes.sort(key=lambda change: -change.revision)
        recent = tuple(without_checkouts([change for change in changes if not change.cosmetic]))
        # That a large merge of some hours ago was not compared line by line is no longer a gap.
        without_lines = [change for change in listed.changes if change.kind != "deleted" and not change.lines]
        is_past = bool(without_lines) and all(change.lines or change.kind == "deleted" for change in recent)
        gap = "" if is_past else with_its_code(listed.gap, listed.coded)
        return cls(owner, revision, recent, now - AGENTS_SECONDS, gap)

    async def since(self, revision: int) -> tuple[Change, ...]:
        if revision >= self.revision:
            return ()
        if revision not in self._since:
            listed = await self._owner.ask(ListChanges(revision, self.revision, detail=True))
            self._since[revision] = listed.changes
        return self._since[revision]

    async def bases(self) -> list[int]:
        """The revisions that the project's checks are compared with, the latest first.

        They lie before the changes of each conversation that is at work, and around what others have changed since, as
        by a pull. With no conversation at work, it is the one before a person's changes.
        """
        if self._bases is None:
            starts = [await self._start_of(conversation) for conversation in self._conversations_at_work()]
            by_others = [change for change in self.recent if not change.conversations]
            if starts:
                by_others = [one for one in by_others if one.revision > min(starts) and is_handwritten_code(one.path)]
            if by_others:
                before, after = min(one.first_revision for one in by_others) - 1, by_others[0].revision
                starts += [max(before, min(starts)), after] if starts else [before]
            self._bases = sorted({start for start in starts if start < self.revision}, reverse=True)
        return self._bases

    def _conversations_at_work(self) -> list[str]:
        latest = [change for change in self.recent if change.time > self.recent[0].time - AT_WORK_SECONDS]
        return list(dict.fromkeys(name for change in latest for name in reversed(change.conversations)))[:MOST_AT_WORK]

    async def _start_of(self, conversation: str) -> int:
        own = ListChanges(until=self.revision, after=self.recent_since, conversation=conversation)
        changes = (await self._owner.ask(own)).changes
        return min((change.first_revision - 1 for change in changes), default=self.revision)

    async def since_each(self, revisions: Iterable[int]) -> ChangesSince:
        return ChangesSince({revision: await self.since(revision) for revision in revisions}, self.recent)

    async def to_rerun_since(self, revision: int) -> tuple[Change, ...]:
        """The changes whose subjects must run again, each with all the lines that are recent in its file.

        Coverage goes by line numbers, so even a new comment outdates what is known of a file's earlier changes.
        """
        recent = {change.path: change for change in self.recent}
        changes = []
        for change in await self.since(revision):
            if earlier := recent.get(change.path):
                lines = {*earlier.lines, *(() if change.cosmetic else change.lines)}
                changes.append(replace(change, lines=tuple(sorted(lines)), cosmetic=False))
            elif not change.cosmetic:
                changes.append(change)
        return tuple(changes)


async def _undoings(owner: Actor, query: ListChanges, listed: Changes) -> list[Change]:
    """To undo the fix of another is a change, though the file is then as it once was."""
    found: dict[str, Change] = {}
    for conversation in listed.undoers[:MOST_AT_WORK]:
        own = await owner.ask(replace(query, conversation=conversation, paths=listed.undone))
        found = {change.path: change for change in own.changes} | found
    return list(found.values())


class ChangedFiles:
    """The lines that can run, of each recent change. A file is read again only when it has changed again."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.code: list[ChangedCode] = []

    async def update(self, recent: Iterable[Change], loaded: Container[str]) -> None:
        changes = [one for one in recent if one.kind != "deleted" and kind_of(one.path, loaded) == "code"]
        if changes != [code.change for code in self.code]:
            self.code = await trio.to_thread.run_sync(self._read, changes)

    def _read(self, changes: Iterable[Change]) -> list[ChangedCode]:
        known = {code.change: code for code in self.code}
        return [known.get(one) or changed_code(one, read_source(self._root / one.path)) for one in changes]
