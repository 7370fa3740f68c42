"""Each kind of evidence for a file, from 0 to 1, and how they are weighed. No I/O."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from vagus.bus.topics.index import FileLink, FileMatch, Symbol
from vagus.plugins.toolkit.repository.git import Commit
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.search.ranking import STOP_WORDS, Bm25, query_terms, split_identifier, stem, tokenize
from vagus.plugins.toolkit.source.languages import Languages
from vagus.text import cut

#: Log-odds for a full measure of each. See docs/performance.md for how they were set.
WEIGHTS = {
    "frame": 20.0,
    "named": 6.0,
    "text": 1.5,
    "passage": 3.0,
    "headline": 2.3,
    "phrase": 2.6,
    "names": 0.6,
    "path": 1.8,
    "symbol": 3.0,
    "similar": 2.0,
    "churn": 0.5,
    "recent": 0.8,
    "tested": 0.2,
    "linked": 0.4,
    "not_source": -5.0,
    "not_code": -2.4,
}

#: A commit to more files is a sweep, and says nothing of any one of them.
LARGEST_COMMIT = 15
SIMILAR_COMMITS = 20
MESSAGE_CHARS = 600
PHRASE_CHARS = 600
#: How many commits back a change counts half as much, for churn and for recency.
CHURN_HALF_LIFE, RECENT_HALF_LIFE = 500, 30


@dataclass
class Suspect:
    path: str
    parts: dict[str, float] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    symbol: str | None = None
    lines: tuple[int, int] = (1, 1)

    @property
    def score(self) -> float:
        return sum(WEIGHTS[name] * value for name, value in self.parts.items())

    def add(self, name: str, value: float, reason: str = "") -> None:
        if value > self.parts.get(name, 0):
            self.parts[name] = value
            self.reasons[name] = reason


class Suspects(dict[str, Suspect]):
    def include(self, paths: Iterable[str]) -> None:
        for path in set(paths) - self.keys():
            self.__missing__(path)

    def __init__(self, languages: Languages) -> None:
        self._languages = languages

    def __missing__(self, path: str) -> Suspect:
        self[path] = suspect = Suspect(path)
        suspect.add("not_source", role_of(path) != "source")
        suspect.add("not_code", self._languages.of(path) is None)
        return suspect


class Past:
    """The project's commits, newest first, ready to be searched."""

    def __init__(self, commits: Iterable[Commit]) -> None:
        self.commits = [commit for commit in commits if len(commit.files) <= LARGEST_COMMIT]
        self._messages = Bm25({at: tokenize(one.message[:MESSAGE_CHARS]) for at, one in enumerate(self.commits)})
        self.churn: dict[str, float] = defaultdict(float)
        self.recent: dict[str, float] = {}
        for age, commit in enumerate(self.commits):
            for path in commit.files:
                self.churn[path] += 0.5 ** (age / CHURN_HALF_LIFE)
                self.recent.setdefault(path, 0.5 ** (age / RECENT_HALF_LIFE))

    def similar(self, text: str) -> dict[str, tuple[float, Commit]]:
        """The source files of the commits whose messages are most like this, each with its likest commit."""
        found: dict[str, tuple[float, Commit]] = {}
        for at, score in self._messages.rank(query_terms(text), SIMILAR_COMMITS):
            commit = self.commits[at]
            files = [path for path in commit.files if role_of(path) == "source"]
            for path in files:
                before, likest = found.get(path, (0.0, commit))
                found[path] = (before + score**2 / len(files), likest)
        return found


def weigh_words(suspects: Suspects, text: str, matches: Sequence[FileMatch]) -> None:
    # A term is a stem, so a reason names the shortest word of the report that has it.
    spelt = {term: word for word in sorted(re.findall(r"(?a)\w+", text), key=len)[::-1] for term in tokenize(word)}
    own = [match for match in matches if match.role == "source"] or matches
    best_text = max((match.text_score for match in own), default=0) or 1
    best_passage = max((match.passage_score for match in own), default=0) or 1
    for match in matches:
        suspect = suspects[match.path]
        suspect.symbol, suspect.lines = match.symbol, match.line_range
        suspect.add("text", min(match.text_score / best_text, 1.2))
        words = dict.fromkeys(spelt.get(term, term) for term in match.terms[:4])
        suspect.add("passage", min(match.passage_score / best_passage, 1.2), f"matches {', '.join(words)}")
        suspect.add("names", min(match.name_score / best_text, 1))
        suspect.add("path", min(match.path_score / best_text, 1), "its path has words of the report")


def weigh_headline(suspects: Suspects, matches: Sequence[FileMatch]) -> None:
    """A report's first words say what it is about; the rest may wander."""
    for match in matches:
        if match.path in suspects and match.score:
            suspects[match.path].add("headline", match.score / matches[0].score)


def weigh_phrases(suspects: Suspects, text: str, sources: Mapping[str, str]) -> None:
    """Words that stand side by side both in the report and in a file, and in few of the other files."""
    words = [word for word in map(stem, split_identifier(text[:PHRASE_CHARS])) if word not in STOP_WORDS]
    pairs = {
        pair: re.compile(rf"{re.escape(pair[0])}[a-z]{{0,5}}[\W_]{{0,3}}{re.escape(pair[1])}")
        for pair in pairwise(words)
    }
    scores: dict[str, float] = defaultdict(float)
    lowered = {path: source.lower() for path, source in sources.items()}
    for pattern in pairs.values():
        holders = [path for path, source in lowered.items() if pattern.search(source)]
        for path in holders:
            scores[path] += 1 / len(holders)
    for path, score in scores.items():
        suspects[path].add("phrase", score / (1 + max(scores.values())), "has phrases of the report")


def weigh_symbols(suspects: Suspects, symbols: Sequence[Symbol]) -> None:
    own = [symbol for symbol in symbols if symbol.role == "source" and symbol.kind != "field"]
    homes = Counter(symbol.name.rpartition(".")[2] for symbol in own)
    for symbol in own:
        suspects[symbol.path].add("symbol", 1 / homes[symbol.name.rpartition(".")[2]], f"defines {symbol.name}")


def weigh_past(suspects: Suspects, past: Past, similar: Mapping[str, tuple[float, Commit]]) -> None:
    best = max((score for score, _ in similar.values()), default=1)
    most = math.log1p(max((past.churn.get(path, 0) for path in suspects), default=0)) or 1
    for path, suspect in suspects.items():
        if path in similar:
            score, commit = similar[path]
            subject = cut(commit.message.partition("\n")[0], 60)
            suspect.add(
                "similar", math.sqrt(score / best), f'changed by the similar commit {commit.id[:7]} "{subject}"'
            )
        suspect.add("churn", math.log1p(past.churn.get(path, 0)) / most, "changes often")
        suspect.add("recent", past.recent.get(path, 0), "changed lately")


def weigh_links(suspects: Suspects, leads: Mapping[str, float], links: Sequence[FileLink]) -> None:
    """`leads` are the files that match best, with their strength. What they call is suspect too."""
    fan_out = Counter(link.origin for link in links)
    for link in links:
        if link.origin in leads and link.target in suspects:
            strength = leads[link.origin] / math.sqrt(fan_out[link.origin])
            if role_of(link.origin) == "test":
                suspects[link.target].add("tested", strength, f"exercised by the matching test {link.origin}")
            else:
                suspects[link.target].add("linked", strength, f"called from {link.origin}")
