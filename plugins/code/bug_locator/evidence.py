"""Each kind of evidence for a file, from 0 to 1, and how they are weighed into odds. No I/O."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from vagus.bus.topics.index import Callee, FunctionMatch, FunctionMatches, Symbol
from vagus.plugins.code.bug_locator.history import History
from vagus.plugins.code.bug_locator.report import Report, pairs_of, runs_of
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.toolkit.repository.git import Commit
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.search.ranking import tokenize
from vagus.text import quoted

#: Log-odds for a full measure of each. docs/performance.md says how they were fitted.
WEIGHTS = {
    "function": 1.3,
    "functions": 1.8,
    "title": 1.2,
    "title_in_function": 1.35,
    "phrase": 1.65,
    "quote": 2.0,
    "frame": 1.1,
    "named": 2.1,
    "called": 0.4,
    "similar": 2.3,
    "recent": 1.7,
    "not_source": -2.5,
    "not_code": -1.8,
}
#: The log-odds that the bug is in none of the suspects.
ELSEWHERE = 4.6

#: Evidence is measured against the best of its kind plus this, so that the best of a poor lot is not a full measure.
DOUBT = {
    "function": 2.0,
    "functions": 2.0,
    "title": 1.0,
    "title_in_function": 1.0,
    "phrase": 1.0,
    "quote": 1.0,
    "called": 0.5,
    "similar": 0.0,
}
#: A file is also judged by so many of its functions together.
BEST_FUNCTIONS = 3
#: Each frame further out is this much as suspect as the one before.
OUTER_FRAME = 0.5
#: Calls are followed from so many of the best functions, and bring in so many files that match no word.
LEADS, CALLED_FILES = 10, 5
#: In choosing a file's function, what it is worth to be called, against a full match of words.
POINTED_AT = 0.3
#: Evidence worth less than this, in log-odds, is not given as a reason.
WORTH_SAYING, MOST_REASONS = 0.5, 4


@dataclass
class Suspect:
    path: str
    parts: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    #: How much speaks for each of its functions, and their lines. None stands for the lines outside any.
    functions: dict[str | None, float] = field(default_factory=dict)
    lines: dict[str | None, tuple[int, int]] = field(default_factory=dict)

    @property
    def score(self) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.parts.items())

    def add(self, name: str, value: float, reason: str = "") -> None:
        if value > self.parts.get(name, 0):
            self.parts[name] = value
            self.reasons[name] = reason or self.reasons.get(name, "")

    def point_at(self, function: str | None, lines: tuple[int, int], worth: float) -> None:
        self.functions[function] = self.functions.get(function, 0) + worth
        self.lines.setdefault(function, lines)

    def likeliest_function(self) -> tuple[str | None, tuple[int, int]]:
        name = max(self.functions, key=self.functions.__getitem__, default=None)
        return name, self.lines.get(name, (1, 1))

    def telling_reasons(self) -> list[str]:
        """The weightiest first."""
        worth = {name: WEIGHTS[name] * self.parts[name] for name, reason in self.reasons.items() if reason}
        names = sorted(worth, key=lambda name: -worth[name])[:MOST_REASONS]
        return [self.reasons[name] for name in names if name == names[0] or worth[name] >= WORTH_SAYING]


@dataclass(frozen=True)
class Frame:
    """A frame of the project's code. `depth` counts the source files further in."""

    path: str
    line: int
    function: str | None
    symbol: Symbol | None
    depth: int
    #: Less than 1 if its path could mean other files too.
    share: float


class Suspects(dict[str, Suspect]):
    def __init__(self, languages: Languages) -> None:
        self._languages = languages

    def __missing__(self, path: str) -> Suspect:
        self[path] = suspect = Suspect(path)
        suspect.add("not_source", role_of(path) != "source")
        suspect.add("not_code", not self._languages.is_code(path))
        return suspect

    def add_relative(self, name: str, scores: Mapping[str, float], reasons: Mapping[str, str]) -> None:
        best = max(scores.values(), default=0) + DOUBT[name] or 1
        for path, score in scores.items():
            self[path].add(name, score / best, reasons.get(path, ""))

    def with_odds(self) -> list[tuple[Suspect, float]]:
        """The likeliest first. The odds leave room for the bug to be elsewhere."""
        total = math.exp(ELSEWHERE) + sum(math.exp(one.score) for one in self.values())
        ranked = sorted(self.values(), key=lambda one: (-one.score, one.path))
        return [(one, math.exp(one.score) / total) for one in ranked]


def weigh_functions(suspects: Suspects, report: Report, matches: FunctionMatches) -> None:
    """A file is as suspect as its best functions."""
    by_file: dict[str, list[FunctionMatch]] = defaultdict(list)
    for one in matches.functions:
        by_file[one.path].append(one)
        if one.symbol not in suspects[one.path].functions:
            suspects[one.path].point_at(one.symbol, one.line_range, one.score / (matches.functions[0].score or 1))
    # A term is a stem, so a reason names the shortest word of the report that has it.
    spelt = {term: word for word in sorted(sorted(report.words), key=len, reverse=True) for term in tokenize(word)}
    reasons = {}
    for path, terms in matches.files.items():
        held = terms.keys() & by_file[path][0].terms.split()
        telling = sorted(held, key=lambda term: (-terms[term] * report.terms[term], term))[:4]
        words = ", ".join(dict.fromkeys(spelt.get(term, term) for term in telling))
        reasons[path] = f"matches {words}" if words else "its path has words of the report"
    together = {path: sum(one.score for one in found[:BEST_FUNCTIONS]) for path, found in by_file.items()}
    suspects.add_relative("function", {path: found[0].score for path, found in by_file.items()}, reasons)
    suspects.add_relative("functions", together, {})


