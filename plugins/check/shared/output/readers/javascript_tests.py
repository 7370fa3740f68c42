"""Jest, Vitest, bun test, Mocha and Playwright."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import ANY_FILE, COLUMN, LINE, Lines, Reading, Tool
from vagus.plugins.toolkit.source.stacks import find_failures

_SCRIPT = r"(?P<file>\S.{0,500}?\.(?:[cm]?[jt]sx?|vue|svelte))"
_ERROR = re.compile(r" *(?:\w*Error(?: \[\w+\])?|error): .")
_SIDE = re.compile(r" *(?:Expected|Received)[\w ]{0,24}: ")
#: Where Babel, esbuild and ts-jest put the place of code that does not compile.
_UNCOMPILED = (
    re.compile(rf" *SyntaxError: {ANY_FILE}: (?P<message>.*) \({LINE}:{COLUMN}\)$"),
    re.compile(rf" *{ANY_FILE}:{LINE}:{COLUMN}(?: - error|: ERROR:) (?P<message>.*)"),
)
#: Oxc, which Vite 8 compiles with, puts it on the line below its message.
_OXC_PLACE = re.compile(rf" *╭─\[ ?{ANY_FILE}:{LINE}:{COLUMN} ?\]")

_JEST_FILE = re.compile(rf" ?(?:FAIL|PASS) +(?:\S+ +)??{_SCRIPT}(?: \([\d.]+ m?s.*\))?$")
_JEST_TITLE = re.compile(rf" {{0,2}}● (?P<name>.+)|{_JEST_FILE.pattern}")
_JEST_SUMMARY = re.compile(r"Tests: +\d+ \w+.*")
_JEST_FAILED_FILES = re.compile(r"Test Suites: \d+ failed")
_JEST_NOT_LOADED = "Test suite failed to run"
_JEST_END = re.compile(r"Test Suites: |Summary of all failing tests|  console\.\w+$")
_JEST_NO_TEST = re.compile(r"Console$|Cannot log after|(?:Deprecation|Validation) Warning")

_VITEST_START = re.compile(r" *(?:RUN|DEV) +v\d")
_VITEST_TITLE = re.compile(
    rf" FAIL  (?:\|[^|]+\| | \S+  )?{_SCRIPT}(?::\d+)?(?: > (?P<name>.+)| \[ .+ \])$"
    r"|⎯+ (?:Unhandled Rejection|Uncaught Exception|Unhandled Error) ⎯"
)
_VITEST_SUMMARY = re.compile(r" *(?:Test Files|Tests|Errors)  (?:\d+ |no tests).*")
_VITEST_END = re.compile(r"⎯{3}| *Test Files  ")

_BUN_START = re.compile(r"bun test v\d")
_BUN_FILE = re.compile(rf"(?:::group::)?{_SCRIPT}:$")
_BUN_RESULT = re.compile(r"(?:\((?P<result>pass|fail|skip|todo)\)|[✓»]|(?P<cross>✗)) (?P<name>.+?)(?: \[[\d.]+m?s\])?$")
_BUN_UNHANDLED = re.compile(r"# Unhandled error between tests")
_BUN_COUNT = re.compile(r" +\d+ fail$")
_BUN_SUMMARY = re.compile(r" *Ran \d+ tests? across \d+ files?\.")
_BUN_IMPORTER = re.compile(rf"error: Cannot find \w+ '[^']+' from '{ANY_FILE}'")

_NUMBERED_TITLE = re.compile(rf"  \d+\) (?:(?:\[.+?\] › )?{_SCRIPT}:\d+:\d+ › )?(?P<name>.+?)[ ─]*$")
_MOCHA_SUMMARY = re.compile(r"  \d+ (?:passing \(\d+\w+\)|failing)$")
_PLAYWRIGHT_START = re.compile(r"Running \d+ tests? using \d+ worker")
_PLAYWRIGHT_SUMMARY = re.compile(r"  \d+ (?:passed \([\d.]+\w+\)|failed|flaky)$")


def explained(body: Lines, file: str, name: str) -> Problem:
    """A failed test, from the lines that a runner prints for it. The first error there is the test's own."""
    part = f"{file}::{name}" if file and name else file
    for pattern in _UNCOMPILED:
        if uncompiled := reading.diagnostics(pattern, body):
            return replace(uncompiled[0], part=part)
    for index, place in reading.matches(_OXC_PLACE, body[1:]):
        return replace(reading.placed(place, body[index].strip() or "Syntax error"), part=part)
    said = [line.strip() for line in body if line.strip()]
    message = next(filter(_ERROR.match, said), said[0] if said else f"{name} failed").removeprefix("error: ")
    message = "; ".join([message, *list(filter(_SIDE.match, said))[:2]])
    traces = find_failures(body)
    if traces:
        return reading.thrown(traces[0], part, message)
    return Problem(message, file, part=part, code="" if file else reading.own_name(name))


def _jest(lines: Lines) -> Reading | None:
    problems: dict[tuple[str, str], Problem] = {}
    file = ""
    for title, body in reading.sections(lines, _JEST_TITLE, _JEST_END):
        file = title["file"] or file
        if title["name"] and not _JEST_NO_TEST.match(title["name"]):
            problems[file, title["name"]] = explained(body, file, title["name"].removeprefix(_JEST_NOT_LOADED))
    count = reading.total(_JEST_SUMMARY, lines, r"(\d{1,9}) failed")
    # Other programs also draw bullets.
    if count is None and not file and not any(one.frames for one in problems.values()):
        return None
    found = reading.tested(problems.values(), count, lines, None, _JEST_SUMMARY) or Reading(span=range(len(lines)))
    return _with_files_counted(found, reading.total(_JEST_FAILED_FILES, lines))


