"""Asks the change tracker what `blame` and `holds` need, and keeps their answers with each incident."""

import contextlib
from collections.abc import Iterable, Sequence

from cachetools import LRUCache
from msgspec.structs import replace

from vagus import Actor, NoAnswerer, VagusError, Value
from vagus.bus.topics.changes import Change, ListChanges
from vagus.plugins.check.incident_tracker import details
from vagus.plugins.check.incident_tracker.cases import Case, Window
from vagus.plugins.check.incident_tracker.evidence import blame, holds, own_tests
from vagus.plugins.check.incident_tracker.evidence.blame import Suspect
from vagus.plugins.check.incident_tracker.evidence.freshness import SAVING_SECONDS
from vagus.plugins.check.incident_tracker.evidence.reports import FromCommand, FromPage, Report
from vagus.plugins.check.incident_tracker.ledger import Ledger
from vagus.plugins.check.shared.authorship import rests_on_timing

#: With no good run to go by, an older change is not worth naming as the possible cause.
CAUSE_SECONDS = 3600.0
#: Reports wait behind each query, so a busy change tracker is asked again at the stop.
ASK_SECONDS = 5.0
KEPT_GOOD_RUNS = 2000
MOST_REVISITED = 200


class Hold(Value):
    case: Case
    #: Only timing ties the changes behind it to the conversation.
    by_timing: bool
    #: It holds nothing after all, since it is a test that the conversation wrote, saw fail and left so.
    is_own_test: bool = False


class ChangeLog:
    """The change tracker's answers, each asked for once. Make a new one when the tree may have changed."""

    def __init__(self, asker: Actor, timeout: float | None = None) -> None:
        self._asker, self._timeout = asker, timeout
        self._answers: dict[ListChanges, tuple[Change, ...]] = {}

    async def all(self, query: ListChanges) -> tuple[Change, ...]:
        query = replace(query, detail=True)
        if query not in self._answers:
            self._answers[query] = (await self._asker.ask(query, timeout=self._timeout)).changes
        return self._answers[query]

    async def real(self, query: ListChanges) -> list[Change]:
        """Those that are more than comments or spacing."""
        return [change for change in await self.all(query) if not change.cosmetic]

    async def by_author(self, query: ListChanges) -> list[Change]:
        found = []
        for change in await self.all(query):
            parts: list[Change] = []
            for conversation in change.conversations if change.mixed else ():
                parts += await self.all(replace(query, conversation=conversation, paths=(change.path,)))
            found += blame.by_author(change, parts) if parts else [change]
        return found


