"""Tells an agent what history says of a file that it edits."""

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.code import DescribeFile, FileFacts
from vagus.text import counted, plain

#: A top hotspot is among this many, or among the top tenth if that is fewer. One change is no habit.
TOP_HOTSPOTS, FEWEST_TOP = 10, 3
LEAST_COMMITS, LEAST_COMPLEXITY = 3, 3
MOST_FILES = 3


class HistoryNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        notes = []
        for path in query.files[:MOST_FILES]:
            facts = await self.try_ask(DescribeFile(path)) or FileFacts(path)
            if _is_top(facts):
                figures = f"{counted(facts.frequency, 'recent commit')}, complexity {facts.complexity}"
                text = f"{plain(path)} is hotspot {facts.rank} of {facts.ranked} ({figures})."
                notes.append(Note(f"hotspot {path}", text, "hotspot", 60))
            partners = [plain(other.file) for other in facts.coupled if other.file not in query.edited]
            if partners and query.moment == "after_tool":
                text = f"{plain(path)} usually changes with {', '.join(partners[:2])}, which you have not edited."
                notes.append(Note(f"coupled {path}", text, "partner", 70))
        return tuple(notes)


def _is_top(facts: FileFacts) -> bool:
    if not facts.rank or facts.rank > min(TOP_HOTSPOTS, max(FEWEST_TOP, facts.ranked // 10)):
        return False
    return facts.frequency >= LEAST_COMMITS and facts.complexity >= LEAST_COMPLEXITY
