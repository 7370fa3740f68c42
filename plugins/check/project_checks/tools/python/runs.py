"""Runs a Python test runner with the modules of ``preload``, and reads the records that they leave."""

import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.probes import Coverage
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Finished, Processes
from vagus.plugins.check.project_checks.tools.python.calls import python_call
from vagus.plugins.check.project_checks.tools.python.statements import Statements
from vagus.plugins.check.project_checks.tools.running import SKIPPED_THERE, read_live_code, scratch_folder
from vagus.plugins.check.project_checks.tools.tree_paths import rooted
from vagus.plugins.check.shared.output.readers import python_tests, reading
from vagus.plugins.toolkit.source.stacks import find_failures, is_library_path, plain_lines
from vagus.text import cut, quoted

_NO_SERVICE = re.compile(
    r"(?:OperationalError|InterfaceError)\b.*(?:connection (?:failed|to server|refused|is bad|timeout)"
    r"|(?:could not|[Cc]an't) (?:connect|translate host)|resolve host|Access denied|database \S+ does not exist)"
    r"|ServerSelectionTimeoutError|redis\.exceptions\.ConnectionError|DockerException|Connect call failed"
)
_SYSTEM_CHECK = re.compile(r"\S.*: \(\w+\.[EC]\d+\) .*")
_NOT_LOADED = say("tool.not_loaded", "it could not be loaded")
_CAUSE_CHARACTERS = 200


class _Record(msgspec.Struct):
    """`preload/vagus_run.py` describes the kinds."""

    kind: str
    file: str = ""
    name: str = ""
    text: str = ""
    line: int = 0
    lines: dict[str, list[int]] = {}

    @property
    def part(self) -> str:
        return f"{self.file}::{self.name}" if self.name else self.file


class Ran(Value):
    results: dict[str, Result]
    lines: Sequence[str] = ()
    #: Code of the project's that the runner loads first has failed, and that is each target's problem.
    failed_to_start: bool = False


async def run_tests(
    check: Check,
    order: Order,
    place: Place,
    processes: Processes,
    with_preload: Callable[[tuple[str, ...]], tuple[str, ...]],
) -> Ran:
    """`with_preload` adds to the check's words what makes the runner keep records."""
    absent = dict.fromkeys(order.targets, Result())
    order = replace(order, targets=await trio.to_thread.run_sync(_present, order, place))
    if not order.targets:
        return Ran(absent)
    # Being watched can fail a test, so the runs that confirm a failure are not.
    is_watched = not (order.only or place.is_earlier)
    watched = [path for path in order.changed if path.endswith(".py")] if is_watched else None
    told = {"targets": order.targets, "only": order.only, "also_load": order.also_load, "watched": watched}
    with scratch_folder(place) as scratch:
        call = await trio.to_thread.run_sync(python_call, check, place, scratch, told)
        finished = await processes.run(Call(with_preload(call.words), call.folder, call.variables))
        records = await trio.to_thread.run_sync(lambda: list(_records_in(scratch)))
    ran = await trio.to_thread.run_sync(_Reader(check, order, place, records).read, finished, watched)
    return replace(ran, results=absent | ran.results)


def _present(order: Order, place: Place) -> tuple[str, ...]:
    wanted = {part.partition("::")[0] for part in order.only} or order.targets
    return tuple(target for target in order.targets if target in wanted and (place.root / target).is_file())


def _records_in(scratch: Path) -> Iterator[_Record]:
    for file in sorted(scratch.glob("*.records")):
        # A process that was killed may leave half a line.
        for line in file.read_bytes().split(b"\n")[:-1]:
            yield msgspec.json.decode(line, type=_Record)


