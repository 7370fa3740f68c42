"""The lessons' vectors, for recall by meaning. It needs the `semantic` extra, and it blocks."""

import hashlib
from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from vagus.plugins.experience_collector.lesson_file import Written
from vagus.plugins.experience_collector.terms import in_english
from vagus.plugins.toolkit.search.embeddings import Embedder

NEAREST = 20


def is_installed() -> bool:
    return all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))


def views_of(written: Written) -> tuple[str, str]:
    """A prompt tells either of a symptom or of a task, so each lesson has a text for both."""
    said = written.proposal
    return (
        f"{said.trigger}. {said.signal}. {' '.join(said.errors)}",
        f"{said.trigger}. {said.decision}. {said.solution}",
    )


class Meanings:
    def __init__(self, embedder: Embedder) -> None:
        self._embedder = embedder
        #: The lessons' names, the place of each, and two rows for each. Replaced as one, since threads read it.
        self._table: tuple[list[str], dict[str, int], Any] = ([], {}, None)
        #: The version of the shelf that the vectors are of.
        self.version = -1

    def digests(self, lessons: Mapping[str, Written]) -> dict[bytes, str]:
        return {self._digest(view): view for written in lessons.values() for view in views_of(written)}

    def embed(self, texts: list[str]) -> list[bytes]:
        return [vector.tobytes() for vector in self._embedder.embed([in_english(text[:2000]) for text in texts])]

    def use(self, lessons: Mapping[str, Written], vectors: Mapping[bytes, bytes], version: int) -> None:
        import numpy

        packed = b"".join(vectors[self._digest(view)] for written in lessons.values() for view in views_of(written))
        matrix = numpy.frombuffer(packed, "f4").reshape(2 * len(lessons), -1) if lessons else None
        self._table = (list(lessons), {name: at for at, name in enumerate(lessons)}, matrix)
        self.version = version

    def nearest(self, text: str, also: Mapping[str, object]) -> dict[str, float]:
        """The cosines of the nearest lessons, and of those in `also`."""
        import numpy

        names, places, matrix = self._table
        if matrix is None:
            return {}
        cosines = (matrix @ numpy.frombuffer(self.embed([text])[0], "f4")).reshape(-1, 2).max(axis=1)
        best = numpy.argpartition(-cosines, min(NEAREST, len(names)) - 1)[:NEAREST].tolist()
        return {names[at]: float(cosines[at]) for at in (*best, *(places[name] for name in also if name in places))}

    def _digest(self, text: str) -> bytes:
        return hashlib.sha1(f"{self._embedder.model} {text}".encode(errors="replace"), usedforsecurity=False).digest()
