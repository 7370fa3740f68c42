"""One check from start to end: learn what changed, ask each probe what that touches, and try what is due."""

from collections.abc import Mapping
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, Store, Value, codec
from vagus.bus.topics.changes import ListChanges, MarkTree
from vagus.bus.topics.findings import Finding, RecordFindings
from vagus.bus.topics.probes import CheckOptions, ListSubjects, Subjects, TrySubject
from vagus.plugins.check.app_check import store
from vagus.plugins.check.app_check.changes import TreeAt
from vagus.plugins.check.app_check.compare import ChangesSince, Compared, Obstructed, TryAgain, compare, retire
from vagus.plugins.check.app_check.history import History, Run
from vagus.plugins.check.app_check.probes import Probes
from vagus.plugins.check.app_check.schedule import Entry, Schedule
from vagus.plugins.check.app_check.store import Position
from vagus.plugins.check.shared.files import is_others_data, kind_of, outdates_results

#: A check that is asked for this soon after a change is about that change. Any other tries every subject.
JUST_NOW_SECONDS = 120.0
#: The first look at a very large tree reads every file.
LOOK_SECONDS = 300.0


class Request(Value):
    """A check that somebody asked for. One in the background has the defaults."""

    options: CheckOptions = CheckOptions()
    asked_at: float = 0


