"""The half of the index that keeps it current."""

import sqlite3
from collections.abc import Mapping
from functools import partial

import trio

from vagus import Actor, Flusher, Job, Value, answers, on
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.index import IndexStatus, IndexUpdated, ManageIndex
from vagus.bus.topics.kernel import Progress
from vagus.plugins.code_index import store as tables
from vagus.plugins.code_index import vectors
from vagus.plugins.code_index.updater import Updater
from vagus.plugins.toolkit.formats.timestamps import iso_time
from vagus.plugins.toolkit.repository.features import SWITCH_FILE, is_enabled
from vagus.plugins.toolkit.repository.own_code import WARM_UP_SECONDS, boundaries_of, is_worth_watching
from vagus.plugins.toolkit.repository.project_files import ignored_paths
from vagus.plugins.toolkit.search.embeddings import Embedder, EmbeddingsUnavailable, Provider, choose_embedder

#: A question waits this long for a small update, and then takes the index as it is.
CATCH_UP_SECONDS = 0.5
#: A change to one of these may move any file across a boundary.
_RULE_FILES = (".gitattributes", "config/boundaries.yaml", SWITCH_FILE)


class Settings(Value):
    #: Where vectors come from. `EMBEDDING_PROVIDER` is used if this is not set.
    provider: Provider | None = None
    model: str | None = None
    url: str | None = None


class Upkeep(Actor):
    settings: Settings

    async def start(self) -> None:
        self.store = await self.open_store(tables.MIGRATIONS)
        self.embedder: Embedder | None = None
        self.embedding_problem: str | None = None
        self.warnings: tuple[str, ...] = ()
        try:
            self.embedder = choose_embedder(self.settings.provider, self.settings.model, self.settings.url)
        except EmbeddingsUnavailable as error:
            self.embedding_problem = str(error)
        self._updater = Updater(self.project.root, self.store, self._classify, self._report)
        self._updating = Job(self, self._update)
        self.embedding = Job(self, self._embed)
        self._turn = trio.Lock()
        #: None: look at everything.
        self._due: set[str] | None = None
        self._built = await self.store.read(partial(tables.note, name="updated")) is not None
        self._watched = self._wanted = False
        self._progress: tuple[int, int] | None = None
        self._files_changed = 0
        if is_worth_watching(self):
            Flusher(self, WARM_UP_SECONDS, self._begin).touch()

    def figures(self) -> Mapping[str, float]:
        return {"updating": self._updating.running}

    @on(FilesChanged)
    def on_files(self, event: FilesChanged) -> None:
        self._watched = True
        paths = [change.path for change in event.changes]
        self._note(None if event.rescan or any(path.endswith(_RULE_FILES) for path in paths) else paths)

    @on(FileEdited)
    async def on_edit(self, event: FileEdited) -> None:
        if not self._watched and not await trio.to_thread.run_sync(ignored_paths, self.project.root, [event.path]):
            self._note([event.path])

    @answers(ManageIndex)
    async def manage(self, query: ManageIndex) -> IndexStatus:
        if query.action == "build":
            self._due = None
            self._begin()
            await self._updating.wait()
            self.embedding.request()
            await self.embedding.wait()
        elif query.action == "clear":
            async with self._turn:
                await self.store.write(tables.clear)
                self._built, self._wanted, self._due, self._files_changed = False, False, None, 0
        return await self.store.read(self._status)

    async def catch_up(self, *, wait: bool = True) -> bool:
        """Get the index as current as a question can wait for. True if it is still stale."""
        if not self._watched:
            self._due = None
        if self._due is None or not self._wanted:
            self._begin()
        if wait and not (self._built and self.project.daemon):
            await self._updating.wait()
        elif self._updating.running and (wait or not self.project.daemon or self._built):
            with trio.move_on_after(CATCH_UP_SECONDS if wait else CATCH_UP_SECONDS / 10):
                await self._updating.wait()
        return self._updating.running

    def _begin(self) -> None:
        self._wanted = True
        self._updating.request()

    def _note(self, paths: list[str] | None) -> None:
        self._due = None if paths is None or self._due is None else self._due.union(paths)
        if self._wanted:
            self._updating.request()

    async def _update(self) -> None:
        async with self._turn:
            paths, self._due = self._due, set()
            if paths is not None and not paths:
                return
            began = trio.current_time()
            try:
                changed = await self._updater.update(paths)
                if changed and self._built and not is_enabled(self.project.root, "incremental_indexing"):
                    changed = await self._updater.update(None, from_scratch=True)
            except BaseException:
                self._due = None
                raise
            finally:
                self._progress = None
            if changed or not self._built:
                await self.store.write(partial(_stamp, moment=iso_time(self.now(), "seconds")))
            self._built = True
            self._files_changed = changed
        if changed:
            self.publish(IndexUpdated(changed, round((trio.current_time() - began) * 1000, 1)))
        if self.embedder and self.project.daemon:
            self.embedding.request()

    async def _embed(self) -> None:
        def report(done: int, total: int) -> None:
            self.publish(Progress("Embedding", done, total))

        if self.embedder is not None:
            try:
                await vectors.embed_due(self.project.root, self.store, self.embedder, report)
                self.embedding_problem = None
            except EmbeddingsUnavailable as error:
                self.embedding_problem = str(error)

    async def _classify(self, paths: list[str]) -> dict[str, str]:
        types, self.warnings = await boundaries_of(self, paths)
        return dict(types)

    def _report(self, done: int, total: int) -> None:
        self._progress = (done, total)
        if done < total:
            self.publish(Progress("Indexing", done, total))

    def _status(self, db: sqlite3.Connection) -> IndexStatus:
        def count(source: str) -> int:
            return int(db.execute(f"SELECT count(*) FROM {source}").fetchone()[0])

        languages = "SELECT language, count(*) FROM files WHERE language IS NOT NULL GROUP BY 1 ORDER BY 2 DESC"
        problem = [f"Search uses keywords only: {self.embedding_problem}"] if self.embedding_problem else []
        scip_problem = tables.note(db, "scip_problem")
        return IndexStatus(
            state="building" if self._updating.running else "ready" if self._built else "empty",
            files=count("files WHERE length IS NOT NULL"),
            symbols=count("symbols WHERE key != '<module>'"),
            edges=count("edges"),
            languages=dict(db.execute(languages)),
            scip_files=count("files WHERE edges = 'scip'"),
            progress=self._progress,
            files_changed=self._files_changed,
            provider=self.embedder.provider if self.embedder and not problem else "keyword",
            model=self.embedder.model if self.embedder else None,
            dimension=vectors.dimension(db) if self.embedder else None,
            created=tables.note(db, "created"),
            updated=tables.note(db, "updated"),
            size_bytes=db.execute("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size").fetchone()[
                0
            ],
            durable=self.store.durable,
            warnings=(*self.warnings, *problem, *filter(None, [scip_problem])),
        )


def _stamp(db: sqlite3.Connection, moment: str) -> None:
    tables.set_note(db, "created", tables.note(db, "created") or moment)
    tables.set_note(db, "updated", moment)
