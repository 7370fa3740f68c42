"""The index's tables, and every change to them. All of it can be rebuilt from the project's files."""

import math
import sqlite3
import zlib
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec

from vagus.bus.topics.syntax import Interface, Site
from vagus.plugins.code.code_index.documents import Document
from vagus.plugins.code.code_index.edges.changes import EVERYTHING, changed_needs
from vagus.plugins.code.code_index.edges.inheritance import extended_names
from vagus.plugins.code.code_index.edges.lookups import Named
from vagus.plugins.code.shared.chains import short_name
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.toolkit.search.ranking import terms_by_line

MIGRATIONS = [
    """
    CREATE TABLE files (
        id INTEGER PRIMARY KEY AUTOINCREMENT, path TEXT NOT NULL UNIQUE, name TEXT NOT NULL,
        size INTEGER NOT NULL, mtime_ns INTEGER NOT NULL, digest BLOB NOT NULL, boundary TEXT NOT NULL,
        role TEXT NOT NULL, language TEXT, package TEXT NOT NULL,
        length INTEGER,         -- of its terms; NULL if it is not searchable
        edges TEXT NOT NULL,    -- due, parsed, scip or none
        embedded INTEGER NOT NULL
    );
    CREATE INDEX files_by_name ON files (name);
    CREATE INDEX files_due ON files (path) WHERE edges = 'due';
    CREATE INDEX files_searchable ON files (length) WHERE length IS NOT NULL;
    CREATE TABLE texts (file INTEGER PRIMARY KEY, path TEXT, names TEXT, passages BLOB, body TEXT);
    CREATE VIRTUAL TABLE words USING fts5 (path, names, body, content=texts, content_rowid=file, tokenize=ascii);
    CREATE VIRTUAL TABLE vocabulary USING fts5vocab (words, row);
    CREATE TABLE code (file INTEGER PRIMARY KEY, interface BLOB NOT NULL, sites BLOB NOT NULL);
    CREATE TABLE symbols (
        id INTEGER PRIMARY KEY, key TEXT NOT NULL, name TEXT NOT NULL, kind TEXT NOT NULL,
        line INTEGER NOT NULL, end_line INTEGER NOT NULL
    );
    CREATE INDEX symbols_by_name ON symbols (name);
    CREATE TABLE hints (file INTEGER, name TEXT, chain TEXT, PRIMARY KEY (file, name)) WITHOUT ROWID;
    CREATE INDEX hints_by_name ON hints (name);
    CREATE TABLE edges (
        origin INTEGER, target INTEGER, line INTEGER, col INTEGER, calls INTEGER, guess INTEGER,
        PRIMARY KEY (origin, target, line, col)
    ) WITHOUT ROWID;
    CREATE INDEX edges_by_target ON edges (target, calls, guess);
    CREATE TABLE needs (file INTEGER PRIMARY KEY, names TEXT NOT NULL);
    CREATE TABLE changed_names (name TEXT PRIMARY KEY) WITHOUT ROWID;
    CREATE TABLE vectors (file INTEGER, passage INTEGER, digest BLOB, vector BLOB, PRIMARY KEY (file, passage));
    CREATE TABLE notes (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
    """,
    """
    CREATE TABLE imports (
        turn INTEGER PRIMARY KEY AUTOINCREMENT,     -- rises whenever a file is linked
        file INTEGER NOT NULL UNIQUE, modules BLOB NOT NULL
    );
    """,
    """
    CREATE TABLE extended (file INTEGER, name TEXT, PRIMARY KEY (file, name)) WITHOUT ROWID;
    CREATE INDEX extended_by_name ON extended (name);
    CREATE TABLE unresolved (
        origin INTEGER, name TEXT, calls INTEGER, importer TEXT, specifier TEXT,
        PRIMARY KEY (origin, name, calls, importer, specifier)
    ) WITHOUT ROWID;
    CREATE INDEX unresolved_by_name ON unresolved (name);
    CREATE TABLE consulted (path TEXT PRIMARY KEY) WITHOUT ROWID;    -- see Imports.consulted
    """,
]

#: A symbol's id is its file's id, then this many bits of its key's checksum. So it outlasts edits to the file,
#: and a file's symbols and edges are each one range of ids.
KEY_BITS = 32
#: The fewest parameters that any SQLite takes in one statement.
_PARAMETERS = 999

#: (origin, target, line, column, is a call, is a guess)
EdgeRow = tuple[int, int, int, int, bool, bool]

decode_interface = msgspec.msgpack.Decoder(Interface).decode
_decode_sites = msgspec.msgpack.Decoder(list[Site]).decode


class Known(NamedTuple):
    """A file as it was when it was indexed."""

    id: int
    size: int
    mtime_ns: int
    digest: bytes
    boundary: str


def symbol_id(file: int, key: str) -> int:
    return file << KEY_BITS | zlib.crc32(key.encode())


