"""From what a tool reported to what the check observes."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path

from msgspec.structs import replace

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.probes import Coverage, Observation
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.agenda import Part
from vagus.plugins.check.project_checks.checks import Place, Result
from vagus.plugins.check.project_checks.selection import Lead
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.stacks import is_library_path
from vagus.text import quoted

Leads = Mapping[str, Sequence[Lead]]


def from_the_root(results: Mapping[str, Result], place: Place) -> dict[str, Result]:
    """So that a failure reads the same in a copy, and has the text of its line. It blocks."""

    @cache
    def lines_of(path: str) -> list[str]:
        return [] if os.path.isabs(path) else (read_source(place.root / path) or "").split("\n")

    def inside(path: str) -> str:
        file = Path(path.removeprefix("file://"))
        return file.relative_to(place.root).as_posix() if file.is_relative_to(place.root) else path

    def traced(frame: Frame) -> Frame:
        file = inside(frame.file)
        return replace(frame, file=file, library=frame.library or os.path.isabs(file) or is_library_path(file))

    def placed(problem: Problem) -> Problem:
        file, line = inside(problem.file), problem.line or 0
        return replace(
            problem,
            kind="command",
            message=problem.message.replace(str(place.root), str(place.project)),
            file=file,
            frames=tuple(map(traced, problem.frames)),
            code="".join(lines_of(file)[line - 1 : line]).strip() if file and line else "",
        )

    return {target: replace(one, problems=tuple(map(placed, one.problems))) for target, one in results.items()}


def joined(results: Iterable[Result]) -> Result:
    results = list(results)
    problems = tuple(problem for one in results for problem in one.problems)
    return Result(problems, read=tuple(path for one in results for path in one.read))


def observation_of(part: Part, result: Result, seconds: float, leads: Leads) -> Observation:
    coverage = list(result.coverage or ())
    is_unwatched = bool(result.passed) and result.coverage is None
    if part.found.tool.means == "build" or (part.found.runs_code and (is_unwatched or result.problems)):
        coverage += _inferred(part, leads, all_passed=not result.problems)
    own = [part.target] if part.target in leads else []
    return Observation(
        problems=result.problems,
        coverage=tuple(coverage),
        cut_short=result.cut_short
        and say("tool.cut_short", "{0} did not get to its end: {1}{2}", part.id, result.cut_short, _cause_in(result)),
        passed=result.passed,
        read=(*result.read, *own) if result.passed or result.problems else result.read,
        seconds=seconds,
    )


def as_passed(part: Part, changed: Sequence[str], leads: Leads) -> Observation:
    """For one that an agent's own run has covered."""
    if part.found.tool.means == "test":
        own = (part.target,) if part.target in leads else ()
        return Observation(coverage=tuple(_inferred(part, leads, all_passed=True)), read=own)
    read = [path for path in changed if kind_of(path) == "code" and part.found.is_affected_by(path)]
    return Observation(read=(part.target,) if part.target else tuple(read))


def _cause_in(result: Result) -> str:
    return f" ({quoted(result.problems[0].message, 160)})" if result.problems else ""


def _inferred(part: Part, leads: Leads, *, all_passed: bool) -> list[Coverage]:
    """For tests that were not watched: what their calls lead to in the source. Those that failed prove no line."""
    coverage = []
    for path, of_file in leads.items():
        reached = next((lead.reached for lead in of_file if lead.test == part.target), None)
        if reached is not None or (not part.target and part.found.is_affected_by(path)):
            coverage.append(Coverage(path, loaded_only=True, inferred=True))
        if reached and all_passed:
            coverage.append(Coverage(path, reached, inferred=True))
    return coverage
