"""Judges a run of one of the project's own checks: new, old or flaky; and then fixed, or not reached. No I/O.

A page can only be compared with its earlier visits. A tool can be run on the earlier code itself, so its failure is new
only if the state before the conversation's changes is shown to lack it.
"""

from collections import Counter
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Finding, Standing
from vagus.bus.topics.probes import Means
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.app_check.compare import (
    TRIES_WITHOUT,
    Compared,
    Obstructed,
    TryAgain,
    concluded,
    flaky_and_absent,
)
from vagus.plugins.check.app_check.history import Baseline, History, Run, Tracked
from vagus.plugins.check.app_check.marks import mark_of, pair_up
from vagus.plugins.check.app_check.proof import NO_LONGER_REPORTED, NOT_REACHED, TEST_PASSES
from vagus.plugins.check.shared.fingerprints import short_hash
from vagus.plugins.check.shared.phrases import count_of
from vagus.text import mask_secrets

#: A failing test is run again once. While that takes less than this in all, it is run up to so many times.
LEAST_TRIES, MOST_TRIES, SPARE_SECONDS = 2, 5, 1.5
#: Of one subject's failures, so many become incidents. More new ones have a common cause, and old ones are counted.
MOST_NEW, MOST_OLD = 20, 5
#: A type check of the earlier state that is older may have had other packages.
FRESH_SECONDS = 3600.0


class ToolTry(Value):
    run: Run
    problems: tuple[Problem, ...] = ()
    passed: frozenset[str] = frozenset()
    seconds: float = 0

    @property
    def gap(self) -> Wording:
        """Why a failure may be missing from it."""
        return self.run.observation.obstacle or self.run.observation.cut_short


class Circumstances(Value):
    means: Means
    #: For each state to compare with, the latest first: its revision, and the changes since.
    bases: dict[int, tuple[Change, ...]]
    #: Whether any file, or what is installed, has changed since the subject's last run.
    has_changed: bool
    environment_changed_at: float = 0


class TryEarlier(Value):
    revision: int


def compare_check(
    before: History | None, tries: Sequence[ToolTry], earlier: Mapping[int, ToolTry], circumstances: Circumstances
) -> Compared | TryAgain | TryEarlier | Obstructed:
    """`tries` ran the present code, the first all of the subject and the others at least what had failed."""
    if obstacle := next((one.run.observation.obstacle for one in tries if one.run.observation.obstacle), ""):
        return Obstructed(obstacle)
    comparison = _Comparison(before, tries, circumstances)
    return comparison.go_back(earlier) or comparison.confirm() or comparison.result()


