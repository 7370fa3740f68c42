"""Which notes are said now, and how they read."""

import re
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from vagus.bus.topics.briefing import Note
from vagus.text import cut, mask_secrets, plain

MAX_CHARS = 1500
PREFIX = "vagus: "

#: The text between line ends and runs of spaces, which are a note's own layout.
_PHRASE = re.compile(r"[^ \n]+(?: [^ \n]+)*")


def kind_of(name: str) -> str:
    return re.sub(r"[^a-z0-9]+", "_", name[:40].lower()).strip("_") or "note"


def made_safe(note: Note) -> Note:
    """Whichever plugin wrote it, a note holds no secret, no control character and no tag, and fits a briefing."""
    text = mask_secrets(note.text[: 4 * MAX_CHARS].strip())
    text = _PHRASE.sub(lambda phrase: plain(phrase[0], MAX_CHARS), text)
    return replace(note, text=cut(text, MAX_CHARS - len(PREFIX)), kind=kind_of(note.kind))


def unheard(notes: Iterable[Note], heard: Collection[str]) -> list[Note]:
    """One note for each new key, by rank. Of two with one key, the later has the newer wording."""
    by_key = {note.key: note for note in notes if note.key not in heard and note.text.strip()}
    ranked = sorted(by_key.values(), key=lambda note: note.rank)
    return [made_safe(note) for note in ranked]


def that_fit(notes: Sequence[Note]) -> list[Note]:
    chosen: list[Note] = []
    for note in notes:
        is_covered = any(note.key in earlier.covers for earlier in chosen)
        if not is_covered and len(text_of([*chosen, note])) <= MAX_CHARS:
            chosen.append(note)
    return chosen


def holds(note: Note) -> bool:
    return note.hold and not note.for_person and bool(note.text.strip())


def for_the_agent(notes: Sequence[Note], *, at_stop: bool) -> list[Note]:
    """An agent that stops, and is not held, reads nothing more."""
    own = [note for note in notes if not note.for_person]
    if not at_stop:
        return that_fit(own)
    holding = [note for note in own if note.hold]
    return that_fit([*holding, *(note for note in own if not note.hold)]) if holding else []


def text_of(notes: Iterable[Note]) -> str:
    return "\n".join(PREFIX + note.text for note in notes)
