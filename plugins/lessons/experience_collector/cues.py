"""Finding lessons by a file, an error or words, in a time that hardly grows with their number. No I/O."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from fnmatch import fnmatchcase
from itertools import islice

from vagus.plugins.lessons.experience_collector.lesson_file import Written
from vagus.plugins.lessons.experience_collector.proposal import Proposal
from vagus.plugins.lessons.experience_collector.terms import IDEA, content_terms, ideas

#: A term counts fully where the lesson says when it applies, and less where it only explains.
FIELD_WEIGHTS = {"trigger": 1.0, "signal": 1.0, "decision": 1.0, "errors": 1.0, "solution": 0.7, "rest": 0.5}
#: A Chinese word gives several pairs of characters, some of which straddle two words.
PAIR_WEIGHT = 0.6
#: Rarity is judged as if there were at least this many lessons, since among a few every word looks common.
LEAST_LESSONS = 60
#: Lessons scored for one question: those that hold its rarest terms.
MOST_SCORED = 150
QUESTION_CHARS = 2000
#: An error shorter than this is too general to point at a lesson.
LEAST_ERROR_CHARS = 16

_POSITION = re.compile(r"(?::\d+(?:[-:]\d+)?|#L?\d+(?:-L?\d+)?|::[\w.:]+|#[\w.-]+)$")
_NOISE = re.compile(r"\d+|[\W_]+")
_ERROR_NAME = re.compile(r"(?i)^(?:uncaught )?(?:\(in promise\) )?(?:[\w.]*(?:error|exception): )?")
_QUOTED = re.compile(r"`([^`]{16,300})`|\"([^\"]{16,300})\"|“([^”]{8,300})”|(?<!\w)'([^']{16,300})'(?!\w)")


def path_of(pointer: str) -> str:
    """The path in a pointer, without a line or a symbol. Empty for a URL."""
    path = _POSITION.sub("", pointer.strip("` ")).replace("\\", "/").removeprefix("./").rstrip("/")
    return "" if "://" in path or "\0" in path else path


def terms_of(written: Written) -> dict[str, float]:
    said = written.proposal
    texts = {
        "rest": " ".join((*said.alternatives, said.verify, said.notes, *said.pointers)),
        "solution": said.solution,
        "errors": " ".join(said.errors),
        "decision": f"{written.title} {said.decision}",
        "signal": said.signal,
        "trigger": said.trigger,
    }
    return {term: FIELD_WEIGHTS[field] for field, text in texts.items() for term in _terms(text[: 2 * QUESTION_CHARS])}


def _terms(text: str) -> list[str]:
    return [term for term in (*content_terms(text), *ideas(text)) if not (term.isdecimal() and len(term) != 3)]


def _error_shape(message: str) -> str:
    return _NOISE.sub("", _ERROR_NAME.sub("", message.strip().partition("\n")[0][:500]).casefold())


def _error_shapes(said: Proposal) -> set[str]:
    """Those that it was recorded against: as errors, or as what its signal or trigger is or quotes."""
    quoted = ["".join(found) for found in _QUOTED.findall(f"{said.signal} {said.trigger}")]
    described = map(_error_shape, (*quoted, said.signal, said.trigger))
    recorded = map(_error_shape, said.errors)
    return {shape for shape in described if len(shape) >= LEAST_ERROR_CHARS} | set(filter(None, recorded))


class Cues:
    def __init__(self) -> None:
        self.version = 0
        self._terms: dict[str, dict[str, float]] = {}
        self._said: dict[str, Proposal] = {}
        self._by_term: dict[str, dict[str, None]] = defaultdict(dict)
        self._by_path: dict[str, set[str]] = defaultdict(set)
        self._by_glob: dict[str, set[str]] = defaultdict(set)

    def add(self, name: str, said: Proposal, terms: dict[str, float]) -> None:
        self.version += 1
        self._terms[name], self._said[name] = terms, said
        for term in terms:
            self._by_term[term][name] = None
        for path in filter(None, map(path_of, said.pointers)):
            (self._by_glob if "*" in path else self._by_path)[path].add(name)

    def remove(self, name: str) -> None:
        self.version += 1
        for term in self._terms.pop(name):
            del self._by_term[term][name]
        for path in filter(None, map(path_of, self._said.pop(name).pointers)):
            (self._by_glob if "*" in path else self._by_path)[path].discard(name)

    def by_file(self, path: str) -> dict[str, float]:
        """The lessons that point at a file, or a little less surely at a folder or pattern that holds it."""
        parts = path.split("/")
        holders = [self._by_path.get("/".join(parts[:depth]), ()) for depth in range(1, len(parts))]
        holders += [names for glob, names in self._by_glob.items() if fnmatchcase(path, glob.replace("**/", "*"))]
        return {name: 0.9 for names in holders for name in names} | dict.fromkeys(self._by_path.get(path, ()), 1.0)

    def by_error(self, message: str) -> list[str]:
        whole, first = _NOISE.sub("", message[:QUESTION_CHARS].casefold()), _error_shape(message)

        def explains(shape: str) -> bool:
            return (
                shape == first
                or (len(shape) >= LEAST_ERROR_CHARS and shape in whole)
                or (len(first) >= 2 * LEAST_ERROR_CHARS and first in shape)
            )

        likely = Counter(self.by_words(message)).most_common(10)
        return [name for name, _ in likely if any(map(explains, _error_shapes(self._said[name])))]

    def by_words(self, text: str, also: Iterable[str] = ()) -> dict[str, float]:
        """How much of the question each lesson covers, rare terms counting most. About 1 is a sure match."""
        count = max(len(self._terms), LEAST_LESSONS)
        held = {term: self._by_term.get(term, {}) for term in _terms(text[:QUESTION_CHARS])}
        weights = {}
        for term, names in held.items():
            rarity = math.log(count / (len(names) + 0.5)) / math.log(count / 1.5)
            weights[term] = rarity if term.isascii() or term[0] == IDEA else rarity * PAIR_WEIGHT
        likely = dict.fromkeys(also)
        for names in sorted(held.values(), key=len):
            likely.update(dict.fromkeys(islice(names, max(0, MOST_SCORED - len(likely)))))
        # A long question has more chances to match by luck, but most of it is not about any lesson.
        scale = 1.4 * math.sqrt(sum(weights.values()) + 2)
        known = [(term, max(weight, 0)) for term, weight in weights.items() if held[term]]
        scores = {
            name: sum(weight * self._terms[name].get(term, 0) for term, weight in known) / scale for name in likely
        }
        return {name: score for name, score in scores.items() if score > 0}
