"""go build, go vet and go test."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import COLUMN, LINE, Lines, Reading, Tool
from vagus.plugins.toolkit.source.stacks import find_failures

_FILE = reading.FILE % "go"
DIAGNOSTIC = re.compile(rf"(?:vet: )?{_FILE}:{LINE}:{COLUMN}: (?P<message>.*)")
_START = re.compile(r"=== RUN ")
_PACKAGE = re.compile(r"(ok|FAIL) *\t(\S+)(.*)")
_TEST = re.compile(r" *(?:--- (?P<verdict>FAIL|PASS|SKIP):|=== (?:RUN|CONT|NAME)) +(?P<name>\S+)")
_LOGGED = re.compile(rf" +{_FILE}:{LINE}: ?(?P<message>.*)")
#: testify leaves the line's own message empty, and prints a table under it.
_TESTIFY = re.compile(r"\s+Error: +\t(.*)")


def _build(lines: Lines) -> Reading | None:
    # The compiler stops at the first package that fails. Tests are compiled only by `go test`.
    found = tuple(one for one in reading.diagnostics(DIAGNOSTIC, lines) if not one.file.endswith("_test.go"))
    return Reading(found, is_partial=True) if found else None


def _tests(lines: Lines) -> Reading | None:
    problems = [one for one in reading.diagnostics(DIAGNOSTIC, lines) if one.file.endswith("_test.go")]
    verdicts = list(reading.matches(_PACKAGE, lines))
    start, is_partial = 0, not verdicts
    for end, verdict in verdicts:
        if verdict[1] == "FAIL":
            failures = list(failures_in(lines[start:end], f"{verdict[2]}/"))
            problems += failures
            # A panic ends the package's run.
            is_partial = is_partial or not failures or any(one.frames for one in failures)
        start = end + 1
    if any("--- FAIL" in line for line in lines[start:]):
        problems += failures_in(lines[start:], "")
    # The run ends with a bare FAIL if any package failed, also one whose own line was cut off.
    has_failed = "FAIL" in lines or any(verdict[1] == "FAIL" for _, verdict in verdicts)
    found = reading.tested(problems, int(has_failed) if verdicts else None, lines, _START, _PACKAGE)
    return found and replace(found, is_partial=is_partial)


def failures_in(lines: Lines, package: str) -> Iterator[Problem]:
    """Go prints `t.Log` and `t.Error` alike, so a failed test's last line is taken for its failure."""
    last_said: dict[str, Problem] = {}
    failed: list[str] = []
    test = ""
    for line in lines:
        if heading := _TEST.match(line):
            test = heading["name"]
            if heading["verdict"] == "FAIL":
                failed.append(test)
        elif logged := _LOGGED.match(line):
            last_said[test] = Problem(
                logged["message"] or f"{test} failed", package + logged["file"], int(logged["line"])
            )
        elif test in last_said and (detail := _TESTIFY.match(line)):
            last_said[test] = replace(last_said[test], message=f"{test}: {detail[1]}")
    parents = {name.rpartition("/")[0] for name in failed}
    yield from (last_said[name] for name in failed if name in last_said and name not in parents)
    yield from (
        reading.thrown(trace)
        for trace in find_failures(lines)[-1:]
        if trace.message and _is_fatal(trace.message, lines)
    )


def _is_fatal(message: str, lines: Lines) -> bool:
    """A panic that a server recovered from is logged with a prefix."""
    return message.startswith(("panic: ", "fatal error: ")) and any(line.startswith(message) for line in lines)


BUILD = Tool("go build", ("go build", "go vet", "go test"), (".go:",), _build, is_silent=True)
TESTS = Tool(
    "go test", ("go test",), ("--- FAIL", "ok  \t", "FAIL\t", "=== RUN", "_test.go:"), _tests, sums_up_in_parts=True
)
