"""Which incident a sighting belongs to. One mistake is one incident, whoever reports it and however its line moves."""

import re

from vagus.plugins.check.incident_tracker.cases import Case, Cases
from vagus.plugins.check.incident_tracker.evidence import freshness, mistakes
from vagus.plugins.check.incident_tracker.evidence.reports import COMPILE, CONTROLS, FromProbe, Report, route_trigger
from vagus.plugins.check.incident_tracker.locating.sightings import Sighting
from vagus.plugins.check.incident_tracker.locating.sources import lines_with
from vagus.plugins.check.shared.evidence import TOOL_KINDS
from vagus.plugins.check.shared.fingerprints import is_same_error
from vagus.plugins.check.shared.page_errors import SCRIPT_NOT_LOADED

#: The page, the server's output and an SDK all report one occurrence within this long.
ECHO_SECONDS = 5.0
#: With this many different messages from one line, they are one incident.
FLOOD_MESSAGES = 10

_THROWN = ("runtime", "unhandled_rejection", "console", "render", "server", COMPILE)
_MODULE_FAILED = re.compile(
    rf"{SCRIPT_NOT_LOADED}|Importing a module script failed|Module (?:parse|build) failed|Cannot find module"
)


def find(cases: Cases, sighting: Sighting, now: float) -> Case | None:
    case = _same_report(cases, sighting) or _other_report(cases, sighting, now) or _cause(cases, sighting, now)
    return case or _same_mistake(cases, sighting)


def flood(cases: Cases, sighting: Sighting) -> list[Case]:
    """The incidents from a new message's line, if there are so many that they are one."""
    siblings = [case for case in cases.where("origin", sighting.origin) if case.is_active] if sighting.origin else []
    folded = [case for case in siblings if case.incident.flood]
    return folded or (siblings if len(siblings) + 1 >= FLOOD_MESSAGES else [])


def symptoms(cases: Cases, cause: Case, now: float) -> list[Case]:
    """The incidents that opened just before their cause was reported, such as a 500 before the server's exception."""
    found = []
    for case in cases.with_ids(cases.recent):
        one = case.incident
        is_fresh = case.is_active and now - one.first_seen < ECHO_SECONDS
        is_apart = one.kind in (cause.incident.kind, COMPILE) or (one.baseline and cause.incident.kind == COMPILE)
        if is_fresh and not is_apart and _follows_from(cause, case.status, one.message, _route(case)):
            found.append(case)
    return found


def _same_report(cases: Cases, sighting: Sighting) -> Case | None:
    group, spot = cases.where("group", sighting.group), sighting.traced.spot
    if sighting.report.kind in (*CONTROLS, "display"):
        return group[0] if group else None
    if spot is None or spot.location.likely:
        # A framework throws one error from several of its own functions, which the check's journeys then all meet.
        is_probed = isinstance(sighting.report.origin, FromProbe)
        checked = [case for case in group if is_probed and case.findings and case.file is None]
        return next((case for case in group if case.thrower == sighting.thrower or case in checked), None)
    here = [case for case in group if case.incident.location and case.incident.location.file == spot.location.file]
    for case in here:
        if (case.incident.code, case.ordinal) == (spot.code, spot.ordinal) or case.incident.kind == COMPILE:
            return case
    # An attempt at a fix rewrites the line. If the error then comes from the same file, it is the same bug.
    file = next(file for file in sighting.traced.files if file.path == spot.location.file)
    rewritten = [case for case in here if len(lines_with(file.lines, case.incident.code or "")) <= case.ordinal]
    candidates = here if freshness.may_have_old_lines(sighting.report, file) else rewritten
    for case in sorted(candidates, key=lambda case: abs(_line_of(case) - spot.location.line)):
        known = case.incident.location.function if case.incident.location else None
        if known == spot.location.function or not (known and spot.location.function):
            return case
    return next((case for case in group if case.file is None and case.thrower == sighting.thrower), None)


