"""How strongly a change is tied to a problem. Both "is it new?" and "whose is it?" rest on this one scale. No I/O."""

import re
from collections.abc import Iterable
from enum import IntEnum, auto

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.bus.topics.findings import Place
from vagus.bus.topics.incidents import Kind
from vagus.bus.topics.probes import Coverage, LineRange
from vagus.plugins.check.shared import diff_words
from vagus.plugins.check.shared.files import kind_of

#: The kinds that a tool finds by reading or testing code. The others happen in the running app.
TOOL_KINDS = ("command", "finding")

_NAME_IN_MESSAGE = re.compile(r"""['"`<]([\w$.-]{2,60})['"`>]|\b([\w$]{2,60})(?= is not |\(\))|: ([\w.]{2,60})\Z""")
#: This names what was asked of a missing value. The missing one is on the failing line.
_PROPERTY_OF_NOTHING = re.compile(r"\((?:reading|setting) '.*?'\)")


class Evidence(IntEnum):
    """From the weakest to the strongest."""

    #: It cannot be the cause, as when its lines did not run.
    CLEARED = auto()
    #: It only rewords labels, which is no ground for blame. A program may still compare them.
    WORDING = auto()
    POSSIBLE = auto()
    RAN = auto()
    #: The message names its file, or a word that it wrote or removed.
    MENTIONED = auto()
    #: It changed a function further up the stack, or the one that failed.
    CALLER = auto()
    FUNCTION = auto()
    #: It took away a name that the failing line or the message uses, or wrote the address that failed.
    NAME = auto()
    #: It wrote a line further up the stack, or the one that failed.
    CALLING_LINE = auto()
    LINE = auto()

    @property
    def is_direct(self) -> bool:
        """It shows the cause by itself, with no earlier run to compare."""
        return self >= Evidence.NAME


class Fault(Value, omit_defaults=True):
    """A problem as it first showed."""

    kind: Kind
    message: str
    places: tuple[Place, ...] = ()
    route: str = ""
    #: What ran in that run, as far as is known.
    coverage: tuple[Coverage, ...] = ()


def weigh(change: Change, fault: Fault) -> Evidence:
    """The change's lines and the fault's must be those of one text."""
    failing, callers = fault.places[:1], fault.places[1:]
    if fault.kind == "compile" and points_to(fault, change.path):
        return Evidence.LINE
    if fault.kind == "display":  # its one place is the likeliest changed line, and new wording can cause it too
        is_likeliest = any(place.file == change.path and place.line in change.lines for place in failing)
        return Evidence.LINE if is_likeliest else min(Evidence.RAN, _by_what_ran(change, fault))
    if fault.kind not in TOOL_KINDS and diff_words.changes_only_prose(change):
        return min(Evidence.WORDING, _by_what_ran(change, fault))
    if _wrote(change, failing):
        return Evidence.LINE
    if _wrote(change, callers):
        return Evidence.CALLING_LINE
    if _removed_a_used_name(change, fault) or _wrote_the_address(change, fault.route):
        return Evidence.NAME
    if _changed_function_of(change, failing):
        return Evidence.FUNCTION
    if _changed_function_of(change, callers):
        return Evidence.CALLER
    if _is_named_by(fault.message, change.path):
        return Evidence.MENTIONED
    return _by_what_ran(change, fault)


def points_to(fault: Fault, path: str) -> bool:
    """Whether a file is in the stack, or named by the message."""
    return any(place.file == path for place in fault.places) or _is_named_by(fault.message, path)


def can_cause(path: str, fault: Fault) -> bool:
    """Going by the file alone."""
    kind = kind_of(path, {covered.file for covered in fault.coverage})
    is_beside_it = kind == "inert" or (kind == "tooling" and fault.kind not in TOOL_KINDS)
    return not is_beside_it or points_to(fault, path)


def is_within(line: int, ranges: Iterable[LineRange]) -> bool:
    return any(first <= line <= last for first, last in ranges)


def has_run(covered: Coverage, line: int) -> bool:
    """Whether all of a line is known to have run."""
    if not (covered.ran or covered.skipped):
        return not covered.loaded_only
    return is_within(line, covered.ran) and not is_within(line, covered.skipped)


def _by_what_ran(change: Change, fault: Fault) -> Evidence:
    coverage = [covered for covered in fault.coverage if covered.file == change.path]
    if not can_cause(change.path, fault):
        return Evidence.CLEARED
    if coverage and all(_was_passed_by(change, covered) for covered in coverage):
        return Evidence.CLEARED
    if names_in(fault.message) & diff_words.changed_words(change):
        return Evidence.MENTIONED
    if any(has_run(covered, line) for covered in coverage for line in change.lines):
        return Evidence.RAN
    return Evidence.POSSIBLE


def _was_passed_by(change: Change, covered: Coverage) -> bool:
    if covered.skipped and not covered.ran:
        return all(is_within(line, covered.skipped) for line in change.lines)
    # Nothing says whether a line that was removed would have run.
    if not change.hunks or any(hunk.new_count == 0 for hunk in change.hunks):
        return False
    return all(is_within(line, covered.skipped) and not is_within(line, covered.ran) for line in change.lines)


def _wrote(change: Change, places: Iterable[Place]) -> bool:
    """A removal marks the line after it, and did not write that."""
    marks = {hunk.new_start for hunk in change.hunks if not hunk.new_count}
    return any(place.file == change.path and place.line in set(change.lines) - marks for place in places)


def _changed_function_of(change: Change, places: Iterable[Place]) -> bool:
    functions = [(place.first_line, place.last_line) for place in places if place.file == change.path]
    return any(is_within(line, functions) for line in change.lines)


def _removed_a_used_name(change: Change, fault: Fault) -> bool:
    if not can_cause(change.path, fault):
        return False
    used = names_in(_PROPERTY_OF_NOTHING.sub("", fault.message))
    for place in fault.places[:1]:
        used |= diff_words.words_in(place.code)
    return bool(used & diff_words.removed_definitions(change))


def _wrote_the_address(change: Change, route: str) -> bool:
    path = re.sub(r"^\w+ (?:\w+://[^/]*)?", "", route)
    names = [part for part in path.split("/") if part and not any(map(str.isdigit, part))]
    if not names or kind_of(change.path) != "code":
        return False
    written = re.compile("".join(rf"/{re.escape(name)}(?![\w-]).*?" for name in names))
    removed, added = diff_words.sides_of(change)
    return any(map(written.search, added)) and not any(map(written.search, removed))


def names_in(message: str) -> set[str]:
    return {"".join(groups).rpartition(".")[2] for groups in _NAME_IN_MESSAGE.findall(message)}


def _is_named_by(message: str, path: str) -> bool:
    """By the file's name, or as an import without its ending."""
    name = path.rpartition("/")[2]
    stem = name.partition(".")[0]
    if not stem or stem not in message:
        return False
    pattern = rf"""(?<![\w.-]){re.escape(name)}(?!\w)|\./(?:[\w.-]+/)*{re.escape(stem)}['"]"""
    return bool(re.search(pattern, message))
