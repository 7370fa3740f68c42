"""Keyword search. SQLite's full-text index picks the likely files; then each is scored whole and passage by passage."""

import sqlite3
from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import accumulate, repeat
from pathlib import Path
from typing import NamedTuple

import msgspec

from vagus.bus.topics.index import FileMatch, MatchedLine, Role, SearchHit
from vagus.plugins.code.code_index.documents import Passage
from vagus.plugins.code.code_index.store import as_list
from vagus.plugins.toolkit.search.ranking import query_terms, rarity, saturation, terms_by_line
from vagus.plugins.toolkit.source.files import masked_lines, read_source

#: Of a long text, such as a bug report, only the rarest terms are used.
MOST_TERMS = 48
#: Files scored in full, unless more are asked for.
CANDIDATES = 60
#: How the four scores are joined: the whole file, its best passage, the names that it defines, and its path.
TEXT_WEIGHT, PASSAGE_WEIGHT, NAME_WEIGHT, PATH_WEIGHT = 1.0, 1.0, 0.4, 0.8
#: Tests, docs and examples repeat the source's words. They win only with a much better match, or when asked for.
ROLE_WEIGHTS: dict[Role, float] = {"source": 1.0, "example": 0.7, "doc": 0.65, "test": 0.6, "data": 0.6}
#: The size of a usual passage's terms, in characters.
USUAL_PASSAGE = 600
SHOWN_LINES = 3
LONGEST_LINE = 160

_ASKS_FOR: dict[Role, set[str]] = {
    "test": set(query_terms("test spec fixture 测试")),
    "doc": set(query_terms("docs readme guide changelog 文档")),
    "example": set(query_terms("example demo playground benchmark 示例")),
}
_decode_passages = msgspec.msgpack.Decoder(list[Passage]).decode


class Question(NamedTuple):
    """A text, and the rarity of each of its terms that some file holds, rarest first."""

    text: str
    rarities: dict[str, float]
    usual_length: float

    def role_weight(self, role: Role) -> float:
        return 1.0 if _ASKS_FOR.get(role, set()) & self.rarities.keys() else ROLE_WEIGHTS[role]


def read_question(db: sqlite3.Connection, text: str) -> Question:
    files, length = db.execute("SELECT count(*), avg(length) FROM files WHERE length IS NOT NULL").fetchone()
    terms = query_terms(text)
    select = "SELECT term, doc FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))"
    holding = dict(db.execute(select, (as_list(terms),)))
    for term in [term for term in terms if term not in holding and (len(term) > 3 or not term.isascii())][:8]:
        # Half a word, or one Chinese character: take the commonest term that starts with it.
        select = "SELECT term, doc FROM vocabulary WHERE term > ?1 AND term < ?1 || char(1114111) ORDER BY doc DESC"
        holding.update(db.execute(f"{select} LIMIT ?2", (term, 1 if term.isascii() else 4)))
    rarest = sorted(holding, key=lambda term: (holding[term], term))[:MOST_TERMS]
    return Question(text, {term: rarity(files, holding[term]) for term in rarest}, length or 1.0)


def match_files(db: sqlite3.Connection, question: Question, limit: int, roles: Iterable[Role] = ()) -> list[FileMatch]:
    """The best files, by score times the weight of their role."""
    if not question.rarities:
        return []
    weights = {role: question.role_weight(role) for role in roles or ROLE_WEIGHTS}
    likely = db.execute(
        "SELECT id FROM words JOIN files ON id = words.rowid"
        " WHERE words MATCH ? AND role IN (SELECT value FROM json_each(?))"
        f" ORDER BY bm25(words, 8, 3, 1) * CASE role {'WHEN ? THEN ? ' * len(weights)} END, id LIMIT ?",
        (
            " OR ".join(f'"{term}"' for term in question.rarities),
            as_list(weights),
            *(part for pair in weights.items() for part in pair),
            max(CANDIDATES, limit),
        ),
    )
    rows = db.execute(
        "SELECT files.path, role, texts.path, names, passages, body FROM texts JOIN files ON id = file"
        " WHERE file IN (SELECT value FROM json_each(?))",
        (as_list(file for (file,) in likely),),
    )
    matches = [_score(question, *row) for row in rows]
    return sorted(matches, key=lambda match: (-match.score * weights[match.role], match.path))[:limit]


