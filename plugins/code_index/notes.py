"""Tells an agent which files its prompt concerns."""

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.index import ReadIntent
from vagus.text import plain

MOST_FILES = 3


class PromptNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment != "prompt":
            return ()
        intent = await self.try_ask(ReadIntent(query.prompt, query.earlier_prompts, tuple(query.edited)))
        notes = []
        for file in intent.files if intent else ():
            if file.path not in query.edited:
                place = f"{file.path}:{file.line}" if file.line else file.path
                text = f"Likely relevant: {plain(place)} ({plain(file.reason, 80)})."
                notes.append(Note(f"file {file.path}", text, "file", 80, files=(file.path,)))
        return tuple(notes[:MOST_FILES])
