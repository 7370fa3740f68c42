import contextlib
from collections import Counter
from dataclasses import dataclass

import trio

from vagus import Actor, Flusher, Job, answers, on
from vagus.bus.topics.code import (
    Complexity,
    CoupledFile,
    DescribeFile,
    FileFacts,
    Hotspot,
    Hotspots,
    HotspotsChanged,
    LastCommit,
    MeasureComplexity,
    RankHotspots,
)
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.syntax import Outline, ParseFiles
from vagus.plugins.hotspot_analyzer.history import DAY, History, read_history
from vagus.plugins.hotspot_analyzer.weights import Weights, read_weights
from vagus.plugins.toolkit.repository.features import FEATURE_DISABLED, disabled_message, is_enabled
from vagus.plugins.toolkit.repository.git import GitError, last_commit
from vagus.plugins.toolkit.repository.own_code import (
    NOT_OURS,
    WARM_UP_SECONDS,
    boundaries_of,
    is_worth_watching,
    parse_files,
)
from vagus.plugins.toolkit.repository.project_files import (
    ProjectFile,
    existing_path,
    is_under,
    list_files,
    relative_path,
    stat_files,
)
from vagus.plugins.toolkit.source.languages import Languages

DEFAULT_DAYS = 30


@dataclass
class Ranking:
    history: History
    weights: Weights
    commits: int
    frequency: Counter[str]
    #: Best first.
    measures: dict[str, Outline]
    warnings: list[str]