def _other_report(cases: Cases, sighting: Sighting, now: float) -> Case | None:
    """The same error as another source words it, or as it is both logged and thrown."""
    report, spot = sighting.report, sighting.traced.spot
    if report.kind not in _THROWN:
        return None
    place = spot.location if spot and not spot.location.likely else None
    aliased = cases.where("alias", sighting.group)
    recent = [*_just_seen(cases, report, now), *_still_not_compiling(cases, report)]
    for case in (*aliased, *recent, *(cases.where("file", place.file) if place else ())):
        one = case.incident
        if one.kind not in _THROWN or (one.source, one.kind) == (report.source, report.kind):
            continue
        both_compile = one.kind == report.kind == COMPILE and case.is_active
        if place and case.file:
            is_there = case.file == place.file and (both_compile or _line_of(case) == place.line)
        else:
            is_there = case in aliased or (one.source != report.source and case in recent)
        if is_there and (both_compile or is_same_error(one.message, report.message)):
            return case
    return None


def _same_mistake(cases: Cases, sighting: Sighting) -> Case | None:
    """What one of the project's checks reports, and another tool or the app reports in other words."""
    report, origin, spot = sighting.report, sighting.report.origin, sighting.traced.spot
    if isinstance(origin, FromProbe) and origin.is_old:
        return None
    is_a_checks = isinstance(origin, FromProbe) and origin.is_a_checks

    def may_join(case: Case) -> bool:
        one = case.incident
        is_live = case.is_active and not (one.baseline or one.flaky)
        return is_live and (is_a_checks or bool(one.command))

    for case in filter(may_join, cases.where("alias", sighting.group)):
        if mistakes.has_taken_in(case, sighting.group, sighting.fault.places):
            return case
    file, is_one_test, _ = report.part.partition("::")
    for case in filter(may_join, cases.where("file", file) if is_one_test else ()):
        if report.part in case.parts or any(one.part == report.part for one in case.failures.values()):
            return case  # output that was cut short may have given it another line
    if spot is None or spot.location.likely:
        return None
    place = spot.location
    here = [case for case in cases.where("file", place.file) if case.file == place.file and case.changed_at is None]
    for case in filter(may_join, here):
        if mistakes.is_reported_otherwise(case, place.line, report.kind, report.message, report.source):
            return case
    return None


def _cause(cases: Cases, sighting: Sighting, now: float) -> Case | None:
    """The server's exception behind a 5xx, or the compile error behind a module that does not load."""
    report = sighting.report
    if report.kind in ("server", COMPILE, *TOOL_KINDS):
        return None
    standing = [case for case in cases.set_off_by(route_trigger(report.route)) if case.changed_at is None]
    for case in (*_just_seen(cases, report, now), *standing):
        if case.is_active and _follows_from(case, report.status, report.message, report.route):
            return case
    return None


def _follows_from(cause: Case, status: int | None, message: str, route: str) -> bool:
    is_5xx = (status or 0) >= 500
    if cause.incident.kind == COMPILE:
        return is_5xx or bool(_MODULE_FAILED.search(message))
    is_its_route = route_trigger(route) in cause.routes or _may_be_one_route(_route(cause), route)
    return cause.incident.kind == "server" and is_5xx and is_its_route


def _may_be_one_route(served: str, asked: str) -> bool:
    """A server may give no route, a pattern, or a handler's name; and a proxy may have taken a prefix off."""
    path = served.rpartition(" ")[2]
    return not re.fullmatch(r"/[^{\[<:*]*", path) or asked.endswith(path)


def _just_seen(cases: Cases, report: Report, now: float) -> list[Case]:
    """A journey is reported when it has ended, so all that was seen since it began counts."""
    since = min(now - ECHO_SECONDS, report.code_at if isinstance(report.origin, FromProbe) else now)
    return [case for case in cases.with_ids(reversed(cases.recent)) if case.incident.last_seen > since]


def _still_not_compiling(cases: Cases, report: Report) -> list[Case]:
    """A dev server may print a compile error only once, while each page goes on showing it."""
    standing = [case for case in cases.with_ids(cases.recent) if case.is_active and case.incident.kind == COMPILE]
    return [case for case in standing if is_same_error(case.incident.message, report.message)]


def _route(case: Case) -> str:
    return case.routes[-1].removeprefix("route ") if case.routes else ""


def _line_of(case: Case) -> int:
    return case.incident.location.line if case.incident.location else 0
