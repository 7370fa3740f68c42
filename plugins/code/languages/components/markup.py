"""What Vue and Svelte share: finding scripts, and writing markup's expressions as statements.

Each expression becomes ``void(...)``, which uses its value and marks it as the markup's.
"""

import re
from collections.abc import Iterable

#: Where a piece of code starts in the file, and the code.
Piece = tuple[int, str]

ATTRIBUTES = r"""(?:[^>"']++|"[^"]*+"?|'[^']*+'?)*+"""
#: Comments, and the elements whose content is not markup.
RAW = (
    r"<!--.*?(?:-->|\Z)"
    rf"|<(?P<block>(?i:script|style|i18n|docs))(?=[\s>])(?P<options>{ATTRIBUTES})>?"
    r"(?:(?<=/>)|(?P<content>.*?)(?:</(?i:(?P=block))\s*>|\Z))"
)
_NOT_JAVASCRIPT = re.compile(
    r"""\b(?:lang|type)\s*=\s*["']?+(?![jt]sx?\b|module|(?:text/)?(?:java|type)script)""", re.I
)
_PATH = re.compile(r"\s*[A-Za-z_$][\w$.]*\s*")


def script(raw: re.Match[str]) -> list[Piece]:
    """The code of a match of `RAW`, if it has any."""
    if (raw["block"] or "").lower() != "script" or not raw["content"] or _NOT_JAVASCRIPT.search(raw["options"]):
        return []
    return [(raw.start("content"), raw["content"])]


def value(expression: str) -> str:
    return f";void({expression});" if expression.strip() else ""


def condition(expression: str) -> str:
    """A branch or a loop, which counts as one decision."""
    return f";if(void({expression}));"


def handler(expression: str) -> str:
    """An event's handler: naming a function there calls it."""
    return value(f"{expression}()" if _PATH.fullmatch(expression) else expression)


def component(tag: str) -> str:
    """Using ``<CartLine>`` or ``<cart-line>`` calls it. HTML's own tags have no capital or hyphen."""
    if not (tag[0].isupper() or "-" in tag or "." in tag) or ":" in tag:
        return ""
    return handler("".join(word[:1].upper() + word[1:] for word in tag.split("-")) if "-" in tag else tag)


def on_their_lines(text: str, pieces: Iterable[Piece]) -> str:
    """The pieces alone, each on the line where it starts in ``text``."""
    parts = []
    position = line = written_lines = 0
    for start, code in pieces:
        line += text.count("\n", position, start)
        parts.append("\n" * (line - written_lines) + code)
        position, written_lines = start, line + code.count("\n")
    return "".join(parts)
