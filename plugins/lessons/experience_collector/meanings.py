"""The lessons' vectors, for recall by meaning. It needs the `semantic` extra."""

import hashlib
from collections.abc import Iterable
from functools import partial
from importlib.util import find_spec
from typing import Any

import trio

from vagus import Actor, Job
from vagus.bus.topics.kernel import Progress
from vagus.plugins.lessons.experience_collector import store
from vagus.plugins.lessons.experience_collector.terms import in_english
from vagus.plugins.lessons.experience_collector.worker import Worker
from vagus.plugins.toolkit.search.embeddings import EmbeddingsUnavailable, local_embedder

NEAREST = 20
EMBED_BATCH = 128
#: After the model failed to load, such as with no network, it is left alone this long.
RETRY_SECONDS = 300.0


class Meanings:
    def __init__(self, owner: Actor, worker: Worker, model: str | None) -> None:
        #: Why the model could not be used, if it failed.
        self.problem = ""
        self._owner, self._worker = owner, worker
        self._embedder = local_embedder(model)
        self._is_installed = all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub")))
        self._job = Job(owner, self._update)
        self._retry_at = 0.0
        #: The lessons' names, the place of each, and two rows for each. Replaced as one, since threads read it.
        self._table: tuple[list[str], dict[str, int], Any] = ([], {}, None)
        self._version = -1

    async def catch_up(self, patience: float) -> bool:
        """Whether every lesson has its vectors, after waiting for at most `patience` seconds."""
        cues = self._worker.folder.cues
        if not self._is_installed or self._owner.now() < self._retry_at:
            return False
        if self._version != cues.version:
            if not self._job.running:
                self._job.request()
            with trio.move_on_after(patience):
                await self._job.wait()
        return self._version == cues.version

    def nearest(self, text: str, also: Iterable[str]) -> dict[str, float]:
        """The cosines of the nearest lessons, and of those in `also`. It blocks."""
        import numpy

        names, places, matrix = self._table
        if not names:
            return {}
        cosines = (matrix @ numpy.frombuffer(self._embed([text])[0], "f4")).reshape(-1, 2).max(axis=1)
        best = numpy.argpartition(-cosines, min(NEAREST, len(names)) - 1)[:NEAREST].tolist()
        best += [places[name] for name in also if name in places]
        return {names[at]: float(cosines[at]) for at in best}

    async def _update(self) -> None:
        database = self._worker.store
        version, names, views = await self._worker.run(self._views)
        texts = dict(views)
        vectors = await database.read(store.vectors)
        due = [digest for digest in texts if digest not in vectors]
        try:
            await trio.to_thread.run_sync(self._embed, [""], abandon_on_cancel=True)  # loads the model
            for start in range(0, len(due), EMBED_BATCH):
                batch = {digest: texts[digest] for digest in due[start : start + EMBED_BATCH]}
                made = await trio.to_thread.run_sync(self._embed, batch.values(), abandon_on_cancel=True)
                new = dict(zip(batch, made, strict=True))
                vectors |= new
                await database.write(partial(store.save_vectors, new=new))
                self._owner.publish(Progress("Embedding lessons", start, len(due)))
        except EmbeddingsUnavailable as error:
            self.problem, self._retry_at = f"Only words were compared: {error}", self._owner.now() + RETRY_SECONDS
            return
        if gone := vectors.keys() - texts.keys():
            await database.write(partial(store.delete_vectors, digests=gone))
        await trio.to_thread.run_sync(self._use, names, [vectors[digest] for digest, _ in views])
        self.problem, self._version = "", version

    def _views(self) -> tuple[int, list[str], list[tuple[bytes, str]]]:
        """A prompt tells either of a symptom or of a task, so each lesson has a text for both, with its digest."""
        folder, texts = self._worker.folder, []
        for parsed in folder.parsed.values():
            said = parsed.written.proposal
            texts.append(f"{said.trigger}. {said.signal}. {' '.join(said.errors)}")
            texts.append(f"{said.trigger}. {said.decision}. {said.solution}")
        return folder.cues.version, list(folder.parsed), [(self._digest(text), text) for text in texts]

    def _use(self, names: list[str], rows: list[bytes]) -> None:
        import numpy

        matrix = numpy.frombuffer(b"".join(rows), "f4").reshape(len(rows), -1) if rows else None
        self._table = (names, {name: at for at, name in enumerate(names)}, matrix)

    def _embed(self, texts: Iterable[str]) -> list[bytes]:
        return [vector.tobytes() for vector in self._embedder.embed([in_english(text[:2000]) for text in texts])]

    def _digest(self, text: str) -> bytes:
        return hashlib.sha1(f"{self._embedder.model} {text}".encode(errors="replace"), usedforsecurity=False).digest()