def _score(question: Question, path: str, role: Role, path_terms: str, names: str, cuts: bytes, body: str) -> FileMatch:
    passages = _decode_passages(cuts)
    ends = [passage.end for passage in passages]
    by_passage: dict[int, float] = {}
    text_score = name_score = path_score = 0.0
    held = []
    file_name = telling_name(path)
    for term, weight in question.rarities.items():
        word = f" {term} "
        if word in path_terms:
            path_score += weight * (1.5 if word in file_name else 0.75)
        gaps = body.split(word)
        if len(gaps) > 1 or word in path_terms:
            held.append(term)
        if len(gaps) == 1:
            continue
        text_score += weight * saturation(len(gaps) - 1, len(body) / question.usual_length, b=0.6)
        name_score += weight * saturation(names.count(word), 1.0)
        starts = accumulate([len(gap) + len(word) for gap in gaps[:-1]], initial=-len(word))
        next(starts)
        for at, count in Counter(map(bisect_right, repeat(ends), starts)).items():
            length = ends[at] - (ends[at - 1] if at else 0)
            by_passage[at] = by_passage.get(at, 0.0) + weight * saturation(count, length / USUAL_PASSAGE, b=0.4)
    best = max(by_passage, key=by_passage.__getitem__, default=None)
    passage = Passage(1, 1, 0, None) if best is None else passages[best]
    passage_score = 0.0 if best is None else by_passage[best]
    score = (
        TEXT_WEIGHT * text_score + PASSAGE_WEIGHT * passage_score + NAME_WEIGHT * name_score + PATH_WEIGHT * path_score
    )
    parts = (round(text_score, 4), round(passage_score, 4), round(name_score, 4), round(path_score, 4))
    lines = (passage.first_line, passage.last_line)
    return FileMatch(path, role, round(score, 4), *parts, passage.symbol, lines, tuple(held))


def telling_name(path: str) -> str:
    """The terms of a file's name, or of its folder's where the file is only an ``index``."""
    *folders, name = path.split("/")
    stem = name.rpartition(".")[0] or name
    return terms_by_line(folders[-1] if folders and stem in ("index", "__init__", "mod", "main", "lib") else stem)


class Place(NamedTuple):
    """A part of a file that answers a question, and how well."""

    path: str
    score: float
    symbol: str | None
    line_range: tuple[int, int]
    source: str = "keyword"


def show_hits(root: Path, question: Question, places: list[Place]) -> tuple[SearchHit, ...]:
    """Each place with the lines of it that match best."""
    best = max((place.score for place in places), default=1.0) or 1.0
    hits = []
    for path, score, symbol, (first, last), source in places:
        lines = masked_lines(read_source(root / path) or "", first, last)
        shown = tuple(
            MatchedLine(first + at, _excerpt(lines[at], question.text)) for at in sorted(_best_lines(question, lines))
        )
        hits.append(SearchHit(path, round(score / best, 3), source, symbol, (first, last), shown))
    return tuple(hits)


def _best_lines(question: Question, lines: list[str]) -> list[int]:
    phrase = question.text.strip().lower()
    worth = {
        at: sum(weight for term, weight in question.rarities.items() if f" {term} " in terms)
        * (2 if phrase in lines[at].lower() else 1)
        for at, terms in enumerate(terms_by_line("\n".join(line[:2000] for line in lines)).split("\n")[: len(lines)])
    }
    best = sorted((at for at in worth if worth[at]), key=lambda at: -worth[at])[:SHOWN_LINES]
    return best or [at for at, line in enumerate(lines) if line.strip()][:1]


def _excerpt(line: str, phrase: str) -> str:
    """A line fit to print: short, and with no control characters."""
    line = line.strip()
    start = max(0, line.find(phrase) - LONGEST_LINE // 2) if len(line) > LONGEST_LINE else 0
    cut = "…" * (start > 0) + line[start : start + LONGEST_LINE] + "…" * (len(line) > start + LONGEST_LINE)
    return cut if cut.isprintable() else "".join(c if c.isprintable() else " " for c in cut)