class _Comparison:
    def __init__(self, before: History | None, tries: Sequence[ToolTry], circumstances: Circumstances) -> None:
        self._before, self._tries, self._given = before, tries, circumstances
        self._run = tries[0].run
        self._is_static = circumstances.means in ("lint", "types")
        self._changes = {one.path: one for changes in circumstances.bases.values() for one in changes}
        # Of two failures that are alike, the one in a line that nobody touched is the old one.
        self._problems = dict(enumerate(sorted(tries[0].problems, key=self._is_in_a_changed_line)))
        self._marks = {key: mark_of(problem) for key, problem in self._problems.items()}
        self._tracked = [one for one in (before.tracked if before else ()) if one.mark]
        pairs = pair_up([one.mark for one in self._tracked if one.mark], self._marks)
        self._known = {key: self._tracked[index] for key, index in pairs.items()}
        self._baselines = self._baselines_at_hand()
        self._standings: dict[int, Standing] = {key: "new" for key in self._known if self._stays_new(key)}
        self._standings |= dict.fromkeys(self._gone_when_run_again(), "flaky")
        #: For those that an earlier state lacks: its revision, and the earliest that is known to have them.
        self._windows: dict[int, tuple[int, int]] = {}
        self._why_undecided: Wording = ""

    def go_back(self, earlier: Mapping[int, ToolTry]) -> TryAgain | TryEarlier | None:
        """Follow each failure back through the earlier states, until one lacks it. A test first has to fail again."""
        waiting, has_them = [key for key in self._problems if key not in self._standings], self._run.revision
        for base in self._given.bases:
            if tried := earlier.get(base):
                lacking = self._missing_from_try(base, tried, waiting)
            else:
                lacking = self._missing_from_baseline(base, waiting)
                if lacking and not self._is_baseline_enough(base, lacking):
                    return TryEarlier(base) if self._is_static or len(self._tries) >= LEAST_TRIES else TryAgain(1)
            self._windows |= dict.fromkeys(lacking, (base, has_them))
            waiting, has_them = [key for key in waiting if key not in self._windows | self._standings], base
        self._standings |= dict.fromkeys(waiting, "old")
        return None

    def confirm(self) -> TryAgain | None:
        if any(map(self._needs_another_try, self._windows)):
            return TryAgain(1)
        self._standings |= dict.fromkeys(self._windows, "new")
        return None

    def result(self) -> Compared:
        listed = self._listed()
        shown = [self._shown(key, fingerprint) for key, fingerprint in listed.items()]
        paired = {self._known[key].finding.fingerprint for key in listed if key in self._known}
        judged = [self._judge_absence(one) for one in self._tracked if one.finding.fingerprint not in paired]
        still_open = [one for one in judged if one.finding.outcome in (None, "not_reached")]
        counts = Counter(self._standings.values())
        doubt = say(
            "tool.may_be_old",
            "has {0} that may be old: {1}",
            count_of(counts["undecided"], "failure"),
            self._why_undecided,
        )
        latest = Baseline(self._run.revision, self._run.started, tuple(self._marks.values()))
        after = History(
            last=self._run,
            tracked=(*shown, *still_open),
            latest=None if self._tries[0].gap else latest,
            baselines=tuple(self._baselines.values()),
            old=counts["old"],
            undecided=doubt if counts["undecided"] else "",
        )
        problems = {fingerprint: self._problems[key] for key, fingerprint in listed.items()}
        return Compared(after, tuple(one.finding for one in (*shown, *judged)), problems)

    def _gone_when_run_again(self) -> list[int]:
        reruns = [{mark_of(problem).place for problem in one.problems} for one in self._tries[1:]]
        return [key for key, mark in self._marks.items() if not all(mark.place in failed for failed in reruns)]

    def _is_in_a_changed_line(self, problem: Problem) -> bool:
        return problem.file in self._changes and problem.line in self._changes[problem.file].lines

    def _baselines_at_hand(self) -> dict[int, Baseline]:
        before = self._before
        if before is None:
            return {}
        found = {one.revision: one for one in before.baselines if one.revision in self._given.bases}
        if latest := before.latest:
            until = max(latest.revision, before.untouched_until)
            covered = [base for base in self._given.bases if latest.revision <= base <= until]
            found = {base: replace(latest, revision=base) for base in covered} | found
        return found

    def _stays_new(self, key: int) -> bool:
        """An old error that is moved in two steps looks new after the first, so such errors are compared anew."""
        known = self._known[key]
        is_open = known.finding.standing == "new" and known.finding.outcome is None
        return is_open and not (self._is_static and known.base in self._given.bases)

    def _missing_from_baseline(self, base: int, waiting: Sequence[int]) -> list[int]:
        """A test that now fails in other words may have failed then for want of a database."""
        marks = self._baselines[base].marks if base in self._baselines else ()
        there = pair_up(marks, self._marks, self._given.bases[base], exactly=not self._is_static)
        return [key for key in waiting if key not in there]

    def _is_baseline_enough(self, base: int, lacking: Sequence[int]) -> bool:
        """A type check can take long, so it is not repeated for errors that lie in the changed files."""
        baseline = self._baselines.get(base)
        if baseline is None or self._given.means != "types":
            return False
        is_fresh = baseline.time > max(self._given.environment_changed_at, self._run.started - FRESH_SECONDS)
        unexplained = [key for key in lacking if self._problems[key].file not in self._changes]
        return is_fresh and all(key in self._known and self._known[key].base == base for key in unexplained)

    def _missing_from_try(self, base: int, tried: ToolTry, waiting: Sequence[int]) -> list[int]:
        marks = tuple(map(mark_of, tried.problems))
        there = pair_up(marks, self._marks, self._given.bases[base])
        lacking = [key for key in waiting if key not in there]
        if not tried.gap:
            self._baselines[base] = Baseline(base, tried.run.started, marks)
        for key in lacking:
            if reason := self._why_not_shown_sound(self._problems[key], tried):
                self._standings[key], self._why_undecided = "undecided", reason
        return [key for key in lacking if key not in self._standings]

    def _why_not_shown_sound(self, problem: Problem, tried: ToolTry) -> Wording:
        """Of a failure that a try of the earlier state does not show."""
        if problem.part in tried.passed:
            return ""
        if tried.gap:
            return say("tool.before", "before the changes, {0}", tried.gap)
        file, is_one_test, _ = problem.part.partition("::")
        outermost = [frame.file for frame in problem.frames if not frame.library][-1:]
        is_rewritten = not self._changes.keys().isdisjoint([file, problem.file, *outermost])
        if self._given.means == "test" and is_one_test and not is_rewritten:
            return say("tool.not_run_before", "before the changes, that test did not run")
        return ""

    def _needs_another_try(self, key: int) -> bool:
        count = len(self._tries)
        if self._is_static:
            return False
        if key in self._known and self._known[key].finding.standing == "flaky":
            return count < TRIES_WITHOUT
        spent = sum(one.seconds for one in self._tries[1:])
        return count < LEAST_TRIES or (count < MOST_TRIES and spent < SPARE_SECONDS)

    def _listed(self) -> dict[int, str]:
        """The fingerprints of those that the ledger hears of. One that it knows keeps its own."""
        listed = {key: one.finding.fingerprint for key, one in self._known.items()}
        counts = Counter(self._standings[key] == "old" for key in listed)
        for key, standing in sorted(self._standings.items()):
            is_old = standing == "old"
            if key not in listed and standing != "undecided" and counts[is_old] < (MOST_OLD if is_old else MOST_NEW):
                listed[key] = short_hash(self._marks[key], self._run.started, key)
                counts[is_old] += 1
        return dict(sorted(listed.items()))

    def _shown(self, key: int, fingerprint: str) -> Tracked:
        run, problem, known = self._run, self._problems[key], self._known.get(key)
        finding = Finding(fingerprint, self._standings[key], first_bad=run.revision, last_bad=run.revision)
        base = None
        if known and known.finding.standing == finding.standing and not known.finding.outcome:
            finding, base = replace(known.finding, shown=True, last_bad=run.revision), known.base
        elif key in self._windows:
            base, first_bad = self._windows[key]
            finding = replace(finding, last_good=self._last_good(base, first_bad, key), first_bad=first_bad)
        mark = self._marks[key]
        return Tracked(
            finding, run.without_coverage(), problem.kind, mark=mark, part=mask_secrets(problem.part), base=base
        )

    def _last_good(self, base: int, first_bad: int, key: int) -> int:
        """The subject's own last run may narrow the changes that are blamed."""
        latest = self._before.latest if self._before else None
        if latest and base < latest.revision < first_bad and key not in pair_up(latest.marks, self._marks):
            return latest.revision
        return base

    def _judge_absence(self, tracked: Tracked) -> Tracked:
        tracked = replace(tracked, finding=replace(tracked.finding, shown=False))
        if self._tries[0].gap:
            return tracked
        if tracked.finding.standing == "flaky":
            return flaky_and_absent(tracked)
        is_one_test = self._given.means == "test" and "::" in tracked.part
        if is_one_test and tracked.part not in map(mask_secrets, self._tries[0].passed):
            return concluded(tracked, NOT_REACHED)  # it was removed, or is skipped
        if not (self._is_static or self._given.has_changed or tracked.finding.outcome):
            return replace(tracked, finding=replace(tracked.finding, standing="flaky"))
        return concluded(tracked, TEST_PASSES if is_one_test else NO_LONGER_REPORTED)
