"""A program that ended with an exception or a panic."""

import os
import re
import tempfile
from pathlib import Path

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.shared.output.readers import reading
from vagus.plugins.check.shared.output.readers.reading import Lines
from vagus.plugins.toolkit.source.stacks import Trace, find_failures, is_library_path

#: What only a process that is dying prints.
_DYING = re.compile(r"Node\.js v\d|Bun v\d|Exception in thread \"main\"|thread 'main'.* panicked|panic: |fatal error: ")
#: Python prints nothing of the kind, but its traceback comes last. A message may take a few lines more.
_LAST_LINES = 3


def find_crash(lines: Lines, failed: bool, root: Path) -> Problem | None:
    """The exception that ended the program, unless it has nothing to do with the project's files."""
    traces = [trace for trace in find_failures(lines) if trace.message]
    if not traces or not (failed or _is_dying(traces[-1], lines)):
        return None
    # A wrapper, such as a script that runs the program, may go on to fail in a library's code.
    return next((reading.thrown(trace) for trace in reversed(traces[-2:]) if _is_ours(trace, root)), None)


def _is_dying(trace: Trace, lines: Lines) -> bool:
    is_last = len(list(filter(None, lines[trace.end :]))) <= _LAST_LINES
    return any(map(_DYING.match, lines)) or (is_last and trace.frames[0].url.endswith(".py"))


def _is_ours(trace: Trace, root: Path) -> bool:
    """Not so for a throwaway script. A path that is not on this machine may be the project's, in a container."""
    inside, scratch = f"{root}{os.sep}", ("/tmp/", "/private/", tempfile.gettempdir())
    paths = [frame.url.removeprefix("file://") for frame in trace.all_frames if not is_library_path(frame.url)]
    return inside in trace.message or any(path.startswith(inside) or not path.startswith(scratch) for path in paths)
