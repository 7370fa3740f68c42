"""The part of the collector that takes candidates in, from replies, logs and tools, and has them reviewed."""

from collections import OrderedDict
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from sqlite3 import Connection
from typing import TypeVar

import msgspec
import trio
from msgspec.structs import replace

from vagus import Actor, AnswerFailed, Cooldown, Job, Refused, answers, on
from vagus.bus.topics.agent import AgentReplied, FileEdited, LogsGrew, ReadReplies
from vagus.bus.topics.lessons import (
    Acceptance,
    Accepted,
    AcceptLessons,
    Candidate,
    CandidateRejected,
    CandidateStaged,
    Collected,
    CollectLessons,
    LessonAccepted,
    LessonContext,
    LessonList,
    ListLessons,
    RecordLesson,
    Rejected,
    RejectLessons,
)
from vagus.plugins.experience_collector import store
from vagus.plugins.experience_collector.comments import MARKER, find_comments
from vagus.plugins.experience_collector.proposal import read_proposal
from vagus.plugins.experience_collector.queue import Offer, Queue
from vagus.plugins.experience_collector.shelf import Shelf
from vagus.plugins.experience_collector.staging import Unreadable
from vagus.plugins.toolkit.repository.git import GitError, run_git
from vagus.text import mask_secrets_in

T = TypeVar("T")

LOG_SECONDS = 2.0
KEPT_CONVERSATIONS = 50
KEPT_EDITS = 20


