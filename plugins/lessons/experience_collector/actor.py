"""Takes candidates in from replies, logs and tools, has them reviewed, and recalls the lessons."""

from collections.abc import Mapping, Sequence
from functools import partial

import msgspec
import trio
from cachetools import FIFOCache
from msgspec.structs import replace

from vagus import Actor, Cooldown, Job, ProjectSafe, Refused, Value, answers, on
from vagus.bus.topics import lessons
from vagus.bus.topics.agent import AgentReplied, FileEdited, LogsGrew, ReadReplies
from vagus.bus.topics.files import FilesChanged
from vagus.plugins.lessons.experience_collector import store
from vagus.plugins.lessons.experience_collector.comments import MARKER, find_comments
from vagus.plugins.lessons.experience_collector.folder import FOLDER
from vagus.plugins.lessons.experience_collector.meanings import Meanings
from vagus.plugins.lessons.experience_collector.queue import Offer
from vagus.plugins.lessons.experience_collector.recall import find_lessons
from vagus.plugins.lessons.experience_collector.worker import Worker
from vagus.plugins.toolkit.repository.git import GitError, run_git

LOG_SECONDS = 2.0
KEPT_CONVERSATIONS = 50
KEPT_EDITS = 20


class Settings(Value):
    #: Compare meanings too, if the `semantic` extra is installed.
    semantic: ProjectSafe[bool] = True
    #: A model's name on the Hugging Face hub, or its folder.
    model: str | None = None