class Causes:
    def __init__(self, owner: Actor, ledger: Ledger) -> None:
        self._owner, self._ledger = owner, ledger
        #: For each trigger, how fresh the code was when it last ran cleanly.
        self._good: LRUCache[str, float] = LRUCache(KEPT_GOOD_RUNS)
        #: When a probe last began a run that passed, and the tree's revision as far as we have heard.
        self.checked_at = 0.0
        self.revision = 0

    def note_good_run(self, trigger: str, code_at: float) -> None:
        self._good[trigger] = max(code_at, self._good.get(trigger, 0))

    def open_windows(self, case: Case, report: Report, now: float) -> None:
        """Note when the cause of an overheard incident that just appeared must have been written."""
        recent = Window(after=max(now - CAUSE_SECONDS, case.good_at), before=now)
        match report.origin:
            # A failed request may be the work of a server that changed after the page was loaded.
            case FromPage() if report.code_at and report.kind != "request":
                recent = replace(recent, loaded=report.code_at + SAVING_SECONDS)
            case FromCommand(outputs=outputs):
                recent = replace(recent, outputs=outputs)
        good_at = max((self._good.get(trigger, 0) for trigger in report.triggers), default=0)
        if good_at > case.good_at:  # the good run may have been good only because the app was in another state
            case.windows = (replace(recent, after=good_at), replace(recent, direct_only=True))
        else:
            # A tool that never passed may have been failing for long.
            direct_only = report.kind == "finding" or (report.kind == "command" and not case.good_at)
            case.windows = (replace(recent, after=case.good_at or recent.after, direct_only=direct_only),)

    def opened_since(self, time: float) -> list[Case]:
        cases = self._ledger.cases.by_id.values()
        found = [case for case in cases if case.incident.opened_at >= time and case.is_active and case.windows]
        return found[-MOST_REVISITED:]

    async def find(self, cases: Iterable[Case], timeout: float = ASK_SECONDS) -> None:
        """Name the suspects of each case, anew if it has some. Without the change tracker there are none."""
        log, cases = ChangeLog(self._owner, timeout), list(cases)
        for case in cases:
            case.blamed_at = None
        with contextlib.suppress(VagusError):
            for case in cases:
                await self._find(case, log)

    async def note_undone(self, paths: Sequence[str]) -> None:
        """An incident whose cause has been taken back is no news, though nothing has yet shown it to be fixed."""
        changed, log = set(paths), ChangeLog(self._owner, ASK_SECONDS)
        cases = [case for case in self._ledger.cases.by_id.values() if case.is_active and case.windows]
        cases = [case for case in cases if any(edit.path in changed for edit in case.incident.suspects)]
        with contextlib.suppress(VagusError):
            for case in cases[-MOST_REVISITED:]:
                standing = {one.path for one in await log.real(_since(case.windows[-1]))}
                if not any(edit.path in standing for edit in case.incident.suspects):
                    self._ledger.note_cause_undone(case, self._owner.now())

    async def hold(self, cases: Iterable[Case], conversation: str) -> list[Hold]:
        """Those of the cases that hold this conversation's stop. Raises if the change tracker does not answer."""
        log, found = ChangeLog(self._owner), []
        with contextlib.suppress(NoAnswerer):
            for case in cases:
                judge = self._behind_a_command if case.is_overheard_command else self._behind_a_problem
                if hold := await judge(case, conversation, log):
                    found.append(replace(hold, is_own_test=await self._is_own_test(case, conversation, log)))
        return found

    async def _is_own_test(self, case: Case, conversation: str, log: ChangeLog) -> bool:
        """One that has passed since it was written is like any other."""
        if not own_tests.has_seen(case, conversation, self._ledger.cases.by_id.values()):
            return False
        passed = case.since_passing.get(conversation, Window())
        written = await log.real(ListChanges(after=passed.after, conversation=conversation))
        case.fault = replace(case.fault, places=await details.with_functions(self._owner, case.fault.places))
        for link, failure in list(case.failures.items()):
            case.failures[link] = replace(failure, places=await details.with_functions(self._owner, failure.places))
        return own_tests.are_written_by(written, case)

    async def _find(self, case: Case, log: ChangeLog) -> None:
        revision = self.revision
        window, found = await self._suspects(case, log)
        culprits = await self._culprits(window, found, log) if window else {}
        self._ledger.note_blame(case, [one.change for one in blame.likeliest(found, case.fault)])
        case.culprits, case.blamed_at = culprits, revision

    async def _suspects(self, case: Case, log: ChangeLog) -> tuple[Window | None, list[Suspect]]:
        """Of the first window that has any."""
        one = case.incident
        for window in () if one.baseline or one.noise or one.flaky or one.undecided else case.windows:
            changes = await log.by_author(ListChanges(window.since, window.until, window.after, window.before))
            if found := await self._weigh(case, window, [change for change in changes if not change.cosmetic]):
                return window, found
        return None, []

    async def _weigh(self, case: Case, window: Window, changes: Sequence[Change]) -> list[Suspect]:
        paths, places = {change.path for change in changes}, case.fault.places
        if any(place.file in paths for place in places) and not any(place.first_line for place in places):
            case.fault = replace(case.fault, places=await details.with_functions(self._owner, places))
        return blame.suspects(case.fault, window, changes)

    async def _culprits(self, window: Window, found: Sequence[Suspect], log: ChangeLog) -> dict[str, bool]:
        culprits = {}
        for conversation in dict.fromkeys(one.change.conversation for one in found):
            guilty = blame.against(found, conversation) if conversation else []
            if conversation and guilty:
                # Up to now, so that a change which has since been undone is left out.
                standing = {one.path for one in await log.all(replace(_since(window), conversation=conversation))}
                if guilty := [change for change in guilty if change.path in standing]:
                    culprits[conversation] = rests_on_timing(guilty)
        return culprits

    async def _behind_a_problem(self, case: Case, conversation: str, log: ChangeLog) -> Hold | None:
        may_be_undone = conversation in case.culprits and case.blamed_at != self.revision
        if case.blamed_at is None or may_be_undone:
            await self._find(case, log)
        if conversation not in case.culprits:
            return None
        last_bad = max((one.last_bad for one in case.findings.values() if one.shown), default=None)
        if last_bad != self.revision:
            since_seen = ListChanges(after=case.code_at) if last_bad is None else ListChanges(last_bad)
            if holds.may_be_fixed(case, await log.real(since_seen), self.checked_at):
                return None
        return Hold(case, by_timing=case.culprits[conversation])

    async def _behind_a_command(self, case: Case, conversation: str, log: ChangeLog) -> Hold | None:
        """It fails in a line that the conversation wrote, or it passed before the conversation's changes."""
        if conversation not in case.failed_in:
            return None
        window = case.since_passing.get(conversation)

        def counted(changes: Iterable[Change]) -> list[Change]:
            """A linter that has passed can fail on comments and spacing."""
            return [one for one in changes if not one.cosmetic or (window and one.path in case.files)]

        own = counted(await log.all(ListChanges(conversation=conversation)))
        guilty = [change for change in own if case.has_a_line_of(change) and not case.line_is_gone]
        if window and not guilty:
            between = counted(await log.by_author(ListChanges(after=window.after, before=window.before)))
            standing = {change.path for change in own}
            found = await self._weigh(case, window, between)
            guilty = [change for change in blame.against(found, conversation) if change.path in standing]
        return Hold(case, rests_on_timing(guilty)) if guilty else None


def _since(window: Window) -> ListChanges:
    return ListChanges(window.since, after=window.after)
