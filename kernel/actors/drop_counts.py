"""Counts the events that an actor never got, for one that must say what its results lack."""

import threading
from collections import Counter
from collections.abc import Callable, Hashable

from vagus.bus.messages import Event


class DropCounts:
    """Outlives the actor's instances, since its mailbox also overflows while it starts or restarts."""

    def __init__(self, label: Callable[[Event], Hashable]) -> None:
        self._label = label
        self._counts: Counter[Hashable] = Counter()
        self._lock = threading.RLock()  # a signal handler may publish while its thread holds this

    def add(self, event: Event) -> None:
        try:
            label = self._label(event)
        except Exception:  # `publish` never raises because of a subscriber, and logging is not safe in a signal handler
            label = None
        with self._lock:
            self._counts[label] += 1

    def take(self) -> Counter[Hashable]:
        with self._lock:
            counts, self._counts = self._counts, Counter()
        return counts
