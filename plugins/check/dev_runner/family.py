"""The processes that a command started, and which of them are the server's.

Descent does not tell. launch-editor starts an editor as it would a worker, in the same group and with the same output.
`open` and Python's webbrowser detach a browser as they would a daemon.
"""

import contextlib
import os
import sys
from pathlib import Path
from typing import NamedTuple

import psutil

from vagus.plugins.check.dev_runner.desktop import with_windows
from vagus.plugins.check.dev_runner.evidence import Evidence, examine

#: A daemon that the command happened to start serves the whole project.
_OUR_DAEMON = {"vagus", "serve", "--background"}


class Job(NamedTuple):
    """The ids of `vagus run` and of its command, and of the group and session that the command started in."""

    runner: int
    command: int
    group: int = 0
    session: int = 0


class Family:
    def __init__(self, job: Job) -> None:
        self._runner, self._command, self._group, self._session = job
        self._project = _project_folder()
        self._known: set[psutil.Process] = set()
        for pid in (job.runner, job.command):
            with contextlib.suppress(psutil.Error):
                self._known.add(psutil.Process(pid))
        #: The command, and the first process of its group to listen on a port. They count after their end too.
        self._core: dict[int, Evidence] = {}
        self._ports: frozenset[int] = frozenset()
        #: What the user's own programs have started.
        self._users_descendants: set[psutil.Process] = set()

    def watch(self) -> None:
        """Note what could not be found out later, once a parent has ended."""
        before = self._known
        self._find_descendants()
        if self._known - before or not self._ports:
            self._sort()

    def split(self) -> tuple[list[psutil.Process], list[psutil.Process]]:
        """The server's processes, and the others."""
        self._find_descendants()
        self._known |= in_group(self._command)
        return self._sort()

    def _find_descendants(self) -> None:
        found: set[psutil.Process] = set()
        for process in sorted(self._known, key=lambda one: one.pid):
            if process not in found and process.is_running():
                found |= {process, *_descendants(process)}
        self._known = found
        self._users_descendants &= found

    def _sort(self) -> tuple[list[psutil.Process], list[psutil.Process]]:
        ours = {self._runner, *_watching_processes(self._runner)}
        started = sorted((one for one in self._known if one.pid not in ours), key=_age)
        windows = with_windows(started)
        servers: list[psutil.Process] = []
        others: list[psutil.Process] = []
        servers_groups, users_sessions = {self._group}, set()
        for process in started:
            seen = examine(process)
            if seen is None:
                continue
            if process in self._users_descendants or seen.session in users_sessions:
                others.append(process)
                continue
            self._note_core(process.pid, seen, has_window=process.pid in windows)
            if process.pid != self._command and self._is_users(seen, has_window=process.pid in windows):
                others.append(process)
                self._users_descendants |= _descendants(process)
                users_sessions |= {seen.session} - {self._session}
            elif process.pid == self._command or seen.group in servers_groups or self._is_servers(seen, others):
                servers.append(process)
                servers_groups.add(seen.group)
            else:
                others.append(process)
        return servers, others

    def _note_core(self, pid: int, seen: Evidence, *, has_window: bool) -> None:
        # A server may come and go between two looks, and leave an editor as the only one that listens.
        may_be_an_editor = seen.is_chosen or has_window or seen.opens_a_line()
        is_first_to_listen = seen.ports and not self._ports and seen.group == self._group and not may_be_an_editor
        if pid == self._command or is_first_to_listen:
            is_ending = not (seen.program and seen.command)  # these go before its status tells
            if pid not in self._core or not is_ending:
                self._core[pid] = seen
            self._ports |= seen.ports

    def _is_users(self, seen: Evidence, *, has_window: bool) -> bool:
        if seen.is_chosen or _OUR_DAEMON.issubset(seen.command):
            return True
        if self._is_the_app(seen):  # even with a window, as under Electron
            return False
        is_detached = seen.session != self._session
        return has_window or seen.opens_a_line() or (is_detached and seen.opens_a_url())

    def _is_servers(self, seen: Evidence, others: list[psutil.Process]) -> bool:
        """For a process that has left the server's groups."""
        if seen.ports or self._is_the_app(seen):
            return True
        if any(one.pid == seen.parent for one in others):  # it is they who hear it
            return False
        return seen.session == self._session if seen.is_heard is None else seen.is_heard

    def _is_the_app(self, seen: Evidence) -> bool:
        """It holds the server's port, is a fork of the server, or runs the project's own code."""
        if seen.ports & self._ports or self._is_in_project(seen.program):
            return True
        twins = [one for one in self._core.values() if one.program == seen.program]
        if any(one.command == seen.command for one in twins):
            return True
        # With the server's own interpreter, a file is a script. With another program, it may be a document.
        return bool(twins) and any(self._is_in_project(os.path.join(seen.folder, word)) for word in seen.operands[:1])

    def _is_in_project(self, file: str) -> bool:
        if self._project is None or not os.path.isfile(file):
            return False
        return Path(os.path.normpath(file)).is_relative_to(self._project)


def in_group(leader: int) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for process in psutil.process_iter():
        with contextlib.suppress(OSError):
            if sys.platform != "win32" and os.getpgid(process.pid) == leader:
                found.add(process)
    return found


def _watching_processes(runner: int) -> set[int]:
    """The guardian's own. On Windows a venv's python.exe starts the real one as a child, and takes it along at its end.

    Their console is a process too. The launcher is known by its arguments, since the runner may be gone by now.
    """
    top = psutil.Process()
    if top.pid == runner:
        return set()
    with contextlib.suppress(psutil.Error):
        arguments = top.cmdline()[1:]
        while (parent := top.parent()) and parent.cmdline()[-len(arguments) :] == arguments:
            top = parent
    return {os.getpid(), top.pid, *(one.pid for one in _descendants(top))}


def _descendants(process: psutil.Process) -> set[psutil.Process]:
    try:
        return set(process.children(recursive=True))
    except psutil.Error:
        return set()


def _age(process: psutil.Process) -> tuple[float, int]:
    """Parents come before their children."""
    try:
        return process.create_time(), process.pid
    except psutil.Error:
        return 0, process.pid


def _project_folder() -> Path | None:
    """Where `vagus run` was typed. A home folder is no project: editors are installed there too."""
    with contextlib.suppress(OSError, RuntimeError):
        if not Path.home().resolve().is_relative_to(Path.cwd()):
            return Path.cwd()
    return None
