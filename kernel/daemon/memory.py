"""Giving memory back to the system after a spell of work. A daemon runs for each project, and mostly waits."""

import ctypes
import gc
import sys
import time
from collections.abc import Callable

from vagus.kernel.storage.store import Store

#: Seconds of CPU: so much since the last tidying is a spell of work, and so little since the last look is quiet.
WORK_SECONDS, QUIET_SECONDS = 0.5, 0.05

_M_ARENA_MAX = -8


class Tidier:
    def __init__(self, stores: Callable[[], list[Store]]) -> None:
        self._stores = stores
        self._tidied_at = self._looked_at = 0.0

    def tidy_if_quiet(self) -> None:
        """It holds up the loop for some milliseconds."""
        before, self._looked_at = self._looked_at, time.process_time()
        if self._looked_at - before < QUIET_SECONDS and self._looked_at - self._tidied_at > WORK_SECONDS:
            self._tidied_at = self._looked_at
            for store in self._stores():
                store.empty_caches()
            gc.collect()
            _call_glibc("malloc_trim", 0)


def share_one_heap() -> None:
    """glibc gives each thread a heap, and returns little of those. Ours take turns at the GIL anyway."""
    _call_glibc("mallopt", _M_ARENA_MAX, 1)


def _call_glibc(name: str, *arguments: int) -> None:
    if sys.platform == "linux" and (function := getattr(ctypes.CDLL(None), name, None)):
        function(*arguments)
