"""Brings the index up to date with the files, in steps that are each committed and each safe to stop after.

1. Changed files are read, which makes them searchable and their edges due.
2. Files that need a name whose meaning changed have their edges made due as well.
3. The linker gives imports and edges. An ``index.scip`` replaces the edges of the files that it covers.
"""

import sqlite3
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import msgspec
import trio

from vagus import Actor, Store
from vagus.bus.topics.kernel import Progress
from vagus.bus.topics.sentences import Wording
from vagus.bus.topics.syntax import ParsedFile, ParseFiles
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index import unresolved
from vagus.plugins.code.code_index.documents import LARGEST_FILE, Document, read_document
from vagus.plugins.code.code_index.edges.changes import EVERYTHING
from vagus.plugins.code.code_index.edges.linker import Linker
from vagus.plugins.code.code_index.edges.scip import apply_scip
from vagus.plugins.code.shared.imports import Imports
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.toolkit.repository.own_code import NOT_OURS, PARSER_OFF, boundaries_of, parse_files, role_of
from vagus.plugins.toolkit.repository.project_files import (
    ProjectFile,
    is_settled,
    list_files,
    refuse_home_folder,
    stat_files,
)
from vagus.plugins.toolkit.source.files import is_credentials_file

#: Raise it when the same file would now be read differently: an older index is then rebuilt.
FORMAT = 6
#: A batch is one transaction. These bound its memory, and how long a query waits behind it.
BATCH_BYTES = 500_000
LINK_BATCH = 100


class _Linked(NamedTuple):
    needs: dict[int, str]
    edges: list[tables.EdgeRow]
    imports: dict[int, dict[str, bool]]
    lost: list[unresolved.Use]
    consulted: set[str]

    def save(self, db: sqlite3.Connection) -> None:
        tables.save_edges(db, self.needs, self.edges, "parsed")
        tables.save_imports(db, self.imports)
        tables.insert(db, "unresolved", self.lost)
        tables.insert(db, "consulted", [(path,) for path in self.consulted])