def id_range(file: int) -> tuple[int, int]:
    """The lowest and highest id of a file's symbols."""
    return file << KEY_BITS, (file + 1 << KEY_BITS) - 1


def as_list(values: Iterable[object]) -> str:
    """The parameter for ``IN (SELECT value FROM json_each(?))``."""
    return msgspec.json.encode(list(values)).decode()


def insert(db: sqlite3.Connection, into: str, rows: Sequence[Sequence[object]]) -> None:
    """Many rows a statement.

    ``executemany`` gives up the GIL at each row, and busy readers are slow to hand it back. The number of rows is a
    power of two, since the connection keeps a statement for each number, with the values that it last had.
    """
    width = len(rows[0]) if rows else 1
    while rows:
        count = 2 ** int(math.log2(min(len(rows), _PARAMETERS // width)))
        some, rows = rows[:count], rows[count:]
        marks = ",".join([f"({','.join('?' * width)})"] * len(some))
        db.execute(f"INSERT OR REPLACE INTO {into} VALUES {marks}", list(chain.from_iterable(some)))


def note(db: sqlite3.Connection, name: str) -> str | None:
    row = db.execute("SELECT value FROM notes WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_note(db: sqlite3.Connection, name: str, value: str) -> None:
    insert(db, "notes", [(name, value)])


def known_files(db: sqlite3.Connection, under: Iterable[str] | None = None) -> dict[str, Known]:
    """Every file, or those that are at or below some paths."""
    select = "SELECT path, id, size, mtime_ns, digest, boundary FROM files"
    if under is None:
        return {path: Known(*rest) for path, *rest in db.execute(select)}
    select += " WHERE path = ?1 OR (path > ?1 || '/' AND path < ?1 || '0')"
    return {path: Known(*rest) for top in under for path, *rest in db.execute(select, (top,))}


def remove_files(db: sqlite3.Connection, languages: Languages, files: dict[str, int]) -> None:
    changed: set[str] = set()
    for path, file in files.items():
        changed |= changed_needs(languages, path, _forget(db, file), None, appeared=True)
        db.execute("DELETE FROM vectors WHERE file = ?", (file,))
        db.execute("DELETE FROM files WHERE id = ?", (file,))
    _note_changes(db, changed, as_list(files))


def _note_changes(db: sqlite3.Connection, names: set[str], paths: str) -> None:
    if db.execute("SELECT 1 FROM consulted WHERE path IN (SELECT value FROM json_each(?))", (paths,)).fetchone():
        names = {EVERYTHING}
    insert(db, "changed_names", [(name,) for name in names])


def _forget(db: sqlite3.Connection, file: int) -> Interface | None:
    """Remove what came from a file's content, and give the interface that it had."""
    old = db.execute("SELECT interface FROM code WHERE file = ?", (file,)).fetchone()
    db.execute(
        "INSERT INTO words (words, rowid, path, names, body) SELECT 'delete', file, path, names, body FROM texts"
        " WHERE file = ?",
        (file,),
    )
    for table in ("texts", "code", "hints", "extended", "needs", "imports"):
        db.execute(f"DELETE FROM {table} WHERE file = ?", (file,))
    db.execute("DELETE FROM symbols WHERE id BETWEEN ? AND ?", id_range(file))
    for table in ("edges", "unresolved"):
        db.execute(f"DELETE FROM {table} WHERE origin BETWEEN ? AND ?", id_range(file))
    return decode_interface(old[0]) if old else None


def save_documents(
    db: sqlite3.Connection, languages: Languages, documents: list[tuple[Document, str]], *, first_build: bool
) -> None:
    """Replace files, each given with its boundary type. They are searchable at once; their edges are due."""
    paths = as_list(document.file.path for document, _ in documents)
    ids = dict(db.execute("SELECT path, id FROM files WHERE path IN (SELECT value FROM json_each(?))", (paths,)))
    last = db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'files'").fetchone()[0]
    rows: dict[str, list[Sequence[object]]] = {
        name: [] for name in ("files", "texts", "code", "symbols", "hints", "extended")
    }
    changed: set[str] = set()
    encode = msgspec.msgpack.encode
    for document, boundary in documents:
        path, interface = document.file.path, document.interface
        old = _forget(db, ids[path]) if path in ids else None
        file = ids.get(path) or (last := last + 1)
        if not first_build:
            changed |= changed_needs(languages, path, old, interface, appeared=path not in ids)
        state = (document.file.size, document.file.mtime_ns, document.digest, boundary, document.role)
        length = len(document.body) if document.searchable else None
        known = languages.of(path)
        language, package, edges = (known.name, interface.package, "due") if known and interface else (None, "", "none")
        rows["files"].append((file, path, path.rpartition("/")[2], *state, language, package, length, edges, False))
        if document.searchable:
            rows["texts"].append((file, terms_by_line(path), document.names, encode(document.passages), document.body))
        if interface:
            rows["code"].append((file, encode(interface), encode(document.sites)))
            rows["hints"] += [(file, name, hint) for name, hint in interface.hints.items()]
            rows["extended"] += [(file, name) for name, _, _ in extended_names(interface)]
            rows["symbols"] += [
                (symbol_id(file, key), key, short_name(key), one.kind, one.line, one.end_line)
                for key, one in interface.definitions.items()
            ]
    for table, values in rows.items():
        insert(db, table, values)
    db.execute(
        "INSERT INTO words (rowid, path, names, body) SELECT file, path, names, body FROM texts"
        " WHERE file IN (SELECT value FROM json_each(?))",
        (as_list(row[0] for row in rows["texts"]),),
    )
    _note_changes(db, changed, paths)


def sites_of(db: sqlite3.Connection, file: int) -> list[Site]:
    return _decode_sites(db.execute("SELECT sites FROM code WHERE file = ?", (file,)).fetchone()[0])


def dependents(db: sqlite3.Connection) -> list[int] | None:
    """The files whose needs the changed names touch. None if no name has changed."""
    changed = {name for (name,) in db.execute("SELECT name FROM changed_names")}
    if not changed:
        return None
    rows = db.execute("SELECT file, names FROM needs")
    return [file for file, names in rows if EVERYTHING in changed or not changed.isdisjoint(names.split("\t"))]


def mark_due(db: sqlite3.Connection, files: list[int]) -> None:
    db.execute(
        "UPDATE files SET edges = 'due' WHERE edges = 'parsed' AND id IN (SELECT value FROM json_each(?))",
        (as_list(files),),
    )
    db.execute("DELETE FROM changed_names")


def save_edges(db: sqlite3.Connection, needs: dict[int, str], edges: list[EdgeRow], source: str) -> None:
    """Replace the edges of the files in ``needs``. ``source`` says where they came from."""
    files = as_list(needs)
    for table in ("edges", "unresolved"):
        db.execute(
            f"DELETE FROM {table} WHERE origin IN (SELECT origin FROM json_each(?) CROSS JOIN {table}"
            f" ON origin >= value << {KEY_BITS} AND origin < value + 1 << {KEY_BITS})",
            (files,),
        )
    insert(db, "edges", edges)
    insert(db, "needs", list(needs.items()))
    db.execute("UPDATE files SET edges = ? WHERE id IN (SELECT value FROM json_each(?))", (source, files))


def save_imports(db: sqlite3.Connection, imports: dict[int, dict[str, bool]]) -> None:
    insert(db, "imports (file, modules)", [(file, msgspec.msgpack.encode(one)) for file, one in imports.items()])


def clear(db: sqlite3.Connection) -> None:
    for table in ("imports", "extended", "unresolved", "consulted"):
        db.execute(f"DELETE FROM {table}")
    _clear_first_tables(db)


def _clear_first_tables(db: sqlite3.Connection) -> None:
    """Those that there are before any later migration."""
    db.execute("INSERT INTO words (words) VALUES ('delete-all')")
    for table in ("files", "texts", "code", "symbols", "hints", "edges", "needs", "changed_names", "vectors", "notes"):
        db.execute(f"DELETE FROM {table}")


def erase_unmasked(db: sqlite3.Connection) -> None:
    """Version 0.2 indexed secrets too. Deleting rows would leave them in the file's free pages."""
    has_notes = db.execute("SELECT 1 FROM sqlite_master WHERE name = 'notes'").fetchone()
    if has_notes and note(db, "format") == "1":
        _clear_first_tables(db)
        db.execute("VACUUM")
        db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class StoredCatalogue:
    """The linker's view of the tables, for as long as they do not change."""

    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        self._interfaces: dict[str, Interface] = {}
        #: The id of each file whose interface has been asked for.
        self.ids: dict[str, int] = {}

    def interface(self, path: str) -> Interface:
        found = self._interfaces.get(path)
        if found is None:
            select = "SELECT id, interface FROM files JOIN code ON file = id WHERE path = ?"
            row = self._db.execute(select, (path,)).fetchone()
            found = self._interfaces[path] = decode_interface(row[1]) if row else Interface({}, {}, [])
            self.ids[path] = row[0] if row else 0
        return found

    def symbol(self, path: str, key: str) -> int | None:
        return symbol_id(self.ids[path], key) if key in self.interface(path).definitions else None

    def named(self, name: str) -> list[Named]:
        select = (
            f"SELECT path, key, kind, package, role FROM symbols JOIN files ON files.id = symbols.id >> {KEY_BITS}"
            " WHERE symbols.name = ?"
        )
        return sorted(map(Named._make, self._db.execute(select, (name,))))

    def hints(self, variable: str) -> list[tuple[str, str]]:
        select = "SELECT path, chain FROM hints JOIN files ON id = file WHERE hints.name = ?"
        return self._db.execute(select, (variable,)).fetchall()

    def extending(self, name: str) -> list[str]:
        select = "SELECT path FROM extended JOIN files ON id = file WHERE extended.name = ? ORDER BY path"
        return [path for (path,) in self._db.execute(select, (name,))]
