import math
from collections.abc import Sequence
from functools import partial
from urllib.parse import unquote

import trio

from vagus import Actor, Refused, answers
from vagus.bus.topics.code import BugCandidate, BugLocations, LocateBug, RankHotspots
from vagus.bus.topics.index import MAX_TEXT, FileMatch, FindSymbols, LinkFiles, MatchFiles
from vagus.plugins.bug_locator import evidence
from vagus.plugins.bug_locator.evidence import WEIGHTS, Past, Suspect, Suspects
from vagus.plugins.toolkit.repository.git import GitError, Repository, describe_repository, read_commits
from vagus.plugins.toolkit.repository.own_code import NOT_OURS, boundaries_of
from vagus.plugins.toolkit.repository.project_files import SKIPPED_FOLDERS, stat_files
from vagus.plugins.toolkit.search.mentions import code_names, file_names
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.languages import Languages
from vagus.plugins.toolkit.source.stacks import parse_stack

SEARCHED_COMMITS = 3000
MATCHED_FILES = 60
READ_FILES = 25
HEADLINE_WORDS = 12
MOST_FRAMES = 12
#: Each frame further out is this much as suspect as the one before.
OUTER_FRAME = 0.6
LEADS = 4
#: Evidence worth less than this, in log-odds, is not named as a reason.
WORTH_SAYING = 0.5


