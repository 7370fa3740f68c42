"""Measures many files in threads, and remembers each measure by the file's content."""

import hashlib
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from sqlite3 import Connection

import msgspec
import trio

from vagus import Store
from vagus.plugins.hotspot_analyzer.complexity import RULES_VERSION, Measure, measure
from vagus.plugins.toolkit.repository.project_files import ProjectFile, is_settled
from vagus.plugins.toolkit.source.syntax import MAX_SOURCE_BYTES, decode_source, language_of, read_bytes

MIGRATIONS = ["CREATE TABLE measures (digest BLOB NOT NULL UNIQUE, measure BLOB NOT NULL)"]

#: The oldest are dropped past this. Each edit of a file adds one.
KEPT_MEASURES = 100_000
THREADS = 2
BATCH = 40
#: Enough of a file that we do not parse, to tell text from binary.
PROBE_BYTES = 8192

_decode = msgspec.msgpack.Decoder(Measure).decode


class Measurer:
    def __init__(self, root: Path, store: Store) -> None:
        self._root = root
        self._store = store
        self._known: dict[str, tuple[ProjectFile | None, Measure | None]] = {}

    async def measure(self, files: Sequence[ProjectFile], report: Callable[[int, int], None]) -> dict[str, Measure]:
        """Binary files are left out."""
        due = [file for file in files if self._known.get(file.path, (None,))[0] != file]
        starts, done = iter(range(0, len(due), BATCH)), 0

        async def work() -> None:
            nonlocal done
            for start in starts:
                batch = due[start : start + BATCH]
                if new := await self._store.read(partial(self._measure_some, files=batch)):
                    await self._store.write(partial(_remember, rows=new))
                done += len(batch)
                if len(due) > BATCH:
                    report(done, len(due))

        if due:
            async with trio.open_nursery() as nursery:
                for _ in range(THREADS):
                    nursery.start_soon(work)
        return {file.path: found for file in files if (found := self._known[file.path][1])}

    def _measure_some(self, db: Connection, files: Sequence[ProjectFile]) -> list[tuple[bytes, bytes]]:
        new = []
        for file in files:
            language = language_of(file.path) if file.size <= MAX_SOURCE_BYTES else None
            settled = is_settled(file)
            data = read_bytes(self._root / file.path, MAX_SOURCE_BYTES if language else PROBE_BYTES)
            text = None if data is None else decode_source(data)
            found = None if text is None else Measure()
            if language and data and text:
                digest = hashlib.sha1(f"{RULES_VERSION} {language} ".encode() + data, usedforsecurity=False).digest()
                row = db.execute("SELECT measure FROM measures WHERE digest = ?", (digest,)).fetchone()
                found = _decode(row[0]) if row else measure(text, language)
                if not row:
                    new.append((digest, msgspec.msgpack.encode(found)))
            self._known[file.path] = (file if settled else None, found)
        return new


def _remember(db: Connection, rows: list[tuple[bytes, bytes]]) -> None:
    db.executemany("INSERT OR IGNORE INTO measures VALUES (?, ?)", rows)
    db.execute(f"DELETE FROM measures WHERE rowid <= (SELECT max(rowid) - {KEPT_MEASURES} FROM measures)")
