"""Pairs the start of each tool call with its end."""

from collections import deque
from pathlib import Path

import trio
from cachetools import FIFOCache, LRUCache

from vagus.bus.topics.changes import CallEnded, CallStarted
from vagus.plugins.tree.change_tracker.authors import Call
from vagus.plugins.tree.change_tracker.writes.command import reach_of
from vagus.plugins.tree.change_tracker.writes.reach import Reach

KEPT_CALLS = 200
#: An agent's figure for a call's duration leaves out the time that its hooks took.
HOOKS_SECONDS = 2.0
#: With no word of its start, a call is taken to have run for at most this long before any stated duration.
ASSUMED_SECONDS = 5.0
#: No end is reported for a call that was refused or interrupted. Agents themselves end a command after this long.
LONGEST_SECONDS = 600.0


class Calls:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._started: FIFOCache[tuple[str, str], CallStarted] = FIFOCache(KEPT_CALLS)
        self._running: FIFOCache[tuple[str, str], Call] = FIFOCache(KEPT_CALLS)
        self._last_heard: LRUCache[str, float] = LRUCache(KEPT_CALLS)
        #: The watcher reports a call's work a little after it ends.
        self._ended: deque[Call] = deque(maxlen=KEPT_CALLS)

    @property
    def recent(self) -> list[Call]:
        """Those that may have written files, whether or not they have ended."""
        return [*self._ended, *self._running.values()]

    async def start(self, event: CallStarted) -> None:
        key, reach = _key(event), await self._reach(event.command, event.cwd)
        self._started[key] = event
        latest_end = event.time + LONGEST_SECONDS
        self._running[key] = Call(event.agent, event.conversation, reach, event.time, latest_end, has_ended=False)

    def turn_over(self, conversation: str) -> None:
        """Its calls that have not ended by now were refused or interrupted."""
        for key in [key for key, call in self._running.items() if call.conversation == conversation]:
            del self._running[key]

    def heard_from(self, conversation: str, time: float) -> None:
        self._last_heard[conversation] = time

    async def end(self, event: CallEnded) -> Call | None:
        """None if the call cannot have written anything."""
        seconds = event.duration_ms / 1000
        assumed = max(event.time - seconds - ASSUMED_SECONDS, self._last_heard.get(event.conversation, 0))
        start = self._started.pop(_key(event), None)
        self.heard_from(event.conversation, event.time)
        # Read anew, since a command may write the script that it runs. It may also have left its folder.
        reach = await self._reach(event.command, start.cwd if start and start.cwd else event.cwd)
        self._running.pop(_key(event), None)
        if not (reach.anywhere or reach.likely or reach.checks_out):
            return None
        running = event.time - seconds - HOOKS_SECONDS if seconds else 0
        started = start.time if start else assumed
        self._ended.append(Call(event.agent, event.conversation, reach, started, event.time, running=running))
        return self._ended[-1]

    async def _reach(self, command: str, cwd: str) -> Reach:
        return await trio.to_thread.run_sync(reach_of, command, self._root / cwd, self._root)


def _key(event: CallStarted | CallEnded) -> tuple[str, str]:
    return event.conversation, event.call_id or event.command
