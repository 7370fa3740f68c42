"""Ranks functions for weighted terms, and lists what functions call. The bug locator builds on both."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import chain
from typing import NamedTuple

import msgspec

from vagus.bus.topics.index import Callee, FunctionMatch, FunctionMatches, MatchFunctions, Symbol
from vagus.plugins.code.code_index.documents import Passage
from vagus.plugins.code.code_index.search import telling_name
from vagus.plugins.code.code_index.store import KEY_BITS, as_list, id_range
from vagus.plugins.code.shared.chains import shown_name
from vagus.plugins.toolkit.search.ranking import K1, B, rarity, saturation, tokenize

#: The terms that count most, by weight and rarity: so many pick the files, and so many score their functions.
PICKING_TERMS, SCORING_TERMS = 30, 60
PICKED_FILES = 40
#: Besides each file's best.
BEST_FUNCTIONS = 100
#: A term counts as this many occurrences in a function if it is in its name, its file's name or a folder's.
IN_NAME, IN_FILE_NAME, IN_FOLDER = 2.0, 2.0, 1.0

_decode_passages = msgspec.msgpack.Decoder(list[Passage]).decode


class _Counted(NamedTuple):
    path: str
    passage: Passage
    text: str
    counts: Counter[str]


def match_functions(db: sqlite3.Connection, query: MatchFunctions) -> FunctionMatches:
    files = db.execute("SELECT count(*) FROM files WHERE length IS NOT NULL").fetchone()[0]
    select = "SELECT term, doc FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))"
    rarities = {term: rarity(files, holding) for term, holding in db.execute(select, (as_list(query.terms),))}
    telling = sorted(rarities, key=lambda term: -query.terms[term] * rarities[term])[:SCORING_TERMS]
    weights = {term: query.terms[term] for term in telling}
    picked = _pick_files(db, {term: weights[term] for term in telling[:PICKING_TERMS]}, query.roles)
    rows = db.execute(
        "SELECT files.path, passages, body FROM files JOIN texts ON file = id"
        " WHERE files.path IN (SELECT value FROM json_each(?))",
        (as_list([*picked, *query.paths]),),
    )
    by_file = {path: _count(path, passages, body, weights) for path, passages, body in rows}
    return FunctionMatches(_best_functions(by_file, weights), _file_scores(by_file, rarities))


def _pick_files(db: sqlite3.Connection, weights: Mapping[str, float], roles: Iterable[str]) -> list[str]:
    """The full-text index knows no weights, but counts a term as often as it is asked for."""
    phrases = [f'"{term}"' for term, weight in weights.items() for _ in range(2 if weight >= 2 else 1)]
    select = (
        "SELECT files.path FROM words JOIN files ON id = words.rowid WHERE words MATCH ?"
        " AND role IN (SELECT value FROM json_each(?)) ORDER BY bm25(words, 8, 3, 1), id LIMIT ?"
    )
    rows = db.execute(select, (" OR ".join(phrases), as_list(roles), PICKED_FILES)) if phrases else []
    return [path for (path,) in rows]


def _count(path: str, passages: bytes, body: str, weights: Mapping[str, float]) -> list[_Counted]:
    counted, start = [], 0
    for passage in _decode_passages(passages) or [Passage(1, 1, 0, None)]:
        text, start = body[start : passage.end], passage.end
        counted.append(_Counted(path, passage, text, Counter(filter(weights.__contains__, text.split()))))
    return counted


def _best_functions(by_file: Mapping[str, list[_Counted]], weights: Mapping[str, float]) -> tuple[FunctionMatch, ...]:
    """BM25F. Rarity is judged among these files' functions, since it is they that must be told apart."""
    functions = list(chain.from_iterable(by_file.values()))
    holding = Counter(chain.from_iterable(one.counts for one in functions))
    worth = {term: (K1 + 1) * weight * rarity(len(functions), holding[term]) for term, weight in weights.items()}
    usual_length = sum(len(one.text) for one in functions) / (len(functions) or 1) or 1
    scored = []
    for path, counted in by_file.items():
        in_path = dict.fromkeys(worth.keys() & tokenize(path.rpartition("/")[0]), IN_FOLDER)
        in_path |= dict.fromkeys(worth.keys() & telling_name(path).split(), IN_FILE_NAME)
        for one in counted:
            length = 1 - B + B * len(one.text) / usual_length
            counts = in_path | {term: count / length + in_path.get(term, 0) for term, count in one.counts.items()}
            for term in worth.keys() & tokenize(one.passage.symbol or ""):
                counts[term] = counts.get(term, 0) + IN_NAME
            scored.append((sum([worth[term] * count / (count + K1) for term, count in counts.items()]), one))
    best: list[FunctionMatch] = []
    listed: set[str] = set()
    for score, (path, passage, text, _) in sorted(scored, key=lambda pair: -pair[0]):
        if len(best) < BEST_FUNCTIONS or path not in listed:
            listed.add(path)
            best.append(FunctionMatch(path, passage.symbol, (passage.first_line, passage.last_line), score, text))
    return tuple(best)


def _file_scores(by_file: Mapping[str, list[_Counted]], rarities: Mapping[str, float]) -> dict[str, dict[str, float]]:
    lengths = {path: counted[-1].passage.end for path, counted in by_file.items()}
    usual_length = sum(lengths.values()) / (len(lengths) or 1) or 1
    scores = {}
    for path, counted in by_file.items():
        counts = Counter(chain.from_iterable(one.counts.elements() for one in counted))
        length = lengths[path] / usual_length
        scores[path] = {term: rarities[term] * saturation(count, length) for term, count in counts.items()}
    return scores


def list_callees(db: sqlite3.Connection, symbols: Iterable[str]) -> tuple[Callee, ...]:
    select = (
        "SELECT DISTINCT path, key, kind, symbols.line, end_line, role,"
        " (SELECT count(*) FROM (SELECT DISTINCT origin FROM edges WHERE target = symbols.id LIMIT 100))"
        f" FROM edges JOIN symbols ON symbols.id = target JOIN files ON files.id = target >> {KEY_BITS}"
        " WHERE origin = ? AND NOT guess"
    )
    callees = []
    for caller in symbols:
        for origin in _ids_of(db, caller):
            for path, key, kind, line, end_line, role, callers in db.execute(select, (origin,)):
                callees.append(Callee(caller, Symbol(path, shown_name(key), kind, line, end_line, role), callers))
    return tuple(callees)


def _ids_of(db: sqlite3.Connection, symbol: str) -> list[int]:
    path, _, name = symbol.rpartition("::")
    file = db.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchone()
    select = "SELECT id, key FROM symbols WHERE name = ? AND id BETWEEN ? AND ?"
    rows = db.execute(select, (name.rpartition(".")[2], *id_range(file[0]))) if file else []
    return [id_ for id_, key in rows if shown_name(key) == name]
