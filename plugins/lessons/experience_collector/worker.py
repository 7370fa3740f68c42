"""Runs the blocking work on lessons and candidates in a thread, one piece at a time, and stores what it changed."""

import logging
from collections.abc import Callable
from functools import partial
from typing import TypeVar

import trio

from vagus import AnswerFailed, Project, Store
from vagus.bus.topics.sentences import say
from vagus.plugins.lessons.experience_collector import store
from vagus.plugins.lessons.experience_collector.folder import LessonFolder
from vagus.plugins.lessons.experience_collector.queue import Queue

T = TypeVar("T")


class Worker:
    def __init__(self, project: Project, database: Store, log: logging.Logger) -> None:
        self.folder = LessonFolder(project.root, project.main_root)
        self.store = database
        self._queue = Queue(project, self.folder, log)
        self._lock = trio.Lock()

    async def run(self, work: Callable[[], T]) -> T:
        async with self._lock:
            try:
                return await trio.to_thread.run_sync(work)
            except OSError as error:
                reason = say("lessons.unusable", "The lessons' files cannot be used: {0}", str(error))
                raise AnswerFailed(reason) from None
            finally:
                parsed, self.folder.unsaved = self.folder.unsaved, {}
                candidates, self._queue.unsaved = self._queue.unsaved, {}
                undos, self._queue.unsaved_undos = self._queue.unsaved_undos, {}
                if parsed or candidates or undos:
                    with trio.CancelScope(shield=True):
                        await self.store.write(partial(store.save, parsed=parsed, candidates=candidates, undos=undos))

    async def with_queue(self, work: Callable[[Queue], T]) -> T:
        """Recall never needs the candidates, so they are loaded on first use."""
        async with self._lock:
            if not self._queue.is_loaded:
                await self.store.read(self._queue.load)
        await self.run(self.folder.scan)
        return await self.run(partial(work, self._queue))
