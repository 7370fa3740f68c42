"""What a stop asks of the other plugins, in which order, and for how long."""

from collections.abc import Callable
from dataclasses import dataclass, field

import trio

from vagus import Actor, AnswerFailed, NoAnswerer, QueryTimeout, Refused, VagusError
from vagus.bus.topics.briefing import BeforeStop, Brief, GatherNotes, Note, Readiness
from vagus.bus.topics.changes import Changes, ListChanges, MarkTree
from vagus.bus.topics.check import Verdict
from vagus.bus.topics.sentences import Wording, say, with_its_code, words_of_error
from vagus.plugins.agent.briefing.memory import Conversation
from vagus.plugins.toolkit.answerers import RollCall, Silent, no_answer_from, one_of

#: The change tracker and the notes each get this long even with no time left, since a late answer would lose a hold.
PATIENT_SECONDS = 2.0
#: For an answer that is due at once, or at the deadline.
GRACE_SECONDS = 0.5
TRACKER = "change_tracker"

_UNANSWERED = (NoAnswerer, QueryTimeout, AnswerFailed, Refused)


@dataclass
class Findings:
    #: The files in which the conversation's changes still stand.
    edited: tuple[str, ...] = ()
    #: False if it may have changed files that the change tracker could not name.
    knows_changes: bool = True
    examined: list[Wording] = field(default_factory=list)
    #: What plugins say that they left unchecked.
    unchecked: list[Wording] = field(default_factory=list)
    #: What went wrong inside vagus.
    faults: list[Wording] = field(default_factory=list)
    #: A plugin goes on examining after the stop.
    goes_on: bool = False
    verdict: Verdict | None = None
    notes: list[Note] = field(default_factory=list)


class Inquiry:
    """One stop's questions. They share one deadline, and each may use all the time that is left."""

    def __init__(self, asker: Actor, roll_call: RollCall, stop: Brief, memory: Conversation) -> None:
        self._asker, self._roll_call, self._stop, self._memory = asker, roll_call, stop, memory
        self._deadline = trio.current_time() + stop.wait_seconds
        self._found = Findings()
        self._silent: list[Silent] = []

    async def run(self, notes_query: Callable[[], GatherNotes]) -> Findings:
        tracker_error = await self._learn_changes()
        await self._wait_until_ready()
        notes = await self._roll_call.ask(notes_query(), max(self._seconds_left(), PATIENT_SECONDS))
        self._found.notes = [note for reply in notes.replies for note in reply]
        self._silent += notes.silent
        self._found.faults += [one.reason for one in self._silent]
        if tracker_error:
            self._explain(tracker_error)
        return self._found

    def _seconds_left(self) -> float:
        return max(self._deadline - trio.current_time(), 0)

    async def _learn_changes(self) -> VagusError | None:
        """The tracker first looks at the disk, since the watcher may not have reported a command's last write."""
        give_up = trio.current_time() + max(self._seconds_left(), PATIENT_SECONDS)
        listed, failure = Changes((), 0), None
        try:
            await self._asker.ask(MarkTree(), timeout=give_up - trio.current_time())
        except _UNANSWERED as error:
            failure = error
        try:
            seconds = max(give_up - trio.current_time(), GRACE_SECONDS)
            listed = await self._asker.ask(ListChanges(conversation=self._stop.conversation), timeout=seconds)
        except _UNANSWERED as error:
            failure = error
        self._memory.learn(listed)
        # The memory keeps only the latest files, and the tracker none that git ignores.
        tracked = [change.path for change in reversed(listed.changes)]
        self._found.edited = tuple(dict.fromkeys([*tracked, *self._memory.edits]))
        return Refused(with_its_code(listed.gap, listed.coded)) if listed.gap else failure

    def _explain(self, tracker_error: VagusError) -> None:
        is_named = any(one.plugin == TRACKER for one in self._silent)
        if isinstance(tracker_error, NoAnswerer) and not is_named:
            if self._found.edited:
                self._found.faults.append(say("answerer.off", "{0} is off", one_of([TRACKER])))
            return
        self._found.knows_changes = False
        if isinstance(tracker_error, Refused):
            self._found.faults.append(
                say("answerer.changes_missing", "some changes may be missing: {0}", words_of_error(tracker_error))
            )
        elif not is_named:
            self._found.faults.append(no_answer_from([TRACKER]))

    async def _wait_until_ready(self) -> None:
        wait = self._seconds_left()
        query = BeforeStop(
            self._stop.agent, self._stop.conversation, wait, self._memory.last_edit(), self._found.edited
        )
        answers = await self._roll_call.ask(query, wait + GRACE_SECONDS)
        for reply, authors in zip(answers.replies, answers.authors, strict=True):
            if isinstance(reply, Readiness):
                self._found.examined.append(reply.examined)
                self._found.unchecked += reply.unchecked
                self._found.goes_on |= reply.goes_on
                self._found.verdict = self._found.verdict or reply.verdict
            elif not reply:
                self._found.faults.append(say("answerer.not_ready", "{0} was not ready", one_of(authors)))
        self._silent += answers.silent
