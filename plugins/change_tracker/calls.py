"""Pairs the start of each tool call with its end."""

import os
from collections import OrderedDict, deque
from pathlib import Path

from vagus.bus.topics.changes import CallEnded, CallStarted
from vagus.plugins.change_tracker import writes
from vagus.plugins.change_tracker.history import Call

KEPT_CALLS = 200
MOST_NAMED_FILES = 200
#: An agent's figure for a call's duration leaves out the time that its hooks took.
HOOKS_SECONDS = 2.0
#: With no word of its start, a call is taken to have run for at most this long before any stated duration.
ASSUMED_SECONDS = 5.0


class Calls:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._started: OrderedDict[tuple[str, str], float] = OrderedDict()
        self._last_heard: OrderedDict[str, float] = OrderedDict()
        #: The recent calls that may have written files. The watcher reports their work a little after they end.
        self.ended: deque[Call] = deque(maxlen=KEPT_CALLS)

    def start(self, event: CallStarted) -> None:
        self._started[event.conversation, event.call_id or event.command] = event.time
        if len(self._started) > KEPT_CALLS:
            self._started.popitem(last=False)

    def heard_from(self, conversation: str, time: float) -> None:
        self._last_heard.pop(conversation, None)
        self._last_heard[conversation] = time
        if len(self._last_heard) > KEPT_CALLS:
            self._last_heard.popitem(last=False)

    def end(self, event: CallEnded) -> Call | None:
        """None if the call cannot have written anything."""
        seconds = event.duration_ms / 1000
        assumed = max(event.time - seconds - ASSUMED_SECONDS, self._last_heard.get(event.conversation, 0))
        started = self._started.pop((event.conversation, event.call_id or event.command), assumed)
        self.heard_from(event.conversation, event.time)
        if writes.only_reads(event.command):
            return None
        running = event.time - seconds - HOOKS_SECONDS if seconds else 0
        self.ended.append(Call(event.agent, event.conversation, started, event.time, self._named(event), running))
        return self.ended[-1]

    def _named(self, event: CallEnded) -> frozenset[str]:
        top = os.path.join(self._root, "")
        names = writes.possible_paths(event.command)[:MOST_NAMED_FILES]
        paths = (os.path.normpath(os.path.join(top, event.cwd, name)) for name in names)
        return frozenset(path.removeprefix(top).replace(os.sep, "/") for path in paths if path.startswith(top))
