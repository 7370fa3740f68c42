"""Judges a file's lines by V8's block coverage of the scripts that hold them."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import IntEnum
from typing import Any

from vagus.bus.topics.probes import LineRange
from vagus.plugins.check.browser_probe.browser.lines.points import Point

Function = Mapping[str, Any]

#: V8's range for an operand starts at its operator. Vue compiles `v-if` to a condition, but it is a statement.
_OPERAND = re.compile(r"\s*(?:&&|\|\||\?|:)(?!\s*\(_openBlock\(|\s*_renderSlot\()")


class _State(IntEnum):
    """Where a script was loaded twice, the greater holds."""

    UNKNOWN = 0
    SKIPPED = 1
    SHORT_CIRCUITED = 2
    RAN = 3


class Lines:
    """What ran of one file, over all the scripts that it is in and all the pages that loaded them."""

    def __init__(self) -> None:
        self._states: dict[Point, _State] = {}

    def add(self, points: Iterable[Point], code: str, functions: Sequence[Function]) -> None:
        states = _states_of(code, functions)
        for point in points:
            state = _State.SKIPPED if point.offset is None else _State(states[point.offset])
            self._states[point] = max(state, self._states.get(point, _State.UNKNOWN))

    def add_imports(self, lines: Iterable[int]) -> None:
        """A bundler leaves no code of them in the module. They have done their work once it is loaded."""
        known = {point.line for point in self._states}
        self._states |= {Point(line, 0, 0): _State.RAN for line in lines if line not in known}

    def add_text(self, lines: Iterable[int]) -> None:
        """A line of a component's plain text may map to no code. It was shown if the line before it began to run."""
        starts = {line: start for line, (start, _) in self._by_line().items()}
        for line in lines:
            before = max((known for known in starts if known <= line), default=line)
            if before < line:
                self._states[Point(line, 0, 0)] = starts[before]

    def ran(self) -> tuple[LineRange, ...]:
        return _ranges(line for line, (start, _) in self._by_line().items() if start == _State.RAN)

    def skipped(self) -> tuple[LineRange, ...]:
        return _ranges(
            line
            for line, (start, all_states) in self._by_line().items()
            if start == _State.SHORT_CIRCUITED or _State.SKIPPED in all_states
        )

    def _by_line(self) -> dict[int, tuple[_State, set[_State]]]:
        """The state of the code that starts each line, and those of all the code on it."""
        columns: dict[int, dict[int, set[_State]]] = defaultdict(lambda: defaultdict(set))
        found = {(point.line, point.column) for point in self._states if point.offset is not None}
        for point, state in self._states.items():
            if point.offset is not None or (point.line, point.column) not in found:
                columns[point.line][point.column].add(state)
        return {line: (max(states[min(states)]), set().union(*states.values())) for line, states in columns.items()}


def _states_of(code: str, functions: Sequence[Function]) -> bytearray:
    """The state of each character. V8's ranges nest, and the innermost one holds. It omits only what never ran."""
    spans = []
    for function in functions:
        whole, *blocks = function["ranges"]
        # Compiled before blocks were counted, a function that was called may have taken any of its branches.
        if_called = _State.RAN if function["isBlockCoverage"] else _State.UNKNOWN
        spans.append((whole["startOffset"], whole["endOffset"], if_called if whole["count"] else _State.SKIPPED))
        spans += [(block["startOffset"], block["endOffset"], _state_of(block, code)) for block in blocks]
    states = bytearray([_State.SKIPPED]) * len(code)
    for start, end, state in sorted(spans, key=lambda span: (span[0], -span[1])):
        states[start:end] = bytes([state]) * (end - start)
    return states


def _state_of(block: Mapping[str, int], code: str) -> _State:
    if block["count"]:
        return _State.RAN
    return _State.SHORT_CIRCUITED if _OPERAND.match(code, block["startOffset"]) else _State.SKIPPED


def _ranges(lines: Iterable[int]) -> tuple[LineRange, ...]:
    ranges: list[LineRange] = []
    for line in sorted(lines):
        if ranges and ranges[-1][1] == line - 1:
            ranges[-1] = ranges[-1][0], line
        else:
            ranges.append((line, line))
    return tuple(ranges)
