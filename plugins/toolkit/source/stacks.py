"""Reads stack traces: Chrome, Firefox, Safari, Node, Vitest, Python and pytest.

A stack is outside text, so every step here takes time linear in its length: lines are split with
string searches, and the few patterns are anchored and cannot backtrack far.
"""

import re
from collections.abc import Iterator

from vagus import Value

# Longer lines are minified source or data: URLs, never a frame that could be looked up.
MAX_LINE = 4096

_COLOURS = re.compile(r"\x1b\[[0-9;]{0,32}[A-Za-z]")
_POSITION = re.compile(r"[0-9]{1,9}")
_SCHEME = re.compile(r"[A-Za-z][A-Za-z0-9+.-]{1,30}:/|(?:blob|node):")
_FIREFOX_EVAL = re.compile(r" line ([0-9]{1,9}) > ")
_PYTHON = re.compile(r'File "([^"]+)", line ([0-9]{1,9})(?:, in (.+))?')
_PYTEST = re.compile(r"((?:[A-Za-z]:)?[^:]+\.py):([0-9]{1,9}):(?: in (\S+)| [\w.]+)?")
_HEADLINE = re.compile(r"(?:Uncaught )?[\w$.]{0,120}(?:Error|Exception)(?: \[\w+\])?(?::|$)")
_PYTHON_HEADLINE = re.compile(r"[A-Za-z_][\w.<>]*(?::|$)")
_PYTEST_SECTION = re.compile(r"_{3,} [^_ ]")


class StackFrame(Value):
    """One line of a stack, as it was printed."""

    #: A URL or a file path, with any query string.
    url: str
    line: int
    column: int | None = None
    function: str | None = None


class Trace(Value):
    """One failure: what it said, and its frames with the innermost first."""

    message: str
    frames: tuple[StackFrame, ...]


def parse_line(text: str) -> StackFrame | None:
    """The frame that one line describes. None for a message, native code or anything else."""
    text = _plain(text)
    return _javascript_frame(text) or _python_frame(text)


def parse_stack(text: str) -> list[StackFrame]:
    """Every frame in ``text``, whatever surrounds it. Within each trace the innermost comes first."""
    return [frame for trace in find_traces(text) for frame in trace.frames]


def find_traces(text: str) -> list[Trace]:
    """The failures in a program's output or a bug report, in the order printed."""
    lines = [_plain(line) for line in text.splitlines()]
    found = sorted([*_javascript_traces(lines), *_python_traces(lines)], key=lambda pair: pair[0])
    return [trace for _, trace in found]


def _plain(line: str) -> str:
    line = line[:MAX_LINE]
    if "\x1b" in line:
        line = _COLOURS.sub("", line)
    # Python draws a bar down the side of an exception group. Indentation is kept: it marks source lines.
    bare = line.lstrip(" \ufeff")
    return (bare[2:] if bare.startswith("| ") else line.lstrip("\ufeff")).rstrip()


def _javascript_traces(lines: list[str]) -> Iterator[tuple[int, Trace]]:
    headline = nearest = ""
    frames: list[StackFrame] = []
    for index, line in enumerate(lines):
        bare = line.strip()
        if frame := _javascript_frame(bare):
            frames.append(frame)
        elif bare and not (bare.startswith(("at ", "... ")) or bare.endswith("[native code]")):
            if frames:
                yield index, Trace(headline or nearest, tuple(frames))
                headline, frames = "", []
            nearest = bare
            if _HEADLINE.match(bare):
                headline = bare
    if frames:
        yield len(lines), Trace(headline or nearest, tuple(frames))


def _python_traces(lines: list[str]) -> Iterator[tuple[int, Trace]]:
    explained = ""  # pytest prints the message on lines marked E, before or after the last frame
    frames: list[StackFrame] = []
    from_pytest = was_marked = False
    for index, line in enumerate(lines):
        marked = line.startswith("E   ")
        if frame := _python_frame(line):
            frames.append(frame)
            from_pytest = not line.lstrip().startswith('File "')
        elif marked:
            said = line[1:].strip()
            if not was_marked or (_HEADLINE.match(said) and not _HEADLINE.match(explained)):
                explained = said
        elif frames and _ends_python_trace(line, from_pytest):
            yield index, Trace(explained if from_pytest else line, tuple(reversed(frames)))
            explained, frames = "", []
        was_marked = marked
    if frames:
        yield len(lines), Trace(explained, tuple(reversed(frames)))


def _ends_python_trace(line: str, from_pytest: bool) -> bool:
    if from_pytest:
        return line.startswith(("===", "---", "During handling", "The above")) or bool(_PYTEST_SECTION.match(line))
    return bool(_PYTHON_HEADLINE.match(line))


def _python_frame(line: str) -> StackFrame | None:
    if line.startswith("E   ") and line[1:].lstrip().startswith('File "'):
        line = line[1:]
    found = _PYTHON.fullmatch(line.strip()) or (None if line[:1].isspace() else _PYTEST.fullmatch(line))
    if found is None or found[1].startswith("<"):
        return None
    return StackFrame(found[1], int(found[2]), None, found[3])


def _javascript_frame(line: str) -> StackFrame | None:
    line = line.strip()
    if line.startswith("at "):
        # Node goes on to print the error's own properties, opening their brace on the last frame.
        return _v8_frame(line[3:].removesuffix(" {").removesuffix(","))
    if line.startswith("❯ "):
        function, _, place = line[2:].rpartition(" ")
        return _frame(place, function)
    return _gecko_frame(line)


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
    if "://" in place and len(numbers) == 1 and "/" not in place.partition("://")[2]:
        return None
    return StackFrame(place, numbers[0], numbers[1] if len(numbers) > 1 else None, function or None)
