"""What the verdict says of each of the project's own checks. No I/O."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from msgspec.structs import replace

from vagus.bus.topics.check import CheckResult
from vagus.bus.topics.probes import Subjects, ToolCheck
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.shared.phrases import first_few
from vagus.text import counted

UNTOUCHED = "no change leads to it"
NOT_YET = "it has not run on the present code"


def results_of(listings: Sequence[Subjects], entries: Sequence[Entry]) -> tuple[CheckResult, ...]:
    by_check = defaultdict(list)
    for entry in entries:
        by_check[entry.probe, entry.subject.check].append(entry)
    return tuple(_result(check, by_check[one.probe, check.name]) for one in listings for check in one.checks)


def outdated(results: Iterable[CheckResult]) -> tuple[CheckResult, ...]:
    """A failure stands until its check passes. A pass stands only for the code that it ran."""
    return tuple(replace(one, verdict="unchecked", reason=NOT_YET) if one.verdict == "ok" else one for one in results)


def not_run_at_all(listings: Iterable[Subjects]) -> list[str]:
    """A clause for each reason, with the checks that it holds for."""
    names = defaultdict(list)
    for check in (check for listing in listings for check in listing.checks if check.obstacle):
        names[check.obstacle].append(check.name)
    return [f"{first_few(checks)} did not run: {reason}" for reason, checks in names.items()]


def gap_in(entry: Entry) -> str:
    """Why a subject's last run neither passed nor failed."""
    if entry.obstacle or entry.due or entry.history is None or entry.has_failed:
        return entry.obstacle
    if entry.history.undecided:
        return f"{entry.name} {entry.history.undecided}"
    return entry.history.last.observation.cut_short


def _result(check: ToolCheck, entries: Sequence[Entry]) -> CheckResult:
    current = [entry.history for entry in entries if entry.history and not (entry.due or entry.obstacle)]
    seconds = round(sum(one.last.observation.seconds for one in current), 2)
    result = CheckResult(check.name, check.command, "unchecked", seconds, old=sum(one.old for one in current))
    awaited = [entry for entry in entries if entry.when == "verdict"]
    if any(entry.has_failed for entry in entries):
        return replace(result, verdict="broken")
    if reason := check.obstacle or next(filter(None, map(gap_in, awaited or entries)), ""):
        return replace(result, reason=reason)
    if not current or any(entry.due for entry in awaited):
        is_wanted = any(entry.due and entry.when in ("verdict", "late") for entry in entries)
        return replace(result, reason=NOT_YET if is_wanted else UNTOUCHED)
    left = [entry for entry in entries if entry.due or gap_in(entry)]
    return replace(result, verdict="ok", reason=f"{counted(len(left), 'further part')} not run" if left else "")
