"""Reminds an agent of the lessons on its prompt, and on the files that it edits."""

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.index import ReadIntent
from vagus.bus.topics.lessons import RecallLessons
from vagus.text import plain, quoted

MOST_FILES, MOST_LESSONS = 3, 2
#: The index and the model are never waited for longer. The model's first load goes on in the background.
INTENT_SECONDS, MODEL_SECONDS = 0.15, 0.2


class LessonNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment == "prompt" and query.prompt.strip():
            return await self._on_prompt(query)
        return await self._recall("", query.files[:MOST_FILES], patience=0) if query.files else ()

    async def _on_prompt(self, query: GatherNotes) -> tuple[Note, ...]:
        asked = ReadIntent(query.prompt, query.earlier_prompts, tuple(query.edited))
        intent = await self.try_ask(asked, timeout=INTENT_SECONDS)
        if intent and intent.small_talk:
            return ()
        files = intent.files[:MOST_FILES] if intent else ()
        sure = tuple(file.path for file in files if not file.reason.startswith("matches"))
        return await self._recall(query.prompt[:4000], sure, patience=MODEL_SECONDS)

    async def _recall(self, text: str, files: tuple[str, ...], patience: float) -> tuple[Note, ...]:
        recalled = await self.try_ask(RecallLessons(text, files, limit=MOST_LESSONS, unasked=True, patience=patience))
        notes = []
        for lesson in recalled.lessons if recalled else ():
            line = f"Lesson: {quoted(lesson.decision, 180)} ({plain(lesson.file, 200)})"
            notes.append(Note(f"lesson {lesson.file}", line, "lesson", 40, files=(lesson.file,)))
        return tuple(notes)
