"""webpack's development builds, which hold each module as a string to evaluate, often with no source map."""

import json
import re
from collections.abc import Sequence
from difflib import SequenceMatcher

from vagus import Value

#: Aligning takes quadratic time at worst. In a longer module, the commonest words are left out of it.
EXACT_TOKENS = 3000
MOST_TOKENS = 60_000

_EVALUATED = re.compile(rb'\beval\((?:__webpack_require__\.ts\()?("(?:[^"\\]++|\\.)*+")')
#: Comments and webpack's own names are matched only to be left out.
_TOKEN = re.compile(r"/\*.*?\*/|[\w$]*(?:__webpack|__WEBPACK)[\w$]*|([\w$]+)")


class _Token(Value):
    text: str
    line: int
    column: int


def module_in(bundle: bytes, address: str) -> bytes | None:
    """The text of the module that stacks call `address`."""
    named = re.search(rb'sourceURL=%s(?:\\n|")' % re.escape(address.encode(errors="replace")), bundle)
    literal = _EVALUATED.search(bundle, bundle.rfind(b"\n", 0, named.start()) + 1) if named else None
    try:
        return json.loads(literal[1]).encode(errors="replace") if literal else None
    except ValueError:
        return None


def source_path(address: str) -> str:
    """The file in a module's address, without the loaders that are named before or after it."""
    if address.startswith("webpack-internal:"):
        address = address.rpartition("!")[2]
    return address.partition("?")[0]


def source_line(generated: Sequence[str], source: Sequence[str], line: int, column: int | None) -> int | None:
    """The line of the source that a position comes from, found by aligning the words of the two texts.

    Loaders and webpack add and rewrite code, but most of the names stay, and stay in order.
    """
    made, written = _tokens(generated), _tokens(source)
    if len(made) + len(written) > MOST_TOKENS:
        return None
    texts = ([token.text for token in made], [token.text for token in written])
    blocks = SequenceMatcher(None, *texts, autojunk=len(written) > EXACT_TOKENS).get_matching_blocks()
    pairs = [(made[at + step], written[to + step]) for at, to, size in blocks for step in range(size)]
    on_the_line = [pair for pair in pairs if pair[0].line == line]
    nearest = min(on_the_line, key=lambda pair: abs(pair[0].column - (column or 0)), default=None)
    return nearest[1].line if nearest else None


def _tokens(lines: Sequence[str]) -> list[_Token]:
    return [
        _Token(found[1], number, found.start() + 1)
        for number, text in enumerate(lines, 1)
        for found in _TOKEN.finditer(text[:2000])
        if found[1]
    ]
