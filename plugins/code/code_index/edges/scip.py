"""Takes exact edges from an ``index.scip`` at the root, for the files that have not changed since it was made."""

from __future__ import annotations

import re
import sqlite3
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import trio

from vagus.bus.topics.syntax import Definition
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index.edges.scip_format import Occurrence, ScipDocument, read_documents
from vagus.plugins.code.shared.chains import MODULE, short_name, shown_name
from vagus.plugins.toolkit.repository.project_files import ProjectFile, stat_files
from vagus.plugins.toolkit.source.files import read_source

if TYPE_CHECKING:
    from vagus import Store

SCIP_FILE = "index.scip"
#: Documents in one transaction.
BATCH = 100
#: A checkout gives every file a new time stamp. So a file also counts as changed unless nearly all of its
#: occurrences still lie on whole names.
LEAST_ALIGNED = 0.9

_CONSTRUCTOR = re.compile(r"`?<(?:constructor|init)>`?\([^)]*\)\.$")
_DESCRIPTOR = re.compile(r"([\w$]+|`[^`]+`)(?:#|\.|\([^)]*\)\.|:)")
_IMPORT_LINE = re.compile(r"\s*(?:import|from|use|pub use|export\s*(?:type\s*)?[{*])\b")


async def apply_scip(root: Path, store: Store) -> None:
    """Do nothing unless the SCIP file came, went or changed since last time."""
    file = await trio.to_thread.run_sync(lambda: next(stat_files(root, [SCIP_FILE]), None))
    stamp = f"{file.size} {file.mtime_ns}" if file else ""
    if stamp == (await store.read(partial(tables.note, name="scip")) or ""):
        return
    await store.write(lambda db: db.execute("UPDATE files SET edges = 'due' WHERE edges = 'scip'"))
    problem = ""
    try:
        if file is not None:
            with await trio.to_thread.run_sync(lambda: open(root / SCIP_FILE, "rb")) as stream:
                translator = _Translator(root, file)
                for work in (translator.learn_symbols, translator.edges):
                    stream.seek(0)
                    documents = read_documents(stream)
                    while batch := await trio.to_thread.run_sync(_some, documents):
                        needs, edges = await store.read(partial(work, documents=batch))
                        await store.write(partial(tables.save_edges, needs=needs, edges=edges, source="scip"))
    except (OSError, ValueError) as error:
        problem = f"{SCIP_FILE} is not used: {error}. Make it again, or remove it."
    await store.write(lambda db: tables.insert(db, "notes", [("scip", stamp), ("scip_problem", problem)]))


def _some(documents: Iterator[ScipDocument]) -> list[ScipDocument]:
    return list(islice(documents, BATCH))


