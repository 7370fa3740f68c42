"""pytest, and unittest with Django's runner."""

import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import LINE, Lines, Reading, Tool
from vagus.plugins.toolkit.source.stacks import Trace, find_failures

_PYTEST_START = re.compile(r"=+ (?:test session starts|ERRORS|FAILURES) =|[.sxXFE]+ +\[ *\d+%\]")
_PYTEST_SUMMARY = re.compile(r"(?:=+ )?(?:\d+ [a-z ]+?(?:, \d+ [a-z ]+?)*|no tests ran) in [\d.]+ ?s(?:econds)?\b")
_NOT_FAILURES = re.compile(r"=+ (?:PASSES|XFAILURES|XPASSES|warnings summary|short test summary info) =")
_FAILURES = re.compile(r"=+ (?:ERRORS|FAILURES) =")
_TITLE = re.compile(r"_+ (?:ERROR (?:at \w+ of|collecting) )?(?!_ )(\S.*?) _+$")
_CAPTURED = re.compile(r"-+ Captured |={3,} ")
_LISTED = re.compile(r"(?:FAILED|ERROR) (?P<id>\S+?\.py(?:::.*?)?)(?: - (?P<message>.*))?$")
_ONE_LINE = re.compile(rf"{reading.FILE % 'py'}:{LINE}: (?P<message>(?:[\w.]+: |assert ).*)")
_PYTEST_STOPPED = re.compile(r"!+ (?:Interrupted|stopping after|KeyboardInterrupt|xdist)")

_UNITTEST_TITLE = re.compile(r"(?:ERROR|FAIL): (?P<name>[\w.]+) \((?P<label>[\w.]+)\)")
_UNITTEST_SUMMARY = re.compile(r"Ran \d+ tests? in [\d.]+s$")
_UNITTEST_VERDICT = re.compile(r"(?:OK|FAILED)(?: \(\w[\w =,]+\))?$")
_UNITTEST_END = re.compile(r"={70}|Ran \d+ test|Std(?:out|err):$")


def _pytest(lines: Lines) -> Reading | None:
    count = reading.total(_PYTEST_SUMMARY, lines, r"(\d{1,9}) (?:failed|error)")
    found = reading.tested(_pytest_failures(lines), count, lines, _PYTEST_START, _PYTEST_SUMMARY)
    none_ran = not reading.total(_PYTEST_SUMMARY, lines, r"(\d{1,9}) (?:passed|failed|error)")
    return found and replace(found, is_partial=none_ran or any(map(_PYTEST_STOPPED.match, lines)))


def _pytest_failures(lines: Lines) -> Iterator[Problem]:
    listed = {found["id"]: found["message"] for _, found in reading.matches(_LISTED, lines)}
    by_title: dict[str, list[str]] = {}
    for id_ in listed:
        by_title.setdefault(id_.partition("::")[2].replace("::", ".") or id_, []).append(id_)
    failures = list(_in_failures(lines))
    for title, trace in _explained(failures):
        part = by_title[title].pop(0) if by_title.get(title) else _id_from(title, trace)
        listed.pop(part, None)
        yield reading.thrown(trace, part)
    if untitled := _untitled(failures):
        part = next((id_ for id_, said in reversed(listed.items()) if _is_start_of(said, untitled.message)), "")
        listed.pop(part, None)
        yield reading.thrown(untitled, part)
    one_line = {one.message: one for one in reading.diagnostics(_ONE_LINE, failures)}
    for id_, message in listed.items():
        unexplained = Problem(message or f"{id_} failed", id_.partition("::")[0])
        yield replace(one_line.get(message, unexplained), part=id_)


def _in_failures(lines: Lines) -> Iterator[str]:
    """The lines that may explain failures. ``| tail`` can have cut their heading off."""
    is_inside = True
    for line in lines:
        is_inside = bool(_FAILURES.match(line)) or (is_inside and not _NOT_FAILURES.match(line))
        if is_inside:
            yield line


def _explained(lines: Lines) -> Iterator[tuple[str, Trace]]:
    """Each failure's title and exception. What the test printed or logged is left out."""
    for title, body in reading.sections(lines, _TITLE, _CAPTURED):
        if trace := trace_in(body):
            yield title[1], trace


def trace_in(failure: Lines) -> Trace | None:
    """Without the empty line between an assertion and its diff, after which the diff would pass for the message."""
    traces = find_failures([line for line in failure if line != "E"])
    return traces[-1] if traces else None


def _untitled(lines: Lines) -> Trace | None:
    """The failure at the top of an output whose start was cut off, if the lines that pytest marks E are there."""
    top = list(takewhile(lambda line: not (_TITLE.match(line) or _CAPTURED.match(line)), lines))
    return trace_in(top) if any(line.startswith("E   ") for line in top) else None


def _is_start_of(listed: str | None, message: str) -> bool:
    """The summary cuts a message to the terminal's width, or leaves it out."""
    return message.startswith((listed or "").removesuffix("..."))


def _id_from(title: str, trace: Trace) -> str:
    if title.endswith(".py"):
        return title
    name, bracket, parameters = title.partition("[")
    return f"{trace.frames[-1].url}::{name.replace('.', '::')}{bracket}{parameters}"


def _unittest(lines: Lines) -> Reading | None:
    has_ended = any(map(_UNITTEST_SUMMARY.match, lines))
    count = reading.total(_UNITTEST_VERDICT, lines, r"(?:\(failures|errors)=(\d{1,9})") if has_ended else None
    found = reading.tested(_unittest_failures(lines), count, lines, None, _UNITTEST_SUMMARY)
    return found and replace(found, is_partial=any(line.startswith("Ran 0 tests") for line in lines))


def _unittest_failures(lines: Lines) -> Iterator[Problem]:
    for title, body in reading.sections(lines, _UNITTEST_TITLE, _UNITTEST_END):
        name, label = title["name"], title["label"].removesuffix("." + title["name"])
        module, _, class_name = label.rpartition(".")
        # The loader stands in for a module that it could not import.
        is_import = module == "unittest.loader"
        part = f"{name.replace('.', '/')}.py" if is_import else f"{module.replace('.', '/')}.py::{class_name}::{name}"
        traces = find_failures(body)
        yield reading.thrown(traces[-1], part) if traces else Problem(f"{label}.{name} failed", part=part)


TOOLS = (
    Tool("pytest", ("pytest", "py.test"), ("passed", "failed", "error", "FAILED", "ERROR", "===", "%]"), _pytest),
    Tool("unittest", ("unittest discover", "unittest", "manage.py test"), ("Ran ", "ERROR: ", "FAIL: "), _unittest),
)
