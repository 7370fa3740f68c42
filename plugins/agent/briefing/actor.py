import secrets
from collections.abc import Callable, Mapping
from functools import partial
from sqlite3 import Connection
from weakref import WeakValueDictionary

import trio
from cachetools import LRUCache
from msgspec.structs import replace

from vagus import Actor, Flusher, ProjectSafe, Value, answers, codec, on
from vagus.bus.topics.agent import ConversationEnded, FileEdited, ToolExchanged
from vagus.bus.topics.briefing import (
    AwaitWake,
    Brief,
    Briefed,
    Briefing,
    BriefingDelivered,
    ConversationSoFar,
    CountNotes,
    GatherNotes,
    GetConversation,
    ListBriefings,
    ListStops,
    Note,
    NoteCount,
    Stop,
    StopMissed,
)
from vagus.bus.topics.changes import ListChanges
from vagus.bus.topics.check import AwaitCheck, CheckFinished, ReadVerdict, Verdict
from vagus.bus.topics.turns import ListTurns, ReadTurn, TurnDetail, Turns
from vagus.plugins.agent.briefing import late, rules, stops, store
from vagus.plugins.agent.briefing.handovers import Handover, Handovers
from vagus.plugins.agent.briefing.idleness import MOST_WAKES
from vagus.plugins.agent.briefing.inquiry import Inquiry
from vagus.plugins.agent.briefing.memory import Listener
from vagus.plugins.agent.briefing.outcomes import Outcomes
from vagus.plugins.agent.briefing.said_once import SaidOnce
from vagus.plugins.agent.briefing.turn_log import TurnLog
from vagus.plugins.agent.briefing.turns import short_id
from vagus.plugins.toolkit.answerers import RollCall
from vagus.plugins.toolkit.usage.rows import key_of

#: What the other plugins get, of the 0.55 s that a hook waits for us: first the change tracker, then all for notes.
CHANGES_SECONDS, GATHER_SECONDS = 0.1, 0.4
#: A hook waits no longer for the disk. The write goes on without it.
SAVE_SECONDS = 0.03
#: Nobody waits for the notes that may wake an agent.
WAKE_NOTES_SECONDS = 10.0
KEPT_IN_MEMORY = 50


class Settings(Value):
    #: Keep the agent from stopping, once for each problem that its changes left.
    hold_stop: ProjectSafe[bool] = True
    #: Wake an idle agent for a problem that would have held its stop, and was confirmed too late.
    wake: ProjectSafe[bool] = True
    #: The kinds of note that are never said.
    mute: ProjectSafe[tuple[str, ...]] = ()
    #: The kinds that are off by default, and wanted.
    also: ProjectSafe[tuple[str, ...]] = ()


