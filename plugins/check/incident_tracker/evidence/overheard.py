"""Closes what was only overheard, by what follows it: a source's next list, or a page's or a server's next run."""

import contextlib
from collections.abc import Collection, Sequence

from cachetools import LRUCache

from vagus import Actor, VagusError, Value
from vagus.bus.topics.changes import Change, ListChanges, MarkTree
from vagus.bus.topics.incidents import Outcome
from vagus.bus.topics.problems import ProblemsReported
from vagus.bus.topics.sentences import Sentence, say
from vagus.plugins.check.incident_tracker.cases import Case, Window
from vagus.plugins.check.incident_tracker.evidence import reports
from vagus.plugins.check.incident_tracker.evidence.causes import ASK_SECONDS, Causes, ChangeLog
from vagus.plugins.check.incident_tracker.evidence.freshness import SAVING_SECONDS
from vagus.plugins.check.incident_tracker.evidence.reports import COMPILE, CONTROLS
from vagus.plugins.check.incident_tracker.ledger import Ledger
from vagus.plugins.check.shared.evidence import can_cause, points_to
from vagus.plugins.check.shared.fingerprints import is_missing_package

KEPT_CONVERSATIONS = 50
KEPT_CLEAN_RUNS = 200
#: One command may run several tools, each a source. This source speaks for them all.
WHOLE_COMMAND = "command"

_RAN_WITHOUT_IT = say("proof.ran_without", "What set it off ran on the new code without it.")
_LOADED_WITHOUT_IT = say("proof.loaded_without", "A probe has loaded its file without it.")
_ONLY_WHILE_HOT = say("proof.only_hot", "It was thrown only while a hot update was applied, and not on a fresh load.")


class _Run(Value):
    source: str
    trigger: str
    scope: tuple[str, ...] | None
    time: float
    outputs: tuple[str, ...]

    def covers(self, part: str, source: str, trigger: str) -> bool:
        """Whether this run has looked at a file or test in which another run found a problem."""
        if trigger and trigger == self.trigger and self.source in (source, WHOLE_COMMAND):
            return True
        return source == self.source and reports.is_within(part, self.scope)