class _Translator:
    """SCIP names things its own way. The first pass finds our symbol for each; the second makes the edges."""

    def __init__(self, root: Path, scip: ProjectFile) -> None:
        self._root = root
        self._made = scip.mtime_ns
        self._symbols: dict[str, int] = {}
        self._fields: set[int] = set()
        self._unchanged: set[str] = set()

    def learn_symbols(
        self, db: sqlite3.Connection, documents: list[ScipDocument]
    ) -> tuple[dict[int, str], list[tables.EdgeRow]]:
        catalogue = tables.StoredCatalogue(db)
        for document in documents:
            definitions = catalogue.interface(document.path).definitions
            if not definitions:
                continue
            lines = (read_source(self._root / document.path) or "").split("\n")
            unchanged = self._is_unchanged(document, lines)
            self._unchanged |= {document.path} if unchanged else set()
            by_name: dict[str, list[Definition]] = {}
            for definition in definitions.values():
                by_name.setdefault(short_name(definition.key), []).append(definition)
            for one in document.occurrences:
                if one.defines and (found := _definition_of(one, document, lines if unchanged else None, by_name)):
                    symbol = tables.symbol_id(catalogue.ids[document.path], found.key)
                    self._symbols.setdefault(_unique(one, document), symbol)
                    self._fields |= {symbol} if found.kind == "field" else set()
        return {}, []

    def _is_unchanged(self, document: ScipDocument, lines: list[str]) -> bool:
        file = next(stat_files(self._root, [document.path]), None)
        if file is None or file.mtime_ns > self._made:
            return False
        names = [one for one in document.occurrences if one.end > one.start]
        return sum(_aligned(*_split(lines, one, document)) for one in names) >= LEAST_ALIGNED * len(names)

    def edges(
        self, db: sqlite3.Connection, documents: list[ScipDocument]
    ) -> tuple[dict[int, str], list[tables.EdgeRow]]:
        catalogue = tables.StoredCatalogue(db)
        needs: dict[int, str] = {}
        rows: list[tables.EdgeRow] = []
        for document in documents:
            text = read_source(self._root / document.path) if document.path in self._unchanged else None
            definitions = catalogue.interface(document.path).definitions
            if text is None or not definitions:
                continue
            file, lines = catalogue.ids[document.path], text.split("\n")
            needs[file] = ""
            sites = tables.sites_of(db, file)
            calls = {(site.line - 1, site.column): site.owner for site in sites if site.arguments >= 0}
            owners = [MODULE] * (len(lines) + 1)
            for definition in sorted(definitions.values(), key=lambda one: (one.line, -one.end_line)):
                first, last = definition.line - 1, definition.end_line
                owners[first:last] = [definition.key] * (last - first)
            mentioned = set()
            for one in document.occurrences:
                target = self._symbols.get(_unique(one, document)) or self._symbols.get(
                    _CONSTRUCTOR.sub("", one.symbol)
                )
                if one.defines or target is None or one.line >= len(lines):
                    continue
                column = len(_split(lines, one, document)[0].encode(errors="replace"))
                caller = calls.get((one.line, column))
                origin = tables.symbol_id(file, caller or owners[one.line])
                if caller is None and (owners[one.line] == MODULE and _is_import(lines[one.line])):
                    continue
                if caller or not (target == origin or target in self._fields or (origin, target) in mentioned):
                    mentioned.add((origin, target))
                    rows.append((origin, target, one.line + 1, column, caller is not None, False))
            for site in [site for site in sites if site.column < 0]:
                ends = tables.symbol_id(file, site.owner), tables.symbol_id(file, site.chain[1:])
                rows.append((*ends, site.line, site.column, site.arguments >= 0, False))
        return needs, rows


def _unique(one: Occurrence, document: ScipDocument) -> str:
    return f"{document.path} {one.symbol}" if one.symbol.startswith("local ") else one.symbol


def _is_import(line: str) -> bool:
    """An import, or one name of an import that spans several lines."""
    return bool(_IMPORT_LINE.match(line)) or line.strip().rstrip(",").isidentifier()


def _split(lines: list[str], one: Occurrence, document: ScipDocument) -> tuple[str, str, str]:
    """The line before an occurrence, the occurrence, and the rest."""
    line = lines[one.line] if one.line < len(lines) else ""
    if line.isascii():
        return line[: one.start], line[one.start : one.end], line[one.end :]
    data, width = line.encode(document.encoding, "replace"), len("a".encode(document.encoding))
    start, end = one.start * width, one.end * width
    before, name, after = (
        part.decode(document.encoding, "replace") for part in (data[:start], data[start:end], data[end:])
    )
    return before, name, after


def _aligned(before: str, name: str, after: str) -> bool:
    whole = not (before[-1:].isalnum() or after[:1].isalnum())
    return whole and name != "" and name == name.strip() and (name.strip("#$").isidentifier() or name[0] in "'\"`.")


def _definition_of(
    one: Occurrence, document: ScipDocument, lines: list[str] | None, by_name: dict[str, list[Definition]]
) -> Definition | None:
    """By position in an unchanged file; otherwise by the names that the symbol is made of."""
    if _CONSTRUCTOR.search(one.symbol) or one.symbol.endswith((")", "]")):  # the class stands for it; a parameter
        return None
    if lines is not None:
        named = by_name.get(_split(lines, one, document)[1], [])
        starting = [found for found in named if found.line <= one.line + 1 <= found.end_line]
        if one.symbol.startswith("local "):
            return next((found for found in starting if found.line == one.line + 1), None)
        if starting:
            return starting[-1]
    names = [name.strip("`") for name in _DESCRIPTOR.findall(one.symbol.rpartition("/")[2].rpartition(" ")[2])]
    return (
        next((found for found in by_name.get(names[-1], []) if shown_name(found.key) == ".".join(names)), None)
        if names
        else None
    )
