"""Putting an agent's text into a person's Markdown file: as text only, and with the file's own bytes kept."""

import codecs
import re
from difflib import SequenceMatcher

from vagus.text import decode_text, encoding_of

_SPAN_OR_MARKUP = re.compile(r"(`[^`\n]+`)|<(?=[A-Za-z!/?])|&(?=lt;|amp;)|!\[")
_MARKUP = {"<": "&lt;", "&": "&amp;", "![": "!\\["}
#: With any of these about, a renderer may end a code span elsewhere than we would: in a table, a link or a formula.
_BLURS_SPANS = re.compile(r"``|\\`|[|$]|\][(:\[]|://|www\.")
#: After any quotation marks and bullets: a heading, its underline, a fence or a bold label.
_BLOCK_START = re.compile(r"(?m)^((?:[ \t>]|[-*+][ \t]|\d{1,9}[.)][ \t])*)(?=#|```|~~~|\*\*|[=-]+[ \t]*$)")
_ESCAPED = re.compile(r"\\(?=[#<`~]|(?:[-*+>] +)?\*\*|[=-]+[ \t]*$)|(?<=!)\\(?=\[)|&lt;|&amp;")
_CHARACTER_NUMBER = re.compile(r"&#(\d{3,6});")
_BYTE_ORDERS = {
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}


def escape(text: str) -> str:
    """The text, unable to open a heading, a label, a fence, an image or an HTML tag."""
    spans_are_clear = not _BLURS_SPANS.search(text) and all(line.count("`") % 2 == 0 for line in text.split("\n"))

    def as_text(found: re.Match[str]) -> str:
        if not found[1]:
            return _MARKUP[found[0]]
        return found[1] if spans_are_clear else f"`{_SPAN_OR_MARKUP.sub(as_text, found[1][1:-1])}`"

    return _BLOCK_START.sub(r"\1\\", _SPAN_OR_MARKUP.sub(as_text, text))


def unescape(line: str) -> str:
    return _ESCAPED.sub(lambda found: {"&lt;": "<", "&amp;": "&"}.get(found[0], ""), line)


def read_text(raw: bytes) -> str:
    """It also reads the numbers that `rewritten` gives to characters that the file's encoding lacks."""

    def character(found: re.Match[str]) -> str:
        return chr(int(found[1])) if int(found[1]) > 127 and chr(int(found[1])).isprintable() else found[0]

    return _CHARACTER_NUMBER.sub(character, decode_text(raw))


def rewritten(raw: bytes, text: str) -> bytes:
    """A file after an edit of its `read_text`. Kept lines keep their bytes; new ones get its encoding and line end."""
    mark = next((mark for mark in (*_BYTE_ORDERS, codecs.BOM_UTF8) if raw.startswith(mark)), b"")
    if wide := _BYTE_ORDERS.get(mark):
        narrow = rewritten(raw.decode(wide, "replace").encode(), text)
        return narrow.decode().encode(wide)
    encoding = encoding_of(raw)
    line_end = b"\r\n" if b"\r\n" in raw else b"\n"
    old_bytes = raw.removeprefix(mark).splitlines(keepends=True)
    if old_bytes and not old_bytes[-1].endswith((b"\n", b"\r")):
        old_bytes[-1] += line_end
    old, new = read_text(raw).split("\n")[: len(old_bytes)], text.removesuffix("\n").split("\n")
    lines = [line.encode(encoding, "xmlcharrefreplace") + line_end for line in new]
    for old_start, new_start, count in SequenceMatcher(None, old, new).get_matching_blocks():
        lines[new_start : new_start + count] = old_bytes[old_start : old_start + count]
    return mark + b"".join(lines)
