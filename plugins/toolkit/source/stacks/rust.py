"""Rust's panics, with or without a backtrace."""

import re
from collections.abc import Iterator, Sequence

from vagus.plugins.toolkit.source.stacks.traces import StackFrame, Trace

_PLACE = r"(?P<file>[^']+?\.rs):(?P<line>\d{1,9}):(?P<column>\d{1,9})"
#: Before Rust 1.73 the message stood in the line itself.
_PANIC = re.compile(rf"thread '[^']*+'(?: \(\d+\))? panicked at (?:'(?P<message>.*)', )?{_PLACE}:?$")
_FUNCTION = re.compile(r"\s*+\d++: ++(?:0x\w+ - )?(.+?)(?:::h[0-9a-f]{16})?")
_AT = re.compile(rf"\s*+at (?:\./)?{_PLACE}")
#: A failed assertion prints both of its sides before the backtrace.
_MESSAGE_LINES = 12


def traces_in(lines: Sequence[str]) -> Iterator[Trace]:
    end = 0
    for index, line in enumerate(lines):
        if index < end or "panicked at" not in line or not (panic := _PANIC.search(line)):
            continue
        message = panic["message"] or "".join(lines[index + 1 : index + 2]).strip()
        frames, end = _backtrace(lines, index + 1)
        place = _frame(panic, None)
        same = [at for at, frame in enumerate(frames) if (frame.url, frame.line) == (place.url, place.line)]
        yield Trace(message, tuple(frames[same[0] :]) if same else (place, *frames), end)


def _backtrace(lines: Sequence[str], start: int) -> tuple[list[StackFrame], int]:
    """The frames under the panic whose message begins at ``start``, and where they end."""
    for index in range(start, min(start + _MESSAGE_LINES, len(lines))):
        if "panicked at" in lines[index]:
            break
        if lines[index].strip() == "stack backtrace:":
            return _frames_from(lines, index + 1)
    return [], start


def _frames_from(lines: Sequence[str], start: int) -> tuple[list[StackFrame], int]:
    frames: list[StackFrame] = []
    function = None
    for index in range(start, len(lines)):
        if place := _AT.fullmatch(lines[index]):
            frames.append(_frame(place, function))
        elif named := _FUNCTION.fullmatch(lines[index]):
            function = named[1]
        else:
            return frames, index
    return frames, len(lines)


def _frame(place: re.Match[str], function: str | None) -> StackFrame:
    return StackFrame(place["file"], int(place["line"]), int(place["column"]), function)
