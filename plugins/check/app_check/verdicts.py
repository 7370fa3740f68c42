"""The verdict: what was examined and what was not, and then the incidents that stand. No I/O."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.briefing import Readiness
from vagus.bus.topics.changes import Change
from vagus.bus.topics.check import CheckResult, Difference, Examined, JourneyResult, Unchecked, Verdict
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.probes import Subjects
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.app_check import check_results
from vagus.plugins.check.app_check.lines import ChangedCode, has_examined, why_unexamined
from vagus.plugins.check.app_check.schedule import Entry, has_failed_in, observations_since
from vagus.plugins.check.app_check.store import Position
from vagus.plugins.check.shared.phrases import each_counted, first_few
from vagus.plugins.check.shared.steps import name_of_step
from vagus.text import counted, plain, quoted

NO_PROBE = "no plugin that is switched on can try this project"
LOST_CHANGES = "the record of changes was lost, so what changed before now is not known"
FAILED_THERE = "its code failed before all the changed lines were shown to run"
OUTDATED = "files have changed since this check"
_READ_BY = {"lint": "linted", "types": "type-checked", "build": "built"}


class Examination(Value):
    """What the probes have examined of the present code, whatever they found."""

    #: Some probe has to do with this project.
    applies: bool = True
    #: Why there can be no `ok`, for the project as a whole and for single files.
    obstacles: tuple[str, ...] = ()
    files: tuple[Unchecked, ...] = ()
    #: The files that have really changed, and those of them whose changed lines have all run.
    changed: tuple[str, ...] = ()
    examined: tuple[Examined, ...] = ()
    #: What the probes leave out whatever has changed. It does not stand in the way of `ok`.
    left_out: tuple[str, ...] = ()
    results: tuple[JourneyResult, ...] = ()
    pages: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    writes_to: tuple[str, ...] = ()
    revision: int = 0
    checks: tuple[CheckResult, ...] = ()
    differences: tuple[Difference, ...] = ()
    without_effect: tuple[str, ...] = ()


def spent_budget(seconds: float) -> str:
    shown = round(seconds) if seconds > 2 else round(seconds, 2)
    return f"the budget of {shown:g} s was spent before the check ended. [app_check] budget_seconds raises it"


def examine(
    listings: Sequence[Subjects],
    entries: Sequence[Entry],
    position: Position,
    changed: Mapping[ChangedCode, Outline],
    recent: Sequence[Change],
) -> Examination:
    """`changed` has those of the `recent` changes that are code."""
    applying = [listing for listing in listings if listing.applies]
    checks = check_results.results_of(listings, entries)
    if not applying:
        why_not = check_results.not_run_at_all(listings) or [one.obstacle for one in listings if one.obstacle]
        return Examination(bool(checks), tuple(why_not) or (NO_PROBE,), revision=position.revision, checks=checks)
    working = [listing for listing in applying if listing.can_try]
    entries = [entry for entry in entries if entry.probe in {listing.probe for listing in working}]
    noun = " or ".join(dict.fromkeys(listing.noun for listing in working or applying))
    obstacles = [listing.obstacle for listing in applying if listing.obstacle]
    obstacles += _untried(entries, working)
    if position.has_lost_changes:
        obstacles.append(LOST_CHANGES)
    if not working and not obstacles:
        obstacles.append(f"there is no {noun} to try")
    reasons = {code: _reason_for(code, changed[code], working, entries) for code in (changed if working else ())}
    means = {code: _means_for(code, working, entries) for code in reasons}
    examined = [Examined(code.change.path, means[code]) for code, reason in reasons.items() if not reason]
    files = [_unchecked(code.change.path, reason, means[code]) for code, reason in reasons.items() if reason]
    for change in set(recent) - {code.change for code in changed}:
        by = _means_for(ChangedCode(change, ()), working, entries)
        if reason := check_results.why_unexamined(change, by, working, checks):
            files.append(Unchecked(change.path, reason, by))
        elif by:
            examined.append(Examined(change.path, by))
    nouns = {listing.probe: listing.noun for listing in working}
    in_app = [entry for entry in entries if entry.history and not entry.subject.check]
    results = [(one, replace(_result_of(one, position), noun=nouns[one.probe])) for one in in_app]
    pages = [entry.subject.url for entry, result in results if entry.subject.url and result.result != "not_run"]
    return Examination(
        obstacles=tuple(dict.fromkeys(obstacles)),
        files=tuple(sorted(files, key=lambda one: one.file or "")),
        changed=tuple(change.path for change in recent),
        examined=tuple(sorted(examined, key=lambda one: one.file)),
        left_out=(*(one for listing in applying for one in listing.left_out), *check_results.not_run_at_all(applying)),
        results=tuple(result for _, result in results),
        pages=tuple(dict.fromkeys(pages)),
        origins=tuple(origin for listing in applying for origin in listing.origins),
        writes_to=tuple(origin for listing in applying for origin in listing.writes_to),
        revision=position.revision,
        checks=checks,
    )


def before_incidents(examination: Examination, *, time: float, seconds: float) -> Verdict:
    """This is what is stored, since an incident may be dismissed or restored at any time."""
    general = [Unchecked(None, reason) for reason in examination.obstacles]
    left_out = [Unchecked(None, reason) for reason in examination.left_out if reason not in examination.obstacles]
    return Verdict(
        verdict="unchecked" if general or examination.files else "ok",
        unchecked=(*general, *examination.files, *left_out),
        pages=examination.pages,
        seconds=round(seconds, 2),
        journeys=examination.results,
        time=time,
        origins=examination.origins,
        writes_to=examination.writes_to,
        revision=examination.revision,
        examined=examination.examined,
        checks=examination.checks,
        differences=examination.differences,
        without_effect=examination.without_effect,
    )


def with_incidents(verdict: Verdict, incidents: Sequence[Incident]) -> Verdict:
    """`incidents` are those that the check sees."""
    problems = tuple(one for one in incidents if _is_a_new_problem(one))
    undecided = [Unchecked(None, _why_undecided(one)) for one in incidents if one.undecided and not one.pending]
    undecided += [Unchecked(None, step) for step in dict.fromkeys(one.pending for one in incidents) if step]
    is_ok = verdict.verdict == "ok" and not undecided
    return replace(
        verdict,
        verdict="broken" if problems else "ok" if is_ok else "unchecked",
        problems=problems,
        unchecked=(*undecided, *verdict.unchecked),
        checks=verdict.checks if problems else check_results.without_breaks(verdict.checks, incidents),
        baseline=tuple(one for one in incidents if one.confirmed and one.baseline),
        flaky=tuple(one for one in incidents if one.flaky),
    )


def outdated(verdict: Verdict) -> Verdict:
    """The verdict, once the code that it was about has changed."""
    return replace(
        verdict,
        verdict="unchecked",
        unchecked=(Unchecked(None, OUTDATED), *verdict.unchecked),
        journeys=not_run(verdict.journeys),
        stale=True,
        examined=(),
        differences=(),
        without_effect=(),
        checks=check_results.outdated(verdict.checks),
    )


def not_run(results: Sequence[JourneyResult]) -> tuple[JourneyResult, ...]:
    """A failure stands until its subject passes. A pass stands only for the code that it ran."""
    return tuple(one if one.result == "failed" else replace(one, result="not_run") for one in results)


def readiness(
    plugin: str, examination: Examination, incidents: Sequence[Incident], edited: Collection[str]
) -> Readiness:
    """What a stop is told. `edited` are the conversation's files that can matter."""
    if not (examination.applies and edited):
        return Readiness(plugin)
    undecided = [_why_undecided(one) for one in incidents if one.undecided and not one.pending]
    if any(one.pending for one in incidents):  # the tracker tells the person what to run
        undecided.append("a migration or an install is still to be run")
    own = [f"{plain(one.file)}: {one.reason}" for one in examination.files if one.file and one.file in edited]
    has_changed = any(path in edited for path in examination.changed)
    ran = _what_ran(examination.results, examination.checks) if has_changed else ""
    said = [f"{ran} ran"] if ran else []
    if ran and (files := sum(one.file in edited for one in examination.examined)):
        said.append(f"covering the changes to {counted(files, 'file')}")
    if problems := sum(map(_is_a_new_problem, incidents)):
        said.append(f"{counted(problems, 'new problem')} still open")
    return Readiness(plugin, (*examination.obstacles, *undecided, *own), ", ".join(said))


