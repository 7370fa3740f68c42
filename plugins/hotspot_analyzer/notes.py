"""Tells an agent that it stops with only one of two files which nearly always change together."""

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.code import CoupledFile, DescribeFile
from vagus.text import plain

#: A pair is strong if each file's next commit is this likely to hold the other. Where that is true of only one of
#: them, the other is merely a busy file.
LEAST_ODDS = 0.8
LEAST_COMMITS = 4
MOST_FILES, MOST_NOTES = 20, 2


class PartnerNotes(Actor):
    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment != "stop":
            return ()
        notes = []
        for path in list(query.edited)[-MOST_FILES:]:
            for partner in await self._strong_partners(path):
                if await self._is_left_behind(partner.file, path, query):
                    habit = f"{partner.commits} of its last {_all_commits(partner)} commits"
                    text = f"You changed {plain(path)} but not {plain(partner.file)}, which changed in {habit}."
                    key = f"hold partner {partner.file}"
                    notes.append(Note(key, text, "partner", 70, hold=True, files=(partner.file,)))
        return tuple(notes[:MOST_NOTES])

    async def _strong_partners(self, path: str) -> list[CoupledFile]:
        facts = await self.try_ask(DescribeFile(path))
        return [other for other in facts.coupled if _is_strong(other)] if facts else []

    async def _is_left_behind(self, partner: str, path: str, query: GatherNotes) -> bool:
        if partner in query.edited or path not in [other.file for other in await self._strong_partners(partner)]:
            return False
        listed = await self.try_ask(ListChanges(after=query.edited[path] - 1, paths=(path, partner), detail=True))
        return listed is None or not any(one.path == partner or one.cosmetic for one in listed.changes)


def _all_commits(partner: CoupledFile) -> int:
    return round(partner.commits / partner.share)


def _is_strong(partner: CoupledFile) -> bool:
    """By Laplace's rule of succession, so that 4 commits of 5 count for less than 40 of 50."""
    odds = (partner.commits + 1) / (_all_commits(partner) + 2)
    return partner.commits >= LEAST_COMMITS and odds >= LEAST_ODDS