class Briefer(Actor):
    settings: Settings

    async def start(self) -> None:
        self._store = await self.open_store(store.MIGRATIONS)
        self._briefings, self._characters = await self._store.read(store.totals)
        self._outcomes = Outcomes(await self._store.read(store.counts))
        self._said_once = SaidOnce(self.project.state)
        self._count_saver = Flusher(self, 1, self._save_counts)
        self._muted = {rules.kind_of(name) for name in self.settings.mute}
        self._also = frozenset(rules.kind_of(name) for name in self.settings.also)
        self._recent: LRUCache[int, Listener] = LRUCache(KEPT_IN_MEMORY)
        #: The recent ones, and any for which a hook still waits.
        self._listeners: WeakValueDictionary[int, Listener] = WeakValueDictionary()
        self._late = late.LateFindings()
        self._latest: Listener | None = None
        self._handovers = Handovers()
        self._roll_call = RollCall(self)
        self._turns = TurnLog(self, self._store, self._write)

    def figures(self) -> Mapping[str, float]:
        figures = {"briefings": self._briefings, "characters_injected": self._characters}
        for count in self._outcomes.counts.values():
            figures[f"{count.kind}_said"] = count.said
            if count.actionable:
                figures[f"{count.kind}_acted_on"] = count.acted_on
        return figures

    @answers(ListBriefings)
    async def list_briefings(self, query: ListBriefings) -> tuple[Briefed, ...]:
        return await self._store.read(partial(store.briefings, incident=query.incident, limit=query.limit))

    @answers(ListStops)
    async def list_stops(self, query: ListStops) -> tuple[Stop, ...]:
        return await self._store.read(partial(store.stops, conversation=query.conversation, limit=query.limit))

    @answers(ListTurns)
    async def list_turns(self, query: ListTurns) -> Turns:
        return await self._store.read(partial(store.turns, query=query))

    @answers(ReadTurn)
    async def read_turn(self, query: ReadTurn) -> TurnDetail:
        return await self._turns.detail_of(query.id)

    @answers(CountNotes)
    def count_notes(self, query: CountNotes) -> tuple[NoteCount, ...]:
        counts = {kind: NoteCount(kind) for kind in self._muted} | self._outcomes.counts
        return tuple(replace(counts[kind], muted=kind in self._muted) for kind in sorted(counts))

    @answers(GetConversation)
    def latest_conversation(self, query: GetConversation) -> ConversationSoFar:
        if self._latest is None:
            return ConversationSoFar()
        return ConversationSoFar(tuple(self._latest.prompts), tuple(self._latest.memory.edits)[-10:])

    @answers(Brief)
    async def brief(self, query: Brief) -> Briefing:
        listener = await self._listener(query)
        if query.moment != "stop":
            listener.idleness.enter("working")
            return await self._in_turn(query, listener)
        listener.idleness.enter("stopping")
        briefing = Briefing()
        try:
            briefing = await self._at_stop(query, listener)
        finally:
            listener.idleness.enter("working" if briefing.hold else "idle")
        return briefing

    @answers(AwaitWake)
    async def await_wake(self, query: AwaitWake) -> Briefing:
        stop = Brief(query.agent, query.conversation, "stop", confirm=query.confirm)
        listener = await self._listener(stop)
        if not (self.settings.hold_stop and self.settings.wake) or listener.idleness.wakes >= MOST_WAKES:
            return Briefing()
        notes: list[Note] = []
        with listener.idleness.waiting():
            if await listener.idleness.stop_went_through():
                notes = await self._await_late_notes(stop, listener)
        return await self._wake(stop, listener, notes) if notes and listener.idleness.is_idle else Briefing()

    @on(CheckFinished)
    def check_finished(self, event: CheckFinished) -> None:
        self._late.learn(event.verdict, self.now())

    @on(ConversationEnded)
    def conversation_ended(self, event: ConversationEnded) -> None:
        if listener := self._listeners.get(key_of(event.conversation)):
            listener.idleness.enter("working")  # it is not to be woken

    @on(BriefingDelivered)
    async def delivered(self, event: BriefingDelivered) -> None:
        if handover := self._handovers.confirm(event.receipt):
            await self._count_as_told(handover)
            if handover.stop:
                await self._write(partial(store.confirm_stop, id_=handover.stop))

    @on(StopMissed)
    async def stop_missed(self, event: StopMissed) -> None:
        stop = Stop(
            time=event.time,
            agent=event.agent,
            conversation=short_id(event.conversation),
            outcome="unchecked",
            reasons=stops.safe([event.reason]),
            told_person="".join(stops.safe([event.notice])),
            seconds=event.seconds,
        )
        await self._turns.enter(Brief(event.agent, event.conversation, "stop"))
        await self._save_stop(secrets.token_hex(8), event.conversation, stops.with_codes(stop, [event.reason]), {})

    @on(ToolExchanged)
    def tool_used(self, call: ToolExchanged) -> None:
        arguments = call.arguments.replace("\\\\", "/")
        if self._outcomes.used(call.conversation, lambda path: path in arguments, call.time):
            self._count_saver.touch()

    @on(FileEdited)
    def file_edited(self, edit: FileEdited) -> None:
        if self._outcomes.used(edit.conversation, lambda path: path == edit.path, edit.time):
            self._count_saver.touch()

    async def _listener(self, query: Brief) -> Listener:
        id_ = key_of(f"{query.conversation}\n{query.subagent}" if query.subagent else query.conversation)
        listener = self._listeners.get(id_)
        if listener is None:
            loaded = await self._store.read(partial(store.load, id_=id_))
            listener = self._listeners.setdefault(id_, Listener(id_, query.conversation, loaded, codec.encode(loaded)))
        self._recent[id_] = listener
        if not query.subagent:
            self._latest = listener
        return listener

    async def _in_turn(self, query: Brief, listener: Listener) -> Briefing:
        memory = listener.memory
        if query.moment == "compacted":
            memory.forget()
        files = await self._learn_changes(query, listener) if query.moment == "after_tool" else query.files
        await self._turns.enter(query, changed=files if query.moment == "after_tool" else ())
        asked = self._notes_query(query, listener, files)
        if query.moment == "prompt":
            listener.prompts.append(query.prompt[:1000])
            listener.idleness.wakes = 0
        replies = await self._roll_call.replies(asked, max(query.wait_seconds, GATHER_SECONDS))
        await self._handovers.wait_for(listener)

        # Nothing is awaited from here until the notes are heard or handed over, so no other hook takes them too.
        new = self._new([*memory.deferred, *(note for notes in replies for note in notes)], listener)
        memory.defer(new)
        notes, notices = self._with_late_notices(new, listener) if query.deliverable else ([], [])
        handover = Handover(listener, [*notes, *notices], self._record_of(query, notes))
        receipt = await self._hand_over(query, handover)
        return Briefing(rules.text_of(notes), notice=rules.text_of(notices), receipt=receipt)

    def _with_late_notices(self, new: list[Note], listener: Listener) -> tuple[list[Note], list[Note]]:
        """What the agent is told in its turn; and the person, of what was found after the last stop."""
        stopped_at = listener.memory.stopped_at
        problems = {note.key: self._late.since_stop(note, listener.conversation, stopped_at) for note in new}
        notes = rules.for_the_agent([late.marked(one) if problems[one.key] else one for one in new], at_stop=False)
        notices = [late.notice_of(problems[note.key]) for note in notes if problems[note.key]]
        of_wake_ups = [note for note in new if note.kind == late.KIND and note.for_person]
        return notes, rules.that_fit(self._new([*of_wake_ups, *notices], listener))

    async def _at_stop(self, query: Brief, listener: Listener) -> Briefing:
        began, memory = self.now(), listener.memory
        await self._turns.enter(query)
        inquiry = Inquiry(self, self._roll_call, query, memory)
        found = await inquiry.run(partial(self._notes_query, query, listener, query.files))
        await self._handovers.wait_for(listener)

        # As in a turn, nothing is awaited until the notes are heard or handed over.
        new = self._new(found.notes, listener)
        notes = rules.for_the_agent(new, at_stop=True) if query.deliverable and self.settings.hold_stop else []
        examined, reasons = stops.safe(found.examined), stops.reasons_of(found)
        unchanged = stops.changed_nothing(found, memory)
        goes_on = found.goes_on and not notes
        line = stops.line_of((), ()) if unchanged else stops.line_of(examined, reasons, goes_on=goes_on)
        if not notes:
            memory.stopped_at = began
        notices = [note for note in new if note.for_person]
        if memory.stop(line.text) and line.kind not in self._muted:
            notices.insert(0, line)
        notices = rules.that_fit(notices)
        holding = [note for note in found.notes if rules.holds(note)]
        not_held = stops.why_not_held(holding, memory.heard, self._muted, hold_stop=self.settings.hold_stop)
        stop = Stop(
            time=began,
            agent=query.agent,
            conversation=short_id(query.conversation),
            outcome=stops.outcome_of(reasons, held=bool(notes), unchanged=unchanged),
            files=stops.safe(found.edited[-stops.KEPT_FILES :]),
            file_count=len(found.edited),
            not_held=None if notes else not_held,
            reasons=reasons[: stops.KEPT_REASONS],
            examined=examined[: stops.KEPT_REASONS],
            incidents=stops.safe(id_ for note in holding for id_ in note.incidents)[: stops.KEPT_REASONS],
            told_agent=rules.text_of(notes),
            told_person=rules.text_of(notices),
            seconds=round(self.now() - began, 3),
        )
        stop = stops.with_findings(stop, found, query.conversation)
        return await self._hand_over_stop(query, listener, stop, notes, notices)

    async def _await_late_notes(self, stop: Brief, listener: Listener) -> list[Note]:
        """Looks at each verdict, and once more when the check has ended."""
        ended = trio.Event()

        async def await_check() -> None:
            await self.try_ask(AwaitCheck())
            verdict = await self.try_ask(ReadVerdict())  # its event may still be on the way
            ended.set()
            self._late.learn(verdict or Verdict("unchecked"), self.now())

        async with trio.open_nursery() as nursery:
            nursery.start_soon(await_check)
            while True:
                is_last, news = ended.is_set(), self._late.news
                notes = await self._notes_that_wake(stop, listener)
                if notes or is_last:
                    break
                await news.wait()
            nursery.cancel_scope.cancel()
        return notes

    async def _notes_that_wake(self, stop: Brief, listener: Listener) -> list[Note]:
        if self._late.is_empty:
            return []
        replies = await self._roll_call.replies(self._notes_query(stop, listener, ()), WAKE_NOTES_SECONDS)
        await self._handovers.wait_for(listener)
        new = self._new([note for notes in replies for note in notes], listener)
        return [note for note in new if self._late.that_wake(note, listener.memory.heard)]

    async def _wake(self, stop: Brief, listener: Listener, holding: list[Note]) -> Briefing:
        """A background hook cannot show the person anything, so their notice waits for the woken agent's first hook."""
        memory, now = listener.memory, self.now()
        notes = rules.that_fit([late.marked(note) for note in holding])
        notice = late.notice_of(self._late.that_wake(notes[0], memory.heard))
        memory.defer([notice])
        listener.idleness.wakes += 1
        listener.idleness.enter("working")
        record = Stop(
            time=now,
            agent=stop.agent,
            conversation=short_id(stop.conversation),
            outcome="woken",
            incidents=stops.safe(id_ for note in notes for id_ in note.incidents),
            told_agent=rules.text_of(notes),
            seconds=round(now - memory.stopped_at, 3),
        )
        return await self._hand_over_stop(stop, listener, record, notes, [])

    async def _hand_over_stop(
        self, query: Brief, listener: Listener, stop: Stop, notes: list[Note], notices: list[Note]
    ) -> Briefing:
        handover = Handover(listener, [*notes, *notices], self._record_of(query, notes), stop=secrets.token_hex(8))
        receipt = await self._hand_over(query, handover)
        stop = replace(stop, delivered=not receipt)
        await self._save_stop(handover.stop, query.conversation, stop, listener.memory.edits)
        return Briefing(stop.told_agent, bool(notes), stop.told_person, receipt)

    async def _save_stop(self, id_: str, conversation: str, stop: Stop, edits: dict[str, tuple[float, float]]) -> None:
        await self._write(partial(store.save_stop, id_=id_, stop=replace(stop, turn=self._turns.id_of(conversation))))
        await self._turns.add_stop(conversation, stop, edits)

    async def _learn_changes(self, query: Brief, listener: Listener) -> tuple[str, ...]:
        """The files that the tool named, and any others that have changed since the last hook."""
        for path in query.files:
            listener.memory.edit(path, self.now())
        seconds = max(query.wait_seconds, CHANGES_SECONDS)
        listed = await self.try_ask(ListChanges(conversation=query.conversation), timeout=seconds)
        return tuple(dict.fromkeys([*query.files, *(listener.memory.learn(listed) if listed else ())]))

    def _notes_query(self, query: Brief, listener: Listener, files: tuple[str, ...]) -> GatherNotes:
        return GatherNotes(
            agent=query.agent,
            conversation=query.conversation,
            moment=query.moment,
            prompt=query.prompt,
            files=files,
            added=query.added,
            earlier_prompts=tuple(listener.prompts),
            edited={path: first for path, (first, _) in listener.memory.edits.items()},
            heard=frozenset(listener.memory.heard),
            also=self._also,
        )

    def _new(self, offered: list[Note], listener: Listener) -> list[Note]:
        heard = {*listener.memory.heard, *self._said_once.keys}
        return [note for note in rules.unheard(offered, heard) if note.kind not in self._muted]

    def _record_of(self, query: Brief, notes: list[Note]) -> Briefed | None:
        if not notes:
            return None
        return Briefed(
            agent=query.agent,
            conversation=short_id(query.conversation),
            moment=query.moment,
            text=rules.text_of(notes),
            time=self.now(),
            incidents=tuple(id_ for note in notes for id_ in note.incidents),
            hold=query.moment == "stop",
            turn=self._turns.id_of(query.conversation),
        )

    async def _hand_over(self, query: Brief, handover: Handover) -> str:
        """Returns the receipt, if the hook is to confirm."""
        if not handover.notes:
            await self._save(handover.listener)
        elif query.confirm:
            return self._handovers.add(handover)
        else:
            await self._count_as_told(handover)
        return ""

    async def _count_as_told(self, handover: Handover) -> None:
        handover.listener.memory.hear(handover.notes)
        self._said_once.add(handover.notes)
        self._outcomes.said(handover.listener.conversation, handover.notes, self.now())
        self._count_saver.touch()
        if told := handover.told:
            self._briefings += 1
            self._characters += len(told.text)
            self.publish(told)
        await self._save(handover.listener, told)

    async def _save(self, listener: Listener, told: Briefed | None = None) -> None:
        if (state := codec.encode(listener.memory)) != listener.stored or told:
            listener.stored = state
            await self._write(partial(store.save, id_=listener.id, conversation=state, told=told))

    async def _write(self, work: Callable[[Connection], None]) -> None:
        with trio.move_on_after(SAVE_SECONDS):
            await self._store.write(work)

    async def _save_counts(self) -> None:
        await self._store.write(partial(store.save_counts, counts=list(self._outcomes.counts.values())))
