import trio

from vagus import Actor, Flusher, Job, Refused, answers, on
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
from vagus.bus.topics.sentences import coded
from vagus.bus.topics.syntax import Outline
from vagus.plugins.code.hotspot_analyzer.history import History
from vagus.plugins.code.hotspot_analyzer.ranking import Ranker, Ranking, Selection
from vagus.plugins.code.shared.features import FEATURE_DISABLED, disabled_message, is_enabled
from vagus.plugins.code.shared.languages import NO_PARSER, Languages, unparsed_warnings
from vagus.plugins.toolkit.repository.own_code import (
    NOT_OURS,
    boundaries_of,
    is_worth_watching,
)
from vagus.plugins.toolkit.repository.project_files import (
    existing_path,
    is_under,
    list_files,
    relative_path,
    stat_files,
)

#: Files often change in bursts, so the ranking is made again this long after the first.
RERANK_SECONDS = 2.0


class HotspotAnalyzer(Actor):
    async def start(self) -> None:
        self._languages = Languages(self.provided("languages"))
        self._ranker = Ranker(self, self._languages)
        self._published: tuple[Hotspot, ...] = ()
        self._reranking = Flusher(self, RERANK_SECONDS, Job(self, self._rerank).request)
        if is_worth_watching(self):
            self._reranking.touch()

    @on(FilesChanged)
    def on_files(self, event: FilesChanged) -> None:
        self._ranker.forget()
        self._reranking.touch()

    async def _rerank(self) -> None:
        ranked = await self.rank_hotspots(RankHotspots())
        if ranked.hotspots != self._published:
            self._published = ranked.hotspots
            self.publish(HotspotsChanged(ranked.hotspots))

    @answers(RankHotspots)
    async def rank_hotspots(self, query: RankHotspots) -> Hotspots:
        if not is_enabled(self.project.root, "enhanced_hotspot"):
            message = disabled_message("enhanced_hotspot")
            return Hotspots(error=FEATURE_DISABLED, message=message.text, coded=coded(message))
        began, top = trio.current_time(), query.top_n or query.top
        folder = existing_path(self.project.root, query.path)
        # Whoever names a test or a folder of docs wants those ranked.
        sample = f"{folder}/a.c" if folder and (self.project.root / folder).is_dir() else folder
        everything = query.all or (bool(folder) and not self._ranker.is_source(sample))
        ranking = await self._ranker.rank(Selection(folder, query.days, everything), top)
        survey, paths = ranking.survey, list(ranking.outlines)[:top]
        coupled = await self._coupled(survey.history, paths)
        spots = [_hotspot(rank, path, ranking, coupled[path]) for rank, path in enumerate(paths, 1)]
        return Hotspots(
            hotspots=tuple(spots),
            days=query.days,
            commits=survey.commits,
            files=len(ranking.outlines),
            changed_files=sum(path in survey.frequency for path in ranking.outlines),
            duration_ms=round((trio.current_time() - began) * 1000),
            warnings=tuple(map(str, ranking.warnings)),
            coded=coded(*ranking.warnings),
        )

    @answers(MeasureComplexity)
    async def measure_complexity(self, query: MeasureComplexity) -> Complexity:
        path = existing_path(self.project.root, query.path)
        if (self.project.root / path).is_dir():
            return await self._measure_folder(path)
        measured, language = await self._ranker.measure([path], left_out=()), self._language_of(path)
        if language and path in measured.problems:
            raise Refused(f"{path} is not measured, because {measured.problems[path]}.")
        outline = measured.outlines.get(path, Outline())
        warnings = () if language else unparsed_warnings({path: NO_PARSER}, "its complexity counts as 1")
        return Complexity(path, outline.complexity, outline.functions, language, warnings=tuple(map(str, warnings)))

    async def _measure_folder(self, folder: str) -> Complexity:
        files = await trio.to_thread.run_sync(list_files, self.project.root)
        paths = [file.path for file in files if is_under(file.path, folder) and self._languages.is_code(file.path)]
        measured = await self._ranker.measure(paths)
        parts = [
            Complexity(path, outline.complexity, language=self._language_of(path))
            for path, outline in measured.outlines.items()
            if path not in measured.problems
        ]
        parts.sort(key=lambda part: -part.complexity)
        total = sum(part.complexity for part in parts)
        warnings = (*measured.warnings, *unparsed_warnings(measured.problems, "the total leaves them out"))
        return Complexity(folder or ".", max(total, 1), files=tuple(parts), warnings=tuple(map(str, warnings)))

    @answers(DescribeFile)
    async def describe_file(self, query: DescribeFile) -> FileFacts:
        path = relative_path(self.project.root, query.path)
        outline = (await self._ranker.measure([path], left_out=())).outlines.get(path, Outline())
        function = outline.function_at(query.line) if query.line else None
        if not is_enabled(self.project.root, "enhanced_hotspot"):
            return FileFacts(path, complexity=outline.complexity, function=function)
        ranking = await self._ranker.rank(Selection(), 0)
        history, frequency = ranking.survey.history, ranking.survey.frequency
        order = [file for file in ranking.outlines if file in frequency]
        commit = await trio.to_thread.run_sync(history.last_commit, self.project.root, path)
        return FileFacts(
            file=path,
            rank=order.index(path) + 1 if path in order else None,
            ranked=len(order),
            frequency=frequency[path],
            complexity=outline.complexity,
            coupled=(await self._coupled(history, [path]))[path],
            last_commit=LastCommit(commit.id, commit.time, commit.author, commit.message.partition("\n")[0])
            if commit
            else None,
            function=function,
        )

    async def _coupled(self, history: History, paths: list[str]) -> dict[str, tuple[CoupledFile, ...]]:
        partners = {other.file for path in paths for other in history.coupled(path, lambda file: True)}
        present = [file.path for file in stat_files(self.project.root, partners)]
        types, _ = await boundaries_of(self, present) if present else ({}, ())
        own = {path for path in present if types.get(path) not in NOT_OURS}
        return {path: history.coupled(path, own.__contains__) for path in paths}

    def _language_of(self, path: str) -> str | None:
        language = self._languages.of(path)
        return language.name if language else None


def _hotspot(rank: int, path: str, ranking: Ranking, coupled: tuple[CoupledFile, ...]) -> Hotspot:
    survey, outline = ranking.survey, ranking.outlines[path]
    score = survey.weights.score(survey.frequency[path], outline.complexity)
    worst = max(outline.functions, key=lambda function: function.complexity, default=None)
    return Hotspot(
        rank, path, score, survey.frequency[path], outline.complexity, worst, coupled, survey.history.count(path)
    )
