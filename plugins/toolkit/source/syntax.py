"""Source files as text and as syntax trees. Everything here may be called from any thread."""

import codecs
import functools
import importlib
import os
import re
import stat
import threading
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Language, Node, Query, Tree

#: A larger file is data or a bundle, not something that a person maintains.
MAX_SOURCE_BYTES = 4 * 1024 * 1024
#: How far git itself looks for a NUL before it calls a file text.
_BINARY_PROBE_BYTES = 8000

_LANGUAGE_BY_SUFFIX = {
    **dict.fromkeys(("py", "pyi", "pyw"), "python"),
    **dict.fromkeys(("js", "jsx", "mjs", "cjs"), "javascript"),
    **dict.fromkeys(("ts", "mts", "cts"), "typescript"),
    "tsx": "tsx",
    "go": "go",
    "rs": "rust",
    "java": "java",
}
LANGUAGES = tuple(dict.fromkeys(_LANGUAGE_BY_SUFFIX.values()))

# UTF-32 comes first: its little-endian mark starts with that of UTF-16.
_BYTE_ORDER_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_CODING_LINE = re.compile(rb"\A(?:[^\n]*\n)?[ \t]*(?:#|//)[^\n]*?coding[:=][ \t]*([-\w.]+)")
_HIGH_BYTE_RUN = re.compile(rb"[\x80-\xff]{2,}")
_HIGH_BYTE = re.compile(rb"[\x80-\xff]")
_KANA = re.compile("[\u3040-\u30ff]")

_per_thread = threading.local()


def language_of(path: str) -> str | None:
    """One of `LANGUAGES`, going by the file's name, or None if we have no parser for it."""
    _, dot, suffix = path.rpartition(".")
    return _LANGUAGE_BY_SUFFIX.get(suffix.lower()) if dot else None


@functools.cache
def grammar(language: str) -> "Language":
    """The tree-sitter grammar of one of `LANGUAGES`, loaded on first use."""
    from tree_sitter import Language

    if language in ("typescript", "tsx"):
        return Language(getattr(importlib.import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(importlib.import_module(f"tree_sitter_{language}").language())


@functools.cache
def compile_query(language: str, text: str) -> "Query":
    """A compiled tree-sitter query. Threads may share it, each with its own ``QueryCursor``."""
    from tree_sitter import Query

    return Query(grammar(language), text)


def parse(source: bytes, language: str) -> "Tree":
    """Parse UTF-8 source. A syntax error gives a tree with error nodes, never an exception."""
    parsers = _per_thread.__dict__
    if language not in parsers:
        from tree_sitter import Parser

        parsers[language] = Parser(grammar(language))
    tree: Tree = parsers[language].parse(source)
    return tree


def text_of(node: "Node | None") -> str:
    """The source of a node, or nothing for no node."""
    return (node.text or b"").decode(errors="replace") if node is not None else ""


def decode_source(data: bytes) -> str | None:
    """The text of a file in any ordinary encoding, with ``\\n`` line ends and no byte order mark. None if binary."""
    text = _decode(data)
    if text is not None and "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text


def _decode(data: bytes) -> str | None:
    for mark, encoding in _BYTE_ORDER_MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if b"\0" in data[:_BINARY_PROBE_BYTES]:
        return None
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    if declared := _CODING_LINE.match(data):
        try:
            return data.decode(declared[1].decode()).encode(errors="replace").decode()
        except (LookupError, ValueError):
            pass
    return _decode_legacy(data)


def _decode_legacy(data: bytes) -> str:
    """Guess among the usual code pages. Western accents stand alone; East Asian characters come as runs of bytes."""
    in_runs = sum(map(len, _HIGH_BYTE_RUN.findall(data)))
    if in_runs * 2 > len(_HIGH_BYTE.findall(data)):
        lenient = data.decode("utf-8-sig", errors="replace")
        if lenient.count("\ufffd") * 10 < in_runs:
            return lenient  # UTF-8 with a few damaged bytes
        for encoding in ("cp932", "gb18030"):
            try:
                text = data.decode(encoding)
            except UnicodeDecodeError:
                continue
            if encoding != "cp932" or _KANA.search(text):
                return text
    return data.decode("cp1252", errors="replace")


def read_bytes(file: Path | str, limit: int = MAX_SOURCE_BYTES) -> bytes | None:
    """Up to ``limit`` bytes of a regular file. None for anything else, such as a pipe that would block forever."""
    try:
        descriptor = os.open(file, os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0))
    except (OSError, ValueError):
        return None
    try:
        status = os.fstat(descriptor)
        return os.read(descriptor, min(limit, status.st_size)) if stat.S_ISREG(status.st_mode) else None
    except OSError:
        return None
    finally:
        os.close(descriptor)


def read_source(file: Path | str) -> str | None:
    """A file's text as `decode_source` gives it. None if it is missing, unreadable, binary or too large."""
    data = read_bytes(file, MAX_SOURCE_BYTES + 1)
    return None if data is None or len(data) > MAX_SOURCE_BYTES else decode_source(data)
