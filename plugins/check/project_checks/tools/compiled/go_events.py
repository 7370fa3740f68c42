"""Reads what `go test -json` prints. It blocks, to find where tests are declared."""

import contextlib
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import Finished
from vagus.plugins.check.project_checks.tools.compiled.go import compile_errors
from vagus.plugins.check.project_checks.tools.tree_paths import joined, relative, rooted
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
    def __init__(self, finished: Finished, module: str, check: Check, place: Place) -> None:
        self._status, self._module, self._check, self._place = finished.status, module, check, place
        self._by_package: dict[str, list[_Event]] = defaultdict(list)
        #: Before Go 1.24 the compiler's words are plain lines.
        self._building: list[str] = []
        for line in finished.lines:
            event = _Event("build-output", output=line)
            with contextlib.suppress(msgspec.DecodeError):
                event = msgspec.json.decode(line, type=_Event)
            if event.package:
                self._by_package[event.package].append(event)
            else:
                self._building += event.output.splitlines()

    def was_built(self, target: str) -> bool:
        events = self._events_of(target)
        return bool(events) and not any(_NOT_BUILT.match(event.output) for event in events)

    def has_skipped(self, target: str, parts: Sequence[str]) -> bool:
        skipped = [f"{target}::{event.test}/" for event in self._events_of(target) if event.action == "skip"]
        return any(f"{part}/".startswith(tuple(skipped)) for part in parts)

    def result_of(self, target: str) -> Result:
        """For a target that was not built, it must have been the only one."""
        if not self.was_built(target):
            return self._not_built(target)
        events = self._events_of(target)
        states = {event.test: event.action for event in events if event.action in ("run", *_VERDICTS)}
        passed = tuple(f"{target}::{name}" for name, state in states.items() if name and state == "pass")
        if states.pop("", "fail") != "fail":
            return Result(passed=passed)
        unwell = [name for name, state in states.items() if state in ("fail", "run")]
        innermost = [name for name in unwell if not any(other.startswith(f"{name}/") for other in unwell)]
        problems = {name: self._logged_by(name, target) for name in innermost if states[name] == "fail"}
        panic = next((one for one in go.failures_in(_lines_of(events), "") if one.frames), None)
        if panic:
            problems[_culprit_of(panic, innermost)] = panic
        if not problems:
            raise Finished(self._status, _lines_of(events)).crash()
        placed = tuple(self._placed(problem, name, target) for name, problem in problems.items())
        has_ended = panic is None and "run" not in states.values()
        return Result(placed, passed, cut_short="" if has_ended else "a crash ended the package's tests")

    def _events_of(self, target: str) -> list[_Event]:
        return self._by_package[joined(self._module, relative(joined("", target), self._check.folder))]

    def _not_built(self, target: str) -> Result:
        errors = compile_errors(self._building, self._check, self._place)
        if errors:
            return Result(tuple(replace(one, part=target) for one in errors), cut_short="it does not compile")
        if any(_ALL_EXCLUDED in line for line in self._building):
            return Result()
        raise Finished(self._status, self._building).crash()

    def _logged_by(self, test: str, target: str) -> Problem:
        said = _lines_of([event for event in self._events_of(target) if event.test == test])
        found = go.failures_in([f"--- FAIL: {test}", *said], "")
        return next((one for one in found if one.file), Problem(f"{test} failed"))

    def _placed(self, problem: Problem, test: str, target: str) -> Problem:
        problem = rooted(problem, target, self._place)
        if not (self._place.root / problem.file).is_file():  # Go names a helper's file without its folder
            problem = replace(problem, file="", line=None)
        frames = (Frame(problem.file, problem.line),) if problem.file and problem.line else problem.frames
        if test and not any(frame.file.endswith("_test.go") for frame in frames):
            frames += self._declaration_of(test.partition("/")[0], target)
        return replace(problem, frames=frames, part=f"{target}::{test}" if test else target)

    def _declaration_of(self, test: str, target: str) -> tuple[Frame, ...]:
        for file in sorted((self._place.root / target).glob("*_test.go")):
            before, declared, _ = (read_source(file) or "").partition(f"\nfunc {test}(")
            if declared:
                return (Frame(joined(target, file.name), before.count("\n") + 2, function=test),)
        return ()


def _lines_of(events: list[_Event]) -> list[str]:
    return plain_lines("".join(event.output for event in events))


def _culprit_of(panic: Problem, tests: list[str]) -> str:
    """The last that is in the stack, or else the last that was running. Empty if the package did not start."""
    functions = {name for frame in panic.frames for name in posixpath.basename(frame.function or "").split(".")}
    in_the_stack = [test for test in tests if test.partition("/")[0] in functions]
    return (in_the_stack or tests or [""])[-1]
