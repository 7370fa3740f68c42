"""What a journey that no longer shows a problem proves about it."""

from collections.abc import Collection

from vagus.bus.topics.problems import FileCoverage, Journey
from vagus.plugins.check.incident_tracker.cases import Case, Reproduction
from vagus.plugins.check.incident_tracker.evidence.reports import COMPILE, load_trigger
from vagus.plugins.check.incident_tracker.locating.sources import SourceFile, follow_line


def reproduction_of(case: Case, journey: Journey) -> Reproduction:
    covered = _coverage_of(case, journey)
    ran, skipped = (covered.ran.count(case.function), covered.skipped.count(case.function)) if covered else (0, 0)
    twice = bool(case.incident.confirmed or (case.reproduction and case.reproduction.twice))
    return Reproduction(load_trigger(journey.url), journey.revision, twice, ran, skipped)


def is_covered(case: Case, journey: Journey, run: str) -> bool:
    """Whether a journey that shares a trigger with the case speaks of it. Two pages may have controls of one name."""
    seen = case.reproduction
    if seen is None:
        return True
    return journey.revision > seen.revision and (run in case.triggers or load_trigger(journey.url) == seen.start)


def how_it_ran(case: Case, journey: Journey, triggers: Collection[str], file: SourceFile | None) -> str | None:
    """In words, how the journey tried the code that had failed. None if that code was not reached.

    `triggers` are those that the journey set off, and `file` is the incident's own file as it is now.
    """
    was_set_off = any(trigger in triggers for trigger in case.triggers if not trigger.startswith("command "))
    seen, covered = case.reproduction, _coverage_of(case, journey)
    if case.file and file is None:
        return f"{case.file} is gone"
    if case.incident.kind == COMPILE:
        return "it compiles" if triggers else None
    is_gone = file is not None and follow_line(file.lines, case.incident.code or "", case.ordinal) is None
    if case.incident.kind == "server":
        return _how_the_server_ran(case, triggers, was_set_off=was_set_off)
    if case.file is None or case.incident.kind in ("dead_click", "rage_click", "resource") or (seen and not seen.ran):
        return "the same steps ran again" if was_set_off else None
    if covered is None:
        return None
    name = f"{case.function}()" if case.function else "the function that threw"
    if covered.ran.count(case.function) >= (seen.ran if seen else 1):
        return f"{name} ran again"
    # Coverage does not list the functions inside one that never ran, so absence alone proves nothing.
    if is_gone and covered.skipped.count(case.function) <= (seen.skipped if seen else 0):
        return f"{name} is gone"
    return None


def _how_the_server_ran(case: Case, triggers: Collection[str], *, was_set_off: bool) -> str | None:
    if answered := next((route for route in case.routes if route in triggers), None):
        return f"{answered.removeprefix('route ')} was answered"
    return "the same steps ran again" if was_set_off and not case.routes else None


def _coverage_of(case: Case, journey: Journey) -> FileCoverage | None:
    return next((one for one in journey.coverage if one.file == case.file), None)
