"""The latest version of each file, with all that one parse of it gave."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from sqlite3 import Connection
from typing import Any, NamedTuple

from msgspec.msgpack import Decoder, encode

from vagus import Refused
from vagus.bus.topics.sentences import say, with_its_code
from vagus.bus.topics.syntax import Links, Outline, ParsedFile, Usage
from vagus.languages import Language
from vagus.plugins.code.code_parser.complexity import measure
from vagus.plugins.code.code_parser.nodes import find_nodes
from vagus.plugins.code.code_parser.plain_reader import PlainReader
from vagus.plugins.code.code_parser.usage import read_usage
from vagus.plugins.code.shared.languages import NO_PARSER, Languages
from vagus.plugins.code.shared.syntax import TOO_DEEP, parse
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.repository.project_files import ProjectFile, is_settled, stat_files
from vagus.plugins.toolkit.source.files import (
    BINARY_PROBE_BYTES,
    MAX_SOURCE_BYTES,
    decode_source,
    is_binary,
    is_credentials_file,
    read_bytes,
)

MIGRATIONS = [
    """
    CREATE TABLE files (
        path TEXT NOT NULL UNIQUE, rules TEXT NOT NULL, stamp TEXT NOT NULL, digest BLOB NOT NULL,
        problem TEXT NOT NULL, outline BLOB, links BLOB, usage BLOB
    )
    """
]

#: Raise it when the same file would now be read differently.
FORMAT = 6
#: Past this the oldest are dropped, which in time takes those that were deleted.
KEPT_FILES = 200_000
#: Past these a file is a bundle or data: no source of conventions, and not indexed.
LARGEST_FOR_USAGE, LARGEST_FOR_LINKS = 512 * 1024, 1024 * 1024

_TOO_LARGE = say("unparsed.too_large", "it is larger than {0} MiB", MAX_SOURCE_BYTES // 2**20)
_DECODERS: dict[str, Decoder[Any]] = {"outline": Decoder(Outline), "links": Decoder(Links), "usage": Decoder(Usage)}


class Row(NamedTuple):
    path: str
    rules: str
    #: Its size and time. Empty while it could change again and keep both.
    stamp: str
    digest: bytes
    problem: str = ""
    outline: bytes | None = None
    links: bytes | None = None
    usage: bytes | None = None


class Cache:
    def __init__(self, root: Path, languages: Languages) -> None:
        self._root = root
        self._languages = languages
        self._rules = f"{FORMAT} {languages.version}"

    def look_up(self, db: Connection, paths: Iterable[str], part: str) -> tuple[dict[str, ParsedFile], list[Row]]:
        """One part of each text file, and the rows that are to be saved."""
        found, new_rows = {}, []
        for file in stat_files(self._root, paths):
            language = self._languages.of(file.path)
            if is_credentials_file(file.path):
                continue
            if language is None or file.size > MAX_SOURCE_BYTES:
                problem = _TOO_LARGE if language else NO_PARSER if self._languages.is_code(file.path) else ""
                if not is_binary(read_bytes(f"{self._root}/{file.path}", BINARY_PROBE_BYTES) or b""):
                    found[file.path] = ParsedFile(problem=problem)
                continue
            stored = db.execute("SELECT * FROM files WHERE path = ? AND rules = ?", (file.path, self._rules)).fetchone()
            known = Row(*stored) if stored else None
            if row := self._current(file, language, known):
                if row != known:
                    new_rows.append(row)
                packed = getattr(row, part)
                parts = {part: _DECODERS[part].decode(packed)} if packed else {}
                found[file.path] = ParsedFile(row.digest, problem=with_its_code(row.problem, [TOO_DEEP]), **parts)
        return found, new_rows

    def _current(self, file: ProjectFile, language: Language, known: Row | None) -> Row | None:
        """None for a binary file."""
        stamp = f"{file.size} {file.mtime_ns}" if is_settled(file) else ""
        if known and stamp and known.stamp == stamp:
            return known
        data = read_bytes(f"{self._root}/{file.path}") or b""
        digest = hashlib.sha1(data, usedforsecurity=False).digest()
        if known and known.digest == digest:
            return known._replace(stamp=stamp)
        text = decode_source(data)
        if text is None:
            return None
        row = Row(file.path, self._rules, stamp, digest)
        try:
            return _with_parts(row, language, text)
        except Refused as error:  # too deep, or a mistake in a plugin's language
            return row._replace(problem=str(error))


def _with_parts(row: Row, language: Language, text: str) -> Row:
    root = parse(language, text)
    teaches = role_of(row.path) == "source" and len(text) <= LARGEST_FOR_USAGE
    nodes = find_nodes(language, root, for_usage=teaches)
    row = row._replace(outline=encode(measure(language, nodes)))
    if len(text) <= LARGEST_FOR_LINKS:
        row = row._replace(links=encode((language.reader or PlainReader)(language, row.path).read(root)))
    return row._replace(usage=encode(read_usage(language, text, root, nodes))) if teaches else row


def save(db: Connection, rows: list[Row]) -> None:
    db.executemany("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
    db.execute(f"DELETE FROM files WHERE rowid <= (SELECT max(rowid) - {KEPT_FILES} FROM files)")