def _with_files_counted(found: Reading, failed_files: int | None) -> Reading:
    """A file that cannot be loaded fails without a failed test, so the summary counts files too."""
    listed = {problem.part.partition("::")[0] for problem in found.problems if problem.part}
    tests = [problem for problem in found.problems if "::" in problem.part]
    is_partial = len(listed) < (failed_files or 0) or len(tests) < (found.count or 0)
    return replace(found, count=found.count or failed_files or found.count, is_partial=is_partial)


def _vitest(lines: Lines) -> Reading | None:
    problems: list[Problem] = []
    sharing: list[re.Match[str]] = []  # tests that failed alike have their titles above one error
    for title, body in reading.sections(lines, _VITEST_TITLE, _VITEST_END):
        sharing.append(title)
        if any(body):
            problems += [explained(body, one["file"] or "", one["name"] or "") for one in sharing]
            sharing = []
    problems += [explained((), one["file"], one["name"] or one["file"]) for one in sharing if one["file"]]
    count = reading.total(_VITEST_SUMMARY, lines, r"Tests  (\d{1,9}) failed")
    found = reading.tested(problems, count, lines, _VITEST_START, _VITEST_SUMMARY)
    if found is None:
        return None
    found = _with_files_counted(found, reading.total(_VITEST_SUMMARY, lines, r"Files  (\d{1,9}) failed"))
    unhandled = reading.total(_VITEST_SUMMARY, lines, r"Errors  (\d{1,9})") or 0
    is_cut = count is not None and not any("Test Files  " in line for line in lines)
    return replace(found, is_partial=found.is_partial or is_cut or unhandled > sum(not one.part for one in problems))


def _bun(lines: Lines) -> Reading | None:
    count = reading.total(_BUN_COUNT, lines)
    if count is None and not any(map(_BUN_START.match, lines)) and not any("(fail) " in line for line in lines):
        return None  # other programs also draw crosses
    return reading.tested(_bun_failures(lines), count, lines, _BUN_START, _BUN_SUMMARY)


def _bun_failures(lines: Lines) -> Iterator[Problem]:
    file, start = "", 0
    told: set[str] = set()  # the summary names each again
    for index, line in enumerate(lines):
        if heading := _BUN_FILE.match(line):
            file, start = heading["file"], index + 1
        elif reading.is_gap(line):
            file, start = "", index + 1
        elif result := _BUN_RESULT.match(line):
            if result["result"] == "fail" or result["cross"]:
                body = _error_above(lines[start:index])
                if body or result["name"] not in told:
                    told.add(result["name"])
                    yield explained([f"{result['name']} failed", *body], file, result["name"])
            start = index + 1
    for _, body in reading.sections(lines, _BUN_UNHANDLED, _BUN_FILE):
        error = "\n".join(body).partition("-\n")[2].partition("\n---")[0].split("\n")
        importer = next((found["file"] for _, found in reading.matches(_BUN_IMPORTER, error)), "")
        if any(map(_ERROR.match, error)):
            yield explained(error, importer, "")


def _error_above(lines: Lines) -> Lines:
    """bun prints a test's error right above its verdict, in the same form as the errors that tests log."""
    if not lines or not lines[-1].lstrip().startswith("at "):
        return ()
    return lines[max((index for index, _ in reading.matches(_ERROR, lines)), default=0) :]


def _mocha(lines: Lines) -> Reading | None:
    start = max((index for index, _ in reading.matches(_MOCHA_SUMMARY, lines)), default=None)
    if start is None:
        return None
    count = reading.total(_MOCHA_SUMMARY, lines, r"(\d{1,9}) failing")
    problems = tuple(_numbered(lines[start:], _MOCHA_SUMMARY)) if count else ()
    return Reading(problems, count, span=range(len(lines) if count else start + 1))


def _playwright(lines: Lines) -> Reading | None:
    count = reading.total(_PLAYWRIGHT_SUMMARY, lines, r"(\d{1,9}) failed")
    # A flaky test is explained like a failed one, though it passed in the end.
    problems = [one for one in _numbered(lines, _PLAYWRIGHT_SUMMARY) if one.part] if count != 0 else []
    found = reading.tested(problems, count, lines, _PLAYWRIGHT_START, _PLAYWRIGHT_SUMMARY)
    # The number that failed stands above their list, and so above the number that passed.
    return found and replace(found, is_partial=count == 0 and "" not in lines[: found.span.stop])


def _numbered(lines: Lines, end: reading.Pattern) -> Iterator[Problem]:
    for title, body in reading.sections(lines, _NUMBERED_TITLE, end):
        yield explained(body, title["file"] or "", title["name"])


TOOLS = (
    Tool("jest", ("jest", "react-scripts test"), ("● ", "Tests: ", "PASS ", "FAIL "), _jest),
    Tool("vitest", ("vitest",), (" FAIL  ", "Test Files", "Tests  ", "RUN  v", "⎯"), _vitest),
    Tool("bun test", ("bun test",), ("bun test v", " fail", "(fail) "), _bun),
    Tool("mocha", ("mocha",), (" passing (", " failing"), _mocha, sums_up_in_parts=True),
    Tool(
        "playwright",
        ("playwright test",),
        (" worker", " passed (", " failed", " › "),
        _playwright,
        sums_up_in_parts=True,
    ),
)
