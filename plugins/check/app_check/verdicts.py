"""The verdict: what was examined and what was not, and then the incidents that stand. No I/O."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.briefing import Readiness
from vagus.bus.topics.changes import Change
from vagus.bus.topics.check import CheckResult, Examined, JourneyResult, Unchecked, Verdict
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.probes import Subjects
from vagus.bus.topics.sentences import Wording, as_list, coded, say
from vagus.bus.topics.syntax import Outline
from vagus.plugins.check.app_check import check_results
from vagus.plugins.check.app_check.differences import Standing
from vagus.plugins.check.app_check.file_results import Gap, results_for
from vagus.plugins.check.app_check.lines import ChangedCode
from vagus.plugins.check.app_check.schedule import Entry
from vagus.plugins.check.app_check.store import Position
from vagus.plugins.check.shared.phrases import any_of, count_of, each_counted, first_few
from vagus.plugins.check.shared.steps import name_of_step
from vagus.text import plain, quoted

NO_PROBE = say("check.no_probe", "no plugin that is switched on can try this project")
LOST_CHANGES = say("check.lost_changes", "the record of changes was lost, so what changed before now is not known")
OUTDATED = say("check.outdated", "files have changed since this check")


class Examination(Value):
    """What the probes have examined of the present code, whatever they found."""

    #: Some probe has to do with this project.
    applies: bool = True
    #: Why there can be no `ok`, for the project as a whole and for single files.
    obstacles: tuple[Wording, ...] = ()
    files: tuple[Gap, ...] = ()
    #: The files that have really changed, and those of them whose changed lines have all run.
    changed: tuple[str, ...] = ()
    examined: tuple[Examined, ...] = ()
    #: What the probes leave out whatever has changed. It does not stand in the way of `ok`.
    left_out: tuple[Wording, ...] = ()
    results: tuple[JourneyResult, ...] = ()
    pages: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()
    writes_to: tuple[str, ...] = ()
    revision: int = 0
    checks: tuple[CheckResult, ...] = ()
    differences: tuple[Standing, ...] = ()
    without_effect: tuple[Wording, ...] = ()


def spent_budget(seconds: float) -> Wording:
    shown = round(seconds) if seconds > 2 else round(seconds, 2)
    return say(
        "check.budget",
        "the budget of {0} s was spent before the check ended. [app_check] budget_seconds raises it",
        f"{shown:g}",
    )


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
    noun = any_of(dict.fromkeys(listing.noun for listing in working or applying))
    obstacles = [listing.obstacle for listing in applying if listing.obstacle]
    obstacles += _untried(entries, working)
    if position.has_lost_changes:
        obstacles.append(LOST_CHANGES)
    if not working and not obstacles:
        obstacles.append(say("check.nothing_to_try", "there is no {0} to try", noun))
    examined, gaps = results_for(changed, recent, working, entries, checks)
    nouns = {listing.probe: listing.noun for listing in working}
    in_app = [entry for entry in entries if entry.history and not entry.subject.check]
    results = [(one, replace(result_of(one, position), noun=nouns[one.probe])) for one in in_app]
    pages = [entry.subject.url for entry, result in results if entry.subject.url and result.result != "not_run"]
    return Examination(
        obstacles=tuple(dict.fromkeys(obstacles)),
        files=tuple(sorted(gaps, key=lambda one: one.file or "")),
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
    general = [Gap(None, reason) for reason in examination.obstacles]
    left_out = [Gap(None, reason) for reason in examination.left_out if reason not in examination.obstacles]
    gaps, losses = [*general, *examination.files, *left_out], [one.loss for one in examination.differences]
    return Verdict(
        verdict="unchecked" if general or examination.files else "ok",
        unchecked=tuple(one.unchecked for one in gaps),
        pages=examination.pages,
        seconds=round(seconds, 2),
        journeys=examination.results,
        time=time,
        origins=examination.origins,
        writes_to=examination.writes_to,
        revision=examination.revision,
        examined=examination.examined,
        checks=examination.checks,
        differences=tuple(one.difference for one in examination.differences),
        without_effect=tuple(map(str, examination.without_effect)),
        coded=coded(*(one.reason for one in gaps), *(one.text for one in losses), *examination.without_effect),
    )


def with_incidents(verdict: Verdict, incidents: Sequence[Incident]) -> Verdict:
    """`incidents` are those that the check sees."""
    problems = tuple(one for one in incidents if _is_a_new_problem(one))
    undecided = [_why_undecided(one) for one in incidents if one.undecided and not one.pending]
    undecided += check_results.pending_steps(incidents)
    is_ok = verdict.verdict == "ok" and not undecided
    return replace(
        verdict,
        verdict="broken" if problems else "ok" if is_ok else "unchecked",
        problems=problems,
        unchecked=(*(Unchecked(None, str(reason)) for reason in undecided), *verdict.unchecked),
        coded=coded(*undecided, *verdict.coded),
        checks=verdict.checks if problems else check_results.without_breaks(verdict.checks, incidents),
        baseline=tuple(one for one in incidents if one.confirmed and one.baseline),
        flaky=tuple(one for one in incidents if one.flaky),
    )


def outdated(verdict: Verdict) -> Verdict:
    """The verdict, once the code that it was about has changed."""
    return replace(
        verdict,
        verdict="unchecked",
        unchecked=(Unchecked(None, OUTDATED.text), *verdict.unchecked),
        coded=(OUTDATED, *verdict.coded),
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
    if not examination.applies:
        return Readiness(plugin)
    verdict = with_incidents(before_incidents(examination, time=0, seconds=0), incidents)
    if not edited:
        return Readiness(plugin, verdict=verdict)
    undecided = [_why_undecided(one) for one in incidents if one.undecided and not one.pending]
    if any(one.pending for one in incidents):  # the tracker tells the person what to run
        undecided.append(say("check.pending", "a migration or an install is still to be run"))
    own = [
        say("check.of_file", "{0}: {1}", plain(one.file), one.reason)
        for one in examination.files
        if one.file and one.file in edited
    ]
    has_changed = any(path in edited for path in examination.changed)
    ran = _what_ran(examination.results, examination.checks) if has_changed else ""
    said = [say("check.ran", "{0} ran", ran)] if ran else []
    if ran and (files := sum(one.file in edited for one in examination.examined)):
        said.append(say("check.covering", "covering the changes to {0}", count_of(files, "file")))
    if problems := sum(map(_is_a_new_problem, incidents)):
        said.append(say("check.still_open", "{0} still open", count_of(problems, "new problem")))
    return Readiness(plugin, (*examination.obstacles, *undecided, *own), as_list(said) or "", verdict=verdict)


def _what_ran(results: Sequence[JourneyResult], checks: Sequence[CheckResult]) -> Wording:
    """Such as ``2 journeys, ruff, pytest``."""
    in_app = each_counted(one.noun for one in results if one.result != "not_run")
    tools = first_few([plain(one.name, 60) for one in checks if one.verdict != "unchecked"])
    return as_list([in_app, tools])


def _is_a_new_problem(incident: Incident) -> bool:
    return bool(incident.confirmed) and not (incident.baseline or incident.pending)


def _untried(entries: Sequence[Entry], listings: Sequence[Subjects]) -> Iterator[Wording]:
    entries = [entry for entry in entries if entry.when == "verdict"]
    for entry in entries:
        if reason := check_results.gap_in(entry) if entry.subject.check else entry.obstacle:
            yield reason
    if waiting := [entry for entry in entries if entry.due and not entry.subject.ready]:
        nouns = {listing.probe: listing.noun for listing in listings}
        count = each_counted(nouns[one.probe] for one in waiting)
        yield say("check.not_ready", "{0} could not be tried yet, such as {1}", count, plain(waiting[0].name, 100))


def result_of(entry: Entry, position: Position) -> JourneyResult:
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


def _why_undecided(incident: Incident) -> Wording:
    return say(
        "check.undecided",
        "{0} was first seen after recent changes, and no earlier run shows whether it is old. "
        "If it is, `vagus incidents dismiss {1}`",
        quoted(incident.message, 100),
        incident.id[:6],
    )
