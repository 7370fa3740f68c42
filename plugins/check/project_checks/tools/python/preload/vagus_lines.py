"""Notes which lines of a few files run. Its callbacks run inside the tests, so they call nothing that can fail."""

from __future__ import annotations

import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

#: The ids of `sys.monitoring` that are not set aside for debuggers, coverage, profilers and optimizers.
SPARE_TOOLS = (4, 3)


class Watcher:
    def __init__(self, root: str, paths: list[str]) -> None:
        self._watched = {os.path.normpath(os.path.join(root, path)): path for path in paths}
        self._names = tuple({os.path.basename(path) for path in paths})
        #: By each `co_filename` so far. Empty if it is not watched.
        self._paths: dict[str, str] = {}
        self._lines: set[tuple[str, int]] = set()

    def start(self) -> None:
        if sys.version_info >= (3, 12):
            monitoring = sys.monitoring
            tool = next(tool for tool in SPARE_TOOLS if monitoring.get_tool(tool) is None)
            monitoring.use_tool_id(tool, "vagus")

            def enter(code: CodeType, offset: int) -> object:
                if self._path_of(code.co_filename):
                    monitoring.set_local_events(tool, code, monitoring.events.LINE)
                return monitoring.DISABLE

            def reach(code: CodeType, line: int) -> object:
                self._lines.add((self._paths[code.co_filename], line))
                return monitoring.DISABLE

            monitoring.register_callback(tool, monitoring.events.PY_START, enter)
            monitoring.register_callback(tool, monitoring.events.LINE, reach)
            monitoring.set_events(tool, monitoring.events.PY_START)
        else:
            paths, trace_line = self._paths, self._trace_line

            def trace_call(frame: FrameType, event: str, argument: object) -> Any:
                path = paths.get(frame.f_code.co_filename)
                if path is None:
                    path = self._path_of(frame.f_code.co_filename)
                return trace_line if path else None

            threading.settrace(trace_call)
            sys.settrace(trace_call)

    def start_over(self) -> None:
        """`sys.monitoring` reports a line once, until this is called."""
        if sys.version_info >= (3, 12):
            sys.monitoring.restart_events()

    def take(self) -> dict[str, list[int]]:
        """What has run since it was last asked."""
        lines, self._lines = self._lines, set()
        taken: dict[str, list[int]] = {}
        for path, line in list(lines):
            if line:
                taken.setdefault(path, []).append(line)
        return taken

    def _trace_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._lines.add((self._paths[frame.f_code.co_filename], frame.f_lineno))
        return self._trace_line

    def _path_of(self, name: str) -> str:
        if name not in self._paths:
            self._paths[name] = ""
            try:
                if name.endswith(self._names):
                    self._paths[name] = self._watched.get(os.path.realpath(name), "")
            except Exception:  # a test has replaced a part of `os`
                del self._paths[name]
                return ""
        return self._paths[name]
