"""A small process that ends all that the checks have started once the daemon is gone, even if that was killed.

A test may start a server in a session of its own, and its parent may have ended. So a check's processes are known by
a variable that they inherit, and those that drop it by their process group or their parent. This runs as a script, and
imports nothing of vagus.
"""

import contextlib
import os
import sys
from collections.abc import Collection

import psutil

#: Marks, with spaces between. A daemon that a project's tests start adds its own to those that it has.
VARIABLE = "VAGUS_CHECK"


def end_marked(mark: str, groups: Collection[int]) -> None:
    """Kill each process that has the mark or is in one of the groups, and its descendants, until none is left."""
    ended: set[psutil.Process] = set()
    while found := _marked(mark, groups) - ended:
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.kill()
        ended |= found


def _marked(mark: str, groups: Collection[int]) -> set[psutil.Process]:
    found = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process in found:
                continue
            if _is_in(groups, pid) or mark in process.environ().get(VARIABLE, "").split():
                found.add(process)
                found.update(process.children(recursive=True))
    return found


def _is_in(groups: Collection[int], pid: int) -> bool:
    """To getpgid, 0 is the caller."""
    return sys.platform != "win32" and pid != 0 and os.getpgid(pid) in groups


if __name__ == "__main__":
    # Each line lists the groups that there are. Only the daemon holds the pipe open.
    running: list[int] = []
    for line in sys.stdin.buffer:
        running = [int(word) for word in line.split()]
    end_marked(sys.argv[1], running)
