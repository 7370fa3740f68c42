"""Says that a turn changed only one of two files which nearly always change together. A habit holds no stop."""

import trio

from vagus import Actor, answers
from vagus.bus.topics.briefing import GatherNotes, Note
from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.code import CoupledFile, DescribeFile, FileFacts
from vagus.plugins.toolkit.repository.git import differs_from_head
from vagus.text import plain

#: A pair is strong if each file's next commit is this likely to hold the other. Where that is true of only one of
#: them, the other is merely a busy file.
LEAST_ODDS = 0.8
LEAST_COMMITS = 4
MOST_FILES, MOST_NOTES = 20, 2


class PartnerNotes(Actor):
    """The person hears at the stop, and the agent with the next prompt. Sooner, it may be about to change the other."""

    @answers(GatherNotes)
    async def notes(self, query: GatherNotes) -> tuple[Note, ...]:
        if query.moment not in ("stop", "prompt"):
            return ()
        at_stop, notes = query.moment == "stop", []
        for path in list(query.edited)[-MOST_FILES:]:
            shown, told = f"partner of {path} shown", f"partner of {path} told"
            is_due = shown not in query.heard if at_stop else shown in query.heard and told not in query.heard
            if is_due and (partner := await self._left_behind(path, query)):
                habit = f"{partner.commits} of its last {_all_commits(partner)} commits"
                text = f"{plain(path)} has changed but not {plain(partner.file)}, which changed in {habit}."
                key = shown if at_stop else told
                notes.append(Note(key, text, "partner", 70, for_person=at_stop, keep=False, files=(partner.file,)))
        return tuple(notes[:MOST_NOTES])

    async def _left_behind(self, path: str, query: GatherNotes) -> CoupledFile | None:
        facts = await self.try_ask(DescribeFile(path))
        if facts is None:
            return None
        for partner in _strong_partners(facts):
            other = await self.try_ask(DescribeFile(partner.file))
            is_mutual = other is not None and path in [one.file for one in _strong_partners(other)]
            if other and is_mutual and await self._is_only_the_first_changed(facts, other, query):
                return partner
        return None

    async def _is_only_the_first_changed(self, first: FileFacts, second: FileFacts, query: GatherNotes) -> bool:
        if second.file in query.edited or _was_committed_later(second, first):
            return False
        since_the_edit = ListChanges(after=query.edited[first.file] - 1, paths=(first.file, second.file), detail=True)
        listed = await self.try_ask(since_the_edit)
        if listed and any(one.path == second.file or one.cosmetic for one in listed.changes):
            return False
        return not await trio.to_thread.run_sync(differs_from_head, self.project.root, second.file)


def _strong_partners(facts: FileFacts) -> list[CoupledFile]:
    return [other for other in facts.coupled if _is_strong(other)]


def _was_committed_later(one: FileFacts, other: FileFacts) -> bool:
    """Then a change to the other only catches up with it."""
    if one.last_commit is None or other.last_commit is None:
        return False
    return one.last_commit.id != other.last_commit.id and one.last_commit.time >= other.last_commit.time


def _all_commits(partner: CoupledFile) -> int:
    return round(partner.commits / partner.share)


def _is_strong(partner: CoupledFile) -> bool:
    """By Laplace's rule of succession, so that 4 commits of 5 count for less than 40 of 50."""
    odds = (partner.commits + 1) / (_all_commits(partner) + 2)
    return partner.commits >= LEAST_COMMITS and odds >= LEAST_ODDS
