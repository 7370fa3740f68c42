"""JavaScript's stacks, as Chrome, Firefox, Safari, Node, Bun, Jest and Vitest print them."""

import re
from collections.abc import Iterator, Sequence

from vagus.plugins.toolkit.source.stacks.traces import MESSAGE_LINES, StackFrame, Trace, as_one

_POSITION = re.compile(r"[0-9]{1,9}")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{1,30}:/|(?:blob|node):")
_FIREFOX_EVAL = re.compile(r" line ([0-9]{1,9}) > ")

_NAMED = r"[\w$.]{0,120}(?:Error|Exception)(?: \[\w+\])?"
_HEADLINE = re.compile(rf"(?:Uncaught )?{_NAMED}(?::|$)|error: ")
_LOGGED_HEADLINE = re.compile(rf"(?<![\w$.]){_NAMED}: ")
_SOURCE_EXCERPT = re.compile(r"(?:> *)?\d*+ *+\|(?: |$)|\^++$")
#: Above an uncaught error, Node prints its file and line, that line's text and a caret.
_THROWN_AT = re.compile(r"((?:/|file://|node:|[A-Za-z]:\\)[^:]*+(?::/[^:]*+)?):(\d{1,9})")
_THROWN_AT_LINES = 5


def traces_in(lines: Sequence[str]) -> Iterator[Trace]:
    """Of an error and its causes, the error itself comes first."""
    bare = [line.strip() for line in lines]
    chain: list[Trace] = []
    for start, end, frames in _runs_of_frames(bare):
        above = bare[max(chain[-1].end if chain else 0, start - MESSAGE_LINES) : start]
        if chain and not any(line.startswith(("[cause]:", "cause:", "Caused by:")) for line in above):
            yield as_one(chain)
            chain = []
        at, message = _message_in(above)
        thrown_at = next(filter(None, map(_thrown_at, above[max(0, at - _THROWN_AT_LINES) : at])), None)
        chain.append(Trace(message, _starting_at(thrown_at, frames, message), end))
    if chain:
        yield as_one(chain)


def _runs_of_frames(lines: Sequence[str]) -> Iterator[tuple[int, int, list[StackFrame]]]:
    start = end = 0
    frames: list[StackFrame] = []
    for index, line in enumerate(lines):
        if not _thrown_at(line) and (frame := frame_in(line)):
            start, end = start if frames else index, index + 1
            frames.append(frame)
        elif frames and not _is_filler(line):
            yield start, end, frames
            frames = []
    if frames:
        yield start, end, frames


def _is_filler(line: str) -> bool:
    """Whether a line may stand between two frames of one stack."""
    is_frame = line.startswith(("at ", "... ")) or line.endswith("[native code]")
    return not line or is_frame or bool(_SOURCE_EXCERPT.match(line))


def _message_in(lines: Sequence[str]) -> tuple[int, str]:
    """The line nearest the end that names an error, or else the nearest that says anything; and its index."""
    said = [(at, line) for at, line in enumerate(lines) if not _is_filler(line)][::-1]
    for at, line in said:
        if _HEADLINE.match(line):
            return at, line
        if ("Error" in line or "Exception" in line) and (found := _LOGGED_HEADLINE.search(line)):
            return at, line[found.start() :]
    return said[0] if said else (0, "")


def _thrown_at(line: str) -> StackFrame | None:
    found = _THROWN_AT.fullmatch(line) if line[-1:].isdigit() else None
    return StackFrame(found[1], int(found[2])) if found else None


def _starting_at(thrown_at: StackFrame | None, frames: list[StackFrame], message: str) -> tuple[StackFrame, ...]:
    if thrown_at is None:
        return tuple(frames)
    for index, frame in enumerate(frames):
        if (frame.url, frame.line) == (thrown_at.url, thrown_at.line):
            return tuple(frames[index:])  # those above it are quoted by the message
    # Code that does not parse is in no frame. Otherwise this is where the error was thrown again.
    return (thrown_at, *frames) if message.startswith("SyntaxError") else (*frames, thrown_at)


def frame_in(line: str) -> StackFrame | None:
    line = line.strip()
    if line.startswith("at "):
        # Node goes on to print the error's own properties, opening their brace on the last frame.
        return _v8_frame(line[3:].removesuffix(" {").removesuffix(","))
    if line.startswith("❯ "):
        function, _, place = line[2:].rpartition(" ")
        return _frame(place, function)
    return _gecko_frame(line) if line[-1:].isdigit() else None


def _v8_frame(text: str) -> StackFrame | None:
    text = text.removeprefix("async ")
    if not text.endswith(")"):
        return _frame(text, "")
    opening = _opening_bracket(text)
    if opening < 0:
        return None
    function, place = text[:opening], text[opening + 1 : -1]
    if place.startswith("eval at "):
        # The evaluated text has no file, so point at the call of eval: the innermost brackets.
        place = place[place.find(" (", place.rfind("eval at ")) + 2 :].rpartition("), ")[0]
        place, function = place.partition("), ")[0].rstrip(")"), ""
    return _frame(place, function.strip().partition(" [as ")[0])


def _opening_bracket(text: str) -> int:
    """Where the location starts. Both a function's name and a URL may hold brackets of their own."""
    depth = 0
    for bracket in reversed(list(re.finditer(r"[()]", text))):
        depth += 1 if bracket[0] == ")" else -1
        if depth == 0:
            if text[bracket.start() - 1 : bracket.start()] == " ":
                return bracket.start()
            break
    found = text.find(" (")
    return found + 1 if found >= 0 else -1


def _gecko_frame(line: str) -> StackFrame | None:
    """Firefox and Safari: ``name@url:line:column``, where both sides may hold an @."""
    function, place = "", line
    if not _SCHEME.match(line):
        at = line.find("@")
        while at >= 0 and not _SCHEME.match(line, at + 1):
            at = line.find("@", at + 1)
        function, place = line[:at], line[at + 1 :]
        if at < 0 or ": " in function:
            return None
    function = function.rpartition("*")[2]
    if evaluated := _FIREFOX_EVAL.search(place):
        return StackFrame(place[: evaluated.start()], int(evaluated[1]))
    return None if " " in place else _frame(place, function)


def _frame(place: str, function: str) -> StackFrame | None:
    numbers: list[int] = []
    while len(numbers) < 2:
        head, colon, tail = place.rpartition(":")
        if not (colon and _POSITION.fullmatch(tail)):
            break
        place = head
        numbers.insert(0, int(tail))
    # "at 12:30:45" and "at http://localhost:3000" are prose.
    if not numbers or not any(mark in place for mark in "/\\.:") or place.startswith("<"):
        return None
    if place.endswith(".rs"):  # Rust's backtraces also say "at"
        return None
    if "://" in place and len(numbers) == 1 and "/" not in place.partition("://")[2]:
        return None
    return StackFrame(place, numbers[0], numbers[1] if len(numbers) > 1 else None, function or None)
