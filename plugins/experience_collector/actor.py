"""The part of the collector that recalls lessons."""

import contextlib
import heapq
from functools import partial
from sqlite3 import Connection

import trio

from vagus import Job, ProjectSafe, Refused, Value, answers, on
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.kernel import Progress
from vagus.bus.topics.lessons import Cue, Recalled, RecalledLesson, RecallLessons
from vagus.plugins.experience_collector import meanings
from vagus.plugins.experience_collector.collecting import Collecting
from vagus.plugins.experience_collector.cues import path_of
from vagus.plugins.experience_collector.proposal import shorten
from vagus.plugins.experience_collector.shape import tells_of_a_symptom
from vagus.plugins.experience_collector.shelf import FOLDER
from vagus.plugins.experience_collector.terms import without_platforms
from vagus.plugins.toolkit.repository.project_files import relative_path
from vagus.plugins.toolkit.search.embeddings import EmbeddingsUnavailable, choose_embedder
from vagus.plugins.toolkit.search.mentions import file_names

#: Up to this many files are all looked at before each recall. More are looked at on a sign of change, or this often.
FEW_LESSONS = 200
RESCAN_SECONDS = 10.0
EMBED_BATCH = 128
#: After the model failed to load, such as with no network, it is left alone this long.
RETRY_SECONDS = 300.0

#: The share of meaning in a score, when there is a model.
MEANING = 0.62
#: What an unasked recall needs, with and without a model. See docs/performance.md.
SURE_WITH_MEANING, SURE_BY_WORDS = 0.55, 0.62
#: A prompt that tells of a symptom needs this much less: lessons are about things going wrong.
SYMPTOM = 0.23
#: Below this, not even an explicit request gets it.
PLAUSIBLE = 0.1


class Settings(Value):
    #: Compare meanings too, if the `semantic` extra is installed.
    semantic: ProjectSafe[bool] = True
    #: A model's name on the Hugging Face hub, or its folder.
    model: str | None = None


