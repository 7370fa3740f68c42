"""What the other plugins know about a file or a prompt. Each adds its notes when it can; a slow one adds none."""

from collections.abc import Collection, Sequence

import trio

from vagus import Actor
from vagus.bus.topics.code import CheckPatterns, DescribeFile, DetectBoundary
from vagus.bus.topics.index import ReadIntent
from vagus.bus.topics.lessons import RecallLessons
from vagus.plugins.briefing.memory import Note
from vagus.plugins.briefing.wording import lesson_line, listed
from vagus.plugins.toolkit.source.syntax import read_source
from vagus.text import counted, plain

#: A top hotspot is among this many, or among the top tenth if that is fewer. One change is no habit.
TOP_HOTSPOTS, FEWEST_TOP = 10, 3
LEAST_COMMITS, LEAST_COMPLEXITY = 3, 3
MOST_NOTES = 2
MOST_FILES = 3
#: The model is never waited for longer. Its first load goes on in the background.
MODEL_SECONDS = 0.25


class Notes:
    """Lower ranks come first in the briefing."""

    def __init__(self, asker: Actor) -> None:
        self._asker = asker
        self._found: list[tuple[int, Note]] = []

    def in_order(self) -> list[Note]:
        return [note for _, note in sorted(self._found, key=lambda pair: pair[0])]

    def _add(self, rank: int, key: str, text: str) -> None:
        self._found.append((rank, Note(key, text)))

    async def boundary(self, path: str) -> None:
        found = await self._asker.try_ask(DetectBoundary(path))
        if found and found.type in ("generated", "library"):
            fate = "the next build" if found.type == "generated" else "the next install or upgrade"
            text = (
                f"{plain(path)} is {found.type} code (rule {plain(found.matched_rule, 60)}), so {fate} may undo "
                "an edit."
            )
            self._add(0, f"boundary {path}", text)

    async def lessons(self, path: str) -> None:
        await self._recall(RecallLessons(files=(path,), limit=MOST_NOTES, unasked=True, patience=0))

    async def history(self, path: str, edited: Collection[str] | None) -> None:
        """Files that usually change too are named only after the edit, when `edited` is given."""
        facts = await self._asker.try_ask(DescribeFile(path))
        if facts is None:
            return
        is_top = facts.rank and facts.rank <= min(TOP_HOTSPOTS, max(FEWEST_TOP, facts.ranked // 10))
        if is_top and facts.frequency >= LEAST_COMMITS and facts.complexity >= LEAST_COMPLEXITY:
            figures = f"{counted(facts.frequency, 'recent commit')}, complexity {facts.complexity}"
            self._add(3, f"hotspot {path}", f"{plain(path)} is hotspot {facts.rank} of {facts.ranked} ({figures}).")
        if edited is not None and (others := [other.file for other in facts.coupled if other.file not in edited]):
            self._add(
                4, f"coupled {path}", f"{plain(path)} usually changes with {listed(others)}, which you have not edited."
            )

    async def patterns(self, path: str, added: str) -> None:
        found = await self._asker.try_ask(CheckPatterns(path))
        if not (found and found.anomalies):
            return
        lines = (await trio.to_thread.run_sync(read_source, self._asker.project.root / path) or "").split("\n")
        new = [line.strip() for line in added.split("\n")[:2000] if len(line.strip()) > 3]
        coded = [(one, "".join(lines[one.line - 1 : one.line]).strip()) for one in found.anomalies]
        # An edit that only takes something away can break a pair, and the line at fault is then not in it.
        ours = [(one, code) for one, code in coded if not new or any(line in code or code in line for line in new)]
        for one, code in ours[:MOST_NOTES]:
            text = (
                f"{plain(path)}:{one.line} breaks a pattern of this project: {plain(one.message, 220)}, as in "
                f"{listed(one.examples[:1])}."
            )
            self._add(2, f"pattern {path} {one.pattern_id} {code[:80]}", text)

    async def prompt(self, text: str, earlier: Sequence[str], edited: Sequence[str]) -> None:
        intent = await self._asker.try_ask(ReadIntent(text, tuple(earlier), tuple(edited)), timeout=MODEL_SECONDS)
        if intent and intent.small_talk:
            return
        files = [file for file in intent.files if file.path not in edited][:MOST_FILES] if intent else []
        for file in files:
            place = f"{plain(file.path)}{f':{file.line}' if file.line else ''}"
            self._add(5, f"file {file.path}", f"Likely relevant: {place} ({plain(file.reason, 80)}).")
        if text.strip():
            sure = tuple(file.path for file in files if not file.reason.startswith("matches"))
            await self._recall(RecallLessons(text[:4000], sure, limit=MOST_NOTES, unasked=True, patience=MODEL_SECONDS))

    async def _recall(self, query: RecallLessons) -> None:
        recalled = await self._asker.try_ask(query)
        for lesson in recalled.lessons if recalled else ():
            self._add(1, f"lesson {lesson.file}", lesson_line(lesson.decision, lesson.file))
