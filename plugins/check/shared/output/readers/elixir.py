"""mix: the compiler, ExUnit, Credo and Dialyzer."""

import re
from collections.abc import Iterator

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import COLUMN, LINE, Lines, Reading, Tool

_PLACE = rf"(?P<file>[\w./-]+\.(?:exs?|heex)):{LINE}(?::{COLUMN})?"
_COMPILER_TITLE = re.compile(r" *(error|warning): (.*)")
_COMPILER_PLACE = re.compile(rf" *└─ {_PLACE}")

_START = re.compile(r"Running ExUnit with seed")
_SUMMARY = re.compile(r"(?:\d+ \w+, )*\d+ tests?, \d+ failures?")
_TITLE = re.compile(r" +\d+\) (?:test|doctest|property) (?P<name>.+) \([\w.]+\)$")
_END = re.compile(r"\S")
_FRAME = re.compile(rf" {{7}}(?:\([\w .-]+\) )?{_PLACE}: ")
_TEST_FILE = re.compile(rf" +{_PLACE}$")

_CREDO_MESSAGE = re.compile(r"┃ \[[CDFRW]\] . (.*)")
_CREDO_PLACE = re.compile(rf"┃ +{_PLACE}")
_CREDO_SUMMARY = re.compile(r"\d+ mods/funs, found .*")
_DIALYZER = re.compile(rf"{_PLACE}:(?P<rule>[a-z_]+)$")
_DIALYZER_SUMMARY = re.compile(r"Total errors: \d+|done \(passed successfully\)")


def _compile_errors(lines: Lines) -> Iterator[Problem]:
    for title, body in reading.sections(lines, _COMPILER_TITLE, re.compile("== ")):
        place = next((found for _, found in reading.matches(_COMPILER_PLACE, body)), None)
        if place and title[1] == "error":
            yield reading.placed(place, title[2])


def _build(lines: Lines) -> Reading | None:
    return reading.checked(one for one in _compile_errors(lines) if not one.file.endswith(".exs"))


def _tests(lines: Lines) -> Reading | None:
    problems = [one for one in _compile_errors(lines) if one.file.endswith(".exs")]
    for title, body in reading.sections(lines, _TITLE, _END):
        if len(body) > 1 and (test := _TEST_FILE.match(body[0])):
            frames = tuple(Frame(one["file"], int(one["line"])) for _, one in reading.matches(_FRAME, body))
            frames += (Frame(test["file"], int(test["line"])),)
            message = body[1].strip().removeprefix("** ")
            problems.append(Problem(message, frames=frames, part=f"{test['file']}::{title['name']}"))
    return reading.tested(problems, reading.total(_SUMMARY, lines, r"(\d{1,9}) failure"), lines, _START, _SUMMARY)


def _credo(lines: Lines) -> Reading | None:
    problems = []
    for title, body in reading.sections(lines, _CREDO_MESSAGE, re.compile("(?!┃)")):
        problems += [reading.placed(place, title[1]) for _, place in reading.matches(_CREDO_PLACE, body)]
    return reading.checked(problems, reading.total(_CREDO_SUMMARY, lines, r"(?:found|,) (\d{1,9})"))


def _dialyzer(lines: Lines) -> Reading | None:
    found = reading.sections(lines, _DIALYZER, re.compile("$"))
    problems = [reading.placed(place, f"{place['rule']}: {' '.join(body[:3])}") for place, body in found]
    return reading.checked(problems, reading.total(_DIALYZER_SUMMARY, lines))


TESTS = Tool("mix test", ("mix test",), ("ExUnit", " failure", "stacktrace:", ".exs:"), _tests)
CHECKERS = (
    Tool("mix compile", ("mix compile", "mix test"), ("└─ ",), _build, is_silent=True),
    Tool("credo", ("mix credo",), ("┃", "mods/funs"), _credo),
    Tool("dialyzer", ("mix dialyzer",), (".ex:", "Total errors: ", "passed successfully"), _dialyzer),
)
