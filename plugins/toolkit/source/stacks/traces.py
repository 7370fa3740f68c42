"""What the parsers of all languages give."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.incidents import Frame

#: A message is sought this many lines above its frames. An assertion's diff may stand between them.
MESSAGE_LINES = 200
#: A deeper stack is a recursion, or a framework's.
MAX_FRAMES = 50

_LIBRARY = re.compile(
    r"(?:^|[/\\])(?:node_modules|(?:site|dist)-packages|lib/python[\d.]+|Python\d+.Lib|rustc|\.cargo|pkg/mod)[/\\]"
    r"|^(?:node:|internal/|java/|jdk/|sun/)|/src/(?:runtime|testing)/\w+\.(?:go|s)$|\[(?:eval|stdin)\d*\]"
)


class StackFrame(Value):
    """One line of a stack, as it was printed."""

    #: A URL or a file path, with any query string. Java prints no path, so it is made from the package's name.
    url: str
    line: int
    column: int | None = None
    function: str | None = None
    #: The text of the line, where Python prints it.
    code: str | None = None


class Trace(Value):
    """One exception: what it said, and its frames with the innermost first."""

    message: str
    frames: tuple[StackFrame, ...]
    #: The index of the first line after it and its chain.
    end: int = 0
    #: The exceptions that it wraps, or that wrap it, the nearest first.
    chained: tuple["Trace", ...] = ()

    @property
    def all_frames(self) -> tuple[StackFrame, ...]:
        """Its frames and then those of its chain, which hold the project's code when its own are all a library's."""
        return tuple(frame for trace in (self, *self.chained) for frame in trace.frames)


def as_one(chain: Sequence[Trace]) -> Trace:
    """The first of a chain, holding the others."""
    return replace(chain[0], end=max(trace.end for trace in chain), chained=tuple(chain[1:]))


def is_library_path(path: str) -> bool:
    """Whether a frame's path alone shows that it is not the project's own code."""
    return bool(_LIBRARY.search(path))


def path_of_file_url(url: str) -> str:
    """The path in a ``file:`` URL. Anything else is returned as it is."""
    if not url.startswith("file://"):
        return url
    path = unquote(url.removeprefix("file://").partition("?")[0])
    return path[1:] if path[2:3] == ":" else path


def as_frames(stack: Sequence[StackFrame]) -> tuple[Frame, ...]:
    """A stack as problems carry it. Of a deep one, libraries' frames are left out first."""
    kept = (
        stack if len(stack) <= MAX_FRAMES else [stack[0], *(one for one in stack[1:] if not is_library_path(one.url))]
    )
    return tuple(Frame(one.url, one.line, one.column, one.function, code=one.code) for one in kept[:MAX_FRAMES])
