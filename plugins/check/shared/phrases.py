"""Wording that several of the check's reasons share."""

from collections import Counter
from collections.abc import Iterable, Sequence
from functools import reduce

from vagus.bus.topics.sentences import Wording, as_list, say

MOST_NAMED = 3

_NOUNS = {
    "journey": say("noun.journey", "journey"),
    "request": say("noun.request", "request"),
    "test": say("noun.test", "test"),
    "file": say("noun.file", "file"),
    "item": say("noun.item", "item"),
    "row": say("noun.row", "row"),
    "failure": say("noun.failure", "failure"),
    "new problem": say("noun.new_problem", "new problem"),
    "further part": say("noun.further_part", "further part"),
}


def first_few(names: Sequence[Wording]) -> Wording:
    """Such as ``a, b, c and 2 more``."""
    if len(names) > MOST_NAMED:
        return say("phrase.and_more", "{0} and {1} more", as_list(names[:MOST_NAMED]), len(names) - MOST_NAMED)
    return as_list(names) if names else ""


def count_of(count: int, noun: str) -> Wording:
    if count == 1:
        return say("phrase.count", "{0} {1}", 1, _NOUNS.get(noun, noun))
    return say("phrase.count", "{0} {1}s", f"{count:,}", _NOUNS.get(noun, noun))


def each_counted(nouns: Iterable[str]) -> Wording:
    """Such as ``2 journeys and 1 request``."""
    return all_of([count_of(count, noun) for noun, count in sorted(Counter(nouns).items())])


def all_of(parts: Sequence[Wording]) -> Wording:
    return reduce(lambda first, second: say("phrase.and", "{0} and {1}", first, second), parts) if parts else ""


def any_of(nouns: Iterable[str]) -> Wording:
    """Such as ``journey or test``."""
    parts: list[Wording] = [_NOUNS.get(noun, noun) for noun in nouns]
    return reduce(lambda first, second: say("phrase.or", "{0} or {1}", first, second), parts) if parts else ""
