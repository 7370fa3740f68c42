"""The points of a script that stands in a page, found among the blocks and handlers of an HTML file or template.

A template's tags cut a block into literal pieces. It is the script's origin if these make up the script, in order.
"""

import bisect
import re
from collections.abc import Iterator
from itertools import islice, zip_longest
from typing import NamedTuple

from vagus.plugins.check.browser_probe.browser.lines.points import Point, blank, line_starts, without_comments, words_in

_BLOCK = re.compile(r"""<script\b(?:[^>"']|"[^"]*"|'[^']*')*+>(.*?)</script""", re.DOTALL | re.IGNORECASE)
_HANDLER = re.compile(r"""\son[a-z]+=(?:"([^"]*)"|'([^']*)')""", re.IGNORECASE)
_TAG = re.compile(r"\{\{\{.*?\}\}\}|\{\{.*?\}\}|\{%.*?%\}|\{#.*?#\}|\{!!.*?!!\}|<%.*?%>|<\?.*?\?>", re.DOTALL)
#: A tag that prints nothing, and decides whether and how often what follows is printed.
_CONTROL = re.compile(
    r"(?:\{%|\{\{|<%|<\?php)[-+~_]?\s*(?:[#/}]|(?:if|el(?:se|if|sif)\w*|end\w*|for(?:each)?|empty|unless|range)\b)"
    r"|<%(?![=-])"
)
_LOOP = re.compile(r"\b(?:for|for[eE]ach|each|range)\b")


class _Section(NamedTuple):
    """What stands between two control tags: the literal pieces around its printed values, as spans of the file."""

    pieces: list[tuple[int, int]]
    repeats: bool


def has_code(text: str) -> bool:
    return bool(_BLOCK.search(text) or _HANDLER.search(text))


def inline_points(code: str, text: str) -> list[Point]:
    """Empty also if the script could be from two places in the file."""
    blocks = [found.span(found.lastindex or 0) for found in (*_BLOCK.finditer(text), *_HANDLER.finditer(text))]
    candidates = [list(_points_of(code, text, *block)) for block in blocks]
    origins = [points for points in candidates if any(point.offset is not None for point in points)]
    return [*origins[0], *_handlers_in(text)] if len(origins) == 1 else []


def _handlers_in(text: str) -> Iterator[Point]:
    """A browser makes a script of an attribute only when it is needed. Where none is found, it has not run."""
    starts = line_starts(text)
    for handler in _HANDLER.finditer(text):
        start, end = handler.span(handler.lastindex or 0)
        for at in islice(words_in(text[start:end]), 1):
            line = bisect.bisect_right(starts, start + at)
            yield Point(line, start + at - starts[line - 1], None)


def _points_of(code: str, text: str, block_start: int, block_end: int) -> Iterator[Point]:
    placed = _place(code, text, list(_sections(text, block_start, block_end)))
    if not placed:
        return
    starts = line_starts(text)
    bare = without_comments(_TAG.sub(lambda tag: blank(tag[0]), text[block_start:block_end]))
    for (start, end), offset in placed:
        for at in words_in(bare[start - block_start : end - block_start]):
            line = bisect.bisect_right(starts, start + at)
            yield Point(line, start + at - starts[line - 1], None if offset is None else offset + at)


def _sections(text: str, start: int, end: int) -> Iterator[_Section]:
    section = _Section([], repeats=False)
    for tag in _TAG.finditer(text, start, end):
        section.pieces.append(_trimmed(text, start, tag.start()))
        start = tag.end()
        if _CONTROL.match(tag[0]):
            yield section
            section = _Section([], repeats=bool(_LOOP.search(tag[0])))
    section.pieces.append(_trimmed(text, start, end))
    yield section


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    piece = text[start:end]
    start += len(piece) - len(piece.lstrip())
    return start, start + len(piece.strip())


def _place(code: str, text: str, sections: list[_Section]) -> list[tuple[tuple[int, int], int | None]]:
    """Each piece with its offset in the script, or None if it was left out. Empty if the script is another."""
    placed: list[tuple[tuple[int, int], int | None]] = []
    cursor = 0
    for number, section in enumerate(sections):
        pieces = [text[start:end] for start, end in section.pieces]
        is_last = number == len(sections) - 1
        offsets = _find(code, cursor, pieces, is_last=is_last)
        if offsets is None and (number == 0 or is_last):
            return []
        placed += zip_longest(section.pieces, offsets or ())
        while offsets and offsets[-1] + len(pieces[-1]) > cursor:
            cursor = offsets[-1] + len(pieces[-1])
            offsets = _find(code, cursor, pieces, is_last=False) if section.repeats else None
    return placed


def _find(code: str, cursor: int, pieces: list[str], *, is_last: bool) -> list[int] | None:
    """The first piece must come next, and a value may stand before each other. The last section ends the script."""
    cursor += len(code[cursor:]) - len(code[cursor:].lstrip())
    if not code.startswith(pieces[0], cursor):
        return None
    offsets = []
    for number, piece in enumerate(pieces):
        ends_the_script = is_last and number == len(pieces) - 1
        found = code.rfind(piece, cursor) if ends_the_script and number else code.find(piece, cursor)
        if found < 0:
            return None
        offsets.append(found)
        cursor = found + len(piece)
    return None if is_last and code[cursor:].strip() else offsets
