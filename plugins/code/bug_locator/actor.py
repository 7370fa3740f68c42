import trio

from vagus import Actor, Refused, answers
from vagus.bus.topics.code import BugCandidate, BugLocations, LocateBug, RankHotspots
from vagus.codec import well_formed
from vagus.plugins.code.bug_locator.evidence import Suspect
from vagus.plugins.code.bug_locator.history import History
from vagus.plugins.code.bug_locator.investigation import investigate
from vagus.plugins.code.bug_locator.report import read_report
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.toolkit.repository.git import GitError, Repository, describe_repository, read_commits

SEARCHED_COMMITS = 3000
HOTSPOTS = 10


class BugLocator(Actor):
    _known: tuple[Repository, History] | None = None

    @answers(LocateBug)
    async def locate(self, query: LocateBug) -> BugLocations:
        if not query.error.strip():
            raise Refused("Describe the bug, or paste its stack trace.")
        report = await trio.to_thread.run_sync(read_report, well_formed(query.error))
        history, unread = await trio.to_thread.run_sync(self._read_history)
        suspects, warnings = await investigate(self, report, history, Languages(self.provided("languages")))
        hotspots = await self._hotspots()
        likeliest = suspects.with_odds()[: query.top_n]
        candidates = tuple(_candidate(one, odds, hotspots.get(one.path, 0.0)) for one, odds in likeliest)
        return BugLocations(candidates=candidates, warnings=(*unread, *warnings))

    async def _hotspots(self) -> dict[str, float]:
        """Each one's score, as a share of the highest."""
        ranked = await self.try_ask(RankHotspots(top=HOTSPOTS))
        spots = [spot for spot in ranked.hotspots if spot.score] if ranked else []
        return {spot.file: spot.score / spots[0].score for spot in spots}

    def _read_history(self) -> tuple[History, list[str]]:
        try:
            repository = describe_repository(self.project.root)
            if self._known is None or self._known[0] != repository:
                commits = read_commits(self.project.root, repository, limit=SEARCHED_COMMITS)
                self._known = (repository, History(commits))
        except GitError as error:
            return History(()), [f"Past fixes were not searched: {error}."]
        return self._known[1], []


def _candidate(suspect: Suspect, odds: float, hotspot_score: float) -> BugCandidate:
    def strongest(*names: str) -> float:
        return round(max(suspect.parts.get(name, 0.0) for name in names), 3)

    symbol, lines = suspect.likeliest_function()
    reasons = suspect.telling_reasons()
    if hotspot_score:
        reasons.append("a top hotspot")
    return BugCandidate(
        file_path=suspect.path,
        line_range=lines,
        confidence=round(odds, 3),
        reason="; ".join(reasons),
        symbol=symbol,
        is_hotspot=hotspot_score > 0,
        call_chain_score=strongest("frame", "called"),
        history_score=strongest("similar"),
        hotspot_score=round(hotspot_score, 3),
        error_pattern_score=strongest("function", "quote", "named"),
    )