def _what_ran(results: Sequence[JourneyResult], checks: Sequence[CheckResult]) -> str:
    """Such as ``2 journeys, ruff, pytest``."""
    in_app = each_counted(one.noun for one in results if one.result != "not_run")
    tools = first_few([plain(one.name, 60) for one in checks if one.verdict != "unchecked"])
    return ", ".join(filter(None, (in_app, tools)))


def _is_a_new_problem(incident: Incident) -> bool:
    return bool(incident.confirmed) and not (incident.baseline or incident.pending)


def _untried(entries: Sequence[Entry], listings: Sequence[Subjects]) -> Iterator[str]:
    entries = [entry for entry in entries if entry.when == "verdict"]
    for entry in entries:
        if reason := check_results.gap_in(entry) if entry.subject.check else entry.obstacle:
            yield reason
    if waiting := [entry for entry in entries if entry.due and not entry.subject.ready]:
        nouns = {listing.probe: listing.noun for listing in listings}
        count = each_counted(nouns[one.probe] for one in waiting)
        yield f"{count} could not be tried yet, such as {plain(waiting[0].name, 100)}"


def _means_for(code: ChangedCode, listings: Sequence[Subjects], entries: Sequence[Entry]) -> tuple[str, ...]:
    """What has run any of its changed lines, or has read it."""
    means_of = {(one.probe, ""): one.means or one.probe for one in listings}
    means_of |= {(one.probe, check.name): check.means for one in listings for check in one.checks}
    by_means = defaultdict(list)
    for entry in entries:
        by_means[means_of[entry.probe, entry.subject.check]].append(entry)
    found = []
    for means, own in by_means.items():
        observations = observations_since(own, code.change.revision)
        if has_examined(code, observations) or any(code.change.path in one.read for one in observations):
            found.append(means)
    return tuple(sorted(found))


