"""A small process that ends all that the command started once `vagus run` is over, even if that was killed.

It waits for the end of a pipe that only `vagus run` holds open, and meanwhile notes the descendants of `vagus run`.
"""

import contextlib
import ctypes
import os
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Collection, Iterator

import psutil

LOOK_SECONDS = 1.0
#: Between asking a process to end and killing it.
GRACE_SECONDS = 2.0

_PR_SET_CHILD_SUBREAPER = 36
#: What `--open` or a click on an error starts is the user's own from then on.
_DESKTOP = re.compile(r"(?i)xdg-open|.*(?:chrom|firefox|msedge|brave).*|(?:code|cursor)(?:\.exe)?")


def adopt_orphans() -> None:
    """On Linux, a descendant whose parent ends stays a descendant. Elsewhere, only those noted in time are found."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def reap_orphans(but: Collection[int]) -> None:
    for child in psutil.Process().children():
        if sys.platform == "linux" and child.pid not in but:
            os.waitpid(child.pid, os.WNOHANG)


@contextlib.contextmanager
def guarding(pid: int) -> Iterator[int]:
    """Gives the guardian's process id. When the block has ended, so have the command's processes."""
    command = [sys.executable, "-P", "-m", __name__, str(os.getpid()), str(pid)]
    apart = getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0)  # Windows has no sessions
    silent = subprocess.DEVNULL
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=silent, stderr=silent, start_new_session=True, creationflags=apart
    ) as guard:
        yield guard.pid
    with contextlib.suppress(OSError):
        reap_orphans(but=())


def _guard(runner: int, command: int) -> None:
    waiting = threading.Thread(target=sys.stdin.buffer.read)
    waiting.start()
    known: set[psutil.Process] = set()
    for pid in (runner, command):
        with contextlib.suppress(psutil.Error):
            known.add(psutil.Process(pid))
    while waiting.is_alive():
        known = _with_descendants(known)
        waiting.join(LOOK_SECONDS)
    found = _with_descendants(known) | _in_group(command)
    _end([process for process in found if process.pid not in (runner, os.getpid())])


def _with_descendants(known: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    spared: set[psutil.Process] = set()
    for process in sorted(known, key=lambda one: one.pid):
        with contextlib.suppress(psutil.Error):
            if process not in found and process.is_running():
                found |= {process, *process.children(recursive=True)}
    for process in found - known:
        with contextlib.suppress(psutil.Error):
            if _DESKTOP.fullmatch(process.name()) or {"vagus", "serve", "--background"} <= set(process.cmdline()):
                spared |= {process, *process.children(recursive=True)}
    return found - spared


def _in_group(leader: int) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with contextlib.suppress(OSError):
            if sys.platform != "win32" and os.getpgid(process.pid) == leader:
                found.add(process)
    return found


def _end(processes: list[psutil.Process]) -> None:
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for process in processes:
            with contextlib.suppress(psutil.Error):
                stop(process)
        deadline = time.monotonic() + GRACE_SECONDS
        while any(map(_is_alive, processes)) and time.monotonic() < deadline:
            time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


if __name__ == "__main__":
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_SETMASK, [])  # `vagus run` blocks those that it passes on
    _guard(*map(int, sys.argv[1:]))