class ExperienceCollector(Actor):
    settings: Settings

    async def start(self) -> None:
        self._store = await self.open_store(store.MIGRATIONS)
        self._worker = Worker(self.project, self._store, self.log)
        await self._store.read(self._worker.folder.load)
        self._meanings = Meanings(self, self._worker, self.settings.model) if self.settings.semantic else None
        self._edited: FIFOCache[str, dict[str, None]] = FIFOCache(KEPT_CONVERSATIONS)
        self._last_to_edit = ""
        self._reading = Job(self, self._read_logs)
        self._logs_grew = Cooldown(self, LOG_SECONDS, self._reading.request)

    def figures(self) -> Mapping[str, float]:
        return {"lessons": len(self._worker.folder.parsed)}

    @on(FilesChanged)
    def note_files(self, event: FilesChanged) -> None:
        if any(change.path.startswith(FOLDER) for change in event.changes):
            self._worker.folder.invalidate()

    @on(FileEdited)
    def note_edit(self, event: FileEdited) -> None:
        edits = self._edited.pop(event.conversation, {})
        self._edited[event.conversation] = dict.fromkeys([*edits, event.path][-KEPT_EDITS:])
        self._last_to_edit = event.conversation

    @on(AgentReplied)
    async def read_reply(self, reply: AgentReplied) -> None:
        await self._stage(await self._offers_in([reply]))

    @on(LogsGrew)
    def follow_logs(self, event: LogsGrew) -> None:
        self._logs_grew.trigger()

    @answers(lessons.CollectLessons)
    async def collect(self, query: lessons.CollectLessons) -> lessons.Collected:
        comments = await trio.to_thread.run_sync(find_comments, query.text)
        context = await self._filled(query.context) if comments.objects else query.context
        collected = await self._stage([(fields, context) for fields in comments.objects])
        return replace(collected, unreadable=comments.unreadable)

    @answers(lessons.RecordLesson)
    async def record(self, query: lessons.RecordLesson) -> lessons.Collected:
        fields = {name: value for name, value in msgspec.json.decode(msgspec.json.encode(query)).items() if value}
        return await self._stage([(fields, await self._filled(lessons.LessonContext()))])

    @answers(lessons.ListLessons)
    async def list_lessons(self, query: lessons.ListLessons) -> lessons.LessonList:
        if not self.project.daemon:
            self._reading.request()
            await self._reading.wait()
        return await self._worker.with_queue(
            lambda queue: queue.listing(filtered=query.filtered, rejected=query.rejected)
        )

    @answers(lessons.AcceptLessons)
    async def accept(self, query: lessons.AcceptLessons) -> lessons.Accepted:
        if not (query.ids or query.all):
            raise Refused("Name the candidates to accept, or say --all.")
        accepted = await self._worker.with_queue(lambda queue: queue.accept(query))
        for one in accepted:
            self.publish(lessons.LessonAccepted(one.id, one.title, one.file, one.candidate))
        return lessons.Accepted(accepted)

    @answers(lessons.RejectLessons)
    async def reject(self, query: lessons.RejectLessons) -> lessons.Rejected:
        rejected = await self._worker.with_queue(lambda queue: queue.reject(query.ids))
        for id_ in rejected:
            self.publish(lessons.CandidateRejected(id_))
        return lessons.Rejected(rejected)

    @answers(lessons.RestoreLessons)
    async def restore(self, query: lessons.RestoreLessons) -> lessons.Restored:
        restored, active_again = await self._worker.with_queue(lambda queue: queue.restore(query.ids))
        for one in restored:
            self.publish(lessons.CandidateRestored(one.id))
        self._announce([one for one in restored if one.status == "staged"])
        filtered = tuple(one.id for one in restored if one.status == "filtered")
        return lessons.Restored(tuple(one.id for one in restored), filtered, active_again)

    @answers(lessons.RecallLessons)
    async def recall(self, query: lessons.RecallLessons) -> lessons.Recalled:
        if not (query.text.strip() or query.files or query.error.strip()):
            raise Refused("Say what to recall: some text, a file or an error.")
        folder = self._worker.folder
        await self._worker.run(partial(folder.scan_if_due, self.now()))
        text = query.text.strip() or ("" if query.unasked else query.error.strip())
        meanings = self._meanings if text and folder.parsed else None
        ready = meanings if meanings and await meanings.catch_up(query.patience) else None
        found = await self._worker.run(partial(find_lessons, folder, query, text, ready))
        return lessons.Recalled(found, ready is not None, meanings.problem if meanings else "")

    async def _stage(self, offers: Sequence[Offer]) -> lessons.Collected:
        if not offers:
            return lessons.Collected()
        collected, staged = await self._worker.with_queue(lambda queue: queue.collect(offers, self.now()))
        self._announce(staged)
        return collected

    def _announce(self, staged: Sequence[lessons.Candidate]) -> None:
        for one in staged:
            self.publish(lessons.CandidateStaged(one.id, one.summary, one.evaluation.requires_human_judgment))

    async def _read_logs(self) -> None:
        """A position is saved after its candidates. If a kill comes between, they are read again, as repeats."""
        positions = await self._store.read(store.positions)
        while found := await self.try_ask(ReadReplies(positions, MARKER)):
            await self._stage(await self._offers_in(found.replies))
            if found.positions:
                await self._store.write(partial(store.save_positions, positions=found.positions))
            positions = positions | found.positions
            if not found.more:
                return

    async def _offers_in(self, replies: Sequence[AgentReplied]) -> list[Offer]:
        offers: list[Offer] = []
        for reply in replies:
            comments = await trio.to_thread.run_sync(find_comments, reply.text)
            if comments.objects:
                context = await self._filled(lessons.LessonContext(branch=reply.branch or ""), reply.conversation)
                offers += [(fields, context) for fields in comments.objects]
        return offers

    async def _filled(self, context: lessons.LessonContext, conversation: str = "") -> lessons.LessonContext:
        """Add what the bus knows. A caller that names no conversation is taken to be in the latest."""
        edits = self._edited.get(conversation or self._last_to_edit, {})
        branch = context.branch or await trio.to_thread.run_sync(self._branch)
        return replace(context, branch=branch, edited_files=context.edited_files or tuple(edits))

    def _branch(self) -> str:
        try:
            name = run_git(self.project.root, "symbolic-ref", "--short", "-q", "HEAD", ok=(0, 1))
        except GitError:
            return ""
        return name.decode(errors="replace").strip()
