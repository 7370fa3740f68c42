from collections import OrderedDict
from collections.abc import Mapping
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, Flusher, ProjectSafe, Value, answers, codec, on
from vagus.bus.topics.agent import FileEdited, ToolExchanged
from vagus.bus.topics.briefing import (
    BeforeStop,
    Brief,
    Briefed,
    Briefing,
    BriefingDelivered,
    ConversationSoFar,
    CountNotes,
    GatherNotes,
    GetConversation,
    ListBriefings,
    Note,
    NoteCount,
)
from vagus.bus.topics.changes import ListChanges
from vagus.plugins.agent.briefing import rules, store
from vagus.plugins.agent.briefing.handovers import Handover, Handovers
from vagus.plugins.agent.briefing.memory import Listener
from vagus.plugins.agent.briefing.outcomes import Outcomes
from vagus.plugins.toolkit.usage.rows import key_of

#: What the other plugins get, of the 0.55 s that a hook waits for us: first the change tracker, then all for notes.
CHANGES_SECONDS, GATHER_SECONDS = 0.1, 0.4
#: A stop that may wait gives them this long instead, since a late answer there would lose a hold.
PATIENT_SECONDS = 2.0
#: A hook waits no longer for the disk. The write goes on without it.
SAVE_SECONDS = 0.03
KEPT_IN_MEMORY = 50


class Settings(Value):
    #: Keep the agent from stopping, once for each problem that its changes left.
    hold_stop: ProjectSafe[bool] = True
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
        self._count_saver = Flusher(self, 1, self._save_counts)
        self._muted = {rules.kind_of(name) for name in self.settings.mute}
        self._also = frozenset(rules.kind_of(name) for name in self.settings.also)
        self._listeners: OrderedDict[int, Listener] = OrderedDict()
        self._latest: Listener | None = None
        self._handovers = Handovers()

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
        at_stop = query.moment == "stop"
        if query.moment == "compacted":
            listener.memory.forget()
        if at_stop and not await self._all_are_ready(query, listener):
            return Briefing(awaits_page=True)
        offered = await self._gather(query, listener)
        await self._handovers.wait_for(listener)

        # Nothing is awaited from here until the notes are heard or handed over, so no other hook takes them too.
        new = rules.unheard(offered if at_stop else [*listener.memory.deferred, *offered], set(listener.memory.heard))
        new = [note for note in new if note.kind not in self._muted]
        can_tell = query.deliverable and (self.settings.hold_stop or not at_stop)
        notes = rules.for_the_agent(new, at_stop=at_stop) if can_tell else []
        notices = rules.that_fit([note for note in new if note.for_person]) if at_stop else []
        if not at_stop:
            listener.memory.defer(new)
        briefing = Briefing(rules.text_of(notes), at_stop and bool(notes), notice=rules.text_of(notices))
        handover = Handover(listener, [*notes, *notices], self._record_of(query, notes))
        if not handover.notes:
            await self._save(listener)
        elif query.confirm:
            briefing = replace(briefing, receipt=self._handovers.add(handover))
        else:
            await self._count_as_told(handover)
        return briefing

    @on(BriefingDelivered)
    async def delivered(self, event: BriefingDelivered) -> None:
        if handover := self._handovers.confirm(event.receipt):
            await self._count_as_told(handover)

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
        if id_ not in self._listeners:
            loaded = await self._store.read(partial(store.load, id_=id_))
            self._listeners.setdefault(id_, Listener(id_, query.conversation, loaded, codec.encode(loaded)))
        self._listeners.move_to_end(id_)
        if len(self._listeners) > KEPT_IN_MEMORY:
            self._listeners.popitem(last=False)
        if not query.subagent:
            self._latest = self._listeners[id_]
        return self._listeners[id_]

    async def _all_are_ready(self, query: Brief, listener: Listener) -> bool:
        wait = query.wait_seconds if query.await_page else 0
        await self._learn_changes(query, listener)
        asked = BeforeStop(query.agent, query.conversation, wait, listener.memory.last_edit())
        return all(await self.ask_all(asked, timeout=wait + CHANGES_SECONDS)) or query.await_page

    async def _learn_changes(self, query: Brief, listener: Listener) -> list[str]:
        patience = PATIENT_SECONDS if query.await_page else CHANGES_SECONDS
        listed = await self.try_ask(ListChanges(conversation=query.conversation), timeout=patience)
        return listener.memory.learn(listed) if listed else []

    async def _gather(self, query: Brief, listener: Listener) -> list[Note]:
        memory, files = listener.memory, query.files
        if query.moment == "after_tool":
            for path in files:
                memory.edit(path, self.now())
            files = tuple(dict.fromkeys([*files, *await self._learn_changes(query, listener)]))
        elif query.moment == "stop":
            await self._learn_changes(query, listener)
        edited = {path: first for path, (first, _) in memory.edits.items()}
        hook = (query.agent, query.conversation, query.moment, query.prompt, files, query.added)
        asked = GatherNotes(*hook, tuple(listener.prompts), edited, frozenset(memory.heard), self._also)
        if query.moment == "prompt":
            listener.prompts.append(query.prompt[:1000])
        replies = await self.ask_all(asked, timeout=PATIENT_SECONDS if query.await_page else GATHER_SECONDS)
        return [note for notes in replies for note in notes]

    def _record_of(self, query: Brief, notes: list[Note]) -> Briefed | None:
        if not notes:
            return None
        short_id = f"{key_of(query.conversation) % 2**32:08x}"
        incidents = tuple(id_ for note in notes for id_ in note.incidents)
        hold = query.moment == "stop"
        return Briefed(query.agent, short_id, query.moment, rules.text_of(notes), self.now(), incidents, hold)

    async def _count_as_told(self, handover: Handover) -> None:
        handover.listener.memory.hear(handover.notes)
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
            with trio.move_on_after(SAVE_SECONDS):
                await self._store.write(partial(store.save, id_=listener.id, conversation=state, told=told))

    async def _save_counts(self) -> None:
        await self._store.write(partial(store.save_counts, counts=list(self._outcomes.counts.values())))
