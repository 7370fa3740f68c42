"""Judges incidents by the check's journeys: old or new, seen twice or not, and whether a fix is proved."""

from collections.abc import Sequence

import trio

from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.incidents import Outcome
from vagus.bus.topics.problems import Journey, ProblemsReported
from vagus.plugins.check.incident_tracker import proof
from vagus.plugins.check.incident_tracker.cases import Case, Window
from vagus.plugins.check.incident_tracker.evidence import blame, reports
from vagus.plugins.check.incident_tracker.evidence.causes import Causes
from vagus.plugins.check.incident_tracker.evidence.overheard import Verdicts, needs_no_change
from vagus.plugins.check.incident_tracker.history import History
from vagus.plugins.check.incident_tracker.ledger import Ledger
from vagus.plugins.check.incident_tracker.locating.sources import Sources


class Journeys:
    def __init__(self, ledger: Ledger, sources: Sources, history: History, causes: Causes, verdicts: Verdicts) -> None:
        self._ledger, self._sources, self._history = ledger, sources, history
        self._causes, self._verdicts = causes, verdicts

    async def judge(self, event: ProblemsReported, journey: Journey, listed: Sequence[Case]) -> None:
        """`listed` has the case of each of the event's problems."""
        run, triggers = reports.run_trigger(event.run), reports.triggers_of(journey)
        seen = {case.id: case for case in listed}
        absent = [case for case in self._ledger.cases.set_off_by(run, *triggers) if case.id not in seen]
        absent = [case for case in absent if proof.is_covered(case, journey, run)]
        pairs = list(zip(listed, event.problems, strict=True))
        current = [case for case in seen.values() if case.changed_at is None]  # the others were edited meanwhile
        for case in current:
            problems = [problem for other, problem in pairs if other is case]
            if case.reproduction is None:
                await self._note_first_run(case, journey, absent, old=all(problem.old for problem in problems))
            self._note_run(case, journey, confirmed=any(problem.confirmed for problem in problems))
        await self._causes.find(current)
        if journey.baseline:
            self._excuse_server_errors(journey)
        if not event.complete:
            return
        passes = not any(_is_new(case) for case in seen.values())
        if triggers:
            self._verdicts.after_fresh_load(reports.load_trigger(journey.url), journey.started)
        for case in absent:
            if case.is_active and (case.reproduction or case.code_at < journey.ended):
                await self._judge_absence(case, journey, triggers, passes=passes)
        if passes and triggers:
            self._causes.checked_at = journey.started
            for trigger in triggers:
                self._causes.note_good_run(trigger, journey.started)

    async def _note_first_run(self, case: Case, journey: Journey, absent: Sequence[Case], *, old: bool) -> None:
        # A harmless change can move an old problem to another function or file.
        has_moved = any(other.incident.baseline and other.group == case.group for other in absent)
        is_old = has_moved or (old and not case.regressions) or await self._is_in_baseline(case, journey)
        self._ledger.update(case, baseline=case.incident.baseline or is_old)
        # A run in which another problem stood in the way was no good run for this one.
        hidden_since = [other.windows[0].since for other in absent if other.reproduction and _is_new(other)]
        ran = tuple(covered.file for covered in journey.coverage if covered.ran)
        window = Window(min([journey.previous, *hidden_since]), journey.revision, ran=ran)
        case.windows = (window, *case.windows) if _was_reported_before(case, journey) else (window,)

    async def _is_in_baseline(self, case: Case, journey: Journey) -> bool:
        """A baseline that was taken after changes does not excuse what they plainly caused."""
        if not journey.baseline or (case.conversations and _was_reported_before(case, journey)):
            return False
        for change in await self._history.real_changes(ListChanges(journey.previous, journey.revision, detail=True)):
            does_not_compile = case.incident.kind == reports.COMPILE and blame.is_pointed_to(case, change.path)
            place = case.incident.location
            if does_not_compile or (place and case.file == change.path and place.line in change.lines):
                return False
        return True

    def _note_run(self, case: Case, journey: Journey, *, confirmed: bool) -> None:
        before = case.reproduction
        if confirmed or not (case.incident.confirmed and before and before.revision == journey.revision):
            self._ledger.update(case, confirmed=confirmed)
            case.reproduction = proof.reproduction_of(case, journey)

    def _excuse_server_errors(self, journey: Journey) -> None:
        """What a server logged while the baseline was taken is old too, even if no page showed it."""
        for case in self._ledger.cases.with_ids(self._ledger.cases.recent):
            one = case.incident
            is_the_checks = case.reproduction is None and not case.met
            if one.kind == "server" and is_the_checks and journey.started <= one.first_seen <= journey.ended:
                self._ledger.update(case, baseline=True, edit=None, suspects=())
                case.conversations = ()

    async def _judge_absence(self, case: Case, journey: Journey, triggers: Sequence[str], *, passes: bool) -> None:
        one, seen = case.incident, case.reproduction
        if seen and one.count == 1 and one.outcome is None and not (seen.twice or one.baseline):
            self._ledger.forget(case)  # it showed in one run, and never again
            return
        file = await trio.to_thread.run_sync(self._sources.read, case.file) if case.file else None
        how = proof.how_it_ran(case, journey, triggers, file)
        if seen or how:
            self._ledger.update(case, confirmed=False)
        if seen:
            changes = await self._history.real_changes(ListChanges(seen.revision, journey.revision, detail=True))
        else:
            changes = await self._verdicts.changes_since(case, journey.started)
        fix = [change for change in changes if blame.may_matter(case, change.path)]
        if not passes or not (fix or needs_no_change(case)):
            return
        passed = f"The journey to {reports.path_of(journey.url)} passes"
        if how:
            # If only a person ever saw it, the state of the app that showed it is unknown.
            outcome: Outcome = "verified" if seen else "not_recurred"
            self._verdicts.conclude(case, outcome, f"{passed}, and {how}.", fix, journey.started)
        elif seen:
            self._verdicts.conclude(case, "not_reached", "The code that failed no longer runs.", fix, journey.started)


def _is_new(case: Case) -> bool:
    one = case.incident
    return case.is_active and bool(one.confirmed) and not (one.baseline or one.noise)


def _was_reported_before(case: Case, journey: Journey) -> bool:
    """Whether something other than this journey set it off first."""
    return case.met or case.incident.opened_at < journey.started