def _unchecked(path: str, reason: str, means: tuple[str, ...]) -> Unchecked:
    if means and reason != FAILED_THERE and all(one in _READ_BY for one in means):
        reason = f"it was only {' and '.join(_READ_BY[one] for one in means)}; {reason}"
    return Unchecked(path, reason, means)


def _reason_for(code: ChangedCode, outline: Outline, listings: Sequence[Subjects], entries: Sequence[Entry]) -> str:
    hints = [listing.hints.get(code.change.path, "") for listing in listings]
    nouns = sorted({listing.noun for listing, hint in zip(listings, hints, strict=True) if hint})
    nouns = nouns or sorted(listing.noun for listing in listings if not listing.checks)[:1]
    noun = " or ".join([*nouns, *(listing.noun for listing in listings if listing.checks)])
    reason = why_unexamined(code, outline, observations_since(entries, code.change.revision), noun)
    if reason and has_failed_in(entries, code.change):
        return FAILED_THERE
    clauses = dict.fromkeys([reason, *(clause for hint in hints for clause in hint.split("; ") if clause)])
    return "; ".join(clauses) if reason else ""


def _result_of(entry: Entry, position: Position) -> JourneyResult:
    assert entry.history
    last, failure = entry.history.last, entry.history.failure
    if failure:
        step = next((step for step in last.observation.steps if step.key == failure.step), None)
        at_start = f"load {entry.name.partition(', ')[0]}" if entry.subject.url else entry.name
        return JourneyResult(
            entry.key, entry.name, "failed", name_of_step(step) if step else at_start, entry.has_picture
        )
    if entry.due or entry.obstacle or last.revision < position.outdated_at:
        return JourneyResult(entry.key, entry.name, "not_run")
    is_undecided = any(one.shown and one.standing == "undecided" for one in entry.findings)
    return JourneyResult(entry.key, entry.name, "limited" if last.observation.cut_short or is_undecided else "passed")


def _why_undecided(incident: Incident) -> str:
    return (
        f"{quoted(incident.message, 100)} was first seen after recent changes, and no earlier run shows whether it is"
        f" old. If it is, `vagus incidents dismiss {incident.id[:6]}`"
    )
