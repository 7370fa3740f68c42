"""What the verdict says of each of the project's own checks. No I/O."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from vagus.bus.topics.changes import Change
from vagus.bus.topics.check import CheckResult, VerdictName
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.probes import Subjects, ToolCheck
from vagus.bus.topics.sentences import Wording, coded, say
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.check.shared.phrases import count_of, first_few

UNTOUCHED = say("tool.untouched", "no change leads to it")
NOT_YET = say("tool.not_yet", "it has not run on the present code")

_TEST_FILE = re.compile(r"(?:^|/)test_[^/]*\.py$|_test\.(?:py|go)$|\.(?:test|spec)\.[cm]?[jt]sx?$")


def results_of(listings: Sequence[Subjects], entries: Sequence[Entry]) -> tuple[CheckResult, ...]:
    by_check = defaultdict(list)
    for entry in entries:
        by_check[entry.probe, entry.subject.check].append(entry)
    return tuple(_result(check, by_check[one.probe, check.name]) for one in listings for check in one.checks)


def outdated(results: Iterable[CheckResult]) -> tuple[CheckResult, ...]:
    """A failure stands until its check passes. A pass stands only for the code that it ran."""
    return _unchecked(results, "ok", NOT_YET)


def without_breaks(results: Iterable[CheckResult], incidents: Iterable[Incident]) -> tuple[CheckResult, ...]:
    """For a verdict with no new problem."""
    reason = next(iter(pending_steps(incidents)), say("tool.dismissed", "its new failures were dismissed"))
    return _unchecked(results, "broken", reason)


def pending_steps(incidents: Iterable[Incident]) -> list[Wording]:
    """The migrations and installs that are still to be run."""
    return [say("check.pending_step", "{0}", step) for step in dict.fromkeys(one.pending for one in incidents) if step]


def why_unexamined(
    change: Change, by: Sequence[str], listings: Sequence[Subjects], results: Sequence[CheckResult]
) -> Wording:
    """Of a change with no lines for the app to run: a test, or code that was removed. `by` is what has read it."""
    means = {check.name: check.means for listing in listings for check in listing.checks if not check.obstacle}
    if change.kind != "deleted":
        is_left_out = _TEST_FILE.search(change.path) and "test" in means.values() and "test" not in by
        return say("tool.test_not_run", "no check has run this test") if is_left_out else ""
    is_a_library = bool(means) and all(listing.checks for listing in listings)
    has_run = any(one.verdict != "unchecked" and means.get(one.name) != "lint" for one in results)
    if is_a_library and not has_run and kind_of(change.path) == "code":
        return say("tool.removed", "it was removed, and no type check or test has run since")
    return ""


def not_run_at_all(listings: Iterable[Subjects]) -> list[Wording]:
    """A clause for each reason, with the checks that it holds for."""
    names = defaultdict(list)
    for check in (check for listing in listings for check in listing.checks if check.obstacle):
        names[check.obstacle].append(check.name)
    return [
        say("tool.did_not_run", "{0} did not run: {1}", first_few(checks), reason) for reason, checks in names.items()
    ]


def gap_in(entry: Entry) -> Wording:
    """Why a subject's last run neither passed nor failed."""
    if entry.obstacle or entry.due or entry.history is None or entry.has_failed:
        return entry.obstacle
    if entry.history.undecided:
        return say("tool.named", "{0} {1}", entry.name, entry.history.undecided)
    return entry.history.last.observation.cut_short


def _unchecked(results: Iterable[CheckResult], verdict: str, why: Wording) -> tuple[CheckResult, ...]:
    return tuple(_with_reason(one, "unchecked", why) if one.verdict == verdict else one for one in results)


def _with_reason(result: CheckResult, verdict: VerdictName, reason: Wording) -> CheckResult:
    return replace(result, verdict=verdict, reason=str(reason), coded=coded(reason))


def _result(check: ToolCheck, entries: Sequence[Entry]) -> CheckResult:
    current = [entry.history for entry in entries if entry.history and not (entry.due or entry.obstacle)]
    seconds = round(sum(one.last.observation.seconds for one in current), 2)
    result = CheckResult(check.name, check.command, "unchecked", seconds, old=sum(one.old for one in current))
    awaited = [entry for entry in entries if entry.when == "verdict"]
    if any(entry.has_failed for entry in entries):
        return replace(result, verdict="broken")
    if reason := check.obstacle or next(filter(None, map(gap_in, awaited or entries)), ""):
        return _with_reason(result, "unchecked", reason)
    if not current or any(entry.due for entry in awaited):
        # A whole check is always on offer, but its single files only when they are wanted.
        wanted = (one for one in entries if one.when in ("verdict", "late") or one.subject.id != check.name)
        is_wanted = any(one.due for one in wanted)
        return _with_reason(result, "unchecked", NOT_YET if is_wanted else UNTOUCHED)
    left = [entry for entry in entries if entry.due or gap_in(entry)]
    return _with_reason(
        result, "ok", say("tool.parts_left", "{0} not run", count_of(len(left), "further part")) if left else ""
    )