class _Reader:
    def __init__(self, check: Check, order: Order, place: Place, records: Sequence[_Record]) -> None:
        self._check, self._order, self._place = check, order, place
        self._records: dict[str, list[_Record]] = defaultdict(list)
        for record in records:
            self._records[record.kind].append(record)

    def read(self, finished: Finished, watched: Sequence[str] | None) -> Ran:
        if live := self._records["live"]:
            raise read_live_code(live[0].file)
        if not self._records["ended"]:
            problem = self._failure_to_start(finished)
            results = {one: Result((replace(problem, part=one),), cut_short=_NOT_LOADED) for one in self._order.targets}
            return Ran(results, finished.lines, failed_to_start=True)
        failures = {record.part: self._problem_of(record) for record in reversed(self._records["failed"])}
        unserved = [one for one in failures.values() if _NO_SERVICE.search(one.message)]
        if unserved and (self._place.is_earlier or not self._records["passed"]):
            raise CannotRun(_lack_of_service(unserved[0]))
        statements = {path: Statements(self._place.root / path) for path in watched or ()}
        skipped = [one for one in self._records["unpassed"] if one.part not in failures]
        results = {}
        for target in self._order.targets:
            own = [one for part, one in reversed(failures.items()) if part.partition("::")[0] == target]
            gaps = [_lack_of_service(one) for one in own if one in unserved]
            if target in failures:
                gaps.append(_NOT_LOADED)
            if self._place.is_earlier and any(one.part in self._order.only for one in skipped if one.file == target):
                gaps.append(SKIPPED_THERE)
            passed = [one.part for one in self._records["passed"] if one.file == target and one.part not in failures]
            results[target] = Result(
                problems=tuple(one for one in own if one not in unserved),
                passed=tuple(dict.fromkeys(passed)),
                coverage=None if watched is None else self._coverage_of(set(passed), statements),
                cut_short=gaps[0] if gaps else "",
            )
        return Ran(results)

    def _failure_to_start(self, finished: Finished) -> Problem:
        """Raises `CannotRun` unless the project's code is at fault."""
        if self._records["started"]:
            raise finished.crash()
        if any(line.startswith("SystemCheckError") for line in finished.lines):
            found = next(reading.matches(_SYSTEM_CHECK, finished.lines), None)
            return Problem(f"SystemCheckError: {found[1][0] if found else 'System check identified some issues'}")
        traces = find_failures(finished.lines)
        if not traces or not traces[-1].message:
            raise finished.crash()
        problem = rooted(reading.thrown(traces[-1]), self._check.folder, self._place)
        if _NO_SERVICE.search(problem.message):
            raise CannotRun(_lack_of_service(problem))
        if not any(_is_own(frame.file) for frame in problem.frames):
            raise finished.crash()
        return problem

    def _problem_of(self, record: _Record) -> Problem:
        lines = plain_lines(record.text)
        trace = python_tests.trace_in(lines)
        marked = [line[1:].strip() for line in lines if line.startswith("E  ")]
        said = next(filter(str.strip, [*marked, *lines]), f"{record.part} failed")
        problem = reading.thrown(trace, record.part, trace.message or said) if trace else Problem(said)
        problem = rooted(problem, self._check.folder, self._place)
        frames = problem.frames
        if not any(frame.file == record.file for frame in frames):
            frames += (Frame(record.file, record.line or 1),)
        return replace(problem, frames=frames, part=record.part)

    def _coverage_of(self, passed: set[str], statements: Mapping[str, Statements]) -> tuple[Coverage, ...]:
        """What ran outside any test, as a module's own lines do, counts for each target that has a passing test."""
        ran: dict[str, set[int]] = defaultdict(set)
        for record in self._records["ran"] if passed else ():
            if not record.file or record.part in passed:
                for path, lines in record.lines.items():
                    ran[path].update(lines)
        covered = (Coverage(path, ran=statements[path].around(lines)) for path, lines in sorted(ran.items()))
        return tuple(one for one in covered if one.ran)


def _is_own(file: str) -> bool:
    """manage.py is in every stack, whatever has failed."""
    return not (os.path.isabs(file) or is_library_path(file) or os.path.basename(file) == "manage.py")


def _lack_of_service(problem: Problem) -> Wording:
    cause = cut(problem.message, _CAUSE_CHARACTERS)
    return say("tool.no_service", "could not reach a service that the tests need: {0}", quoted(cause, len(cause)))
