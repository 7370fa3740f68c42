"""Words for searching code and prose, and BM25 over them.

``parseHTTPHeader``, ``parse_http_header`` and "parsing HTTP headers" all give the same terms. An identifier also
gives itself, joined up, so that an exact name outranks its scattered parts. Chinese, Japanese and Korean text is not
cut into words; it gives overlapping pairs of characters.
"""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Hashable, Mapping
from functools import cache, lru_cache
from itertools import groupby
from typing import Generic, TypeVar

Key = TypeVar("Key", bound=Hashable)

#: The usual BM25 constants: how fast repeats stop counting, and how much length counts against a text.
K1 = 1.2
B = 0.75
#: Longer than any name that a person types: a hash, or encoded data.
LONGEST_WORD = 64
#: Neighbouring files share most words. Remembering all of a project's takes 10 MB, and saves 3% of an index's time.
REMEMBERED_WORDS = 5000

_CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff"
_CJK_RUN = re.compile(f"([{_CJK}]+)")
_WORD_OR_BREAK = re.compile(r"\w+|\n")
# Digits stay with the letters before them (utf8, sha256); "URLs" is a plural, not "UR" and "Ls".
_PART = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])\d*|[A-Z]?[a-z]+\d*|\d+")
_ASCII_GAPS = str.maketrans({c: " " for c in map(chr, range(128)) if not (c.isalnum() or c in "_\n")})

_ENGLISH_FILLER = """
a about after all also am an and any are as at be because been before being both but by can could did do does doesn
doing don done each for from had has have he her here his how i if in into is isn it its just me might more most must
my no nor not of on once only or other our out over own please same shall she should so some such than that the their
them then there these they this those through to too under until up us very via was we were what when where whether
which while who whom why will with would you your
"""
_CHINESE_FILLER = re.compile(
    "为什么|怎么样|在哪里|怎么|怎样|如何|什么|哪里|哪个|哪些|一下|一个|这个|那个|我们|帮我|[的了吗呢吧是在和]"
)
STOP_WORDS = frozenset(_ENGLISH_FILLER.split())

#: What programmers shorten. Both spellings give the long one's stem.
_SHORT_FORMS = """
addr:address app:application arg:argument attr:attribute auth:authentication btn:button buf:buffer calc:calculate
cb:callback cfg:configuration char:character cmd:command conf:configuration config:configuration conn:connection
ctx:context db:database del:delete dep:dependency dest:destination dev:development dir:directory doc:document
elem:element env:environment err:error exc:exception exec:execute expr:expression ext:extension fn:function
func:function idx:index img:image impl:implementation info:information init:initialize initialise:initialize len:length
lib:library max:maximum min:minimum msg:message num:number obj:object opt:option param:parameter pkg:package
prev:previous prod:production prop:property ref:reference regexp:regex repo:repository req:request res:response
resp:response str:string sync:synchronous async:asynchronous temp:temporary tmp:temporary util:utility val:value
var:variable children:child indices:index colour:color
"""
_LONG_FORMS = dict(pair.split(":") for pair in _SHORT_FORMS.split())

#: A header is not something that heads.
_NOT_AGENTS = frozenset({"header", "folder", "footer", "letter", "corner", "banner", "matter", "number", "pointer"})


@cache
def _snowball() -> Callable[[str], str]:
    try:
        import Stemmer  # type: ignore[import-not-found]
    except ImportError:
        import snowballstemmer  # type: ignore[import-not-found]

        return lambda word: str(snowballstemmer.stemmer("english").stemWord(word))  # one is not for two threads

    stem_word: Callable[[str], str] = Stemmer.Stemmer("english", 0).stemWord
    return stem_word


@lru_cache(maxsize=REMEMBERED_WORDS)
def stem(word: str) -> str:
    """The stem of a lower-case word. Unlike in prose, a "parser" is about parsing, so that ending goes too."""
    word = _LONG_FORMS.get(word) or _LONG_FORMS.get(word.removesuffix("s")) or word
    root = _snowball()(word)
    if len(root) > 5 and root.endswith("er") and root not in _NOT_AGENTS:
        root = root[:-2]
        return root[:-1] if root[-1] == root[-2] and root[-1] not in "flsz" else root
    return root[:-1] if len(root) > 4 and root.endswith("e") else root


