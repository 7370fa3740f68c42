"""Which of the changes between a good run and a bad one are blamed."""

import re
from collections.abc import Sequence

from vagus.bus.topics.changes import Change
from vagus.plugins.check.incident_tracker.cases import Case, Window
from vagus.plugins.check.incident_tracker.evidence.reports import LISTED

#: So many files that no conversation added are a checkout or a new project: where the work starts, and no change to it.
CHECKOUT_FILES = 5

#: These are no cause, unless the error or the coverage says so. Nor are tests a cause of anything in the running app.
_NOT_CODE = re.compile(
    r"\.(?:md|rst|txt|log|out|db|sqlite3?)\Z|(?:^|/)\.(?:github|claude|codex|cursor|next)/|(?:^|/)dist/"
    r"|(?:^|/)(?:\.gitignore|LICENSE|vagus\.toml)\Z"
)
_TEST = re.compile(r"(?:^|/)(?:tests?|__tests__|e2e)/|\.(?:test|spec|stories)\.\w+\Z|(?:^|/)test_\w+\.py\Z")
_NAME_IN_MESSAGE = re.compile(r"""['"`<]([\w$.-]{2,60})['"`>]|\b([\w$]{2,60})(?= is not )|: ([\w.]{2,60})\Z""")


def suspects(case: Case, window: Window, changes: Sequence[Change]) -> list[Change]:
    """Those with the strongest kind of evidence against them, the likeliest first."""
    loaded = [change for change in changes if window.loaded is None or change.first_time <= window.loaded]
    loaded = [change for change in loaded if change.path not in window.outputs]
    checkout = {change.path for change in loaded if change.kind == "added" and not change.conversations}
    if window.until is None and len(checkout) >= CHECKOUT_FILES:
        loaded = [change for change in loaded if change.path not in checkout]
    tiers = [
        [change for change in loaded if wrote_a_failing_line(case, change)],
        [change for change in loaded if is_pointed_to(case, change.path)],
    ]
    if not window.direct_only:
        tiers.append([change for change in loaded if change.path in window.ran])
        tiers.append([change for change in loaded if may_matter(case, change.path)])
    blamed = next((tier for tier in tiers if tier), [])
    return sorted(blamed, key=lambda change: (distance(case, change), -change.time))


def distance(case: Case, change: Change) -> tuple[bool, bool]:
    """Among the suspects, a change that is nearer to the error is the likelier cause."""
    return not _shares_a_name(case, change), change.path != case.file


def may_matter(case: Case, path: str) -> bool:
    is_beside_it = _NOT_CODE.search(path) or (case.incident.kind not in LISTED and _TEST.search(path))
    return not is_beside_it or is_pointed_to(case, path)


def is_blamed(case: Case, change: Change) -> bool:
    """A page can hear of a change just before the file's own time, so that the cause looks like a later change."""
    return any((edit.path, edit.time) == (change.path, change.time) for edit in case.incident.suspects)


def wrote_a_failing_line(case: Case, change: Change) -> bool:
    place = case.incident.location
    lines = [*case.lines, (place.file, place.line)] if place and not place.likely else case.lines
    return any(file == change.path and line in change.lines for file, line in lines)


def is_pointed_to(case: Case, path: str) -> bool:
    """Whether a file is in the stack, or named by the message: by its name, or as an import without its ending."""
    if path in case.files:
        return True
    name = path.rpartition("/")[2]
    stem = name.partition(".")[0]
    named = rf"""(?<![\w.-]){re.escape(name)}(?!\w)|\./(?:[\w.-]+/)*{re.escape(stem)}['"]"""
    return bool(stem) and stem in case.incident.message and bool(re.search(named, case.incident.message))


def _shares_a_name(case: Case, change: Change) -> bool:
    """Whether the change wrote or removed a name that the message quotes. It orders suspects, and makes none."""
    names = {"".join(groups).rpartition(".")[2] for groups in _NAME_IN_MESSAGE.findall(case.incident.message)}
    written = "\n".join(line for line in change.diff.split("\n") if line.startswith(("+", "-")))
    return not names.isdisjoint(re.findall(r"[\w$]+", written))
