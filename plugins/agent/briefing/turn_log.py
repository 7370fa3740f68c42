"""Keeps each conversation's latest turn, and stores it as it changes."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial
from sqlite3 import Connection

from cachetools import LRUCache

from vagus import Actor, Refused, Store
from vagus.bus.topics.briefing import Brief, Stop
from vagus.bus.topics.changes import Change, ListChanges
from vagus.bus.topics.sentences import say
from vagus.bus.topics.turns import TurnChanged, TurnDetail
from vagus.plugins.agent.briefing import store, turns
from vagus.plugins.agent.briefing.turns import TurnRecord

KEPT_IN_MEMORY = 50

Write = Callable[[Callable[[Connection], None]], Awaitable[None]]


class TurnLog:
    def __init__(self, owner: Actor, kept: Store, write: Write) -> None:
        self._owner, self._store, self._write = owner, kept, write
        self._latest: LRUCache[str, TurnRecord] = LRUCache(KEPT_IN_MEMORY)

    def id_of(self, conversation: str) -> str:
        """Of its latest turn."""
        record = self._latest.get(conversation)
        return record.turn.id if record else ""

    async def enter(self, hook: Brief, changed: Sequence[str] = ()) -> None:
        """A prompt begins a turn. So does a change or a stop between turns, since no prompt may have been heard."""
        record = await self._latest_of(hook.conversation)
        is_prompted = hook.moment == "prompt" and not hook.subagent
        is_between_turns = record is None or (record.has_ended and not hook.subagent)
        if is_prompted or (is_between_turns and (changed or hook.moment == "stop")):
            record = turns.after(record, hook.agent, hook.conversation, self._owner.now(), is_prompted=is_prompted)
        if record:
            await self._keep(turns.with_files(record, changed) if changed else record)

    async def add_stop(self, conversation: str, stop: Stop, edits: dict[str, tuple[float, float]]) -> None:
        """`edits` is as in `Conversation`."""
        if record := self._latest.get(conversation):
            own = (path for path, (_, last) in edits.items() if last > record.changes_after)
            await self._keep(turns.with_stop(turns.with_files(record, own), stop, self._owner.now()))

    async def detail_of(self, id_: str) -> TurnDetail:
        found = await self._store.read(partial(store.turn_and_its_end, id_=id_))
        if found is None:
            raise Refused(say("turns.unknown", "No turn has the id {0}. The last {1} are kept.", id_, store.KEPT_TURNS))
        record, end = found
        stops = await self._store.read(partial(store.stops_in, turn=id_))
        changes = await self._changes_in(record, end)
        at_first_stop = await self._changes_in(record, stops[0].time + stops[0].seconds) if stops[1:] else ()
        standing = {change.path for change in changes}
        return TurnDetail(
            turn=record.turn,
            changes=changes,
            undone=tuple(change for change in at_first_stop if change.path not in standing),
            told=await self._store.read(partial(store.briefings_in, turn=id_)),
            stops=stops,
            is_latest=end is None,
        )

    async def _changes_in(self, record: TurnRecord, end: float | None) -> tuple[Change, ...]:
        own = ListChanges(after=record.changes_after, before=end, conversation=record.conversation, detail=True)
        listed = await self._owner.try_ask(own)
        return listed.changes if listed else ()

    async def _latest_of(self, conversation: str) -> TurnRecord | None:
        if conversation not in self._latest:
            stored = await self._store.read(partial(store.latest_turn, conversation=turns.short_id(conversation)))
            if stored:
                self._latest.setdefault(conversation, stored)  # another hook may have begun a turn meanwhile
        return self._latest.get(conversation)

    async def _keep(self, record: TurnRecord) -> None:
        if record != self._latest.get(record.conversation):
            self._latest[record.conversation] = record
            await self._write(partial(store.save_turn, record=record))
            self._owner.publish(TurnChanged(record.turn.id))