class ExperienceCollector(Collecting):
    settings: Settings

    async def start(self) -> None:
        await super().start()
        wanted = self.settings.semantic and meanings.is_installed()
        embedder = choose_embedder("local", self.settings.model, environment={}) if wanted else None
        self._meanings = meanings.Meanings(embedder) if embedder else None
        self._embedding = Job(self, self._embed)
        self._model_problem, self._retry_at = "", 0.0
        self._stamp: object = None
        self._scanned_at = 0.0

    @on(FilesChanged)
    def note_files(self, event: FilesChanged) -> None:
        if any(change.path.startswith(FOLDER) for change in event.changes):
            self._stamp = None

    @answers(RecallLessons)
    async def recall(self, query: RecallLessons) -> Recalled:
        if not (query.text.strip() or query.files or query.error.strip()):
            raise Refused("Say what to recall: some text, a file or an error.")
        stamp = self.shelf.stamp()
        is_due = stamp != self._stamp or abs(self.now() - self._scanned_at) > RESCAN_SECONDS
        if is_due or len(self.shelf.parsed) <= FEW_LESSONS:
            self._stamp, self._scanned_at = stamp, self.now()
            await self.with_shelf(tuple, scan=True)
        text = query.text.strip() or ("" if query.unasked else query.error.strip())
        semantic = bool(text and self.shelf.parsed) and await self._has_meanings(query.patience)
        lessons = await self.with_shelf(partial(self._find, query, text, semantic=semantic), scan=False)
        return Recalled(lessons, semantic, self._model_problem if text else "")

    def _find(self, query: RecallLessons, text: str, *, semantic: bool) -> tuple[RecalledLesson, ...]:
        cues = self.shelf.cues
        found: dict[str, tuple[float, Cue]] = {}
        for name, score in self._by_text(text, semantic=semantic, unasked=query.unasked).items():
            found[name] = (min(score, 0.89), "text")
        for message in filter(None, (query.error, query.text)):
            found |= dict.fromkeys(cues.by_error(message), (0.95, "error"))
        for given in (*query.files, query.text.strip()[:500], *file_names(query.text[:2000])):
            with contextlib.suppress(Refused, OSError):
                path = relative_path(self.project.root, path_of(given)) if given else ""
                for name, score in cues.by_file(path).items() if path else ():
                    found[name] = max(found.get(name, (0, "file")), (score, "file"))
        active = (name for name in found if name in self.shelf.parsed and self.shelf.is_active(name))
        best = heapq.nsmallest(query.limit, active, key=lambda name: (-found[name][0], name))
        return tuple(self._recalled(name, *found[name]) for name in best)

    def _by_text(self, text: str, *, semantic: bool, unasked: bool) -> dict[str, float]:
        wording = without_platforms(text) if unasked else text
        scores = self.shelf.cues.by_words(wording)
        if semantic and self._meanings is not None:
            near = self._meanings.nearest(text, scores)
            words = self.shelf.cues.by_words(wording, [name for name in near if name in self.shelf.parsed])
            scores = {
                name: MEANING * near.get(name, 0) + (1 - MEANING) * words.get(name, 0) for name in {*near, *words}
            }
        sure = (SURE_WITH_MEANING if semantic else SURE_BY_WORDS) - SYMPTOM * tells_of_a_symptom(text[:2000])
        least = sure if unasked else PLAUSIBLE
        # Squeezed under 1 without changing the order, so that strong matches do not all tie.
        return {name: score / (score + 0.25) for name, score in scores.items() if score >= least}

    def _recalled(self, name: str, score: float, cue: Cue) -> RecalledLesson:
        one = self.shelf.lesson(name)
        texts = (one.title, shorten(one.trigger, 300), shorten(one.solution, 600))
        return RecalledLesson(one.id, one.decision, one.file, round(score, 3), cue, *texts, one.stale)

    async def _has_meanings(self, patience: float) -> bool:
        if self._meanings is None or self.now() < self._retry_at:
            return False
        if self._meanings.version != self.shelf.cues.version:
            if not self._embedding.running:
                self._embedding.request()
            with trio.move_on_after(patience):
                await self._embedding.wait()
        return self._meanings.version == self.shelf.cues.version

    async def _embed(self) -> None:
        known = self._meanings
        assert known is not None
        version, lessons = await self.with_shelf(
            lambda: (self.shelf.cues.version, {name: one.written for name, one in self.shelf.parsed.items()}),
            scan=False,
        )
        texts = await trio.to_thread.run_sync(known.digests, lessons)
        vectors: dict[bytes, bytes] = await self.store.read(
            lambda db: dict(db.execute("SELECT digest, vector FROM vectors"))
        )
        due = [digest for digest in texts if digest not in vectors]
        try:
            await trio.to_thread.run_sync(known.embed, [""], abandon_on_cancel=True)  # loads the model
            for start in range(0, len(due), EMBED_BATCH):
                batch = due[start : start + EMBED_BATCH]
                made = await trio.to_thread.run_sync(known.embed, [texts[one] for one in batch], abandon_on_cancel=True)
                vectors |= (new := dict(zip(batch, made, strict=True)))
                await self.store.write(partial(_keep, new=new, gone=()))
                self.publish(Progress("Embedding lessons", start, len(due)))
        except EmbeddingsUnavailable as error:
            self._model_problem, self._retry_at = f"Only words were compared: {error}", self.now() + RETRY_SECONDS
            return
        self._model_problem = ""
        if gone := vectors.keys() - texts.keys():
            await self.store.write(partial(_keep, new={}, gone=tuple(gone)))
        await trio.to_thread.run_sync(known.use, lessons, vectors, version)


def _keep(db: Connection, new: dict[bytes, bytes], gone: tuple[bytes, ...]) -> None:
    db.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", new.items())
    db.executemany("DELETE FROM vectors WHERE digest = ?", [(digest,) for digest in gone])
