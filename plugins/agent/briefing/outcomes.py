"""Counts the notes of each kind, and sees whether the agent goes on to use the files that they name."""

from collections import deque
from collections.abc import Callable, Iterable
from typing import NamedTuple

from msgspec.structs import replace

from vagus.bus.topics.briefing import Note, NoteCount

#: What the agent does this long after a note is no longer put down to it.
ACTING_SECONDS = 1800
KEPT_NOTES = 200


class _Said(NamedTuple):
    conversation: str
    note: Note
    time: float


class Outcomes:
    def __init__(self, counts: Iterable[NoteCount]) -> None:
        self.counts = {one.kind: one for one in counts}
        self._open: deque[_Said] = deque(maxlen=KEPT_NOTES)

    def said(self, conversation: str, notes: Iterable[Note], time: float) -> None:
        for note in notes:
            count = self.counts.get(note.kind, NoteCount(note.kind))
            self.counts[note.kind] = replace(count, said=count.said + 1, actionable=count.actionable + bool(note.files))
            if note.files:
                self._open.append(_Said(conversation, note, time))

    def used(self, conversation: str, is_used: Callable[[str], bool], time: float) -> bool:
        """The conversation used some files. True if that acts on a note."""
        recent = [
            one for one in self._open if one.conversation == conversation and 0 < time - one.time < ACTING_SECONDS
        ]
        acted_on = [one for one in recent if any(map(is_used, one.note.files))]
        for one in acted_on:
            self._open.remove(one)
            count = self.counts[one.note.kind]
            self.counts[one.note.kind] = replace(count, acted_on=count.acted_on + 1)
        return bool(acted_on)
