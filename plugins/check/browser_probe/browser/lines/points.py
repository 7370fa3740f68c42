"""The places in a script that stand for places in a source file, and the words of JavaScript that make such places."""

import re
from collections.abc import Iterator
from typing import NamedTuple

_COMMENT = r"//[^\n]*|/\*.*?\*/"
_STRING = r""""(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+'|`(?:[^`\\]|\\.)*+`"""
#: A slash divides after a value, and starts a regular expression after anything else.
_PATTERN = r"(?:(?<=[(,=:\[!&|?;{}>])|(?<=return))\s*/(?![/*])(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/"
_LEXEME = re.compile(f"(?P<comment>{_COMMENT})|{_STRING}|{_PATTERN}", re.DOTALL)
_WORD = re.compile(r"[\w$]+|[\"'`]")
_NOT_A_BREAK = re.compile(r"[^\n]")


class Point(NamedTuple):
    """There are thousands in a file, and they sort as they stand in it."""

    #: In the source file, from 1 and from 0.
    line: int
    column: int
    #: In the script. None for code that is not in it, such as a template's other branch.
    offset: int | None


def blank(text: str) -> str:
    """Spaces in place of a text, so that what follows it keeps its line and column."""
    return _NOT_A_BREAK.sub(" ", text)


def without_comments(code: str) -> str:
    return _LEXEME.sub(lambda found: blank(found[0]) if found["comment"] else found[0], code)


def words_in(code: str) -> Iterator[int]:
    """Where each name, number and string starts. A bracket alone does nothing, so it says nothing of its line."""
    return (found.start() for found in _WORD.finditer(code))


def line_starts(text: str) -> list[int]:
    return [0, *(found.end() for found in re.finditer("\n", text))]
