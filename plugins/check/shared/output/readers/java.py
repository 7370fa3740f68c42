"""javac, and JUnit's tests as Maven and Gradle print them."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import COLUMN, LINE, Lines, Reading, Tool
from vagus.plugins.toolkit.source.stacks import find_failures

_FILE = reading.FILE % "(?:java|kt)"
_JAVAC = re.compile(rf" *{_FILE}:{LINE}: error: (?P<message>.*)")
_MAVEN = re.compile(rf"\[ERROR\] {_FILE}:\[{LINE},{COLUMN}\] (?P<message>.*)")
_SUCCESS = re.compile(r"\[INFO\] BUILD SUCCESS|BUILD SUCCESSFUL")

_START = re.compile(r"(?:\[INFO\] )? T E S T S")
_SUMMARY = re.compile(
    r"(?:\[\w+\] )?Tests run: \d+, Failures: \d+, Errors: \d+, Skipped: \d+$|\d+ tests? completed, \d+ failed"
)
_MAVEN_TITLE = re.compile(r"(?:\[ERROR\] )?(?!Tests run)(?P<name>[^\s\[]\S*).* Time elapsed: .*<<< (?:FAILURE|ERROR)!$")
_MAVEN_END = re.compile(r"\[(?:INFO|ERROR|WARNING)\]|Results ?:")
_MAVEN_LISTED = re.compile(rf"\[ERROR\]   (?P<class>\w+)[\w$]*\.\w+:{LINE}\S* (?:» )?(?P<message>.*)")
_GRADLE_TITLE = re.compile(r"(?P<name>[\w.$]+ > .+) FAILED$")
_GRADLE_END = re.compile(r"\S")
_GRADLE_SHORT = re.compile(rf" +(?:Caused by: )?(?P<message>[\w.$]+) at {_FILE}:{LINE}$")


def _build(lines: Lines) -> Reading | None:
    found = tuple(reading.diagnostics(_JAVAC, lines) + reading.diagnostics(_MAVEN, lines))
    if found:  # a syntax error hides the others
        return Reading(found, is_partial=True)
    return Reading(count=0) if any(map(_SUCCESS.match, lines)) else None


def _tests(lines: Lines) -> Reading | None:
    count = reading.total(_SUMMARY, lines, r"(?:Failures: |Errors: |completed, )(\d{1,9})")
    problems = [*_explained(lines, _MAVEN_TITLE, _MAVEN_END), *_explained(lines, _GRADLE_TITLE, _GRADLE_END)]
    if not problems:  # only the end of the output is there
        listed = (found for _, found in reading.matches(_MAVEN_LISTED, lines))
        problems = [Problem(one["message"], f"{one['class']}.java", int(one["line"])) for one in listed]
    found = reading.tested(problems, count, lines, _START, _SUMMARY)
    # The modules after one that fails are skipped.
    return found and replace(found, is_partial=found.has_failed)


def _explained(lines: Lines, heading: reading.Pattern, end: reading.Pattern) -> Iterator[Problem]:
    for title, body in reading.sections(lines, heading, end):
        if traces := find_failures(body):
            yield reading.thrown(traces[0])
        else:
            yield next(iter(reading.diagnostics(_GRADLE_SHORT, body)), Problem(f"{title['name']} failed"))


_BUILDERS = ("mvn", "mvnw", "gradle", "gradlew")
_TESTING = tuple(f"{program} {goal}" for program in _BUILDERS for goal in ("test", "verify", "clean test", "-q test"))
_COMPILING = tuple(f"{program} {goal}" for program in _BUILDERS for goal in ("compile", "clean compile", "build"))
BUILD = Tool("javac", ("javac", *_COMPILING, *_TESTING), (".java:", "BUILD SUCCESS"), _build, is_silent=True)
TESTS = Tool(
    "junit", _TESTING, ("Tests run: ", " FAILED", "T E S T S", "<<< "), _tests, is_silent=True, sums_up_in_parts=True
)
