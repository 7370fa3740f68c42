"""Judges what a probe saw by its earlier runs: new, old, flaky or undecided; then gone, or not reached. No I/O."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Finding, Standing
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording
from vagus.plugins.check.app_check.history import History, Run, Seen, Tracked, Try
from vagus.plugins.check.app_check.proof import (
    NOT_IN_THE_BASE,
    NOT_REACHED,
    OTHER_DATA,
    Proof,
    absent_from,
    has_passed_the_line,
    proof_of,
)
from vagus.plugins.check.app_check.symptoms import causes_among
from vagus.plugins.check.shared.evidence import TOOL_KINDS, Evidence, Fault, can_cause, weigh
from vagus.plugins.check.shared.files import is_others_data
from vagus.plugins.check.shared.fingerprints import is_missing_package
from vagus.plugins.check.shared.missing import failed_import, missing_table_or_column
from vagus.text import mask_secrets

#: How many tries must show a problem, with none that passes. Two do if a change plainly caused it. Otherwise it may
#: be chance, and seven let through one in 64 of the problems that show every other time.
TRIES_WITH_EVIDENCE, TRIES_WITHOUT = 2, 7
#: After this many tries that could not be made, or in all, there is no point in another.
MOST_OBSTRUCTED, MOST_TRIES = 3, 12
#: A flaky problem is forgotten when it has not shown in this many runs.
FLAKY_ABSENCES = 10

_EXCEPTIONS = ("runtime", "unhandled_rejection", "render")


class ChangesSince(Value):
    """What changed up to the revision that was tried."""

    #: By the revision that they start from, for each of `History.earlier_revisions`.
    revisions: dict[int, tuple[Change, ...]] = {}
    #: Those of the last hours, which are all there is to go by with no earlier run.
    recent: tuple[Change, ...] = ()
    #: When an agent last applied migrations or installed packages.
    environment_changed_at: float = 0

    def between(self, earlier: Run | None, later: Run) -> list[Change]:
        changes = self.revisions[earlier.revision_before(later)] if earlier else self.recent
        return [change for change in changes if not change.cosmetic]


class TryAgain(Value):
    times: int


class Obstructed(Value):
    reason: Wording


class Compared(Value):
    after: History
    #: What the ledger must hear, and the problems behind those that are shown.
    findings: tuple[Finding, ...]
    problems: dict[str, Problem]


def compare(
    before: History | None, tries: Sequence[Try], changes: ChangesSince, elsewhere: Mapping[str, Finding]
) -> Compared | TryAgain | Obstructed:
    """`tries` all ran the same code. `elsewhere` has the findings of the probe's other subjects, by fingerprint."""
    made = [one for one in tries if not one.run.observation.obstacle]
    is_blocked = len(tries) - len(made) >= MOST_OBSTRUCTED
    if made:
        comparison = _Comparison(before, made, changes, elsewhere)
        missing = comparison.settle_what_is_shown(is_last_try=len(tries) >= MOST_TRIES)
        if not missing:
            return comparison.result()
    else:
        missing = 1
    if is_blocked:
        return Obstructed(next(one.run.observation.obstacle for one in tries if one.run.observation.obstacle))
    return TryAgain(missing)


def as_the_base(before: History | None, made: Try) -> Compared:
    """For a try of the code that other code is compared with. All that it shows is old, whatever was seen before."""
    run = replace(made.run, observation=replace(made.run.observation, losses=()))
    shown = [
        _tracked(Finding(key, "old", first_bad=run.revision, last_bad=run.revision), run, seen)
        for key, seen in made.seen.items()
    ]
    earlier = [one for one in (before.tracked if before else ()) if one.finding.standing != "symptom"]
    gone = [concluded(one, NOT_IN_THE_BASE) for one in earlier if one.finding.fingerprint not in made.seen]
    problems = {key: seen.problem for key, seen in made.seen.items()}
    findings = tuple(one.finding for one in (*shown, *gone))
    return Compared(History(run, run.without_coverage(), tuple(shown)), findings, problems)


