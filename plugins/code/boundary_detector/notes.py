"""Tells an agent that it edits a file which is not the project's own."""

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.code import DetectBoundary
from vagus.text import plain, quoted

MOST_FILES = 3
_UNDONE_BY = {"generated": "the next build", "library": "the next install or upgrade"}


class BoundaryNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        notes = []
        for path in query.files[:MOST_FILES]:
            found = await self.try_ask(DetectBoundary(path))
            if found and found.type in _UNDONE_BY:
                rule = quoted(found.matched_rule, 60)
                text = (
                    f"{plain(path)} is {found.type} code (rule {rule}), so {_UNDONE_BY[found.type]} may undo an edit."
                )
                notes.append(Note(f"boundary {path}", text, "boundary", 30))
        return tuple(notes)
