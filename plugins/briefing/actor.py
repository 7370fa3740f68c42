from collections import OrderedDict, deque
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial

import trio

from vagus import Actor, ProjectSafe, Value, answers, codec
from vagus.bus.topics.briefing import (
    BeforeStop,
    Brief,
    Briefed,
    Briefing,
    ConversationSoFar,
    GatherNotes,
    GetConversation,
    ListBriefings,
    Note,
)
from vagus.plugins.briefing import rules, store
from vagus.plugins.briefing.memory import Conversation
from vagus.plugins.toolkit.usage.rows import key_of

#: What the other plugins get, of the 0.55 s that the hook waits for us.
GATHER_SECONDS = 0.42
READY_SECONDS = 0.1
KEPT_IN_MEMORY = 50


class Settings(Value):
    #: Keep the agent from stopping, once for each incident that its edits left open.
    hold_stop: ProjectSafe[bool] = True


@dataclass
class _Listener:
    id: int
    memory: Conversation
    stored: bytes = b""
    prompts: deque[str] = field(default_factory=lambda: deque(maxlen=5))


class Briefer(Actor):
    settings: Settings

    async def start(self) -> None:
        self._store = await self.open_store(store.MIGRATIONS)
        self._briefings, self._characters = await self._store.read(store.totals)
        self._listeners: OrderedDict[int, _Listener] = OrderedDict()

    def figures(self) -> Mapping[str, float]:
        return {"briefings": self._briefings, "characters_injected": self._characters}

    @answers(ListBriefings)
    async def list_briefings(self, query: ListBriefings) -> tuple[Briefed, ...]:
        return await self._store.read(partial(store.briefings, incident=query.incident, limit=query.limit))

    @answers(GetConversation)
    def latest_conversation(self, query: GetConversation) -> ConversationSoFar:
        latest = next(reversed(self._listeners.values()), _Listener(0, Conversation()))
        return ConversationSoFar(tuple(latest.prompts), tuple(latest.memory.edits)[-10:])

    @answers(Brief)
    async def brief(self, query: Brief) -> Briefing:
        listener = await self._listener(query.conversation)
        memory, at_stop = listener.memory, query.moment == "stop"
        for path in query.files if query.moment == "after_tool" else ():
            memory.edit(path, self.now())
        if at_stop and not self.settings.hold_stop:
            return Briefing()
        if at_stop and not await self._all_are_ready(query, memory):
            return Briefing(awaits_page=True)
        offered = await self._gather(query, listener)
        # Nothing is awaited from here until the notes are marked as heard, so of two hooks at once only one tells them.
        new = rules.unheard([*([] if at_stop else memory.deferred), *offered], set(memory.heard))
        chosen = rules.for_the_stop(new) if at_stop else rules.that_fit(new if query.deliverable else [])
        memory.defer([] if at_stop else new)
        memory.hear(chosen)
        told = self._count(query, chosen) if chosen else None
        await self._save(listener, told)
        return Briefing(told.text, told.hold) if told else Briefing()

    async def _listener(self, name: str) -> _Listener:
        id_ = key_of(name)
        if id_ not in self._listeners:
            loaded = await self._store.read(partial(store.load, id_=id_))
            self._listeners.setdefault(id_, _Listener(id_, loaded))
        self._listeners.move_to_end(id_)
        if len(self._listeners) > KEPT_IN_MEMORY:
            self._listeners.popitem(last=False)
        return self._listeners[id_]

    async def _all_are_ready(self, query: Brief, memory: Conversation) -> bool:
        wait = query.wait_seconds if query.await_page else 0
        asked = BeforeStop(query.agent, query.conversation, wait, memory.last_edit())
        return all(await self.ask_all(asked, timeout=wait + READY_SECONDS)) or query.await_page

    async def _gather(self, query: Brief, listener: _Listener) -> list[Note]:
        edited = {path: first for path, (first, _) in listener.memory.edits.items()}
        hook = (query.agent, query.conversation, query.moment, query.prompt, query.files, query.added)
        asked = GatherNotes(*hook, tuple(listener.prompts), edited, frozenset(listener.memory.heard))
        if query.moment == "prompt":
            listener.prompts.append(query.prompt[:1000])
        return [note for notes in await self.ask_all(asked, timeout=GATHER_SECONDS) for note in notes]

    def _count(self, query: Brief, notes: list[Note]) -> Briefed:
        short_id = f"{key_of(query.conversation) % 2**32:08x}"
        incidents = tuple(id_ for note in notes for id_ in note.incidents)
        text, hold = rules.text_of(notes), query.moment == "stop"
        told = Briefed(query.agent, short_id, query.moment, text, self.now(), incidents, hold)
        self._briefings += 1
        self._characters += len(text)
        self.publish(told)
        return told

    async def _save(self, listener: _Listener, told: Briefed | None) -> None:
        if (state := codec.encode(listener.memory)) != listener.stored:
            listener.stored = state
            with trio.move_on_after(0.05):  # the write goes on without us
                await self._store.write(partial(store.save, id_=listener.id, conversation=state, told=told))
