"""Python's tracebacks, as the interpreter, pytest, IPython, rich and Django's error page print them."""

import re
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from vagus.plugins.toolkit.source.stacks.lines import indent_of
from vagus.plugins.toolkit.source.stacks.traces import StackFrame, Trace, as_one

_PLAIN = re.compile(r'File "(?P<file>[^"]+)", line (?P<line>\d{1,9})(?:, in (?P<name>.+))?')
_IPYTHON = re.compile(r"File (?P<file>[^\"]+?\.pyx?):(?P<line>\d{1,9})(?:, in (?P<name>[^(]+).*)?")
_RICH = re.compile(r"│ (?P<file>\S+\.py):(?P<line>\d{1,9}) in (?P<name>\S+) +│")
_PYTEST = re.compile(r"(?P<file>(?:[A-Za-z]:)?[^:\s][^:]*\.py):(?P<line>\d{1,9}):(?: in (?P<name>\S+)| [\w.]+)?")
#: Older IPython and Django name the file first, and the line's number beside its source.
_UNNUMBERED = re.compile(r'(?:File ")?((?:[~/.]|[A-Za-z]:\\)[^"]*?\.py[cx]?)"? in ([\w.<>]+)(?:\(.*)?')
_NUMBERED_SOURCE = re.compile(r"(?:-+> ?(\d{1,9})|(\d{1,9})\.)\s(.*)")

_NAME = re.compile(r"[A-Za-z_][\w.<>]*+(?::|$)")
_ERROR = re.compile(r"[\w.]{0,120}(?:Error|Exception|DoesNotExist)(?::|$)")
_PYTEST_END = re.compile(r"===|---|During handling|The above|_{3,} [^_ ]")
_LINK = re.compile(r"During handling of the above exception|The above exception |(?:\+-)?\+-+ \d+ -+$")


def frame_in(line: str) -> StackFrame | None:
    if line.startswith("E   ") and line[1:].lstrip().startswith('File "'):
        line = line[1:]
    bare = line.lstrip()
    if bare.startswith(("File ", "│")):
        found = _PLAIN.fullmatch(bare) or _IPYTHON.fullmatch(bare) or _RICH.fullmatch(bare)
    else:
        found = _PYTEST.fullmatch(line) if ".py:" in line else None
    if found is None or found["file"].startswith("<"):
        return None
    return StackFrame(found["file"], int(found["line"]), None, found["name"])


def traces_in(lines: Sequence[str]) -> Iterator[Trace]:
    """Of a chain, the last exception is the one that nothing handled, and of a group, its last member."""
    chain: list[Trace] = []
    for trace in _exceptions_in(lines):
        if chain and not any(_LINK.match(line.lstrip()) for line in lines[chain[-1].end - 1 : trace.end]):
            yield as_one(chain[::-1])
            chain = []
        chain.append(trace)
    if chain:
        yield as_one(chain[::-1])


def _exceptions_in(lines: Sequence[str]) -> Iterator[Trace]:
    traceback = _Traceback()
    for index, line in enumerate(lines):
        traceback.read(line, lines[index - 1] if index else "")
        if traceback.frames and (message := traceback.ended_by(line)) is not None:
            # pytest's last line belongs to what follows, such as the words that link two exceptions.
            end = index if traceback.from_pytest else index + 1
            yield Trace(message, tuple(reversed(traceback.frames)), max(end, 1))
            traceback = _Traceback()
    if traceback.frames:
        yield Trace(traceback.marked, tuple(reversed(traceback.frames)), len(lines))


class _Traceback:
    """The frames so far of one exception, the outermost first."""

    def __init__(self) -> None:
        self.frames: list[StackFrame] = []
        self.from_pytest = False
        #: pytest prints the message on lines marked E, before or after the last frame.
        self.marked = ""
        self._frame_line = ""
        self._unnumbered: re.Match[str] | None = None

    def read(self, line: str, previous: str) -> None:
        bare = line.lstrip()
        if frame := frame_in(line):
            self.frames.append(frame)
            self.from_pytest = not bare.startswith(("File ", "│"))
            self._frame_line, self._unnumbered = line, None
        elif line.startswith("E   "):
            said = line[1:].strip()
            if not previous.startswith("E   ") or (_ERROR.match(said) and not _ERROR.match(self.marked)):
                self.marked = said
        elif ".py" in bare and (found := _UNNUMBERED.fullmatch(bare)):
            self._frame_line, self._unnumbered = line, found
        elif self._unnumbered and (source := _NUMBERED_SOURCE.match(bare)):
            file, function = self._unnumbered.groups()
            number = int(source[1] or source[2])
            self.frames.append(StackFrame(file.removesuffix("c"), number, None, function, source[3].strip()))
            self._unnumbered = None
        elif self.frames and previous is self._frame_line and self._is_source(line):
            self.frames[-1] = replace(self.frames[-1], code=bare)

    def ended_by(self, line: str) -> str | None:
        """The message, if this line is the end."""
        if self.from_pytest:
            return self.marked if _PYTEST_END.match(line) else None
        bare = line.lstrip()
        if bare.startswith("Exception Type: "):
            return bare.split()[2]
        if bare.startswith("Traceback (most recent call last)"):
            return ""
        is_outdented = indent_of(line) < max(indent_of(self._frame_line), 1)
        return bare if _ERROR.match(bare) or (is_outdented and _NAME.match(bare)) else None

    def _is_source(self, line: str) -> bool:
        is_interpreters = self._frame_line.lstrip().startswith('File "') and not self._unnumbered
        return is_interpreters and indent_of(line) > indent_of(self._frame_line)