class BugLocator(Actor):
    _known: tuple[Repository, Past] | None = None

    @answers(LocateBug)
    async def locate(self, query: LocateBug) -> BugLocations:
        if not query.error.strip():
            raise Refused("Describe the bug, or paste its stack trace.")
        hot: set[str] = set()

        async def learn_hotspots() -> None:
            ranked = await self.try_ask(RankHotspots(top=10))
            hot.update(spot.file for spot in (ranked.hotspots if ranked else ()) if spot.score)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(learn_hotspots)
            suspects, warnings = await self.investigate(query.error[:MAX_TEXT])
        ranked = sorted(suspects, key=lambda one: (-one.score, one.path))
        total = sum(math.exp(one.score - ranked[0].score) for one in ranked)
        candidates = (
            _candidate(one, math.exp(one.score - ranked[0].score) / total, one.path in hot)
            for one in ranked[: query.top_n]
        )
        return BugLocations(candidates=tuple(candidates), warnings=tuple(warnings))

    async def investigate(self, text: str) -> tuple[list[Suspect], list[str]]:
        suspects = Suspects(Languages(self.provided("languages")))
        past, warnings = await trio.to_thread.run_sync(self._read_past)
        source = await self.try_ask(MatchFiles(text, MATCHED_FILES, ("source",)))
        others = await self.try_ask(MatchFiles(text, 10, ("test", "example", "data"), wait=False))
        if source is None or others is None:
            warnings.append("The code index is not available, so only frames and history were used.")
        evidence.weigh_words(suspects, text, [*(source.files if source else ()), *(others.files if others else ())])
        if source is not None:
            headline = await self.ask(
                MatchFiles(" ".join(text.split()[:HEADLINE_WORDS]), MATCHED_FILES, ("source",), False)
            )
            evidence.weigh_headline(suspects, headline.files)
            await trio.to_thread.run_sync(self._weigh_phrases, suspects, text, source.files[:READ_FILES])
        await self._weigh_mentions(suspects, text)
        similar = await trio.to_thread.run_sync(past.similar, text)
        suspects.include(file.path for file in stat_files(self.project.root, similar))
        evidence.weigh_past(suspects, past, similar)
        leads = {
            match.path: match.score / found.files[0].score
            for found in (source, others)
            if found
            for match in found.files[:LEADS]
            if match.score
        }
        frames = {path: one.parts["frame"] for path, one in suspects.items() if "frame" in one.parts}
        if linked := await self.try_ask(LinkFiles(tuple(leads | frames))):
            suspects.include(link.target for link in linked.links if link.origin in frames)
            evidence.weigh_links(suspects, leads | frames, linked.links)
        types, _ = await boundaries_of(self, list(suspects))
        return [one for path, one in suspects.items() if types.get(path) not in NOT_OURS], warnings

    def _weigh_phrases(self, suspects: Suspects, text: str, matches: Sequence[FileMatch]) -> None:
        evidence.weigh_phrases(
            suspects, text, {one.path: read_source(self.project.root / one.path) or "" for one in matches}
        )

    async def _weigh_mentions(self, suspects: Suspects, text: str) -> None:
        frames = [
            frame for frame in parse_stack(text) if SKIPPED_FOLDERS.isdisjoint(frame.url.replace("\\", "/").split("/"))
        ]
        strength = 1.0
        for frame in frames[:MOST_FRAMES]:
            paths = await self._files_meant(unquote(frame.url.partition("?")[0]))
            for path in paths:
                suspect = suspects[path]
                if "frame" not in suspect.parts:
                    around = await self.try_ask(FindSymbols(positions=((path, frame.line),), wait=False))
                    symbol = around.symbols[0] if around and around.symbols else None
                    suspect.symbol = symbol.name if symbol else frame.function
                    suspect.lines = (symbol.line, symbol.end_line) if symbol else (frame.line, frame.line)
                place = "the innermost frame" if strength == 1 else "a frame"
                suspect.add("frame", strength / len(paths), f"line {frame.line} is {place} of the project's code")
            strength *= OUTER_FRAME if paths else 1
        for name in [] if frames else file_names(text):
            for path in (paths := await self._files_meant(name)):
                suspects[path].add("named", 1 / len(paths), "named in the report")
        if defined := await self.try_ask(FindSymbols(tuple(code_names(text)), wait=False)):
            evidence.weigh_symbols(suspects, defined.symbols)

    async def _files_meant(self, given: str) -> list[str]:
        """A stack may come from another machine, so ever shorter ends of its path are tried."""
        parts = [part for part in given.replace("\\", "/").split("/") if part not in ("", ".", "..")][-12:]
        if any(part.startswith("python3") or part == "Lib" for part in parts[:-1]):  # the standard library
            return []
        ends = ["/".join(parts[start:]) for start in range(len(parts))]
        for file in stat_files(self.project.root, ends):
            return [file.path]
        for end in ends:
            if (found := await self.try_ask(FindSymbols(paths=(end,), wait=False))) and found.paths:
                return list(found.paths[:5])
        return []

    def _read_past(self) -> tuple[Past, list[str]]:
        try:
            repository = describe_repository(self.project.root)
            if self._known is None or self._known[0] != repository:
                read = partial(read_commits, self.project.root, repository, limit=SEARCHED_COMMITS)
                self._known = (repository, Past(read()))
        except GitError as error:
            return Past(()), [f"Past fixes were not searched: {error}."]
        return self._known[1], []


def _candidate(suspect: Suspect, confidence: float, is_hotspot: bool) -> BugCandidate:
    def strongest(*names: str) -> float:
        return round(min(1.0, max(suspect.parts.get(name, 0.0) for name in names)), 3)

    worth = {name: WEIGHTS[name] * value for name, value in suspect.parts.items() if suspect.reasons[name]}
    telling = sorted(worth, key=lambda name: -worth[name])
    said = [suspect.reasons[name] for at, name in enumerate(telling[:4]) if not at or worth[name] >= WORTH_SAYING]
    return BugCandidate(
        file_path=suspect.path,
        line_range=suspect.lines,
        confidence=round(confidence, 3),
        reason="; ".join(said + ["a top hotspot"] * is_hotspot) or "has words of the report",
        symbol=suspect.symbol,
        is_hotspot=is_hotspot,
        call_chain_score=strongest("frame", "tested", "linked"),
        history_score=strongest("similar"),
        hotspot_score=strongest("churn"),
        error_pattern_score=strongest("text", "passage", "symbol", "named"),
    )