def weigh_title(suspects: Suspects, report: Report, matches: FunctionMatches) -> None:
    """The title's words in a whole file, and together in one of its functions."""

    def score(path: str, held: Iterable[str]) -> float:
        return sum(matches.files[path].get(term, 0) * report.title_terms[term] for term in held)

    in_a_function: dict[str, float] = defaultdict(float)
    for one in matches.functions:
        held = report.title_terms.keys() & one.terms.split()
        in_a_function[one.path] = max(in_a_function[one.path], score(one.path, held))
    suspects.add_relative("title", {path: score(path, report.title_terms) for path in matches.files}, {})
    suspects.add_relative("title_in_function", in_a_function, {})


def weigh_quotes(suspects: Suspects, report: Report, functions: Sequence[FunctionMatch]) -> None:
    """Words that stand in a row both in the report and in a file, and in few other files: a message, or a name."""
    kinds = (("quote", report.quotes, runs_of, "has a phrase of the report"), ("phrase", report.phrases, pairs_of, ""))
    for name, wanted, cut_up, reason in kinds:
        holders: dict[tuple[str, ...], set[str]] = defaultdict(set)
        for one in functions:
            for run in wanted.intersection(cut_up(one.terms.split())):
                holders[run].add(one.path)
        scores: dict[str, float] = defaultdict(float)
        for paths in holders.values():
            for path in paths:
                scores[path] += 1 / len(paths)
        suspects.add_relative(name, scores, dict.fromkeys(scores, reason))


def weigh_frames(suspects: Suspects, report: Report, frames: Sequence[Frame]) -> None:
    """The innermost frame counts as a perfect match, and where there is only a trace, as one in every respect."""
    implied = DOUBT.keys() - {"called"} if report.is_only_a_trace else {"function", "functions"}
    for frame in frames:
        suspect, strength = suspects[frame.path], frame.share * OUTER_FRAME**frame.depth
        place = "a frame" if frame.depth else "the innermost frame"
        suspect.add("frame", strength, f"line {frame.line} is {place} of the project's code")
        if symbol := frame.symbol:
            suspect.lines[symbol.name] = (symbol.line, symbol.end_line)
        suspect.point_at(symbol.name if symbol else frame.function, (frame.line, frame.line), 2 * strength)
        for name in implied if frame.depth == 0 else ():
            suspect.add(name, frame.share)


def named_symbols(report: Report, symbols: Iterable[Symbol]) -> dict[Symbol, float]:
    """A name's weight is shared among its definitions, or among those whose class the report names too."""
    by_name = defaultdict(list)
    for symbol in symbols:
        if symbol.role == "source" and symbol.kind != "field":
            by_name[symbol.name.rpartition(".")[2]].append(symbol)
    found: dict[Symbol, float] = {}
    for name, alike in by_name.items():
        meant = [one for one in alike if one.name.rpartition(".")[0] in report.words] or alike
        found |= dict.fromkeys(meant, report.names.get(name, 0) / len(meant))
    return found


def leads(
    named: Mapping[Symbol, float], frames: Iterable[Frame], functions: Sequence[FunctionMatch]
) -> dict[str, float]:
    """The functions that the report points at, by id, and how strongly."""
    found: dict[str, float] = {}
    for one in functions[:LEADS]:
        found.setdefault(f"{one.path}::{one.symbol}", (one.score / (functions[0].score or 1)) ** 2)
    pointed = [(symbol, weight / 2) for symbol, weight in named.items() if weight >= 1 / 4]
    pointed += [(frame.symbol, frame.share * OUTER_FRAME**frame.depth) for frame in frames if frame.symbol]
    for symbol, strength in pointed:
        id_ = f"{symbol.path}::{symbol.name}"
        found[id_] = found.get(id_, 0) + strength
    return found


def passed_on(callers: Mapping[str, float], callees: Sequence[Callee]) -> list[tuple[Callee, float]]:
    """Suspicion passes down a call: less from a function that calls many, and less to one that many call."""
    fan_out = Counter(one.caller for one in callees)
    shares = [(one, callers[one.caller] / math.sqrt(fan_out[one.caller] * one.callers)) for one in callees]
    return sorted((pair for pair in shares if pair[0].symbol.role == "source"), key=lambda pair: -pair[1])


def weigh_calls(suspects: Suspects, calls: Iterable[tuple[Callee, float]]) -> None:
    """Calls within a file say which of its functions to suspect, but nothing about the file."""
    scores: dict[str, float] = defaultdict(float)
    reasons: dict[str, str] = {}
    newcomers = 0
    for callee, share in calls:
        symbol, (file, _, caller) = callee.symbol, callee.caller.rpartition("::")
        if symbol.path not in suspects and (newcomers := newcomers + 1) > CALLED_FILES:
            continue
        suspects[symbol.path].point_at(symbol.name, (symbol.line, symbol.end_line), POINTED_AT * min(share, 1))
        if symbol.path != file:
            scores[symbol.path] += share
            reasons.setdefault(symbol.path, f"{symbol.name} is used by {caller} in {file}")
    suspects.add_relative("called", scores, reasons)


def weigh_history(suspects: Suspects, history: History, similar: Mapping[str, tuple[float, Commit]]) -> None:
    scores, reasons = {}, {}
    for path, suspect in suspects.items():
        suspect.add("recent", history.recent.get(path, 0), "changed lately")
        if path in similar:
            scores[path], commit = similar[path]
            subject = commit.message.partition("\n")[0]
            reasons[path] = f"changed by the similar commit {commit.id[:7]} {quoted(subject, 60)}"
    suspects.add_relative("similar", scores, reasons)