class Plan:
    def __init__(self, owner: Actor, kept: Store, schedule: Schedule, position: Position | None) -> None:
        self._owner, self._store = owner, kept
        self._probes = Probes(owner)
        self.schedule = schedule
        self.position = position
        #: As of the last round.
        self.tree: TreeAt | None = None
        self.listings: list[Subjects] = []
        #: Files may have changed while no daemon ran.
        self.has_seen_the_disk = False
        self._newest = 0

    @property
    def is_behind(self) -> bool:
        """The code has changed since the last listing."""
        return self.tree is None or self.tree.revision < self._newest

    def code_changed(self, revision: int) -> None:
        """Start no more tries on older code than this."""
        self._newest = max(self._newest, revision)

    async def check(self, request: Request) -> None:
        self.schedule.begin_check()
        self.tree = None
        try:
            await self._list_subjects(request, is_first_round=True)
            while rounds := self._next_rounds():
                await self._run_rounds(rounds)
                await self._list_subjects(request, is_first_round=False)
        finally:
            with trio.CancelScope(shield=True):
                await self._save()

    async def _list_subjects(self, request: Request, *, is_first_round: bool) -> None:
        tree = self.tree
        if tree is None or self.is_behind:
            # A stop has just had the disk looked at, and otherwise the watcher has been there since the first look.
            looks_at_all = not self.has_seen_the_disk or (is_first_round and request.asked_at)
            mark = MarkTree(None if looks_at_all else ())
            tree = await TreeAt.read(self._owner, await self._owner.ask(mark, timeout=LOOK_SECONDS))
            self.has_seen_the_disk = True
        revision = tree.revision
        position = self._position_within(revision)
        changes = await tree.to_rerun_since(position.revision)
        loaded = self.schedule.loaded_files() if changes else set()
        if outdating := [change.revision for change in changes if outdates_results(change, loaded)]:
            self.schedule.code_changed()
            position = replace(position, outdated_at=max(outdating), has_lost_changes=False)
        if is_first_round and request.asked_at:
            await self._widen_unless_just_changed(request, position)
            position = replace(position, asked_at=revision)

        failing = self.schedule.failing()
        query = ListSubjects(revision, changes, tree.recent, failing, is_first_round, request.options)
        self.listings, self.tree = await self._probes.list_subjects(query), tree
        is_changed = any(kind_of(one.path, loaded) != "inert" and not is_others_data(one) for one in changes)
        for listing in self.listings:
            await self._take_listing(listing, is_changed=is_changed)
        self.position = replace(position, revision=revision)
        await self._save()

    def _position_within(self, revision: int) -> Position:
        if self.position is None:
            return Position(revision)
        if self.position.revision <= revision:
            return self.position
        self._newest = 0
        # The change tracker's file was lost. What was seen still stands, but not when it was seen.
        for entry in self.schedule.entries.values():
            entry.history, entry.due = entry.history and _dated(entry.history, revision), True
        self.schedule.unsaved |= self.schedule.entries.keys()
        return Position(revision, revision, has_lost_changes=True)

    async def _widen_unless_just_changed(self, request: Request, position: Position) -> None:
        just_now = ListChanges(position.asked_at, after=self._owner.now() - JUST_NOW_SECONDS)
        if not any(kind_of(change.path) == "code" for change in (await self._owner.ask(just_now)).changes):
            ran = [(entry, entry.history.last) for entry in self.schedule.offered() if entry.history]
            self.schedule.make_due(entry for entry, last in ran if last.started < request.asked_at)

    async def _take_listing(self, listing: Subjects, *, is_changed: bool) -> None:
        schedule = self.schedule
        if listing.obstacle and not listing.subjects:
            # It could not say what the changes touch, and will not be told of them again.
            schedule.make_due(schedule.offered(listing.probe) if is_changed else ())
            return
        for entry in schedule.take_listing(listing):
            if entry.history and entry.history.tracked:
                await self._record(entry, retire(entry.history), ran=False)
        if is_changed:
            schedule.make_due(entry for entry in schedule.offered(listing.probe) if _may_be_mended(entry))
        assert self.tree
        schedule.note_untouched(listing.probe, min([self.tree.revision, *listing.stale.values()]))

    def _next_rounds(self) -> list[tuple[Subjects, list[Entry]]]:
        rounds = [(one, self.schedule.next_round(one.probe)) for one in self.listings if one.subjects]
        return [(listing, entries) for listing, entries in rounds if entries]

    async def _run_rounds(self, rounds: list[tuple[Subjects, list[Entry]]]) -> None:
        async with trio.open_nursery() as nursery:
            for listing, queue in rounds:
                comparing = trio.Lock()
                for _ in range(listing.parallel):
                    nursery.start_soon(self._work_through, queue, comparing)

    async def _work_through(self, queue: list[Entry], comparing: trio.Lock) -> None:
        while queue and not self.is_behind:
            entry = queue.pop(0)
            if not entry.due:
                continue
            was_suspect = entry.key in self.schedule.tries
            made = await self._probes.try_subject(entry, await self._query_for(entry, again=was_suspect))
            async with comparing:
                if entry.due:  # another try of it may have settled it
                    self.schedule.tries.setdefault(entry.key, []).append(made)
                    await self._compare(entry, made.run)
            if entry.key in self.schedule.tries and not was_suspect:
                queue.clear()  # so that a problem is confirmed within the budget, however much else is due

    async def _query_for(self, entry: Entry, *, again: bool) -> TrySubject:
        assert self.tree
        changes = list(self.tree.recent)
        tracked = [(one.place.file, one.finding) for one in entry.history.tracked if one.place] if entry.history else []
        changed = {change.path for change in changes}
        failed_in = [path for path, finding in tracked if finding.standing == "new" or path in changed]
        if entry.history and again:  # which of these have run matters for blame
            changes += await self.tree.since(entry.history.last.revision)
        elif entry.history:  # watching lines makes a try slower
            changes = [change for change in changes if not self.schedule.has_run(change)]
        files = dict.fromkeys([*failed_in, *(change.path for change in changes if change.lines)])
        return TrySubject(entry.probe, entry.subject.id, self.tree.revision, again, tuple(files))

    async def _compare(self, entry: Entry, run: Run) -> None:
        assert self.tree
        before, tries = entry.history, self.schedule.tries[entry.key]
        has_problems = any(one.seen for one in tries) or bool(before and before.tracked)
        changes = ChangesSince(recent=self.tree.recent)
        if before and has_problems:
            changes = await self.tree.since_each({at for one in tries for at in before.earlier_revisions(one.run)})
        elsewhere = self.schedule.findings_beside(entry) if has_problems else {}
        match compare(before, tries, changes, elsewhere):
            case TryAgain(times):
                self.schedule.wanted[entry.key] = times
            case Obstructed(reason):
                self.schedule.settle(entry, before, reason)
            case Compared(after) if _is_news(before, after, elsewhere) and await self._is_overtaken(run):
                del self.schedule.tries[entry.key]  # it may have run a mix of old and new code
                self.schedule.wanted.pop(entry.key, None)
                self.code_changed(run.revision + 1)
            case Compared() as compared:
                await self._record(entry, compared, ran=True)
                self.schedule.settle(entry, compared.after)
                await self._keep_picture(entry, max((one.picture for one in tries), key=len))

    async def _is_overtaken(self, run: Run) -> bool:
        """The watcher reports a save some time after it, so this looks at the files that are likeliest to matter."""
        assert self.tree
        in_use = {covered.file for covered in run.observation.coverage}
        paths = tuple(in_use | {change.path for change in self.tree.recent})
        if await self._owner.ask(MarkTree(paths), timeout=LOOK_SECONDS) == run.revision:
            return False
        later = await self._owner.ask(ListChanges(run.revision, detail=True))
        loaded = self.schedule.loaded_files() | in_use
        return any(outdates_results(change, loaded) for change in later.changes)

    async def _record(self, entry: Entry, compared: Compared, *, ran: bool) -> None:
        assert self.tree
        run = compared.after.last
        findings = RecordFindings(
            probe=entry.probe,
            subject=entry.key,
            name=entry.name,
            findings=compared.findings,
            problems=compared.problems,
            observation=run.observation if ran else None,
            url=entry.subject.url,
            started=run.started,
            revision=run.revision,
            recent_since=self.tree.recent_since,
            is_first_run=entry.history is None,
        )
        await self._owner.ask(findings)
        if ran:
            self._rerun_others_with(entry, {one.fingerprint for one in compared.findings if one.outcome})
        entry.history = compared.after

    def _rerun_others_with(self, entry: Entry, gone: set[str]) -> None:
        """An incident closes only when no subject that showed it still does."""
        others = [other for other in self.schedule.offered(entry.probe) if gone and other is not entry]
        self.schedule.make_due(
            other for other in others if any(one.shown and one.fingerprint in gone for one in other.findings)
        )

    async def _keep_picture(self, entry: Entry, picture: bytes) -> None:
        """Only a second try may bring one, so a subject that fails as before keeps the one that it has."""
        if entry.has_failed and not picture:
            return
        jpeg = picture if entry.has_failed else b""
        if jpeg or entry.has_picture:
            entry.has_picture = bool(jpeg)
            await self._store.write(partial(store.save_picture, subject=entry.key, jpeg=jpeg))

    async def _save(self) -> None:
        entries, unsaved = self.schedule.entries, self.schedule.unsaved
        rows = {key: codec.encode(entries[key]) if key in entries else None for key in unsaved}
        unsaved.clear()
        if self.position and (rows or entries):
            await self._store.write(partial(store.save_subjects, entries=rows, position=self.position))


def _may_be_mended(entry: Entry) -> bool:
    return any(one.standing in ("new", "undecided") and one.outcome is None for one in entry.findings)


def _is_news(before: History | None, after: History, elsewhere: Mapping[str, Finding]) -> bool:
    """Whether a problem has come, gone or changed its standing, unless another subject has shown the same."""
    then, now = _shown_in(before), _shown_in(after)
    known = {(one.fingerprint, one.standing) for one in elsewhere.values() if one.shown}
    return bool(then - now or now - then - known)


def _shown_in(history: History | None) -> set[tuple[str, str]]:
    findings = [one.finding for one in history.tracked] if history else []
    return {(one.fingerprint, one.standing) for one in findings if one.shown and one.standing != "symptom"}


def _dated(history: History, revision: int) -> History:
    tracked = tuple(replace(one, run=replace(one.run, revision=revision)) for one in history.tracked)
    good = history.good and replace(history.good, revision=revision)
    return History(replace(history.last, revision=revision), good, tracked)
