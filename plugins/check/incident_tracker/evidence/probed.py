"""Enters the check's findings in the ledger. The check has judged them, and nothing here judges them again."""

from collections.abc import Mapping, Sequence
from functools import partial
from itertools import takewhile
from operator import is_not

from msgspec.structs import replace

from vagus import Actor
from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.findings import Finding, RecordFindings
from vagus.bus.topics.incidents import Outcome
from vagus.bus.topics.probes import Observation
from vagus.bus.topics.sentences import say
from vagus.plugins.check.incident_tracker.cases import Case, Failure, Window
from vagus.plugins.check.incident_tracker.evidence import mistakes, reports
from vagus.plugins.check.incident_tracker.evidence.causes import Causes, ChangeLog
from vagus.plugins.check.incident_tracker.evidence.overheard import Overheard
from vagus.plugins.check.incident_tracker.ledger import Ledger
from vagus.plugins.check.incident_tracker.locating.sightings import Sighting
from vagus.plugins.check.shared.evidence import can_cause, is_within

#: The check waits for this within its own budget.
BLAME_SECONDS = 20.0
_BEST_FIRST: tuple[Outcome, ...] = ("verified", "not_recurred", "not_reached")


class Probed:
    def __init__(self, owner: Actor, ledger: Ledger, causes: Causes, overheard: Overheard) -> None:
        self._owner, self._ledger, self._causes, self._overheard = owner, ledger, causes, overheard

    async def enter(self, run: RecordFindings, shown: Mapping[str, tuple[Case, Sighting]]) -> None:
        """`shown` has the incident and the sighting of each finding that is shown, by its fingerprint."""
        self._causes.revision = max(self._causes.revision, run.revision)
        cases: dict[str, Case] = {}
        for finding in run.findings:
            link = f"{run.subject} {finding.fingerprint}"
            case = self._ledger.cases.with_finding(link)
            if finding.shown:
                case, sighting = shown[finding.fingerprint]
                if finding.standing == "new" and not case.has_new_finding:
                    self._start_blame(case, sighting, finding, run)
            if case and case.id in self._ledger.cases.by_id:
                self._ledger.link(case, link, finding)
                cases[case.id] = case
                if finding.shown and finding.standing == "new":
                    failure = _failure_of(sighting, run)
                    self._ledger.note_failure(case, link, failure, sighting, self._owner.now())
        to_blame = [case for case in cases.values() if _needs_blame(case, run.revision)]
        await self._causes.find(to_blame, BLAME_SECONDS)
        self._merge_by_cause(to_blame, run.started)
        for case in cases.values():
            if all(finding.outcome for finding in case.findings.values()):
                await self._close(case, run)
        if run.observation and not run.check:
            await self._tell_the_overheard(run, run.observation)

    def _start_blame(self, case: Case, sighting: Sighting, finding: Finding, run: RecordFindings) -> None:
        """The window and the evidence are those of the first bad run, and later runs leave them as they are."""
        window = Window(finding.last_good or 0, finding.first_bad)
        window = replace(window, untouched_until=finding.untouched_until, other_inputs=finding.other_inputs)
        # It was fixed in this subject, and has stayed open because another has always had it.
        case.regressions += any(one.standing == "new" for one in case.findings.values())
        case.windows = (replace(window, after=run.recent_since) if finding.last_good is None else window,)
        fault = sighting.fault if sighting.fault.places or not case.fault.places else case.fault
        case.fault = replace(fault, coverage=run.observation.coverage if run.observation else ())
        case.blamed_at = None

    def _merge_by_cause(self, blamed: Sequence[Case], started: float) -> None:
        """Only an incident that has just opened is merged, since an agent may have been told of any other."""
        cases = self._ledger.cases
        for case in blamed:
            if case.id in cases.by_id and case.incident.first_seen >= started and case.has_new_finding:
                earlier = takewhile(partial(is_not, case), cases.by_id.values())
                if same := next((one for one in earlier if mistakes.has_the_same_cause(case, one)), None):
                    self._ledger.merge(same, case)

    async def _close(self, case: Case, run: RecordFindings) -> None:
        """No subject that showed it still does."""
        findings = list(case.findings.values())
        outcome = next(name for name in _BEST_FIRST if any(one.outcome == name for one in findings))
        best = next(one for one in findings if one.outcome == outcome)
        changes = await ChangeLog(self._owner).real(ListChanges(max(one.last_bad for one in findings), run.revision))
        fix = [change for change in changes if can_cause(change.path, case.fault)]
        subject = say("proof.journey", "The journey to {0}", reports.path_of(run.url)) if run.url else run.name
        if outcome == "not_reached":
            proof = say("proof.no_longer_runs", "The code that failed no longer runs.")
        elif run.check:
            proof = say("proof.check_ran", "{0} ran again, and {1}.", subject, best.proof)
        else:
            proof = say("proof.passes", "{0} passes, and {1}.", subject, best.proof)
        self._ledger.conclude(case, outcome, proof, fix, run.started, self._owner.now())

    async def _tell_the_overheard(self, run: RecordFindings, observation: Observation) -> None:
        """A probe's run is also one more run of what a person's page or a server has reported."""
        if run.is_first_run:
            await self._blame_only_on_evidence(run.started)
        is_failing = any(one.shown and one.standing in ("new", "undecided") for one in run.findings)
        if not is_failing:
            loaded = {covered.file for covered in observation.coverage if not covered.inferred}
            self._overheard.after_probe_loaded(loaded, run.started)
        if observation.limits or not run.url:
            return
        triggers = reports.triggers_of(run.url, observation)
        self._overheard.after_fresh_load(reports.load_trigger(run.url), run.started)
        unseen = [case for case in self._ledger.cases.set_off_by(*triggers) if not case.findings]
        tried = [case for case in unseen if case.code_at < run.started and _was_tried(case, observation)]
        for case in tried:
            self._ledger.update(case, confirmed=False)
        if not is_failing:
            self._causes.checked_at = run.started
            await self._overheard.after_probe_passed(tried, run.started)
            for trigger in triggers:
                self._causes.note_good_run(trigger, run.started)

    async def _blame_only_on_evidence(self, started: float) -> None:
        """What a server logs during a subject's first run may be old, even if no page shows it."""
        recent = self._ledger.cases.with_ids(self._ledger.cases.recent)
        logged = [case for case in recent if case.incident.kind == "server" and case.incident.first_seen >= started]
        logged = [case for case in logged if not (case.findings or case.met)]
        for case in logged:
            case.windows = tuple(replace(window, direct_only=True) for window in case.windows)
        await self._causes.find(logged)
        for case in logged:
            self._ledger.update(case, baseline=not case.incident.suspects)


def _failure_of(sighting: Sighting, run: RecordFindings) -> Failure:
    report = sighting.report
    failure = Failure(report.source, sighting.group, report.message, sighting.fault.places)
    if run.check is None:
        return failure
    return replace(failure, command=run.check.command, is_test=run.check.means == "test", part=report.part)


def _needs_blame(case: Case, revision: int) -> bool:
    if case.has_new_finding:
        return case.blamed_at is None or case.blamed_at < revision
    return bool(case.incident.suspects) and any(one.shown for one in case.findings.values())


def _was_tried(case: Case, observation: Observation) -> bool:
    """Whether the run reached the code that somebody else saw fail."""
    place = case.incident.location
    if place is None or place.likely or case.incident.kind == "server":
        return True
    coverage = [covered for covered in observation.coverage if covered.file == place.file]
    return any(not is_within(place.line, covered.skipped) for covered in coverage)