class Overheard:
    """What a probe has seen is left to the check, which knows whether the code that failed ran again."""

    def __init__(self, owner: Actor, ledger: Ledger, causes: Causes) -> None:
        self._owner, self._now = owner, owner.now
        self._ledger, self._causes = ledger, causes
        self._clean_runs: LRUCache[str, list[_Run]] = LRUCache(KEPT_CONVERSATIONS)
        self._looked_at = 0.0

    async def after_list(self, event: ProblemsReported, listed: Sequence[Case]) -> None:
        """A source has given its problems: close those that it has looked for and left out."""
        run = _Run(reports.label(event.source), reports.run_trigger(event.run), event.scope, self._now(), event.outputs)
        passed = event.complete and not listed
        if event.conversation:
            self._note_command(event.conversation, run, listed, passed=passed)
        if event.conversation and not (listed or event.unlisted or event.complete):
            await self._release_unproven(event.conversation, run)
        if not event.complete:
            return
        kept = {case.id for case in listed}
        for case in self._reported_before(run):
            if case.id not in kept:
                await self._clear(case, run)
        if passed and event.run:
            self._causes.note_good_run(run.trigger, self._now())
        if passed and event.run and not event.conversation:  # a server's run is a request
            await self.after_clean_run(reports.route_trigger(event.run), self._now())
            self._causes.note_good_run(reports.route_trigger(event.run), self._now())

    async def after_clean_run(self, trigger: str, code_at: float, *, errors: bool = False, waited: float = 0) -> None:
        """A page or a server set `trigger` off on code as fresh as `code_at`, and `waited` seconds have passed since.

        An incident that recurred has been recorded first. The app's state is unknown, so this verifies nothing.
        """
        behind = self._ledger.cases.set_off_by(trigger)
        # A new error may have been thrown before the old one had its chance.
        newest = max((case.incident.opened_at for case in behind if errors and case.code_at >= code_at), default=0)
        older = [case for case in behind if case.code_at < code_at and not case.findings]
        cases = [case for case in older if waited >= case.triggers[trigger]]
        if cases and self._looked_at < code_at + SAVING_SECONDS:  # a page may run an edit before the watcher tells
            self._looked_at = self._now()
            await self._owner.try_ask(MarkTree(), timeout=ASK_SECONDS)
        for case in cases:
            changes = await self._changes_since(case, code_at)
            fix = [change for change in changes if change.time > newest and _may_fix(case, trigger, change)]
            if fix or _needs_no_change(case):
                self._conclude(case, "not_recurred", _RAN_WITHOUT_IT, fix, code_at)

    async def after_probe_passed(self, cases: Sequence[Case], code_at: float) -> None:
        """A probe ran their code without them, in a state that may differ from the one in which they were seen."""
        for case in cases:
            changes = await self._changes_since(case, code_at)
            if fix := [change for change in changes if can_cause(change.path, case.fault)]:
                self._conclude(case, "not_recurred", _RAN_WITHOUT_IT, fix, code_at)

    def after_probe_loaded(self, files: Collection[str], code_at: float) -> None:
        """A server that was started anew after an install does not say that the last one's errors are gone."""
        cases = self._ledger.cases
        waiting = [case for case in cases.with_ids(cases.recent) if case.is_active and case.incident.pending]
        for case in waiting:
            has_loaded_since = case.file in files and case.incident.last_seen < code_at
            if has_loaded_since and _needs_no_change(case) and not case.findings:
                self._conclude(case, "not_recurred", _LOADED_WITHOUT_IT, [], code_at)

    def after_fresh_load(self, trigger: str, code_at: float) -> None:
        """A page was loaded, not hot-updated, and has reported its errors."""
        for case in self._ledger.cases.set_off_by(trigger):
            if case.hot_only and case.code_at <= code_at:
                self._conclude(case, "not_recurred", _ONLY_WHILE_HOT, [], code_at)

    async def _changes_since(self, case: Case, code_at: float) -> list[Change]:
        """What code of this freshness has, and the code that failed did not. If that is not known, nothing."""
        query = ListChanges(after=case.code_at, before=code_at + SAVING_SECONDS)
        with contextlib.suppress(VagusError):
            changes = await ChangeLog(self._owner, ASK_SECONDS).real(query)
            return [change for change in changes if not case.is_blamed_on(change)]
        return []

    def _conclude(self, case: Case, outcome: Outcome, proof: Sentence, fix: Sequence[Change], code_at: float) -> None:
        self._ledger.conclude(case, outcome, proof, fix, code_at, self._now())

    def _reported_before(self, run: _Run) -> list[Case]:
        cases = self._ledger.cases
        found = cases.set_off_by(run.trigger)
        if run.scope == ():  # one request that succeeds does not show that a server is mended
            found = [case for case in found if case.incident.kind != "server" or not case.routes]
        else:
            found += [case for case in cases.where("source", run.source) if run.trigger not in case.triggers]
        return [case for case in found if case.is_active and not case.findings]

    async def _clear(self, case: Case, run: _Run) -> None:
        case.parts = {part: found_by for part, found_by in case.parts.items() if not run.covers(part, *found_by)}
        self._ledger.unsaved.add(case.id)
        if not case.parts:
            fix = await self._changes_since(case, self._now())
            proof = say("proof.source_ran", "{0} ran again, and no longer reports it.", run.source)
            self._conclude(case, "verified", proof, fix, self._now())

    async def _release_unproven(self, conversation: str, run: _Run) -> None:
        """A run showed no failure and proved no pass. What it may have passed stays open, but holds no stop."""
        for case in self._reported_before(run):
            is_covered = all(run.covers(part, *found_by) for part, found_by in case.parts.items())
            if conversation in case.failed_in and is_covered and await self._changes_since(case, self._now()):
                del case.failed_in[conversation]
                self._ledger.unsaved.add(case.id)

    def _note_command(self, conversation: str, run: _Run, listed: Sequence[Case], *, passed: bool) -> None:
        clean = self._clean_runs.pop(conversation, [])
        self._clean_runs[conversation] = [*clean, run][-KEPT_CLEAN_RUNS:] if passed else clean
        for case in listed:
            parts = case.parts.items()
            passes = [one.time for one in clean if any(one.covers(part, *found_by) for part, found_by in parts)]
            if passes and not case.failed_in.get(conversation):
                case.since_passing[conversation] = Window(after=max(passes), before=run.time, outputs=run.outputs)
            case.failed_in[conversation] = case.failed_in.get(conversation, False) or bool(passes)


def _needs_no_change(case: Case) -> bool:
    return case.incident.kind == COMPILE and (case.file is None or is_missing_package(case.incident.message))


def _may_fix(case: Case, trigger: str, change: Change) -> bool:
    """Where the stack shows the cause, an unrelated change does not close an error that depends on the app's state."""
    has_no_clear_cause = case.file is None or trigger.startswith("load")
    if has_no_clear_cause or case.incident.kind in ("request", "resource", *CONTROLS):
        return can_cause(change.path, case.fault)
    return points_to(case.fault, change.path) or any(edit.path == change.path for edit in case.incident.suspects)
