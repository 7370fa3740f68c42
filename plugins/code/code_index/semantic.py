"""The embedding provider: keeps the passages' vectors current, and embeds a question."""

import math
import sqlite3

import trio
from msgspec.structs import replace

from vagus import Actor, Job, Store, Value
from vagus.bus.topics.index import IndexStatus
from vagus.bus.topics.kernel import Progress
from vagus.bus.topics.sentences import Sentence, Wording, say, words_of_error
from vagus.plugins.code.code_index import vectors
from vagus.plugins.toolkit.search.embeddings import Embedder, EmbeddingsUnavailable, Provider, Vector, choose_embedder


class Settings(Value):
    #: Where vectors come from. `EMBEDDING_PROVIDER` is used if this is not set.
    provider: Provider | None = None
    model: str | None = None
    url: str | None = None


class SemanticSearch:
    def __init__(self, owner: Actor, store: Store, settings: Settings) -> None:
        self._owner = owner
        self._store = store
        self.job = Job(owner, self._embed)
        self.embedder: Embedder | None = None
        self._problem: Wording | None = None
        try:
            self.embedder = choose_embedder(settings.provider, settings.model, settings.url)
        except EmbeddingsUnavailable as error:
            self._problem = words_of_error(error)

    def follow_index(self) -> None:
        """A single command embeds only when it is asked to."""
        if self.embedder and self._owner.project.daemon:
            self.job.request()

    async def vector_of(self, text: str) -> "tuple[Vector | None, list[Sentence]]":
        """None if keywords must do. Also gives warnings."""
        problem, in_daemon = self._problem, self._owner.project.daemon
        if self.embedder is not None:
            try:
                [vector] = await trio.to_thread.run_sync(self.embedder.embed, [text], abandon_on_cancel=True)
            except EmbeddingsUnavailable as error:
                problem = words_of_error(error)
            else:
                if problem or not in_daemon:
                    self.job.request()
                with trio.move_on_after(1 if in_daemon else math.inf):
                    await self.job.wait()
                if self._problem:
                    return vector, [
                        say("search.partly_embedded", "Not every file has been embedded: {0}", self._problem)
                    ]
                unfinished = say("search.embedding", "Not every file has been embedded yet.")
                return vector, [unfinished] if self.job.running else []
        return None, [say("search.keywords_only", "Falling back to keywords: {0}", problem)] if problem else []

    def describe(self, db: sqlite3.Connection, status: IndexStatus) -> IndexStatus:
        if embedder := self.embedder:
            status = replace(status, provider=embedder.provider, model=embedder.model, dimension=vectors.dimension(db))
        if self._problem:
            warnings = (*status.warnings, f"Search uses keywords only: {self._problem}")
            status = replace(status, provider="keyword", warnings=warnings)
        return status

    async def _embed(self) -> None:
        def report(done: int, total: int) -> None:
            self._owner.publish(Progress("Embedding", done, total))

        if self.embedder is not None:
            try:
                await vectors.embed_due(self._owner.project.root, self._store, self.embedder, report)
                self._problem = None
            except EmbeddingsUnavailable as error:
                self._problem = words_of_error(error)
