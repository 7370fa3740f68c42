"""The latest failures, kept for `vagus plugins dead-letters` and written to the log."""

import logging
import traceback
from collections import Counter, deque
from collections.abc import Callable

from vagus.bus.errors import PluginError
from vagus.bus.messages import Message
from vagus.bus.topics.kernel import DeadLetter, DeadLetters

KEPT = 200
MAX_MESSAGE_CHARS = 1000
MAX_TRACEBACK_CHARS = 8000


class DeadLetterList:
    def __init__(self, now: Callable[[], float]) -> None:
        self.letters: deque[DeadLetter] = deque(maxlen=KEPT)
        self._now = now
        self._repeats: Counter[tuple[str, str, type]] = Counter()
        self._added: Counter[str] = Counter()

    def add(self, plugin: str, subject: Message | str, error: BaseException, *, private: bool = False) -> DeadLetter:
        """`subject` is the message, or a few words for what else failed. `private` hides what the error says."""
        topic, message = (subject, "") if isinstance(subject, str) else (subject.topic, "(private)")
        if isinstance(subject, Message):
            private = subject.private
            if not private:
                message = repr(subject)[:MAX_MESSAGE_CHARS]
        if private and not isinstance(error, PluginError):  # an error often quotes the text that caused it
            summary = type(error).__name__
            trace = "".join(
                ["Traceback (most recent call last):\n", *traceback.format_tb(error.__traceback__), summary]
            )
        else:
            summary = f"{type(error).__name__}: {error}"[:MAX_MESSAGE_CHARS]
            trace = "".join(traceback.format_exception(error, chain=not private))
        letter = DeadLetter(self._now(), plugin, topic, message, summary, trace[-MAX_TRACEBACK_CHARS:].rstrip())
        self.letters.append(letter)
        self._added[plugin] += 1
        self._log(letter, type(error))
        return letter

    def of(self, plugin: str | None) -> DeadLetters:
        """Those of one plugin, or of all."""
        kept = tuple(one for one in self.letters if plugin in (None, one.plugin))
        added = self._added.total() if plugin is None else self._added[plugin]
        return DeadLetters(kept, added - len(kept))

    def _log(self, letter: DeadLetter, kind: type) -> None:
        key = (letter.plugin, letter.topic, kind)
        self._repeats[key] += 1
        count = self._repeats[key]
        if count & (count - 1) == 0:  # the 1st, 2nd, 4th, 8th time: a storm must not fill the disk
            logging.getLogger(f"vagus.{letter.plugin}").error(
                "Plugin %s failed on %s%s, and carries on. Mend the code that this points at:\n%s",
                letter.plugin,
                letter.topic,
                f" ({count} times so far)" if count > 1 else "",
                letter.traceback,
            )
