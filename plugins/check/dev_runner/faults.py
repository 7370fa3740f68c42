"""Finds the exceptions and compile errors in some lines of a dev server's output."""

import re
from collections.abc import Sequence
from itertools import pairwise

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.servers import ServerFault
from vagus.plugins.toolkit.source.stacks import Trace, as_frames, find_failures, is_library_path
from vagus.text import cut

MAX_MESSAGE = 1000
#: A compile error's place is sought this many lines down.
_ERROR_LINES = 40

_FILE = r"(?P<file>(?:[A-Za-z]:)?[^\s:'\"][^:'\"]{0,400}?\.\w{1,8})(?:\?[^\s:]*)?"
_AT = r":(?P<line>\d{1,9}):(?P<column>\d{1,9})"
_VITE = re.compile(
    r"\[vite\] (?:\(\w+\) )?(?:Internal server error|Pre-transform error|Error when evaluating SSR module \S+): ?(.*)"
)
_NEXT = re.compile(rf"⨯ (?=\./){_FILE}(?:{_AT})?$")
_WEBPACK = re.compile(rf"(?:ERROR(?:\[\w+\])?| error ) in {_FILE}(?:[ :](?P<line>\d{{1,9}}):\d[\d:-]*)?(?: \(.*)?$")
#: The most exact first.
_PLACES = (
    re.compile(rf"^ *File: {_FILE}{_AT}"),
    re.compile(rf"(?:╭─|,-)\[ ?{_FILE}{_AT}"),
    re.compile(rf"(?:^|: ){_FILE}{_AT}"),
    re.compile(rf"(?:^|: ){_FILE}: .* \((?P<line>\d{{1,9}}):(?P<column>\d{{1,9}})\)$"),
    re.compile(rf"^ *File: {_FILE}$"),
    re.compile(rf"""(?: from ["']|\) in ){_FILE}["']?\. Does the file exist"""),
    re.compile(rf" imported from '{_FILE}'"),
)
_EXCERPT_ROW = re.compile(r" *>? *(\d{1,9}) +[|│] ?(.*)")
_CARET_ROW = re.compile(r" *[|│:]? *\^+$")
#: Lines that only introduce the real message.
_PREAMBLE = re.compile(
    r"Transform failed with|(?:Parse failure: )?Parse failed with|Module (?:build failed|Error) \(|$"
)
_DECORATION = re.compile(r"^(?:Error: +[x×] |Error: |[x×] )|^\S+\.\w+:\d+:\d+:? (?:ERROR: )?")

#: Ends of connections and processes, and warnings, which come with a stack too.
_HARMLESS = re.compile(
    r"(?:BrokenPipeError|Connection(?:Reset|Aborted)Error|KeyboardInterrupt|SystemExit|[\w.]*CancelledError)\b"
    r"|Error: (?:aborted|read ECONNRESET|write EPIPE)|\(node:\d+\) |Trace\b|\w*Warning\b"
)
#: Vite and Next.js repeat what a page logs. Those errors are the page's to report.
_FROM_THE_PAGE = re.compile(r"\[browser\]|\[vite\] \(client\) \[(?:Unhandled|console)")


def faults_in(lines: Sequence[str], now: float) -> tuple[list[ServerFault], int]:
    """The faults, and how many of the lines are dealt with. The rest may be the start of another."""
    faults: list[ServerFault] = []
    starts = [index for index, line in enumerate(lines) if _starts_a_message(line)]
    for start, end in zip([0, *starts], [*starts, len(lines)], strict=True):
        part = lines[start:end]
        if part and not _FROM_THE_PAGE.search(part[0]):
            faults += _compile_error(part[:_ERROR_LINES], now) or _exceptions(find_failures(part), now)
    if starts:
        return faults, len(lines)
    return faults, max((trace.end for trace in find_failures(lines) if trace.message), default=0)


def own_frame(fault: ServerFault) -> Frame | None:
    return next((frame for frame in fault.frames if not is_library_path(frame.file)), None)


def _starts_a_message(line: str) -> bool:
    return bool(_VITE.search(line) or _NEXT.search(line) or _WEBPACK.search(line) or _FROM_THE_PAGE.search(line))


def _exceptions(traces: Sequence[Trace], now: float) -> list[ServerFault]:
    real = (trace for trace in traces if trace.message and not _HARMLESS.match(trace.message))
    return [ServerFault("server", cut(one.message, MAX_MESSAGE), now, as_frames(one.all_frames)) for one in real]


def _compile_error(lines: Sequence[str], now: float) -> list[ServerFault]:
    if vite := _VITE.search(lines[0]):
        # Vite says the same of an exception in a module that it runs.
        if any(not is_library_path(frame.url) for trace in find_failures(lines) for frame in trace.frames):
            return []
        said, named = [vite[1], *lines[1:]], None
    elif named := _NEXT.search(lines[0]) or _WEBPACK.search(lines[0]):
        said = list(lines[1:])
    else:
        return []
    message = next((line.strip() for line in said if not _PREAMBLE.match(line.strip())), "It does not compile")
    place = _place_in(said, named)
    if place is None and "Pre-transform error" in lines[0]:
        return []  # Vite 5 says it again, with its place, when the module is requested
    return [ServerFault("compile", cut(_DECORATION.sub("", message), MAX_MESSAGE), now, (place,) if place else ())]


def _place_in(lines: Sequence[str], named: re.Match[str] | None) -> Frame | None:
    lines = [line for line in lines if not line.lstrip().startswith("at ")]
    found = (match for pattern in _PLACES for line in lines if (match := pattern.search(line)))
    place = named if named and named["line"] else next(found, named)
    if place is None:
        return None
    groups = place.groupdict()
    file, column = groups["file"].removeprefix("./"), groups.get("column")
    # SWC names the first line of its excerpt, so the row with the caret under it counts for more.
    for above, below in pairwise(lines):
        if (row := _EXCERPT_ROW.match(above)) and _CARET_ROW.match(below):
            return Frame(file, int(row[1]), int(column) if column else None, code=row[2].strip() or None)
    return Frame(file, int(groups.get("line") or 0), int(column) if column else None)