def retire(before: History) -> Compared:
    """For a subject that is no longer on offer. That its problems no longer show proves no fix."""
    gone = [concluded(one, NOT_REACHED) for one in before.tracked if one.finding.standing != "symptom"]
    return Compared(replace(before, tracked=tuple(gone)), tuple(one.finding for one in gone), {})


class _Comparison:
    def __init__(
        self, before: History | None, tries: Sequence[Try], changes: ChangesSince, elsewhere: Mapping[str, Finding]
    ) -> None:
        self._tries, self._changes, self._elsewhere = tries, changes, elsewhere
        self._run = tries[-1].run
        self._earlier = {one.finding.fingerprint: one for one in (before.tracked if before else ())}
        self._before = before if before and before.last.conditions == self._run.conditions else None
        #: For each problem, the last try that showed it.
        self._shown = {key: one for one in tries for key in one.seen}
        self._good = self._last_good_run()
        self._findings: dict[str, Finding] = {}

    def settle_what_is_shown(self, *, is_last_try: bool) -> int:
        """Give each problem its standing. Returns how many more tries that takes, if any."""
        self._findings = {key: finding for key in self._shown if (finding := self._known(key))}
        unknown = [key for key in self._shown if key not in self._findings]
        causes = [self._causes_in(one, unknown) for one in self._tries]
        # A try that failed in another way may have hidden a problem, so only one that passed speaks against it.
        has_passed = not all(causes)
        short: dict[str, int] = {}
        for key in unknown:
            times_shown = sum(key in one.seen for one in self._tries)
            if not any(key in found for found in causes):
                self._stand(key, "symptom")
            elif has_passed:
                self._stand(key, "flaky")
            elif times_shown >= self._tries_needed(key):
                self._stand(key, "new")
            else:
                short[key] = self._tries_needed(key) - times_shown
        is_confirmed = any(self._findings[key].standing == "new" for key in unknown if key not in short)
        # Once one problem is confirmed, another is worth more tries only if it has shown every time.
        worth_trying = [key for key in short if not is_confirmed or all(key in found for found in causes)]
        if worth_trying and not is_last_try:
            return min(short[key] for key in worth_trying)
        for key in short:
            self._stand(key, "symptom" if is_confirmed else "undecided")
        return 0

    def result(self) -> Compared:
        shown = [_tracked(one, self._shown[key].run, self._seen(key)) for key, one in self._findings.items()]
        absent = [one for key, one in self._earlier.items() if key not in self._shown]
        judged = [self._judge_absence(one) for one in absent if one.finding.standing != "symptom"]
        still_open = [one for one in judged if one.finding.outcome in (None, "not_reached")]
        is_good = (
            not any(one.finding.standing in ("new", "undecided") for one in shown) and not self._is_newly_limited()
        )
        good_before = self._before.good if self._before else None
        good = self._run.without_coverage() if is_good else good_before
        told = [one.finding for one in (*shown, *judged) if one.finding.standing != "symptom"]
        problems = {one.fingerprint: self._seen(one.fingerprint).problem for one in told if one.shown}
        return Compared(History(self._run, good, (*shown, *still_open)), tuple(told), problems)

    def _is_newly_limited(self) -> bool:
        return self._before is not None and not _limits_of(self._run) <= _limits_of(self._before.last)

    def _last_good_run(self) -> Run | None:
        """The last run that would have shown a problem that is there now."""
        before = self._before
        if before is None:
            return None
        gone = [one for one in before.tracked if one.finding.shown and one.finding.fingerprint not in self._shown]
        if any(map(self._was_old_and_in_the_way, gone)):
            return None
        had_failed = any(one.finding.standing in ("new", "undecided") for one in gone)
        passing_limits = _limits_of(before.last) - _limits_of(before.good) - _limits_of(self._run)
        good = before.good if had_failed or passing_limits else before.last
        # A request that it waited for in vain has now been answered, so it never got this far.
        return None if _limits_of(good) & set(self._run.observation.routes) else good

    def _was_old_and_in_the_way(self, tracked: Tracked) -> bool:
        """Whether it was an old exception that has been fixed. No run has yet got past it."""
        if tracked.finding.standing != "old" or tracked.kind not in _EXCEPTIONS or not tracked.was_watched:
            return False
        changes = self._changes.between(tracked.run, self._run)
        return bool(changes) and proof_of(tracked, self._run.observation, changes).outcome == "verified"

    def _known(self, key: str) -> Finding | None:
        """The finding for a problem that needs no second try."""
        own = self._earlier[key].finding if key in self._earlier else None
        other = self._elsewhere.get(key)
        if own and own.standing in ("new", "old"):
            return self._again(own)
        if own and own.standing == "undecided":
            is_cleared = self._evidence(key, since=None) == Evidence.CLEARED
            return self._again(replace(own, standing="old") if is_cleared else own)
        if own and own.standing == "symptom" and self._established():
            return self._again(own)
        if self._was_flaky(key) and not self._evidence(key, since=self._good).is_direct:
            return self._finding(key, "flaky")
        if self._good is not None or (other and other.standing == "new") or self._seen(key).problem.is_confirmed:
            return None
        if other and other.standing == "old":
            return self._finding(key, "old")
        evidence = self._evidence(key, since=None)
        if evidence.is_direct:
            return None
        return self._finding(key, "old" if evidence == Evidence.CLEARED else "undecided")

    def _was_flaky(self, key: str) -> bool:
        own = self._earlier[key].finding if key in self._earlier else None
        return any(one and one.standing == "flaky" for one in (own, self._elsewhere.get(key)))

    def _established(self) -> dict[str, Problem]:
        """The problems that were new before, and are still there."""
        keys = [key for key, one in self._earlier.items() if one.finding.standing == "new" and key in self._shown]
        return {key: self._seen(key).problem for key in keys}

    def _causes_in(self, one: Try, unknown: Sequence[str]) -> list[str]:
        problems = {key: seen.problem for key, seen in one.seen.items() if key in unknown}
        return causes_among(problems, self._established())

    def _tries_needed(self, key: str) -> int:
        other = self._elsewhere.get(key)
        if self._was_flaky(key):
            return TRIES_WITHOUT
        if self._seen(key).problem.is_confirmed:
            return 1
        if other and other.standing == "new" and other.shown:
            # Any blank page reads like any other.
            return TRIES_WITH_EVIDENCE if self._seen(key).problem.symptom else 1
        return TRIES_WITH_EVIDENCE if self._evidence(key, since=self._good).is_direct else TRIES_WITHOUT

    def _evidence(self, key: str, since: Run | None) -> Evidence:
        fault = self._seen(key).as_fault(self._shown[key].run)
        changes = self._changes.between(since, self._run)
        return max((weigh(change, fault) for change in changes), default=Evidence.CLEARED)

    def _stand(self, key: str, standing: Standing) -> None:
        self._findings[key] = self._finding(key, standing)

    def _finding(self, key: str, standing: Standing) -> Finding:
        run, good = self._run, self._good
        return Finding(
            key,
            standing,
            last_good=good.revision_before(run) if good else None,
            first_bad=run.revision,
            last_bad=run.revision,
            untouched_until=self._before.untouched_until if self._before and good is self._before.last else 0,
            other_inputs=good is not None and _read_other_data(good, run),
        )

    def _again(self, finding: Finding) -> Finding:
        return replace(finding, shown=True, outcome=None, proof="", last_bad=self._run.revision)

    def _seen(self, key: str) -> Seen:
        return self._shown[key].seen[key]

    def _judge_absence(self, tracked: Tracked) -> Tracked:
        finding, after = replace(tracked.finding, shown=False), self._run.observation
        tracked = replace(tracked, finding=finding)
        if finding.standing == "flaky":
            return flaky_and_absent(tracked)
        changes = self._possible_fixes(tracked)
        if self._is_hidden_by_a_problem(tracked):
            return tracked
        if self._is_hidden_by_a_limit(tracked) and not has_passed_the_line(tracked, after, changes):
            return tracked
        needs_no_edit = tracked.is_missing_package or tracked.run.started < self._changes.environment_changed_at
        if needs_no_edit or not all(map(is_others_data, changes)):
            return concluded(tracked, proof_of(tracked, after, changes))
        if changes or _read_other_data(tracked.run, self._run):
            return concluded(tracked, OTHER_DATA)
        if finding.outcome == "not_reached":
            return tracked
        return replace(tracked, finding=replace(finding, standing="flaky"))

    def _possible_fixes(self, tracked: Tracked) -> list[Change]:
        places = (tracked.place,) if tracked.place else ()
        fault = Fault(tracked.kind, "", places, coverage=self._run.observation.coverage)
        changes = self._changes.between(tracked.run, self._run)
        # A tool may read any file.
        return [change for change in changes if tracked.kind in TOOL_KINDS or can_cause(change.path, fault)]

    def _is_hidden_by_a_limit(self, tracked: Tracked) -> bool:
        usual = _limits_of(tracked.run) | _limits_of(self._before.good if self._before else None)
        return not _limits_of(self._run) <= usual

    def _is_hidden_by_a_problem(self, tracked: Tracked) -> bool:
        """By one that the run which showed it did not have."""
        failures = [one for one in self._findings.values() if one.standing in ("new", "undecided")]
        return any(one.first_bad > tracked.run.revision or one.fingerprint not in self._earlier for one in failures)


