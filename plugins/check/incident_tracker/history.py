"""What changed in the tree. The change tracker knows; where it is off, the edits that we heard of stand in."""

import contextlib
from collections.abc import Sequence
from typing import TypeVar

import trio

from vagus import Actor, AnswerFailed, NoAnswerer, Query, QueryTimeout, Refused
from vagus.bus.topics.changes import Change, ListChanges, MarkTree

KEPT_EDITS = 500
#: A file's own time is the better one for an edit, unless it is further than this from when we were told.
MTIME_SECONDS = 60.0
#: Its first look at a large tree is slow, and reports wait behind each query. After a time-out, we skip it as long.
ASK_SECONDS = 5.0

Reply = TypeVar("Reply")


class History:
    def __init__(self, owner: Actor) -> None:
        self._owner = owner
        self._is_tracked = True
        self._busy_until = self._caught_up_at = 0.0
        #: The last edit of each recently changed file.
        self._heard: dict[str, Change] = {}

    async def hear(
        self, paths: Sequence[str], told: float, agent: str | None = None, conversation: str | None = None
    ) -> None:
        paths = paths[-KEPT_EDITS:]
        times = await trio.to_thread.run_sync(lambda: [self._time_of(path, told) for path in paths])
        for path, time in zip(paths, times, strict=True):
            before = self._heard.pop(path, None)
            # The watcher sees an agent's edit too, and must not take its name off it.
            if before and agent is None and time <= before.time:
                self._heard[path] = before
            else:
                authors = (conversation,) if conversation else ()
                self._heard[path] = Change(path, "changed", time, 0, agent, conversation, time, authors)
        self._heard = dict(list(self._heard.items())[-KEPT_EDITS:])

    def last_edit(self) -> float:
        return max((change.time for change in self._heard.values()), default=0)

    async def catch_up(self, time: float) -> None:
        """Have the changes up to a time looked for. A page may run an edit before the watcher has reported it."""
        if self._caught_up_at < time:
            self._caught_up_at = self._owner.now()
            await self._ask(MarkTree())

    async def real_changes(self, query: ListChanges) -> list[Change]:
        """Those that were not undone, and are more than comments or spacing; the latest first."""
        return [change for change in await self.changes(query) if not change.cosmetic]

    async def changes(self, query: ListChanges) -> list[Change]:
        tracked = await self._ask(query)
        if not self._is_tracked:
            return [change for change in reversed(self._heard.values()) if _is_selected(change, query)]
        return list(tracked.changes) if tracked else []

    async def _ask(self, query: Query[Reply]) -> Reply | None:
        if self._owner.now() < self._busy_until:
            return None
        try:
            reply = await self._owner.ask(query, timeout=ASK_SECONDS)
        except NoAnswerer:
            self._is_tracked = False
        except (QueryTimeout, AnswerFailed, Refused):
            self._busy_until = self._owner.now() + ASK_SECONDS
        else:
            self._is_tracked = True
            return reply
        return None

    def _time_of(self, path: str, told: float) -> float:
        with contextlib.suppress(OSError, ValueError):
            modified = (self._owner.project.root / path).stat().st_mtime
            return min(modified, told) if abs(told - modified) < MTIME_SECONDS else told
        return told


def _is_selected(change: Change, query: ListChanges) -> bool:
    return (
        query.after < change.time <= (query.before or change.time)
        and query.conversation in (None, change.conversation)
        and (not query.paths or change.path in query.paths)
    )