class Updater:
    """Only one `update` may run at a time."""

    def __init__(self, owner: Actor, store: Store, languages: Languages) -> None:
        self._owner = owner
        self._root = owner.project.root
        self._store = store
        self._languages = languages
        self._format = f"{FORMAT} {languages.version}"
        self._imports: dict[str, Imports] = {}
        #: While files are being read: how many are done, and how many are due.
        self.progress: tuple[int, int] | None = None
        self.warnings: tuple[Wording, ...] = ()

    def is_built(self, db: sqlite3.Connection) -> bool:
        return tables.note(db, "format") == self._format and tables.note(db, "updated") is not None

    async def update(self, paths: set[str] | None, *, from_scratch: bool = False) -> int:
        """Look at these files and folders, or at everything. Gives how many files were read again or removed."""
        store = self._store
        if from_scratch or await store.read(partial(tables.note, name="format")) != self._format:
            paths = None
            await store.write(partial(_start_over, version=self._format, keep_vectors=from_scratch))
        known = await store.read(partial(tables.known_files, under=paths))
        files = await trio.to_thread.run_sync(self._present, paths, known)
        types, self.warnings = await boundaries_of(self._owner, [file.path for file in files])
        boundaries: dict[str, str] = dict(types)
        present = {file.path for file in files}
        gone = {path: one.id for path, one in known.items() if path not in present}
        if gone:
            await store.write(partial(tables.remove_files, languages=self._languages, files=gone))
        due = []
        for file in files:
            was = known.get(file.path)
            boundary = boundaries.setdefault(file.path, was.boundary if was else "user")
            if was and was.boundary != boundary:
                known[file.path] = was._replace(digest=b"")
            elif was and paths is None and was[1:3] == (file.size, file.mtime_ns):
                continue
            due.append(file)
        if first_build := paths is None and not known:
            self._imports = {}
        changed = len(gone) + await self._read_all(due, known, boundaries, first_build=first_build)
        await self._link()
        return changed

    def _present(self, paths: set[str] | None, known: dict[str, tables.Known]) -> list[ProjectFile]:
        refuse_home_folder(self._root)
        files = list_files(self._root) if paths is None else stat_files(self._root, sorted({*paths, *known}))
        return [file for file in files if not is_credentials_file(file.path)]

    async def _read_all(
        self, due: list[ProjectFile], known: dict[str, tables.Known], boundaries: dict[str, str], *, first_build: bool
    ) -> int:
        """One batch at a time: threads that take turns at the GIL cost more CPU, and end no sooner."""
        done = changed = 0
        for batch in _batches(due):
            own = [file.path for file in batch if boundaries[file.path] not in NOT_OURS and file.size <= LARGEST_FILE]
            parsed = await parse_files(self._owner, ParseFiles(tuple(filter(self._languages.of, own)), "links"))
            documents, touched = await trio.to_thread.run_sync(self._read, batch, parsed, known, boundaries)
            await self._store.write(partial(self._save, documents=documents, touched=touched, first=first_build))
            done, changed = done + len(batch), changed + len(documents)
            self.progress = (done, len(due))
            if done < len(due):
                self._owner.publish(Progress("Indexing", done, len(due)))
        return changed

    def _read(
        self,
        batch: list[ProjectFile],
        parsed: dict[str, ParsedFile],
        known: dict[str, tables.Known],
        boundaries: dict[str, str],
    ) -> tuple[list[tuple[Document, str]], list[ProjectFile]]:
        documents, touched = [], []
        for file in batch:
            found = parsed.get(file.path, ParsedFile())
            if not is_settled(file) or found.problem == PARSER_OFF:  # look at it again next time
                file = msgspec.structs.replace(file, size=-1)
            was, boundary = known.get(file.path), boundaries[file.path]
            document: Document | None
            if boundary in NOT_OURS:
                document = None if was and was.digest else Document(file, b"-", role_of(file.path))
            else:
                document = read_document(self._root, file, found, was.digest if was else None)
            if document is None:
                touched.append(file)
            else:
                documents.append((document, boundary))
        return documents, touched

    def _save(
        self, db: sqlite3.Connection, documents: list[tuple[Document, str]], touched: list[ProjectFile], first: bool
    ) -> None:
        tables.save_documents(db, self._languages, documents, first_build=first)
        stamps = [(file.size, file.mtime_ns, file.path) for file in touched]
        db.executemany("UPDATE files SET size = ?, mtime_ns = ? WHERE path = ?", stamps)

    async def _link(self) -> None:
        store = self._store
        stale = await store.read(tables.dependents)
        if stale is not None:
            if await store.read(_layout_changed):
                self._imports = {}
            await store.write(partial(tables.mark_due, files=stale))
        await self._link_due()  # first, since SCIP does not say what a file imports
        await apply_scip(self._root, store)
        await self._link_due()

    async def _link_due(self) -> None:
        while linked := await self._store.read(self._link_some):
            await self._store.write(linked.save)

    def _link_some(self, db: sqlite3.Connection) -> _Linked | None:
        select = "SELECT id, path FROM files WHERE edges = 'due' ORDER BY path LIMIT ?"
        due = db.execute(select, (LINK_BATCH,)).fetchall()
        if not due:
            return None
        if not self._imports:
            paths = {path for (path,) in db.execute("SELECT path FROM files")}
            for family, language in self._languages.families.items():
                code = {path for path in paths if self._languages.family_of(path) == family}
                self._imports[family] = (language.imports or Imports)(self._root, paths, code)
        catalogue = tables.StoredCatalogue(db)
        linker = Linker(catalogue, self._languages, self._imports)
        needs, rows, imports, lost = {}, [], {}, []
        for file, path in due:
            edges, needed, lost_names = linker.link(path, tables.sites_of(db, file))
            lost += [use for site, name in lost_names for use in unresolved.uses(file, site, name)]
            imports[file], needed_by_imports = linker.imported(path)
            needs[file] = "\t".join(needed | needed_by_imports)
            for site, target_path, key, guess in edges:
                if target := catalogue.symbol(target_path, key):
                    origin = tables.symbol_id(file, site.owner)
                    rows.append((origin, target, site.line, site.column, site.arguments >= 0, guess))
        linker.close()
        consulted = {path for family in self._imports.values() for path in family.consulted}
        return _Linked(needs, rows, imports, lost, consulted)


def _batches(files: list[ProjectFile]) -> Iterator[list[ProjectFile]]:
    start = size = 0
    for end, file in enumerate(files, 1):
        size += min(file.size, LARGEST_FILE) + 500  # Even an empty file is some work.
        if size >= BATCH_BYTES or end == len(files):
            yield files[start:end]
            start, size = end, 0


def _start_over(db: sqlite3.Connection, version: str, keep_vectors: bool) -> None:
    if keep_vectors and tables.note(db, "format") == version:
        db.execute("UPDATE files SET size = -1, digest = x''")
    else:
        tables.clear(db)
        tables.set_note(db, "format", version)


def _layout_changed(db: sqlite3.Connection) -> bool:
    """Whether files came or went, or the configuration of imports changed."""
    select = "SELECT 1 FROM changed_names WHERE name IN ('/', ?)"
    return db.execute(select, (EVERYTHING,)).fetchone() is not None
