from collections.abc import Collection, Mapping
from contextlib import suppress

import trio

from vagus import Actor, Refused, answers, on
from vagus.bus.topics.agent import FileEdited, TurnStarted
from vagus.bus.topics.briefing import BeforeStop, Readiness
from vagus.bus.topics.changes import CallEnded, CallStarted, Change, Changes, ListChanges, MarkTree, TreeChanged
from vagus.bus.topics.files import FilesChanged
from vagus.plugins.toolkit.repository.project_files import relative_path
from vagus.plugins.tree.change_tracker import disk, history, store
from vagus.plugins.tree.change_tracker.authors import Author, Call, assign, author_of
from vagus.plugins.tree.change_tracker.calls import Calls
from vagus.plugins.tree.change_tracker.details import Details
from vagus.plugins.tree.change_tracker.history import Claim, Version
from vagus.plugins.tree.change_tracker.tree import Tree

#: An editing tool's hook follows its write within this long. An older version is not its work.
REPORT_SECONDS = 10.0
#: By this long after a call, the watcher has reported what it wrote. A sooner stop looks at the disk itself.
WATCHER_SECONDS = 3.0
MOST_DETAILS = 100


class ChangeTracker(Actor):
    handler_time_limit = 300.0  # the first look reads every file

    async def start(self) -> None:
        kept = await self.open_store(store.MIGRATIONS)
        self._tree = Tree(self.project.root, kept, *await kept.read(store.load))
        self._details = Details(self, kept)
        self._calls = Calls(self.project.root)
        self._looking = trio.Lock()
        self._is_watched = False
        self._unseen_call: Call | None = None
        self._announced: set[FileEdited] = set()

    def figures(self) -> Mapping[str, float]:
        return {"files": len(self._tree.files), "revision": self._tree.revision}

    @on(FilesChanged)
    async def files_changed(self, event: FilesChanged) -> None:
        self._is_watched = True
        await self._look(None if event.rescan else self._inside([change.path for change in event.changes]))

    @on(CallStarted)
    async def call_started(self, event: CallStarted) -> None:
        await self._calls.start(event)
        if not self._is_watched:
            await self._look(None)

    @on(CallEnded)
    async def call_ended(self, event: CallEnded) -> None:
        if (call := await self._calls.end(event)) is None:
            return
        self._unseen_call = call
        since = call.started - history.TICK_SECONDS
        await self._announce(self._find_authors([one for one in self._tree.versions if one.time >= since]))
        if not self._is_watched:
            await self._look(None)
        elif written := [path for path in call.reach.named if self._written_at(path) >= since]:
            await self._look(written)  # ahead of the watcher, in time for this hook's briefing

    @on(TurnStarted)
    def turn_started(self, event: TurnStarted) -> None:
        self._calls.turn_over(event.conversation)

    @on(FileEdited)
    async def file_edited(self, event: FileEdited) -> None:
        if event in self._announced:
            self._announced.remove(event)
            return
        self._calls.heard_from(event.conversation, event.time)
        for path in self._inside([event.path]):
            await self._look([path], event)

    @answers(BeforeStop)
    async def catch_up(self, query: BeforeStop) -> Readiness:
        self._calls.turn_over(query.conversation)
        if self._unseen_call and self.now() - self._unseen_call.ended < WATCHER_SECONDS:
            await self._look(None)
        return Readiness(self.plugin_name)

    @answers(MarkTree)
    async def mark(self, query: MarkTree) -> int:
        await self._look(None)
        if self._tree.refusal:
            raise Refused(self._tree.refusal)
        return self._tree.revision

    @answers(ListChanges)
    async def list_changes(self, query: ListChanges) -> Changes:
        revision = self._tree.revision
        changes: list[Change] = []
        undone = []
        for span in history.spans(self._tree.versions, query):
            change = None if span.is_undone else span.as_change()
            if change and (span.is_shared or (query.detail and len(changes) < MOST_DETAILS)):
                change = await self._details.of(span)
            if change:
                changes.append(change)
            else:
                undone.append(span.all[0].path)
        return Changes(tuple(changes), revision, tuple(undone))

    async def _look(self, paths: Collection[str] | None, editor: FileEdited | None = None) -> None:
        """With an `editor`, the one file of `paths` is its work."""
        async with self._looking:
            if self._tree.refusal and paths is not None:
                return
            if paths is None:
                self._unseen_call = None
            new = await self._tree.look(paths)
            if editor and paths:
                new += await self._credit(editor, *paths, new=new)
            await self._announce(self._find_authors(new), also_save=new)
            if new:
                self.publish(TreeChanged(self._tree.revision, tuple(dict.fromkeys(one.path for one in new))))

    async def _credit(self, editor: FileEdited, path: str, *, new: list[Version]) -> list[Version]:
        """Give a file's latest version to the tool that reported it. Returns that version if we had missed it."""
        latest, missed = self._tree.latest(path), []
        written = self._written_at(path)
        if latest is None and path in self._tree.files and abs(editor.time - written) < REPORT_SECONDS:
            missed = await self._tree.missed_version(path, written)
            latest = self._tree.latest(path)
        is_recent = latest is not None and (latest in new or abs(editor.time - latest.time) < REPORT_SECONDS)
        if latest and is_recent and assign(latest, Author(Claim.REPORTED, editor.agent, editor.conversation)):
            await self._tree.save([latest])
        return missed

    def _find_authors(self, versions: list[Version]) -> list[Version]:
        """Returns those whose author changed."""
        calls = self._calls.recent
        return [one for one in versions if assign(one, author_of(one, calls))]

    async def _announce(self, explained: list[Version], also_save: Collection[Version] = ()) -> None:
        """Publish what shell commands wrote, as editing tools' hooks do for theirs."""
        for one in explained:
            if one.agent and one.conversation:
                edited = FileEdited(one.agent, one.conversation, one.path, one.time, one.attribution == "timing")
                self._announced.add(edited)
                self.publish(edited)
        if explained or also_save:
            await self._tree.save([*explained, *also_save])

    def _inside(self, paths: list[str]) -> list[str]:
        """Any plugin or host may have published them."""
        inside = []
        for path in paths:
            with suppress(Refused):
                inside.append(relative_path(self.project.root, path))
        return [path for path in inside if path]

    def _written_at(self, path: str) -> float:
        try:
            return disk.written_at(self.project.root / path)
        except (OSError, ValueError):
            return float("inf") if path in self._tree.files else 0
