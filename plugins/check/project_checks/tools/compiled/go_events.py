"""Reads what `go test -json` prints of one package. It blocks, to find where tests are declared."""

import contextlib
import posixpath
import re
from collections.abc import Mapping, Sequence

import msgspec
from msgspec.structs import replace

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import Finished
from vagus.plugins.check.project_checks.tools.compiled.go import compile_errors
from vagus.plugins.check.project_checks.tools.tree_paths import rooted
from vagus.plugins.check.shared.output.readers import go
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.stacks import plain_lines

_NOT_BUILT = re.compile(r"FAIL\t\S+ \[(?:build|setup) failed\]")
_ALL_EXCLUDED = "build constraints exclude all Go files"
_VERDICTS = ("pass", "fail", "skip")


class _Event(msgspec.Struct, rename="pascal"):
    action: str
    package: str = ""
    test: str = ""
    output: str = ""


class Events:
    def __init__(self, finished: Finished, tests: Mapping[str, Sequence[str]], check: Check, place: Place) -> None:
        """`tests` has the names of those that were asked for, by their files."""
        self._status, self._tests, self._check, self._place = finished.status, tests, check, place
        self._events: list[_Event] = []
        #: Before Go 1.24 the compiler's words are plain lines.
        self._building: list[str] = []
        for line in finished.lines:
            event = _Event("build-output", output=line)
            with contextlib.suppress(msgspec.DecodeError):
                event = msgspec.json.decode(line, type=_Event)
            if event.package:
                self._events.append(event)
            else:
                self._building += event.output.splitlines()
        self.was_built = bool(self._events) and not any(_NOT_BUILT.match(event.output) for event in self._events)

    def has_skipped(self, file: str, parts: Sequence[str]) -> bool:
        skipped = [f"{file}::{event.test}/" for event in self._events if event.action == "skip"]
        return any(f"{part}/".startswith(tuple(skipped)) for part in parts)

    def results(self) -> dict[str, Result]:
        """By file. A failure outside the tests is every file's."""
        if not self.was_built:
            return {file: self._not_built(file) for file in self._tests}
        states = {event.test: event.action for event in self._events if event.action in ("run", *_VERDICTS)}
        problems = self._failures(states) if states.pop("", "fail") == "fail" else {}
        has_crashed = bool(problems) and ("run" in states.values() or any(one.frames for one in problems.values()))
        results = {}
        for file, names in self._tests.items():
            own = [test for test in states if test.partition("/")[0] in names]
            results[file] = Result(
                problems=tuple(self._placed(problems[test], test, file) for test in ("", *own) if test in problems),
                passed=tuple(f"{file}::{test}" for test in own if states[test] == "pass"),
                cut_short=say("tool.package_crashed", "a crash ended the package's tests") if has_crashed else "",
            )
        return results

    def _failures(self, states: Mapping[str, str]) -> dict[str, Problem]:
        unwell = [name for name, state in states.items() if state in ("fail", "run")]
        innermost = [name for name in unwell if not any(other.startswith(f"{name}/") for other in unwell)]
        problems = {name: self._logged_by(name) for name in innermost if states[name] == "fail"}
        if panic := next((one for one in go.failures_in(_lines_of(self._events), "") if one.frames), None):
            problems[_culprit_of(panic, innermost)] = panic
        if not problems:
            raise Finished(self._status, _lines_of(self._events)).crash()
        return problems

    def _not_built(self, file: str) -> Result:
        errors = compile_errors(self._building, self._check, self._place)
        if errors:
            return Result(
                tuple(replace(one, part=file) for one in errors),
                cut_short=say("tool.does_not_compile", "it does not compile"),
            )
        if any(_ALL_EXCLUDED in line for line in self._building):
            return Result()
        raise Finished(self._status, self._building).crash()

    def _logged_by(self, test: str) -> Problem:
        said = _lines_of([event for event in self._events if event.test == test])
        found = go.failures_in([f"--- FAIL: {test}", *said], "")
        return next((one for one in found if one.file), Problem(f"{test} failed"))

    def _placed(self, problem: Problem, test: str, file: str) -> Problem:
        problem = rooted(problem, posixpath.dirname(file), self._place)
        if not (self._place.root / problem.file).is_file():  # Go names a helper's file without its folder
            problem = replace(problem, file="", line=None)
        frames = (Frame(problem.file, problem.line),) if problem.file and problem.line else problem.frames
        if test and not any(frame.file.endswith("_test.go") for frame in frames):
            name = test.partition("/")[0]
            before = (read_source(self._place.root / file) or "").partition(f"\nfunc {name}(")[0]
            frames += (Frame(file, before.count("\n") + 2, function=name),)
        return replace(problem, frames=frames, part=f"{file}::{test}" if test else file)


def _lines_of(events: list[_Event]) -> list[str]:
    return plain_lines("".join(event.output for event in events))


def _culprit_of(panic: Problem, tests: list[str]) -> str:
    """The last that is in the stack, or else the last that was running. Empty if the package did not start."""
    functions = {name for frame in panic.frames for name in posixpath.basename(frame.function or "").split(".")}
    in_the_stack = [test for test in tests if test.partition("/")[0] in functions]
    return (in_the_stack or tests or [""])[-1]
