"""cargo: the compiler, clippy and tests."""

import re

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import Lines, Reading, Tool
from vagus.plugins.toolkit.source.stacks import find_failures

_ERROR = re.compile(r"(?P<message>error(?:\[E\d+\])?: .*)")
_FINISHED = re.compile(r" +Finished .* target\(s\) in ")
_BROKEN_TESTS = re.compile(r"error: could not compile .*\btest\b.*\) due to")
#: A lint's help, with its link, follows within this many lines.
_HELP_LINES = 40

_START = re.compile(r"running \d+ tests?$")
_SUMMARY = re.compile(r"test result: \w+\. \d+ passed; \d+ failed.*")
_FAILED = re.compile(r"(?:test (.+) \.\.\. FAILED|---- (.+) stdout ----)$")
_LIST = re.compile(r"failures:$")
_LIST_END = re.compile(r"(?!    \S)")
_PANIC = re.compile(r"(?:test .+ \.\.\. )?thread '(.+)'(?: \(\d+\))? panicked at ")
_OUTPUT = re.compile(r"---- (.+) stdout ----$")
_OUTPUT_END = re.compile(r"(?:failures|successes):$|test result: ")


def errors_in(lines: Lines, *, of_clippy: bool) -> tuple[Problem, ...]:
    def is_lint(index: int) -> bool:
        return "rust-clippy" in "\n".join(lines[index : index + _HELP_LINES]).partition("\n\n")[0]

    found = reading.arrowed(_ERROR, lines)
    return tuple(one for index, one in found if one.file.endswith(".rs") and is_lint(index) == of_clippy)


def _build(lines: Lines) -> Reading | None:
    # The compiler works in passes, and an error in one hides those of the next.
    if (errors := errors_in(lines, of_clippy=False)) and not any(map(_BROKEN_TESTS.match, lines)):
        return Reading(errors, is_partial=True)
    return Reading(count=0) if not errors and any(map(_FINISHED.match, lines)) else None


def _clippy(lines: Lines) -> Reading | None:
    errors = errors_in(lines, of_clippy=True)
    return reading.checked(errors, 0 if not errors and any(map(_FINISHED.match, lines)) else None)


def _tests(lines: Lines) -> Reading | None:
    if any(map(_BROKEN_TESTS.match, lines)):  # `cargo build` does not compile tests, so it must not clear these
        return Reading(errors_in(lines, of_clippy=False), 1, is_partial=True)
    count = reading.total(_SUMMARY, lines, r"(\d{1,9}) failed")
    if not count and any(line.startswith("error: test failed") for line in lines):
        count = 1
    found = reading.tested(failures_in(lines).values(), count, lines, _START, _SUMMARY)
    # cargo stops after the first target with a failure.
    return found and replace(found, is_partial=found.has_failed)


def failures_in(lines: Lines) -> dict[str, Problem]:
    """By each test's name."""
    listed = [line.strip() for _, body in reading.sections(lines, _LIST, _LIST_END) for line in body]
    is_showing_passes = "successes:" in lines
    named = [found[1] or found[2] for _, found in reading.matches(_FAILED, lines) if found[1] or not is_showing_passes]
    outputs = {title[1]: body for title, body in reading.sections(lines, _OUTPUT, _OUTPUT_END)}
    # With --nocapture there are no sections, but a test's thread has its name.
    panics = {title[1]: [title.string, *body] for title, body in reading.sections(lines, _PANIC, _OUTPUT_END)}
    failures = {}
    for name in dict.fromkeys([*listed, *named]):
        output = panics.get(name) or outputs.get(name, ())
        if traces := find_failures(output):
            failures[name] = reading.thrown(traces[-1])
        else:
            returned = next((line for line in output if line.startswith(("Error: ", "note: test did not"))), "")
            failures[name] = Problem(f"{name} failed" + (f": {returned}" if returned else ""))
    return failures


_COMPILING = ("cargo build", "cargo check", "cargo clippy", "cargo test")
BUILD = Tool("cargo build", _COMPILING, (".rs:", "target(s)"), _build, is_silent=True)
CLIPPY = Tool("clippy", ("cargo clippy",), (".rs:", "target(s)"), _clippy, is_silent=True)
TESTS = Tool(
    "cargo test",
    ("cargo test",),
    ("test result: ", "running ", "FAILED", "could not compile"),
    _tests,
    sums_up_in_parts=True,
)
