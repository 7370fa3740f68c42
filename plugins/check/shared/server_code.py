"""What a try's requests ran of a server's changed code.

A server that vagus started says which functions it entered. Of any other, that is inferred from the source.
"""

import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from vagus import Actor, NoAnswerer
from vagus.bus.topics.probes import Coverage, LineRange
from vagus.bus.topics.routes import ServerCode
from vagus.bus.topics.sentences import Wording, say
from vagus.bus.topics.tracing import ReadTraces, TracedFile, TracedFunction
from vagus.text import mask_secrets, quoted

NOT_RESTARTED = say(
    "check.not_restarted",
    "the server has not restarted since it changed, so it runs the old code or does not use this file",
)

_ALL_LINES: tuple[LineRange, ...] = ((1, sys.maxsize),)
_ORIGIN = re.compile(r"(?<= )\w+://[^/]*")


def is_requested(code: ServerCode, routes: Iterable[str]) -> bool:
    return _request_for(code, routes) is not None


async def traces_of(owner: Actor, paths: Collection[str]) -> dict[str, TracedFile]:
    """A failure is raised, since to infer instead could pass a mistake."""
    try:
        return await owner.ask(ReadTraces(tuple(paths))) if paths else {}
    except NoAnswerer:  # then no server was started with tracing
        return {}


async def coverage_of(
    owner: Actor, on_server: Mapping[str, Sequence[ServerCode]], answered: Collection[str]
) -> list[Coverage]:
    """The changed lines that have run, after a try in which the `answered` requests succeeded.

    A trace does not say which request entered a function, so this is still `inferred`, and no line is called skipped.
    """
    if not answered:
        return []
    traces = await traces_of(owner, on_server)
    coverage = list(inferred_coverage({path: on_server[path] for path in on_server.keys() - traces}, answered))
    for path, traced in traces.items():
        lines = [line for code in on_server[path] for line in code.lines if _has_run(line, code, traced, answered)]
        if lines:
            coverage.append(Coverage(path, ran=tuple((line, line) for line in lines), inferred=True))
    return coverage


def inferred_coverage(on_server: Mapping[str, Sequence[ServerCode]], answered: Collection[str]) -> Iterator[Coverage]:
    """The changed lines that the answered requests lead to. Others may have run too, so none is called skipped."""
    for path, parts in on_server.items():
        if lines := [line for code in parts if _is_inferred(code, answered) for line in code.lines]:
            yield Coverage(path, ran=tuple((line, line) for line in lines), inferred=True)


def not_run(paths: Iterable[str]) -> list[Coverage]:
    """For files of which certainly nothing ran."""
    return [Coverage(path, skipped=_ALL_LINES, inferred=True) for path in paths]


def hint_for(parts: Sequence[ServerCode], answered: Collection[str], traced: TracedFile | None = None) -> Wording:
    """Why the changed lines do not count as run, or what would run them. `traced` is from `traces_of`."""
    if traced and (hint := hint_from_trace(parts, answered, traced)):
        return hint
    idle = [code for code in parts if not (code.at_start or is_requested(code, answered))]
    example = next((code.example for code in idle if code.example), None)
    if example:
        return say("check.would_run", "{0} would run it", example)
    return say("check.no_route", "no route is known to lead to it") if any(code.function for code in idle) else ""


def hint_from_trace(parts: Sequence[ServerCode], answered: Collection[str], traced: TracedFile) -> Wording:
    functions = [(code, one) for code in parts for line in code.lines for one in _functions_at(line, traced)]
    if error := next((one.raised for _, one in functions if one.raised), None):
        return say("check.raised", "it raised {0}", quoted(mask_secrets(error), 120))
    if traced.is_loaded:
        missed = [code for code, one in functions if not one.entered]
    else:
        missed = [code for code in parts if code.function]
    request = next(filter(None, (_request_for(code, answered) for code in missed)), None)
    if request is None:
        return ""
    if traced.is_loaded:
        return say("check.answered_not_called", "{0} was answered, but did not call it", request)
    return say("check.answered_not_loaded", "{0} was answered, but did not load it", request)


def _request_for(code: ServerCode, routes: Iterable[str]) -> str | None:
    requests = sorted(_ORIGIN.sub("", route) for route in routes)
    return next((one for one in requests for pattern in code.requests if re.fullmatch(pattern, one)), None)


def _is_inferred(code: ServerCode, answered: Collection[str]) -> bool:
    return is_requested(code, answered) or bool(code.at_start and answered)


def _has_run(line: int, code: ServerCode, traced: TracedFile, answered: Collection[str]) -> bool:
    if code.function and not traced.is_loaded:
        return False
    functions = _functions_at(line, traced)
    if not functions:
        return _is_inferred(code, answered)
    if any(function.raised or not function.entered for function in functions):
        return False
    # A request that is turned away enters a view too, and a GET enters it without its `if request.method == "POST":`.
    return _is_inferred(code, answered) or not code.requests


def _functions_at(line: int, traced: TracedFile) -> list[TracedFunction]:
    """The innermost that holds the line, and those that start or end on it, such as a callback."""
    around = [function for function in traced.functions if function.first <= line <= function.last]
    on_the_line = [function for function in around if line in (function.first, function.last)]
    holders = [function for function in around if function.first < line < function.last]
    return sorted(holders, key=lambda function: function.last - function.first)[:1] + on_the_line
