"""Tells an agent that its edit breaks one of the project's patterns."""

import trio

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.code import CheckPatterns
from vagus.plugins.toolkit.source.files import read_source
from vagus.text import plain

MOST_FILES, MOST_NOTES = 3, 2


class PatternNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        files = query.files[:MOST_FILES] if query.moment == "after_tool" else ()
        return tuple([note for path in files for note in await self._departures(path, query.added)])

    async def _departures(self, path: str, added: str) -> list[Note]:
        found = await self.try_ask(CheckPatterns(path))
        if not (found and found.anomalies):
            return []
        lines = (await trio.to_thread.run_sync(read_source, self.project.root / path) or "").split("\n")
        new = [line.strip() for line in added.split("\n")[:2000] if len(line.strip()) > 3]
        notes = []
        for one in found.anomalies:
            code = "".join(lines[one.line - 1 : one.line]).strip()
            # An edit that only takes something away can break a pair, and the line at fault is then not in it.
            if not new or any(line in code or code in line for line in new):
                rule = f"{plain(one.message, 220)}, as in {plain(''.join(one.examples[:1]))}"
                text = f"{plain(path)}:{one.line} breaks a pattern of this project: {rule}."
                notes.append(Note(f"pattern {path} {one.pattern_id} {code[:80]}", text, "pattern"))
        return notes[:MOST_NOTES]
