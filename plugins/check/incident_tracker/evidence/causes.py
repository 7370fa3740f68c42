"""Finds each incident's cause among the tree's changes, and says whether a conversation's stop is held for it."""

from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.changes import Change, ListChanges
from vagus.bus.topics.incidents import Edit, FileDiff
from vagus.plugins.check.incident_tracker.cases import Case, Window
from vagus.plugins.check.incident_tracker.evidence import blame, holds
from vagus.plugins.check.incident_tracker.evidence.pages import SAVING_SECONDS
from vagus.plugins.check.incident_tracker.evidence.reports import Report
from vagus.plugins.check.incident_tracker.history import History
from vagus.plugins.check.incident_tracker.ledger import Ledger
from vagus.plugins.check.shared.authorship import rests_on_timing

#: With no good run to go by, an older change is not worth naming as the possible cause.
CAUSE_SECONDS = 3600.0
KEPT_GOOD_RUNS = 2000
KEPT_SUSPECTS = 20
KEPT_DIFFS = 3
MOST_REVISITED = 200
#: A change within so many lines is named by its first.
SMALL_EDIT_LINES = 5


class Hold(Value):
    case: Case
    #: Only timing ties the changes behind it to the conversation.
    by_timing: bool


class Causes:
    def __init__(self, ledger: Ledger, history: History) -> None:
        self._ledger = ledger
        self._history = history
        #: For each trigger, how fresh the code was when it last ran cleanly.
        self._good: dict[str, float] = {}
        #: When the check last began a journey that passed.
        self.checked_at = 0.0

    def note_good_run(self, trigger: str, code_at: float) -> None:
        self._good[trigger] = max(code_at, self._good.pop(trigger, 0))
        if len(self._good) > KEPT_GOOD_RUNS:
            del self._good[next(iter(self._good))]

    def open_windows(self, case: Case, report: Report, now: float) -> None:
        """Note when the cause of an incident that just appeared must have been written."""
        if case.reproduction:  # the check knows better
            return
        # A failed request may be the work of a server that changed after the page was loaded.
        loaded = report.code_at + SAVING_SECONDS if report.code_at and report.kind != "request" else None
        recent = Window(after=max(now - CAUSE_SECONDS, case.good_at), before=now, loaded=loaded, outputs=report.outputs)
        good_at = max((self._good.get(trigger, 0) for trigger in report.triggers), default=0)
        if good_at > case.good_at:  # the good run may have been good only because the app was in another state
            case.windows = (replace(recent, after=good_at), replace(recent, direct_only=True))
        else:
            # A tool that never passed may have been failing for long.
            direct_only = report.kind == "finding" or (report.kind == "command" and not case.good_at)
            case.windows = (replace(recent, after=case.good_at or recent.after, direct_only=direct_only),)

    async def find(self, cases: Iterable[Case]) -> None:
        """Name the suspects of each case, anew if it has some."""
        asked: dict[ListChanges, list[Change]] = {}
        for case in cases:
            _, blamed = await self._blamed(case, asked)
            edits = tuple(map(_edit_of, blamed[:KEPT_SUSPECTS]))
            case.conversations = tuple(dict.fromkeys(name for one in blamed for name in one.conversations))
            if edits != case.incident.suspects:
                self._ledger.update(case, suspects=edits, edit=edits[0] if edits else None)
                self._ledger.diffs[case.id, "blamed"] = diffs_of(blamed)

    def opened_since(self, time: float) -> list[Case]:
        cases = self._ledger.cases.by_id.values()
        found = [case for case in cases if case.incident.opened_at >= time and case.is_active and case.windows]
        return found[-MOST_REVISITED:]

    async def hold(self, cases: Iterable[Case], conversation: str) -> list[Hold]:
        """Those of the cases that hold this conversation's stop."""
        asked: dict[ListChanges, list[Change]] = {}
        found = []
        for case in cases:
            judge = self._behind_a_command if case.incident.kind == "command" else self._behind_a_problem
            if changes := await judge(case, conversation, asked):
                found.append(Hold(case, rests_on_timing(changes)))
        return found

    async def _behind_a_command(
        self, case: Case, conversation: str, asked: dict[ListChanges, list[Change]]
    ) -> list[Change]:
        own = await self._changes(ListChanges(conversation=conversation, detail=True), asked, cosmetic_in=case)
        window = case.since_passing.get(conversation)
        if window is None:
            return holds.for_command(case, conversation, (), [change for change in own if not change.cosmetic])
        between = ListChanges(after=window.after, before=window.before, detail=True)
        blamed = blame.suspects(case, window, await self._changes(between, asked, cosmetic_in=case))
        return holds.for_command(case, conversation, blamed, own)

    async def _behind_a_problem(
        self, case: Case, conversation: str, asked: dict[ListChanges, list[Change]]
    ) -> list[Change]:
        window, blamed = await self._blamed(case, asked)
        if window is None:
            return []
        # Up to now, so that a change which has since been undone is left out.
        since_good = ListChanges(window.since, None, window.after, conversation=conversation, detail=True)
        own = await self._changes(since_good, asked)
        later = await self._changes(_since_last_seen(case), asked)
        if holds.is_superseded(case, later, self.checked_at):
            return []
        return holds.for_the_app(case, conversation, blamed, own, later)

    async def _blamed(self, case: Case, asked: dict[ListChanges, list[Change]]) -> tuple[Window | None, list[Change]]:
        for window in () if case.incident.baseline or case.incident.noise else case.windows:
            query = ListChanges(window.since, window.until, window.after, window.before, detail=True)
            if blamed := blame.suspects(case, window, await self._changes(query, asked)):
                return window, blamed
        return None, []

    async def _changes(
        self, query: ListChanges, asked: dict[ListChanges, list[Change]], cosmetic_in: Case | None = None
    ) -> list[Change]:
        """A linter can fail on comments and spacing, so those count in the files of `cosmetic_in`."""
        if query not in asked:
            asked[query] = await self._history.changes(query)
        files = cosmetic_in.files if cosmetic_in else {}
        return [change for change in asked[query] if not change.cosmetic or change.path in files]


def _edit_of(change: Change) -> Edit:
    is_small = change.lines and max(change.lines) - min(change.lines) < SMALL_EDIT_LINES
    line = min(change.lines) if is_small else None
    return Edit(change.path, change.time, change.agent, change.conversation, line, change.attribution)


def _since_last_seen(case: Case) -> ListChanges:
    if case.reproduction and case.incident.confirmed:
        return ListChanges(case.reproduction.revision, detail=True)
    return ListChanges(after=case.code_at, detail=True)


def diffs_of(changes: Sequence[Change]) -> tuple[FileDiff, ...]:
    return tuple(FileDiff(change.path, change.diff) for change in changes[:KEPT_DIFFS] if change.diff)
