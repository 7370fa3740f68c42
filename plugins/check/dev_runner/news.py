"""A server's present faults, and what the daemon has yet to be told of them."""

import os
from collections.abc import Callable
from pathlib import PurePath

from cachetools import FIFOCache
from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.bus.topics.servers import ServerFault
from vagus.plugins.check.dev_runner.faults import own_frame

SOURCE = "dev_server"
MAX_FAULTS = 20
#: While no daemon listens, this many reports are kept.
MAX_REPORTS = 200

#: What raises and clears the faults that no request does: compiling the app, and starting it.
COMPILE, START = "compile", "start"


class Raised(Value):
    """A fault, and its run: `COMPILE`, `START`, a route, or nothing if none is known."""

    run: str
    fault: ServerFault
    #: Where it is, from the server's folder if it lies inside.
    file: str


class News:
    def __init__(self, command: str, cwd: PurePath, root: PurePath) -> None:
        self._command, self._cwd, self._root = command, cwd, root
        self._present: FIFOCache[object, Raised] = FIFOCache(MAX_FAULTS)
        self._reports: dict[tuple[str, object], ProblemsReported] = {}

    @property
    def reports(self) -> tuple[ProblemsReported, ...]:
        return tuple(self._reports.values())

    def delivered(self) -> None:
        self._reports.clear()

    def present(self, run: str | None = None) -> list[Raised]:
        return [raised for raised in self._present.values() if run in (None, raised.run)]

    def earlier(self, fault: ServerFault) -> Raised | None:
        return self._present.get(key_of(fault))

    def keep(self, run: str, fault: ServerFault) -> None:
        """Count a fault as present, without reporting it."""
        frame = own_frame(fault)
        file = self._from_cwd(frame.file) if frame else ""
        self._present.pop(key_of(fault), None)  # so that it is listed last
        self._present[key_of(fault)] = Raised(run, fault, file)

    def forget(self, is_gone: Callable[[Raised], bool]) -> None:
        """Count faults as present no longer, without calling them fixed."""
        for key, raised in list(self._present.items()):
            if is_gone(raised):
                del self._present[key]

    def withdraw(self, is_outdated: Callable[[ServerFault], bool]) -> None:
        """Drop exceptions that the daemon has yet to be told of."""
        for run, key in list(self._reports):
            raised = self._present.get(key)
            if raised and raised.run not in (COMPILE, START) and is_outdated(raised.fault):
                del self._reports[run, key]

    def failed(self, run: str, fault: ServerFault, code_at: float = 0) -> None:
        """`code_at` is as in `ProblemsReported`."""
        self.keep(run, fault)
        report = ProblemsReported(SOURCE, (_problem(fault),), (), self._name(run), complete=False, cwd=str(self._cwd))
        self._add(replace(report, code_at=code_at), key_of(fault))

    def passed(self, run: str) -> None:
        self._clear(lambda raised: raised.run == run)
        self._add(ProblemsReported(SOURCE, scope=(), run=self._name(run)))

    def compiles(self, file: str) -> None:
        """A file that did not compile does so now."""
        self._clear(lambda raised: raised.run == COMPILE and raised.file == file)
        if (self._cwd / file).is_relative_to(self._root):
            path = (self._cwd / file).relative_to(self._root).as_posix()
            self._add(ProblemsReported(SOURCE, scope=(path,), run=f"{COMPILE} {path}"))

    def _from_cwd(self, file: str) -> str:
        """Vite may name a file by its URL's path, which looks absolute."""
        if os.path.isfile(self._cwd / file.lstrip("/")):
            file = file.lstrip("/")
        return (self._cwd / file).as_posix().removeprefix(f"{self._cwd.as_posix()}/")

    def _clear(self, is_fixed: Callable[[Raised], bool]) -> None:
        # What failed and passed again while no daemon listened is no news.
        fixed = {key for key, raised in self._present.items() if is_fixed(raised)}
        self._reports = {(run, key): one for (run, key), one in self._reports.items() if key not in fixed}
        self.forget(is_fixed)

    def _name(self, run: str) -> str:
        """An app and its API may run side by side, and one's clean start says nothing of the other."""
        return f"{run} {self._cwd} {self._command}" if run in (START, COMPILE) else run

    def _add(self, report: ProblemsReported, key: object = None) -> None:
        self._reports.pop((report.run, key), None)
        self._reports[report.run, key] = report
        if len(self._reports) > MAX_REPORTS:  # the oldest pass goes before any failure
            del self._reports[min(self._reports, key=lambda one: bool(self._reports[one].problems))]


def key_of(fault: ServerFault) -> object:
    """Servers print one exception in several wordings, so its place counts for more than its message."""
    frame = own_frame(fault)
    return (frame.file.rpartition("/")[2], frame.line) if frame else fault.message


def _problem(fault: ServerFault) -> Problem:
    place = own_frame(fault)
    if fault.kind == "compile" and place:
        line, code = place.line or None, place.code or ""
        return Problem(fault.message, place.file, line, place.column, "compile", code=code)
    # Its part is no file, since a file that compiles may still throw.
    problem = Problem(fault.message, kind=fault.kind, frames=fault.frames, part="<request>")
    return replace(problem, route=fault.route, status=500) if fault.route else problem
