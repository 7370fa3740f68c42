"""Tells an agent that lines which it wrote break one of the project's patterns."""

import re

import trio

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.changes import Change, ListChanges
from vagus.bus.topics.code import Anomaly, CheckPatterns
from vagus.plugins.toolkit.source.files import read_source
from vagus.text import mask_secrets, plain, quoted

MOST_FILES, MOST_NOTES = 3, 2

_MISSING_CALL = re.compile(r"No (\S+\()\)")


class PatternNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        files = query.files[:MOST_FILES] if query.moment == "after_tool" else ()
        return tuple([note for path in files for note in await self._departures(path, query)])

    async def _departures(self, path: str, query: GatherNotes) -> list[Note]:
        found = await self.try_ask(CheckPatterns(path))
        if not (found and found.anomalies):
            return []
        lines = (await trio.to_thread.run_sync(read_source, self.project.root / path) or "").split("\n")
        listed = await self.try_ask(ListChanges(conversation=query.conversation, paths=(path,), detail=True))
        change = next((one for one in listed.changes if one.diff), None) if listed else None
        added = {line.strip() for line in query.added.split("\n")} - {""}
        notes = []
        for one in found.anomalies:
            code = "".join(lines[one.line - 1 : one.line]).strip()
            is_own = _is_caused_by(change, one) if change else code in added
            if is_own:
                example = f", as in {plain(one.examples[0])}" if one.examples else ""
                text = f"{plain(path)}:{one.line} breaks a pattern of this project: {quoted(one.message)}{example}."
                key = f"pattern {path} {one.pattern_id} {mask_secrets(code)[:80]}"
                notes.append(Note(key, text, "pattern", files=(path,)))
        return notes[:MOST_NOTES]


def _is_caused_by(change: Change, anomaly: Anomaly) -> bool:
    """Taking the second call of a pair away is the one change that leaves the fault in another line."""
    missing = _MISSING_CALL.match(anomaly.message)
    removed = [line for line in change.diff.split("\n") if line.startswith("-")]
    return anomaly.line in change.lines or bool(missing and any(missing[1] in line for line in removed))
