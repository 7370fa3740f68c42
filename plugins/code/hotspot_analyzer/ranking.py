"""Puts files in order of frequency times complexity, and keeps that order until something changes."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import trio

from vagus import Actor
from vagus.bus.topics.sentences import Wording, say
from vagus.bus.topics.syntax import Outline, ParseFiles
from vagus.plugins.code.hotspot_analyzer.history import DAY, History, read_history
from vagus.plugins.code.hotspot_analyzer.weights import Weights, read_weights
from vagus.plugins.code.shared.languages import Languages, unparsed_warnings
from vagus.plugins.toolkit.repository.own_code import NOT_OURS, boundaries_of, parse_files, role_of
from vagus.plugins.toolkit.repository.project_files import (
    ProjectFile,
    is_under,
    list_files,
    refuse_home_folder,
    stat_files,
)

_PAGE_SOURCE = re.compile(r"\.(?:html?|css|s[ac]ss|less)$", re.IGNORECASE)
#: Such as .github/ and .husky/, which hold tools' scripts.
_HIDDEN_FOLDER = re.compile(r"(?:^|/)\.[^/]+/")


class Selection(NamedTuple):
    """Which files are ranked, over how many days."""

    folder: str = ""
    days: int = 30
    everything: bool = False


@dataclass
class Survey:
    """All that a ranking depends on and that is quick to look at."""

    selection: Selection
    history: History
    weights: Weights
    commits: int
    frequency: Counter[str]
    changed: list[ProjectFile]
    warnings: list[Wording]


@dataclass
class Measured:
    outlines: dict[str, Outline]
    #: Why some of them count as 1.
    problems: dict[str, Wording]
    warnings: tuple[Wording, ...]


@dataclass
class Ranking:
    survey: Survey
    #: Best first.
    outlines: dict[str, Outline]
    warnings: tuple[Wording, ...]
    #: Whether it also holds the files that did not change.
    is_whole: bool


class Ranker:
    def __init__(self, owner: Actor, languages: Languages) -> None:
        self._owner = owner
        self._root = owner.project.root
        self._languages = languages
        self._turn = trio.Lock()
        self._history: History | None = None
        self._kept: Ranking | None = None
        #: How often we were told of changes. Until the first time, nobody may be watching, so nothing is kept.
        self._changes = 0

    def forget(self) -> None:
        self._kept = None
        self._changes += 1

    async def rank(self, selection: Selection, wanted: int) -> Ranking:
        """Files that did not change score 0, so they are measured only if fewer than `wanted` did change."""
        async with self._turn:
            changes = self._changes
            survey = await trio.to_thread.run_sync(self._survey, selection)
            kept = self._kept
            if kept and kept.survey == survey and (kept.is_whole or _is_enough(survey, kept.outlines, wanted)):
                return kept
            measured = await self._measure_selected(selection, survey.changed)
            is_whole = not _is_enough(survey, measured.outlines, wanted)
            if is_whole:
                measured = await self._measure_selected(
                    selection, await trio.to_thread.run_sync(list_files, self._root)
                )
            ranking = _in_order(survey, measured, is_whole)
            if changes and changes == self._changes:
                self._kept = ranking
            return ranking

    async def measure(self, paths: Iterable[str], left_out: tuple[str, ...] = NOT_OURS) -> Measured:
        """``left_out`` names types of boundary. Binary files are left out too."""
        asked = list(paths)
        types, warnings = await boundaries_of(self._owner, asked) if left_out else ({}, ())
        own = tuple(path for path in asked if types.get(path) not in left_out)
        parsed = await parse_files(self._owner, ParseFiles(own, "outline", "Measuring complexity"))
        outlines = {path: file.outline or Outline() for path, file in parsed.items()}
        return Measured(outlines, {path: file.problem for path, file in parsed.items() if file.problem}, warnings)

    def _survey(self, selection: Selection) -> Survey:
        refuse_home_folder(self._root)
        now = self._owner.now()
        since = now - selection.days * DAY
        weights, warnings = read_weights(self._root)
        self._history = history = read_history(self._root, since, self._history)
        commits = history.window(since)
        frequency = Counter(file for commit in commits for file in commit.files if is_under(file, selection.folder))
        changed = list(stat_files(self._root, frequency))
        warnings = history.warnings(now, selection.days) + warnings
        return Survey(selection, history, weights, len(commits), frequency, changed, warnings)

    async def _measure_selected(self, selection: Selection, files: list[ProjectFile]) -> Measured:
        paths = [file.path for file in files if is_under(file.path, selection.folder)]
        if selection.everything:
            return await self.measure(paths)
        return await self.measure(filter(self.is_source, paths), (*NOT_OURS, "config"))

    def is_source(self, path: str) -> bool:
        is_code = self._languages.is_code(path) or bool(_PAGE_SOURCE.search(path))
        return is_code and role_of(path) == "source" and not _HIDDEN_FOLDER.search(path)


def _is_enough(survey: Survey, outlines: dict[str, Outline], wanted: int) -> bool:
    """With an exponent of 0 for frequency, any file may come first."""
    return not wanted or (len(outlines) >= wanted and survey.weights.frequency > 0)


def _in_order(survey: Survey, measured: Measured, is_whole: bool) -> Ranking:
    def order(path: str) -> tuple[float, float, int, str]:
        complexity = measured.outlines[path].complexity
        score = survey.weights.score(survey.frequency[path], complexity)
        past_score = survey.weights.score(survey.history.count(path), complexity)
        return -score, -past_score, -complexity, path

    paths = sorted(measured.outlines, key=order)
    problems = {path: measured.problems[path] for path in paths if path in measured.problems}
    consequence = say("unparsed.rank_low", "their complexity counts as 1 and they may rank too low")
    unparsed = unparsed_warnings(problems, consequence)
    outlines = {path: measured.outlines[path] for path in paths}
    return Ranking(survey, outlines, (*survey.warnings, *measured.warnings, *unparsed), is_whole)