class Collecting(Actor):
    async def start(self) -> None:
        self.store = await self.open_store(store.MIGRATIONS)
        self.shelf = Shelf(self.project.root)
        await self.store.read(self.shelf.load)
        self._queue: Queue | None = None
        self._turn = trio.Lock()
        self._edited: OrderedDict[str, dict[str, None]] = OrderedDict()
        self._reading = Job(self, self._read_logs)
        self._logs_grew = Cooldown(self, LOG_SECONDS, self._reading.request)

    def figures(self) -> Mapping[str, float]:
        return {"lessons": len(self.shelf.parsed)}

    @on(FileEdited)
    def note_edit(self, event: FileEdited) -> None:
        edits = self._edited.pop(event.conversation, {})
        self._edited[event.conversation] = dict.fromkeys([*edits, event.path][-KEPT_EDITS:])
        if len(self._edited) > KEPT_CONVERSATIONS:
            self._edited.popitem(last=False)

    @on(AgentReplied)
    async def read_reply(self, reply: AgentReplied) -> None:
        await self._collect(await self._offers_in([reply]))

    @on(LogsGrew)
    def follow_logs(self, event: LogsGrew) -> None:
        self._logs_grew.trigger()

    @answers(CollectLessons)
    async def collect(self, query: CollectLessons) -> Collected:
        comments = await trio.to_thread.run_sync(find_comments, query.text)
        context = await self._filled(query.context) if comments.objects else query.context
        return replace(
            await self._collect([(fields, context) for fields in comments.objects]), unreadable=comments.unreadable
        )

    @answers(RecordLesson)
    async def record(self, query: RecordLesson) -> Collected:
        fields = {name: value for name, value in msgspec.json.decode(msgspec.json.encode(query)).items() if value}
        return await self._collect([(fields, await self._filled(LessonContext()))])

    @answers(ListLessons)
    async def list_lessons(self, query: ListLessons) -> LessonList:
        def read(queue: Queue) -> LessonList:
            lessons = tuple(map(self.shelf.lesson, sorted(self.shelf.parsed)))
            problems = tuple(self.shelf.problems.values())
            try:
                return LessonList(tuple(queue.waiting(filtered=query.filtered)), lessons, problems)
            except Unreadable as error:
                return LessonList((), lessons, (*problems, str(error)))

        if not self.project.daemon:
            self._reading.request()
            await self._reading.wait()
        return await self._with_queue(read)

    @answers(AcceptLessons)
    async def accept(self, query: AcceptLessons) -> Accepted:
        done: list[Acceptance] = []

        def work(queue: Queue) -> None:
            if not (query.ids or query.all):
                raise Refused("Name the candidates to accept, or say --all.")
            chosen = {
                one.id: one for one in [*queue.find(query.ids), *(queue.waiting(filtered=False) if query.all else ())]
            }
            replaces = None if query.replaces is None else tuple(map(self.shelf.name_of, query.replaces))
            try:
                for candidate in chosen.values():
                    done.append(self._shelve(queue, candidate, replaces, merge=query.merge))
            finally:
                if done:
                    self.shelf.save_index()
                    queue.settle([one.candidate for one in done], "accepted")

        await self._with_queue(work)
        for one in done:
            self.publish(LessonAccepted(one.id, one.title, one.file, one.candidate))
        return Accepted(tuple(done))

    @answers(RejectLessons)
    async def reject(self, query: RejectLessons) -> Rejected:
        def work(queue: Queue) -> tuple[str, ...]:
            ids = tuple(candidate.id for candidate in queue.find(query.ids))
            queue.settle(ids, "rejected")
            return ids

        rejected = await self._with_queue(work)
        for id_ in rejected:
            self.publish(CandidateRejected(id_))
        return Rejected(rejected)

    async def with_shelf(self, work: Callable[[], T], *, scan: bool, positions: Mapping[str, str] | None = None) -> T:
        """Run blocking work on the files, one piece at a time, and store what it changed."""

        def run() -> T:
            if scan:
                self.shelf.scan()
            return work()

        async with self._turn:
            read: Mapping[str, str] = {}
            try:
                result = await trio.to_thread.run_sync(run)
                read = positions or {}
                return result
            except OSError as error:
                raise AnswerFailed(f"The lessons' files cannot be written: {error}") from None
            finally:
                parsed, self.shelf.unsaved = self.shelf.unsaved, {}
                changed = {}
                if self._queue is not None:
                    changed, self._queue.unsaved = self._queue.unsaved, {}
                if parsed or changed or read:
                    with trio.CancelScope(shield=True):
                        await self.store.write(partial(_save, parsed=parsed, changed=changed, positions=read))

    async def _with_queue(self, work: Callable[[Queue], T], positions: Mapping[str, str] | None = None) -> T:
        if self._queue is None:
            loaded = await self.store.read(
                lambda db: Queue(self.project.root, self.shelf, store.candidates(db), self.log)
            )
            self._queue = self._queue or loaded
        return await self.with_shelf(partial(work, self._queue), scan=True, positions=positions)

    async def _collect(self, offers: Sequence[Offer], positions: Mapping[str, str] | None = None) -> Collected:
        if not offers:
            return await self.with_shelf(Collected, scan=False, positions=positions) if positions else Collected()
        collected, staged = await self._with_queue(lambda queue: queue.collect(offers, self.now()), positions)
        for one in staged:
            self.publish(CandidateStaged(one.id, one.summary, one.evaluation.requires_human_judgment))
        return collected

    async def _read_logs(self) -> None:
        positions = await self.store.read(store.positions)
        while found := await self.try_ask(ReadReplies(positions, MARKER)):
            await self._collect(await self._offers_in(found.replies), found.positions)
            positions = positions | found.positions
            if not found.more:
                return

    async def _offers_in(self, replies: Sequence[AgentReplied]) -> list[Offer]:
        offers: list[Offer] = []
        for reply in replies:
            if objects := (await trio.to_thread.run_sync(find_comments, reply.text)).objects:
                context = await self._filled(LessonContext(branch=reply.branch or ""), reply.conversation)
                offers += [(fields, context) for fields in objects]
        return offers

    async def _filled(self, context: LessonContext, conversation: str | None = None) -> LessonContext:
        """Add what the bus knows. A caller that names no conversation is taken to be in the latest."""
        edits = self._edited.get(conversation or next(reversed(self._edited), ""), {})
        branch = context.branch or await trio.to_thread.run_sync(self._branch)
        return replace(context, branch=branch, edited_files=context.edited_files or tuple(edits))

    def _branch(self) -> str:
        try:
            return (
                run_git(self.project.root, "symbolic-ref", "--short", "-q", "HEAD", ok=(0, 1))
                .decode(errors="replace")
                .strip()
            )
        except GitError:
            return ""

    def _shelve(
        self, queue: Queue, candidate: Candidate, replaces: tuple[str, ...] | None, *, merge: bool
    ) -> Acceptance:
        proposal = read_proposal(mask_secrets_in(queue.entry(candidate.id)))
        active = [
            (lesson, relation) for lesson, relation in self.shelf.relatives(proposal) if lesson.status == "active"
        ]
        if replaces is None:
            replaces = tuple(lesson.file.rpartition("/")[2] for lesson, relation in active if relation == "contradicts")
        like = next((lesson for lesson, relation in active if relation != "contradicts"), None)
        if merge and like and not replaces:
            lesson = self.shelf.merge(like.file.rpartition("/")[2], proposal)
            return Acceptance(candidate.id, lesson.id, lesson.title, lesson.file, merged=True)
        scope = {"high": "broad", "medium": "medium", "low": "narrow"}[candidate.evaluation.reusability.overall]
        lesson = self.shelf.add(proposal, scope, replaces)
        deprecated = tuple(name[:-3] for name in replaces)
        return Acceptance(
            candidate.id, lesson.id, lesson.title, lesson.file, False, deprecated, like.id if like else None
        )


def _save(
    db: Connection,
    parsed: Mapping[str, tuple[str, bytes] | None],
    changed: Mapping[str, store.Remembered | None],
    positions: Mapping[str, str],
) -> None:
    store.save(db, changed, positions.items())
    db.executemany("DELETE FROM parsed WHERE name = ?", [(name,) for name, row in parsed.items() if row is None])
    db.executemany(
        "INSERT OR REPLACE INTO parsed VALUES (?, ?, ?)", [(name, *row) for name, row in parsed.items() if row]
    )
