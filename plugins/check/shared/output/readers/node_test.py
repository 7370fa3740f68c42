"""node:test, in both of its forms: TAP, which older versions print to a pipe, and spec."""

import re
from collections.abc import Iterator
from itertools import takewhile

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.javascript_tests import explained
from vagus.plugins.check.shared.output.readers.reading import Lines, Reading, Tool
from vagus.plugins.toolkit.source.stacks import find_failures

_START = re.compile(r"TAP version \d")
_SUMMARY = re.compile(r"(?:[#ℹ] )?(?:fail|cancelled) \d+$")
_TAP_TITLE = re.compile(r" *not ok \d+ - (?P<name>(?!.*# TODO).+)")
_TAP_END = re.compile(r" *\.\.\.$")
_TAP_FIELD = re.compile(r" *(\w+): (.*)")
_SPEC_TITLE = re.compile(r"test at (?P<file>.+):\d+:\d+$")
_SPEC_END = re.compile(r"[^\s✖]")
_CRASHED = re.compile(r"(?:# )?Node\.js v\d")
#: All that is said of a file whose process crashed. The crash itself is printed further up.
_FILE_FAILED = "test failed"
_CRASH_LINES = 60


def _read(lines: Lines) -> Reading | None:
    problems = [*_tap_failures(lines), *_spec_failures(lines)]
    crashes = _crashes(lines)
    for index, problem in enumerate(problems):
        if problem.message.strip("'") == _FILE_FAILED and (crash := next(crashes, None)):
            problems[index] = replace(crash, part=problem.part)
    return reading.tested(problems, reading.total(_SUMMARY, lines), lines, _START, _SUMMARY)


def _tap_failures(lines: Lines) -> Iterator[Problem]:
    for title, body in reading.sections(lines, _TAP_TITLE, _TAP_END):
        fields = {
            found[1]: _value(found[2], body[at + 1 : at + _CRASH_LINES])
            for at, found in reading.matches(_TAP_FIELD, body)
        }
        if "error" in fields and fields.get("failureType") not in (["subtestsFailed"], ["cancelledByParent"]):
            message = ": ".join([*fields.get("name", []), *fields["error"][:1]])
            file = "".join(fields.get("location", [])).rsplit(":", 2)[0]
            yield explained([message, *(f"at {frame}" for frame in fields.get("stack", []))], file, title["name"])


def _value(text: str, following: Lines) -> list[str]:
    """The lines of a YAML value: quoted text, or a block that follows."""
    if text != "|-":
        return [text[1:-1] if text.startswith(("'", '"', "`")) else text]
    indent = "".join(takewhile(str.isspace, following[0] if following else ""))
    return [line.strip() for line in takewhile(lambda line: not line or line.startswith(indent), following)]


def _spec_failures(lines: Lines) -> Iterator[Problem]:
    for title, body in reading.sections(lines, _SPEC_TITLE, _SPEC_END):
        if body and body[0].startswith("✖ ") and " # TODO" not in body[0]:
            yield explained(body[1:], title["file"], body[0][2:].rpartition(" (")[0])


def _crashes(lines: Lines) -> Iterator[Problem]:
    for index, _ in reading.matches(_CRASHED, lines):
        above = [line.removeprefix("# ") for line in lines[max(0, index - _CRASH_LINES) : index]]
        if traces := find_failures(above):
            yield reading.thrown(traces[-1])


TESTS = Tool("node:test", ("node --test", "tsx --test"), ("not ok ", "duration_ms", "test at ", "TAP v"), _read)