def split_identifier(name: str) -> list[str]:
    """The lower-case parts of a name in any casing style."""
    if not name.isascii():
        name = "".join(c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c))
        if not name.isascii():
            return re.findall(r"[^\W_]+", name.casefold())
    return [part.lower() for part in _PART.findall(name)]


def _expand(word: str) -> list[str]:
    if not word.isascii():
        pieces = _CJK_RUN.split(word)
        if len(pieces) > 1:
            found: list[str] = []
            for position, piece in enumerate(pieces):
                if position % 2:
                    found += [piece[i : i + 2] for i in range(max(1, len(piece) - 1))]
                elif piece:
                    found += _expand(piece)
            return found
    if len(word) > LONGEST_WORD:
        return []
    parts = split_identifier(word)
    found = [stem(part) for part in parts if len(part) > 1]
    if len(parts) > 1:
        found.append(stem("".join(parts)))
    return found


class _Expansions(dict[str, str]):
    """Each word's terms, every one between two spaces. A dict, so that a known word costs no Python call."""

    def __missing__(self, word: str) -> str:
        if len(self) > REMEMBERED_WORDS:
            self.clear()
        expansion = self[word] = "\n" if word in "\n\0" else "".join([f" {term} " for term in _expand(word)])
        return expansion


_expansions = _Expansions()


def terms_by_line(text: str) -> str:
    """The text with each line replaced by its terms. ``f" {term} "`` can be counted in it with ``str.count``."""
    if text.isascii():
        return _terms_of(text)
    # Most such files have only a few lines that need the slow way.
    return "\n".join(_terms_of("\n".join(lines)) for _, lines in groupby(text.split("\n"), str.isascii))


def _terms_of(text: str) -> str:
    if text.isascii():
        words = text.translate(_ASCII_GAPS).replace("\n", " \0 ").split()
    else:
        words = _WORD_OR_BREAK.findall(unicodedata.normalize("NFKC", text))
    return "".join(map(_expansions.__getitem__, words))


def tokenize(text: str) -> list[str]:
    """Every term of a text or path, in order, repeats included. Use it for what is searched."""
    return terms_by_line(text).split()


def meaningful_terms(text: str) -> list[str]:
    """The terms of prose, in order, less filler words."""
    words = _WORD_OR_BREAK.findall(_CHINESE_FILLER.sub(" ", text))
    return tokenize(" ".join(word for word in words if word.lower() not in STOP_WORDS))


def query_terms(text: str) -> list[str]:
    """The distinct terms of a question, less filler words. A question made only of filler keeps it."""
    return list(dict.fromkeys(meaningful_terms(text) or tokenize(text)))


def rarity(documents: int, containing: int) -> float:
    """BM25's weight for a term that ``containing`` of ``documents`` hold. Never negative."""
    return math.log(1 + (max(documents - containing, 0) + 0.5) / (containing + 0.5))


def saturation(count: float, relative_length: float, b: float = B) -> float:
    """BM25's worth of ``count`` occurrences in a text of ``relative_length`` times the average length."""
    return count * (K1 + 1) / (count + K1 * (1 - b + b * relative_length))


class Bm25(Generic[Key]):
    """Ranks a collection that fits in memory, given as the terms of each document."""

    def __init__(self, documents: Mapping[Key, list[str]]) -> None:
        self._count = len(documents)
        average = sum(map(len, documents.values())) / max(self._count, 1) or 1.0
        self._postings: dict[str, list[tuple[Key, float]]] = {}
        for key, terms in documents.items():
            for term, count in Counter(terms).items():
                self._postings.setdefault(term, []).append((key, saturation(count, len(terms) / average)))

    def rank(self, weights: Mapping[str, float], most_terms: int) -> list[tuple[Key, float]]:
        """Documents with their scores, best first. Only the terms that count most, by weight and rarity, are used."""
        held = weights.keys() & self._postings.keys()
        worth = {term: weights[term] * rarity(self._count, len(self._postings[term])) for term in sorted(held)}
        scores: dict[Key, float] = {}
        for term in sorted(worth, key=lambda term: -worth[term])[:most_terms]:
            for key, score in self._postings[term]:
                scores[key] = scores.get(key, 0.0) + worth[term] * score
        return sorted(scores.items(), key=lambda scored: -scored[1])
