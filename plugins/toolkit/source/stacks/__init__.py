"""Reads stack traces: browsers, Node, Bun, Vitest, Python, pytest, IPython, Go, Java and Rust.

A stack is outside text, so every step here takes time linear in its length: lines are cut to a limit, a parser looks
back a bounded number of them, and patterns cannot backtrack far.
"""

from collections.abc import Sequence

from vagus.plugins.toolkit.source.stacks import go, java, javascript, python, rust
from vagus.plugins.toolkit.source.stacks.lines import plain_line, plain_lines
from vagus.plugins.toolkit.source.stacks.traces import StackFrame, Trace, as_frames, is_library_path, path_of_file_url

__all__ = [
    "StackFrame",
    "Trace",
    "as_frames",
    "find_failures",
    "find_traces",
    "is_library_path",
    "parse_line",
    "parse_stack",
    "path_of_file_url",
    "plain_lines",
]


def parse_line(text: str) -> StackFrame | None:
    """The frame that one line describes. None for a message, native code or anything else."""
    line = plain_line(text)
    return javascript.frame_in(line) or python.frame_in(line) or java.frame_in(line)


def parse_stack(text: str) -> list[StackFrame]:
    """Every frame in ``text``, whatever surrounds it. Within each trace the innermost comes first."""
    return [frame for trace in find_traces(text) for frame in trace.frames]


def find_traces(text: str) -> list[Trace]:
    """Every exception in a program's output or a bug report. Of a chain, the one that matters most comes first."""
    return [trace for failure in find_failures(plain_lines(text)) for trace in (failure, *failure.chained)]


def find_failures(lines: Sequence[str]) -> list[Trace]:
    """One trace for each chain of exceptions, in the order printed. Takes what `plain_lines` gives."""
    found = [trace for language in (javascript, python, go, java, rust) for trace in language.traces_in(lines)]
    return sorted(found, key=lambda trace: trace.end)