def _tracked(finding: Finding, run: Run, seen: Seen) -> Tracked:
    problem, place = seen.problem, next(iter(seen.places), None)
    watched = {covered.file for covered in run.observation.coverage if not covered.inferred}
    return Tracked(
        finding=finding,
        run=run.without_coverage(),
        kind="server" if (problem.status or 0) >= 500 else problem.kind,
        place=place,
        route=mask_secrets(problem.route),
        step=_step_behind(problem, run),
        was_watched=place is not None and place.file in watched,
        is_missing_package=_needs_no_edit(problem),
    )


def _needs_no_edit(problem: Problem) -> bool:
    """An install or a migration may mend it, so it is not flaky if it goes while the code stays the same."""
    if problem.kind == "compile":
        return is_missing_package(problem.message)
    return bool(failed_import(problem.message) or missing_table_or_column(problem.message))


def _limits_of(run: Run | None) -> set[str]:
    return {*run.observation.limits, str(run.observation.cut_short)} - {""} if run else set()


def _step_behind(problem: Problem, run: Run) -> str:
    """A page may know a step by another key, as when a click on a checkbox is recorded as an edit."""
    keys = [step.key for step in run.observation.steps]
    if not (problem.step and keys):
        return ""
    return mask_secrets(problem.step) if mask_secrets(problem.step) in keys else keys[-1]


def _read_other_data(earlier: Run, later: Run) -> bool:
    then, now = earlier.observation.inputs, later.observation.inputs
    return any(then[name] != now[name] for name in then.keys() & now.keys())


def flaky_and_absent(tracked: Tracked) -> Tracked:
    if tracked.absences + 1 < FLAKY_ABSENCES:
        return replace(tracked, absences=tracked.absences + 1)
    return concluded(tracked, absent_from(FLAKY_ABSENCES))


def concluded(tracked: Tracked, proof: Proof) -> Tracked:
    return replace(tracked, finding=replace(tracked.finding, shown=False, outcome=proof.outcome, proof=proof.how))