class HotspotAnalyzer(Actor):
    async def start(self) -> None:
        self._languages = Languages(self.provided("languages"))
        self._history: History | None = None
        self._turn = trio.Lock()
        self._published: tuple[Hotspot, ...] = ()
        self._reranking = Flusher(self, WARM_UP_SECONDS, Job(self, self._rerank).request)
        if is_worth_watching(self):
            self._reranking.touch()

    @on(FilesChanged)
    def on_files(self, event: FilesChanged) -> None:
        self._reranking.touch()

    async def _rerank(self) -> None:
        ranked = await self.rank_hotspots(RankHotspots())
        if ranked.hotspots != self._published:
            self._published = ranked.hotspots
            self.publish(HotspotsChanged(ranked.hotspots))

    @answers(RankHotspots)
    async def rank_hotspots(self, query: RankHotspots) -> Hotspots:
        if not is_enabled(self.project.root, "enhanced_hotspot"):
            return Hotspots(error=FEATURE_DISABLED, message=disabled_message("enhanced_hotspot"))
        began, top = trio.current_time(), query.top_n or query.top
        ranking = await self._rank(existing_path(self.project.root, query.path), query.days, top)
        paths = list(ranking.measures)[:top]
        coupled = await self._coupled(ranking.history, paths)
        spots = []
        for rank, path in enumerate(paths, 1):
            frequency, measure = ranking.frequency[path], ranking.measures[path]
            score = ranking.weights.score(frequency, measure.complexity)
            worst = max(measure.functions, key=lambda function: function.complexity, default=None)
            spots.append(Hotspot(rank, path, score, frequency, measure.complexity, worst, coupled[path]))
        return Hotspots(
            hotspots=tuple(spots),
            days=query.days,
            commits=ranking.commits,
            files=len(ranking.measures),
            changed_files=sum(path in ranking.frequency for path in ranking.measures),
            duration_ms=round((trio.current_time() - began) * 1000),
            warnings=tuple(ranking.warnings),
        )

    @answers(MeasureComplexity)
    async def measure_complexity(self, query: MeasureComplexity) -> Complexity:
        root, path = self.project.root, existing_path(self.project.root, query.path)
        if (root / path).is_dir():
            files = await trio.to_thread.run_sync(list_files, root)
            wanted = [file for file in files if is_under(file.path, path) and self._language_of(file.path)]
            measures, warnings = await self._measure_own(wanted)
            parts = [
                Complexity(name, one.complexity, language=self._language_of(name)) for name, one in measures.items()
            ]
            parts.sort(key=lambda part: -part.complexity)
            total = sum(part.complexity for part in parts)
            return Complexity(path or ".", max(total, 1), files=tuple(parts), warnings=warnings)
        measure, language = await self._measure_one(path), self._language_of(path)
        notes = () if language else ("There is no parser for this kind of file, so its complexity counts as 1.",)
        return Complexity(path, measure.complexity, measure.functions, language, warnings=notes)

    @answers(DescribeFile)
    async def describe_file(self, query: DescribeFile) -> FileFacts:
        path = relative_path(self.project.root, query.path)
        measure = await self._measure_one(path)
        function = measure.function_at(query.line) if query.line else None
        if not is_enabled(self.project.root, "enhanced_hotspot"):
            return FileFacts(path, complexity=measure.complexity, function=function)
        ranking = await self._rank("", DEFAULT_DAYS, 0)
        history, order = ranking.history, list(ranking.measures)
        commit = history.last_commit(path)
        if commit is None and history.repository is not None:
            with contextlib.suppress(GitError):
                commit = await trio.to_thread.run_sync(last_commit, self.project.root, history.repository, path)
        return FileFacts(
            file=path,
            rank=order.index(path) + 1 if path in ranking.measures else None,
            ranked=len(order),
            frequency=ranking.frequency[path],
            complexity=measure.complexity,
            coupled=(await self._coupled(history, [path]))[path],
            last_commit=LastCommit(commit.id, commit.time, commit.author, commit.message.partition("\n")[0])
            if commit
            else None,
            function=function,
        )

    async def _rank(self, folder: str, days: int, wanted: int) -> Ranking:
        """Files that did not change score 0, so they are measured only if fewer than `wanted` did change."""
        root, now = self.project.root, self.now()

        def survey() -> tuple[Ranking, list[ProjectFile]]:
            weights, warnings = read_weights(root)
            self._history = history = read_history(root, now - days * DAY, self._history)
            commits = history.window(now - days * DAY)
            frequency = Counter(file for commit in commits for file in commit.files if is_under(file, folder))
            ranking = Ranking(history, weights, len(commits), frequency, {}, history.warnings(now, days) + warnings)
            return ranking, list(stat_files(root, frequency))

        async with self._turn:
            ranking, changed = await trio.to_thread.run_sync(survey)
            measures, warnings = await self._measure_own(changed)
            if len(measures) < wanted or (wanted and not ranking.weights.frequency):
                files = await trio.to_thread.run_sync(list_files, root)
                measures, warnings = await self._measure_own([file for file in files if is_under(file.path, folder)])

        def order(path: str) -> tuple[float, int, str]:
            complexity = measures[path].complexity
            return -ranking.weights.score(ranking.frequency[path], complexity), -complexity, path

        ranking.measures = {path: measures[path] for path in sorted(measures, key=order)}
        ranking.warnings += warnings
        return ranking

    async def _measure_own(self, files: list[ProjectFile]) -> tuple[dict[str, Outline], tuple[str, ...]]:
        types, warnings = await boundaries_of(self, [file.path for file in files])
        own = [file for file in files if types.get(file.path) not in NOT_OURS]
        return await self._measure([file.path for file in own]), warnings

    async def _measure_one(self, path: str) -> Outline:
        return (await self._measure([path])).get(path, Outline())

    async def _measure(self, paths: list[str]) -> dict[str, Outline]:
        parsed = await parse_files(self, ParseFiles(tuple(paths), "outline", "Measuring complexity"))
        return {path: file.outline or Outline() for path, file in parsed.items()}

    async def _coupled(self, history: History, paths: list[str]) -> dict[str, tuple[CoupledFile, ...]]:
        partners = {other.file for path in paths for other in history.coupled(path, lambda file: True)}
        present = [file.path for file in stat_files(self.project.root, partners)]
        types, _ = await boundaries_of(self, present) if present else ({}, ())
        own = {path for path in present if types.get(path) not in NOT_OURS}
        return {path: history.coupled(path, own.__contains__) for path in paths}

    def _language_of(self, path: str) -> str | None:
        language = self._languages.of(path)
        return language.name if language else None
