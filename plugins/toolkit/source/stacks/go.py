"""Go's panics."""

import re
from collections.abc import Iterator, Sequence

from vagus.plugins.toolkit.source.stacks.traces import MESSAGE_LINES, StackFrame, Trace

_PLACE = re.compile(r"\s*+(.+\.(?:go|s)):(\d{1,9})(?: \+0x\w+.*)?")
_CALL = re.compile(r"\s*+(?:created by (\S+).*|(\S+)\([^()]*\))")
_MESSAGE = re.compile(r"(?:^\s*+|http: )((?:panic|fatal error)(?: serving \S+)?: .*)")
_DETAILS = re.compile(r" \[recovered[^\]]{0,20}\]$| serving \S+(?=: )")


def traces_in(lines: Sequence[str]) -> Iterator[Trace]:
    """The goroutine that failed is printed first. The others have no message above them, and are left out."""
    index = previous_end = 0
    while index < len(lines) - 1:
        start, frames = index, []
        while index < len(lines) - 1 and (frame := _frame_in(lines[index], lines[index + 1])):
            frames.append(frame)
            if frame.function == "panic":  # what runs above it is the code that recovers
                frames.clear()
            index += 2
        if frames:
            message = _message_in(lines[max(previous_end, start - MESSAGE_LINES) : start])
            if message or not previous_end:
                yield Trace(message, tuple(frames), index)
            previous_end = index
        index += 1


def _frame_in(call: str, place: str) -> StackFrame | None:
    if not (".go:" in place or ".s:" in place):
        return None
    called, placed = _CALL.fullmatch(call), _PLACE.fullmatch(place)
    if not (called and placed):
        return None
    return StackFrame(placed[1], int(placed[2]), None, (called[1] or called[2]).rpartition("/")[2])


def _message_in(lines: Sequence[str]) -> str:
    return next((_DETAILS.sub("", found[1]) for line in lines if (found := _MESSAGE.search(line))), "")
