"""Looking up definitions, and the edges between them."""

import re
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from vagus.bus.topics.index import Role, Symbol
from vagus.plugins.code.code_index.store import KEY_BITS, id_range
from vagus.plugins.code.shared.chains import FUNCTIONS, MODULE, shown_name
from vagus.plugins.code.shared.languages import NO_PARSER, Languages
from vagus.plugins.toolkit.search.ranking import tokenize
from vagus.plugins.toolkit.source.files import read_source

_LAST_WORD = re.compile(r"\b(\w++)\W*+$")
COLUMNS = "symbols.id, path, key, kind, symbols.line, end_line, role, boundary"
FILE = f"JOIN files ON files.id = symbols.id >> {KEY_BITS}"


class Row(NamedTuple):
    id: int
    path: str
    key: str
    kind: str
    line: int
    end_line: int
    role: Role
    boundary: str

    @property
    def name(self) -> str:
        return shown_name(self.key)

    @property
    def label(self) -> str:
        return f"{self.path}::{self.name}"

    def as_symbol(self) -> Symbol:
        return Symbol(self.path, self.name, self.kind, self.line, self.end_line, self.role)


class Neighbour(NamedTuple):
    """The other end of an edge. The line and column are in the file that the edge starts in."""

    row: Row
    line: int
    column: int
    calls: bool
    guess: bool


def definitions(db: sqlite3.Connection, wanted: str) -> list[Row]:
    """Those called ``name``, ``Class.method`` or ``path::name``: source before tests, functions before the rest."""
    path, _, name = wanted.strip().removesuffix("()").replace("\\", "/").partition("::")
    if not name or not ("." in path or "/" in path):  # Rust writes Cart::total
        path, name = "", ".".join(filter(None, [path, name]))
    name = name.replace("::", ".")
    select = f"SELECT {COLUMNS} FROM symbols {FILE} WHERE symbols.name = ? LIMIT 2000"
    rows = map(Row._make, db.execute(select, (name.rpartition(".")[2],)))
    found = [
        row for row in rows if f".{row.name}".endswith(f".{name}") and (not path or f"/{row.path}".endswith(f"/{path}"))
    ]
    return sorted(
        found,
        key=lambda row: (row.role != "source", row.kind == "field", row.kind not in FUNCTIONS, row.path, row.line),
    )


def at_position(db: sqlite3.Connection, path: str, line: int) -> Row | None:
    """The innermost definition around a line."""
    file = db.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchone()
    select = (
        f"SELECT {COLUMNS} FROM symbols {FILE} WHERE symbols.id BETWEEN ? AND ? AND ? BETWEEN symbols.line "
        "AND end_line"
        " AND key != ? ORDER BY end_line - symbols.line LIMIT 1"
    )
    row = db.execute(select, (*id_range(file[0]), line, MODULE)).fetchone() if file else None
    return Row._make(row) if row else None


def by_id(db: sqlite3.Connection, symbol: int) -> Row | None:
    row = db.execute(f"SELECT {COLUMNS} FROM symbols {FILE} WHERE symbols.id = ?", (symbol,)).fetchone()
    return Row._make(row) if row else None


def in_file(db: sqlite3.Connection, path: str) -> list[Row]:
    """With the one for its top level. A file that was not parsed has none."""
    file = db.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchone()
    select = f"SELECT {COLUMNS} FROM symbols {FILE} WHERE symbols.id BETWEEN ? AND ? ORDER BY symbols.line"
    return list(map(Row._make, db.execute(select, id_range(file[0])))) if file else []


def paths_ending(db: sqlite3.Connection, ending: str) -> list[str]:
    """The files that a path means: it may be the end of theirs, or theirs the end of it."""
    wanted = "/" + ending.replace("\\", "/").removeprefix("./").lstrip("/")
    rows = db.execute("SELECT path FROM files WHERE name = ? AND length IS NOT NULL", (wanted.rpartition("/")[2],))
    found = [path for (path,) in rows if f"/{path}".endswith(wanted) or wanted.endswith(f"/{path}")]
    return [wanted[1:]] if wanted[1:] in found and "/" in wanted[1:] else sorted(found)


def neighbours(
    db: sqlite3.Connection, symbol: int, *, incoming: bool, calls_only: bool, limit: int = 2000
) -> list[Neighbour]:
    """Each place where a symbol is called or mentioned, or else each that it calls or mentions. The surest first."""
    near, far = ("target", "origin") if incoming else ("origin", "target")
    select = (
        f"SELECT {COLUMNS}, edges.line, col, calls, guess FROM edges JOIN symbols ON symbols.id = {far} {FILE}"
        f" WHERE {near} = ? AND calls >= ? LIMIT ?"
    )
    rows = db.execute(select, (symbol, calls_only, limit))
    found = [Neighbour(Row._make(row[:8]), row[8], row[9], bool(row[10]), bool(row[11])) for row in rows]
    return sorted(
        found, key=lambda one: (one.row.role != "source", one.guess, not one.calls, incoming and one.row.path, one.line)
    )


def unparsed_mentions(db: sqlite3.Connection, root: Path, languages: Languages, names: Iterable[str]) -> dict[str, str]:
    """The files of code that hold one of these names but gave no edges, each with the reason."""
    words = [word for name in names for word in _LAST_WORD.findall(name)]
    terms = " OR ".join(f'"{term}"' for word in words for term in tokenize(word)[-1:])  # the whole word's term
    if not terms:
        return {}
    select = (
        "SELECT path, length FROM files WHERE language IS NULL"
        " AND (length = 0 OR id IN (SELECT rowid FROM words WHERE body MATCH ?)) ORDER BY path"
    )
    mention = re.compile(rf"\b(?:{'|'.join(words)})\b")
    problems = {}
    for path, length in db.execute(select, (terms,)):  # a very large file has no terms to match
        if languages.is_code(path) and mention.search(read_source(root / path) or ""):
            reason = "`vagus complexity FILE` says why" if length else "it is larger than 1 MiB, or minified"
            problems[path] = reason if languages.of(path) else NO_PARSER.text
    return problems
