"""Whether what was only overheard came from code that has since changed. No I/O.

A probe needs none of this, since it waits until a revision is served and says which one it ran.
"""

from vagus.plugins.check.incident_tracker.cases import Case
from vagus.plugins.check.incident_tracker.evidence.reports import FromPage, FromProbe, FromServer, Report
from vagus.plugins.check.incident_tracker.locating.locator import Spot
from vagus.plugins.check.incident_tracker.locating.sources import SourceFile

#: Saving empties a file and then fills it. A dev server announces the first step and serves the second, so a page
#: may have heard of an edit this long before the file's own time.
SAVING_SECONDS = 0.1


def latest_code_at(report: Report, now: float) -> float:
    """What ran had no change after this time. A sender that does not say ran it no later than the error."""
    sent_at = report.origin.time if isinstance(report.origin, FromPage) else 0
    return report.code_at or sent_at or now


def earliest_code_at(report: Report, now: float) -> float:
    """What ran had every change before this time."""
    loaded_at = report.origin.code_at if isinstance(report.origin, FromServer) else 0
    return loaded_at or latest_code_at(report, now)


def is_old_code(case: Case, report: Report, spot: Spot | None, now: float) -> bool:
    """Whether a page has yet to reload, or the app to be rebuilt, since the change that may have fixed an incident."""
    if case.changed_at is None or isinstance(report.origin, FromProbe):
        return False
    if spot is not None and spot.ran == case.ran:
        source_now = case.files.get(spot.location.file, spot.ran)
        if source_now != spot.ran:
            return True
    return earliest_code_at(report, now) + SAVING_SECONDS < case.changed_at


def may_have_old_lines(report: Report, file: SourceFile) -> bool:
    """A server that has yet to load a file gives the line numbers of its old text, which point to other lines now."""
    return isinstance(report.origin, FromServer) and 0 < report.origin.code_at < file.changed_at - SAVING_SECONDS
