"""Semantic search: a vector for each passage, made after the keyword index and fused with its scores."""

import hashlib
import sqlite3
from array import array
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import msgspec
import trio

from vagus import Store
from vagus.plugins.code.code_index import store as tables
from vagus.plugins.code.code_index.documents import Passage
from vagus.plugins.code.code_index.search import Place, Question
from vagus.plugins.toolkit.search.embeddings import Embedder, Vector, similarity
from vagus.plugins.toolkit.search.ranking import split_identifier
from vagus.plugins.toolkit.source.files import read_source
from vagus.text import mask_secrets

FILES_PER_BATCH = 10
#: Of each file, the longest passages. Tests and data are left to keywords: they are most of the text and few of the
#: answers.
MOST_PASSAGES = 24
PASSAGE_CHARS = 700
NEAREST = 100
#: Meaning's share of a fused score.
MEANING = 0.5

_DUE = "FROM files JOIN texts ON file = id WHERE NOT embedded AND role IN ('source', 'example', 'doc')"
_decode_passages = msgspec.msgpack.Decoder(list[Passage]).decode

#: (file, passage, digest of its text, vector)
VectorRow = tuple[int, int, bytes, bytes]


async def embed_due(root: Path, store: Store, embedder: Embedder, report: Callable[[int, int], None]) -> None:
    """Raises `EmbeddingsUnavailable`. What was done until then is kept."""
    await store.write(partial(_use_model, name=f"{embedder.provider} {embedder.model}"))
    total, done = await store.read(lambda db: db.execute(f"SELECT count(*) {_DUE}").fetchone()[0]), 0
    while True:
        files, known = await store.read(_next_batch)
        if not files:
            return
        rows = await trio.to_thread.run_sync(_embed, root, embedder, files, known, abandon_on_cancel=True)
        await store.write(partial(_save, files=files, rows=rows))
        report(done := done + len(files), total)


def dimension(db: sqlite3.Connection) -> int | None:
    row = db.execute("SELECT length(vector) / 4 FROM vectors LIMIT 1").fetchone()
    return row[0] if row else None


def fuse(db: sqlite3.Connection, question: Question, vector: Vector, keyword: list[Place], source: str) -> list[Place]:
    """The keyword places and the passages nearest in meaning, as one ranking of files."""
    nearest: dict[int, tuple[float, int]] = {}
    cursor = db.execute("SELECT file, passage, vector FROM vectors WHERE length(vector) = ?", (4 * len(vector),))
    while rows := cursor.fetchmany(2000):
        for (file, passage, _), cosine in zip(rows, _cosines([row[2] for row in rows], vector), strict=True):
            nearest[file] = max(nearest.get(file, (-1.0, 0)), (cosine, passage))
    best = sorted(nearest, key=nearest.__getitem__, reverse=True)[:NEAREST]
    if not best:
        return keyword
    top = nearest[best[0]][0]
    floor = min(nearest[best[-1]][0], top / 2)
    strongest = max((place.score for place in keyword), default=1.0) or 1.0
    places = {one.path: one._replace(score=(1 - MEANING) * one.score / strongest) for one in keyword}
    select = (
        "SELECT id, files.path, role, passages FROM files JOIN texts ON file = id WHERE id IN (SELECT value FROM "
        "json_each(?))"
    )
    for file, path, role, packed in db.execute(select, (tables.as_list(best),)):
        cosine, index = nearest[file]
        score = MEANING * question.role_weight(role) * (cosine - floor) / (top - floor or 1)
        known = places.get(path)
        if known and known.score >= score:
            places[path] = known._replace(score=known.score + score)
        elif score > 0:
            for passage in _decode_passages(packed)[index : index + 1]:
                lines = (passage.first_line, passage.last_line)
                places[path] = Place(path, score + (known.score if known else 0), passage.symbol, lines, source)
    return sorted(places.values(), key=lambda place: (-place.score, place.path))


def _cosines(packed: list[bytes], vector: Vector) -> Sequence[float]:
    try:
        import numpy
    except ImportError:  # an endpoint needs no extra
        return [similarity(array("f", one), vector) for one in packed]
    return list((numpy.frombuffer(b"".join(packed), "f4").reshape(len(packed), -1) @ numpy.asarray(vector)).tolist())


def _use_model(db: sqlite3.Connection, name: str) -> None:
    if tables.note(db, "model") != name:
        db.execute("DELETE FROM vectors")
        db.execute("UPDATE files SET embedded = 0")
        tables.set_note(db, "model", name)


def _next_batch(db: sqlite3.Connection) -> tuple[list[tuple[int, str, bytes, bytes]], dict[bytes, bytes]]:
    files = db.execute(f"SELECT id, files.path, digest, passages {_DUE} LIMIT {FILES_PER_BATCH}").fetchall()
    select = "SELECT digest, vector FROM vectors WHERE file IN (SELECT value FROM json_each(?))"
    return files, dict(db.execute(select, (tables.as_list(file[0] for file in files),)))


def _embed(
    root: Path, embedder: Embedder, files: list[tuple[int, str, bytes, bytes]], known: dict[bytes, bytes]
) -> list[VectorRow]:
    texts: dict[bytes, str] = {}
    places = []
    for file, path, _, packed in files:
        lines = (read_source(root / path) or "").split("\n")
        longest = sorted(enumerate(_decode_passages(packed)), key=lambda pair: pair[1].first_line - pair[1].last_line)
        for index, passage in longest[:MOST_PASSAGES]:
            title = " ".join(
                split_identifier(f"{' '.join(path.rpartition('.')[0].split('/')[-2:])} {passage.symbol or ''}")
            )
            body = " ".join(" ".join(lines[passage.first_line - 1 : passage.last_line]).split())
            text = mask_secrets(f"{title}: {body[: 2 * PASSAGE_CHARS]}")[:PASSAGE_CHARS]
            digest = hashlib.sha1(text.encode(errors="replace"), usedforsecurity=False).digest()
            places.append((file, index, digest))
            if digest not in known:
                texts[digest] = text
    made = embedder.embed(list(texts.values())) if texts else []
    known = known | {digest: vector.tobytes() for digest, vector in zip(texts, made, strict=True)}
    return [(file, index, digest, known[digest]) for file, index, digest in places]


def _save(db: sqlite3.Connection, files: list[tuple[int, str, bytes, bytes]], rows: list[VectorRow]) -> None:
    for file, _, digest, _ in files:
        # The file may have changed or gone while we worked.
        if db.execute("UPDATE files SET embedded = 1 WHERE id = ? AND digest = ?", (file, digest)).rowcount:
            db.execute("DELETE FROM vectors WHERE file = ?", (file,))
            tables.insert(db, "vectors", [row for row in rows if row[0] == file])
