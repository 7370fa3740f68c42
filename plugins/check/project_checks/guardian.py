"""A small process that ends all that the checks have started once the daemon is gone, even if that was killed.

A test may start a server in a session of its own, and its parent may have ended. So a check's processes are known by
a variable that they inherit. This runs as a script, and imports nothing of vagus.
"""

import contextlib
import sys

import psutil

VARIABLE = "VAGUS_CHECK"


def end_marked(mark: str) -> None:
    """Kill each process whose variable starts with the mark, and its descendants, until none is left."""
    ended: set[psutil.Process] = set()
    while found := _marked(mark) - ended:
        for process in found:
            with contextlib.suppress(psutil.Error):
                process.kill()
        ended |= found


def _marked(mark: str) -> set[psutil.Process]:
    found = set()
    for pid in psutil.pids():
        with contextlib.suppress(psutil.Error, OSError):
            process = psutil.Process(pid)
            if process.environ().get(VARIABLE, "").startswith(mark):
                found |= {process, *process.children(recursive=True)}
    return found


if __name__ == "__main__":
    sys.stdin.buffer.read()  # only the daemon holds it open
    end_marked(sys.argv[1])
