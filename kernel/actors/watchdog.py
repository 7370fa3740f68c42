"""Noticing handlers that hang in an `await`, and code that blocks the loop."""

import logging
import sys
import threading
from collections.abc import Callable
from types import FrameType

import trio

from vagus.bus.consumer import Consumer
from vagus.bus.errors import PluginError
from vagus.bus.mailbox import Call

#: A handler that waits this long is named in the log.
SLOW_SECONDS = 5
#: The loop counts as blocked when it ignores a ping for this long.
BLOCKED_SECONDS = 0.5
PING_SECONDS = 0.25


async def watch_handler(consumer: Consumer, plugin: str, limit: float) -> None:
    """Look once a second, for as long as the consumer's handlers keep awaiting."""
    try:
        seen, waited = consumer.waits, 0.0
        while True:
            step = min(1.0, limit)
            await trio.sleep(step)
            item = consumer.waiting_on
            if item is None:
                return
            is_the_same_handler = consumer.waits == seen
            waited = waited + step if is_the_same_handler else 0.0
            seen = consumer.waits
            subject = item.label if isinstance(item, Call) else item.topic
            remedy = "Give what it awaits a time-out, or move long work to a Job."
            if waited >= limit:
                consumer.interrupt(PluginError(f"Plugin {plugin} hung on {subject} for {limit:g} s. {remedy}"))
                waited = 0.0
            elif waited == SLOW_SECONDS:
                logging.getLogger(f"vagus.{plugin}").warning(
                    "Plugin %s has been handling %s for %d s, and its other events wait. %s",
                    *(plugin, subject, SLOW_SECONDS, remedy),
                )
    finally:
        consumer.watched = False


class LoopWatch:
    """A thread, since nothing on the loop runs while the loop is blocked."""

    def __init__(self, owner_of: Callable[[FrameType], str | None]) -> None:
        self._owner_of = owner_of
        self._token = trio.lowlevel.current_trio_token()
        self._loop_thread = threading.get_ident()
        self._stopped = threading.Event()
        self._answered = threading.Event()
        self._thread = threading.Thread(target=self._watch, name="vagus watchdog", daemon=True)

    def __enter__(self) -> None:
        self._thread.start()

    def __exit__(self, *error: object) -> None:
        self._stopped.set()
        self._answered.set()
        self._thread.join(BLOCKED_SECONDS)

    def _watch(self) -> None:
        while not self._stopped.wait(PING_SECONDS):
            if not self._plugin_frames():  # waking an idle loop to ask it would be much of an idle daemon's work
                continue
            self._answered.clear()
            try:
                self._token.run_sync_soon(self._answered.set)
            except trio.RunFinishedError:
                return
            suspect = None
            while not self._stopped.is_set() and not self._answered.wait(BLOCKED_SECONDS / 2):
                # On a starved machine the loop is late, but each look finds it somewhere else.
                frames = self._plugin_frames()
                if frames and frames[-1][1] is suspect:
                    self._report(*frames[0])
                    self._answered.wait()
                suspect = frames[-1][1] if frames else None

    def _plugin_frames(self) -> list[tuple[str, FrameType]]:
        """The plugins' frames on the loop's stack, innermost first."""
        found = []
        frame = sys._current_frames().get(self._loop_thread)
        while frame is not None and frame.f_code is not trio.run.__code__:  # below it is the host's start-up
            if owner := self._owner_of(frame):
                found.append((owner, frame))
            frame = frame.f_back
        return found

    def _report(self, plugin: str, frame: FrameType) -> None:
        logging.getLogger(f"vagus.{plugin}").warning(
            "Plugin %s blocks the loop in %s (%s:%s), and every other plugin waits. "
            "Move that work to a thread, with `await trio.to_thread.run_sync(...)`.",
            *(plugin, frame.f_code.co_qualname, frame.f_code.co_filename, frame.f_lineno),
        )
