"""Measures how much of a text is made of one kind of word, in English and Chinese alike."""

import re
from functools import lru_cache

from vagus.plugins.toolkit.search.ranking import STOP_WORDS, stem

HAN = "\u3400-\u9fff"
#: Chinese characters that only hold a sentence together.
HAN_FILLER = (
    "的了着过吗呢吧啊是在和与及或也都就还又很更最把被让给对从向为"
    "以于而且但并这那哪其此之个些我你他它们有要会能可一地得所等"
)
#: A Chinese word is about this many characters long.
HAN_PER_WORD = 2

_LATIN_WORD = re.compile(rf"[^\W_{HAN}]+")
_HAN_CONTENT = re.compile(f"(?![{HAN_FILLER}])[{HAN}]")
_FILLER = STOP_WORDS | {"s", "t", "e", "g", "one", "two", "three", "every", "there", "etc", "ll", "ve", "re"}


@lru_cache(maxsize=256)
def _words(text: str) -> tuple[tuple[str, str], ...]:
    return tuple((word, stem(word)) for word in _LATIN_WORD.findall(text.lower()) if word not in _FILLER)


def size(text: str) -> float:
    """The number of words that carry meaning."""
    return len(_words(text)) + len(_HAN_CONTENT.findall(text)) / HAN_PER_WORD


class Lexicon:
    """A list of words, separated by spaces. An English one also stands for its inflections."""

    def __init__(self, listed: str) -> None:
        words = listed.split()
        self._stems = frozenset(stem(word) for word in words if word.isascii())
        chinese = sorted((word for word in words if not word.isascii()), key=len, reverse=True)
        self._chinese = re.compile("|".join(chinese) or "(?!)")

    def found(self, text: str) -> list[str]:
        """The distinct listed words that the text holds, as it spells them."""
        english = {root: word for word, root in _words(text) if root in self._stems}
        return [*english.values(), *dict.fromkeys(self._chinese.findall(text))]

    def rest(self, text: str) -> float:
        """How many of the text's words are not listed."""
        english = sum(root not in self._stems for _, root in _words(text))
        return english + len(_HAN_CONTENT.findall(self._chinese.sub("", text))) / HAN_PER_WORD

    def share(self, text: str) -> float:
        """The listed part of the text, from 0 to 1."""
        whole = size(text)
        return 1 - self.rest(text) / whole if whole else 0.0
