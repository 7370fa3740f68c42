"""The stacks of Java, and of the other languages on its virtual machine."""

import re
from collections.abc import Iterator, Sequence

from vagus.plugins.toolkit.source.stacks.traces import MESSAGE_LINES, StackFrame, Trace, as_one

_FRAME = re.compile(r"\s*+at (?:[\w.@-]*+/)*+([\w$.<>` -]++)\(([\w$-]++\.(?:java|kt|scala|groovy)):(\d{1,9})\).*")
_HEADLINE = re.compile(r"(?<![\w$.])(?:[a-z_]\w*+\.)++[\w$]{0,120}(?:Exception|Error|Failure|Throwable)[\w$]*+(?::|$)")


def frame_in(line: str) -> StackFrame | None:
    found = _FRAME.fullmatch(line)
    if found is None:
        return None
    names = found[1].split(".")
    return StackFrame("/".join([*names[:-2], found[2]]), int(found[3]), None, ".".join(names[-2:]))


def traces_in(lines: Sequence[str]) -> Iterator[Trace]:
    """Of a chain, the root cause comes first: frameworks wrap every exception in one of their own."""
    chain: list[Trace] = []
    previous_end = 0
    for start, end, frames in _runs_of_frames(lines):
        above = [line.strip() for line in lines[max(previous_end, start - MESSAGE_LINES) : start]]
        previous_end = end
        if above and above[0].startswith("Suppressed: "):
            continue
        if chain and not any(line.startswith("Caused by: ") for line in above):
            yield as_one(chain[::-1])
            chain = []
        chain.append(Trace(_message_in(above), tuple(frames), end))
    if chain:
        yield as_one(chain[::-1])


def _runs_of_frames(lines: Sequence[str]) -> Iterator[tuple[int, int, list[StackFrame]]]:
    start = 0
    frames: list[StackFrame] = []
    for index, line in enumerate(lines):
        if frame := frame_in(line):
            start = start if frames else index
            frames.append(frame)
        elif frames and not line.lstrip().startswith(("at ", "... ")):
            yield start, index, frames
            frames = []
    if frames:
        yield start, len(lines), frames


def _message_in(lines: Sequence[str]) -> str:
    for line in reversed(lines):
        if found := _HEADLINE.search(line):
            return line[found.start() :]
    return next((line for line in reversed(lines) if line and not line.startswith("at ")), "")
