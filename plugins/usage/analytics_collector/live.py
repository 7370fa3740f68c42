"""Live events, from hooks, hosts and `track`. Each is checked as it comes, and they are stored together later."""

import os
from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass
from fnmatch import fnmatchcase
from sqlite3 import Connection

import trio
from cachetools import LRUCache
from msgspec.structs import replace

from vagus import Actor, AnswerFailed, Event, Flusher, Refused
from vagus.agents import Response
from vagus.bus.topics.agent import ToolFinished, TurnStarted
from vagus.bus.topics.counters import Tracked
from vagus.bus.topics.logs import Kind, Origin, SessionFacts, UsageRow
from vagus.bus.topics.usage import DshEvent, ModelResponded
from vagus.plugins.toolkit.usage import rows
from vagus.plugins.toolkit.usage.dsh_events import TYPES, dsh_rows
from vagus.plugins.toolkit.usage.rows import MAX_MS, MAX_TIME, MODEL_CHARS, key_of, label
from vagus.plugins.usage.analytics_collector import admitting, gaps, pauses, store
from vagus.plugins.usage.analytics_collector.database import UsageDatabase

#: This many waiting events are stored without waiting for the flusher.
MOST_WAITING = 5000
#: Each caller of `track` may make a burst of this many calls, and then this many a second.
TRACK_BURST, TRACK_RATE = 100, 10.0
MOST_CALLERS = 1000
KEPT_MODELS = 1000
#: The label of a dropped event that names no time.
NOW = "now"


@dataclass
class _Bucket:
    tokens: float
    filled_at: float


class LiveEvents:
    def __init__(self, owner: Actor, database: UsageDatabase, flush_seconds: float) -> None:
        self._owner = owner
        self._database = database
        self._flusher = Flusher(owner, flush_seconds, self.flush)
        self._flushing = trio.Lock()
        self.waiting: list[admitting.LiveEvent] = []
        self._sessions: dict[int, SessionFacts] = {}
        #: By time, name and caller.
        self._counts: Counter[tuple[int, str, str]] = Counter()
        self._refused = 0
        #: Events that were lost, by slot, of which the database has yet to learn.
        self._dropped: Counter[int] = Counter()
        self._buckets: dict[str, _Bucket] = {}
        #: dsh's calls that wait for their result, and each session's model.
        self.pending: rows.Pending = {}
        self._models: LRUCache[int, str] = LRUCache(KEPT_MODELS)

    async def take_call(self, event: ToolFinished) -> None:
        end, ms = _milliseconds(event.time), min(rows.count(event.duration_ms + 0.5), MAX_MS)
        session = self._session(event.agent, event.conversation)
        key, origin = _identify("call", event.agent, session, event.call_id)
        call = rows.call_row({}, key, max(end - ms, 0), session, event.tool, event.skill, event.model)
        result = replace(call, key=key + 1, kind=Kind.RESULT, time=end, ms=ms or None, error=bool(event.error))
        await self._take([replace(row, origin=origin) for row in (call, result)])

    async def take_response(self, event: ModelResponded) -> None:
        time, session = _milliseconds(event.time), self._session(event.agent, event.conversation)
        key, origin = _identify("response", event.agent, session, event.response_id)
        tokens = (event.input_tokens, event.output_tokens, event.cache_write_tokens, event.cache_read_tokens)
        response = Response(
            "",
            time,
            event.model,
            *tokens,
            tier=event.tier,
            provider=event.provider,
            cost=event.cost_usd,
            region=event.region,
        )
        await self._take([replace(rows.response_row(key, time, session, response), origin=origin)])

    async def take_turn(self, event: TurnStarted) -> None:
        time, session = _milliseconds(event.time), self._session(event.agent, event.conversation)
        key, origin = _identify("turn", event.agent, session, "")
        await self._take([UsageRow(key, Kind.TURN, time, session, origin=origin)])

    async def take_dsh_event(self, event: DshEvent) -> None:
        if not _is_usage(event):
            return
        session = self._session("dsh", event.session, event.cwd)
        place = event.seq if event.seq is not None and abs(event.seq) < 2**62 else os.urandom(8)
        time = rows.milliseconds(event.time) or self._database.milliseconds()
        found = dsh_rows(self.pending, session, self._models.get(session, ""), event.type, place, time, event.data)
        for row in found:
            if row.kind == Kind.OTHER and row.name:
                self._models[session] = row.name
        await self._take(found)

    def take_count(self, event: Tracked) -> None:
        is_sane = isinstance(event.name, str) and isinstance(event.count, int) and 0 < event.count <= 10**9
        is_listed = is_sane and any(fnmatchcase(event.name, name) for name in self._database.configured.track_names)
        if is_listed and self._within_rate(event.caller):
            now = self._database.milliseconds()
            self._counts[now, label(event.name, MODEL_CHARS), label(event.caller, MODEL_CHARS)] += event.count
        else:
            self._refused += 1
        self._flusher.touch()

    async def flush(self) -> int:
        """Returns once all that came before is committed, also if another caller is the one who stores it."""
        async with self._flushing:
            with trio.CancelScope(shield=True):
                written = await self._store_waiting()
        return written

    async def _store_waiting(self) -> int:
        waiting, sessions, counts, refused = self.waiting, list(self._sessions.values()), self._counts, self._refused
        self.waiting, self._sessions, self._counts, self._refused = [], {}, Counter(), 0
        dropped = self._take_dropped()
        if not (waiting or counts or refused or dropped):
            return 0

        def save(db: Connection) -> Counter[str]:
            settings = database.settings_in(db)
            if settings.collect:
                _save_counts(db, counts, refused)
            gaps.add_dropped(db, dropped)
            store.add_to_note(db, "revision", 1)
            return admitting.save_live(db, waiting, sessions, settings) + Counter(dropped=dropped.total())

        database = self._database
        try:
            saved = await database.change(save)
        except AnswerFailed:  # such as when another program keeps the file locked
            self._dropped = dropped + Counter(event[-1].time // store.SLOT_MS for event in waiting)
            raise
        database.activity.update(saved, flushes=1, writes=saved["events"])
        database.activity["last_flush_at"] = database.milliseconds()
        return saved["events"] + len(counts)

    def _take_dropped(self) -> Counter[int]:
        """By slot: those of a flush that failed, and those that never got out of the mailbox."""
        by_slot, self._dropped = self._dropped, Counter()
        for slot, count in self._owner.take_dropped().items():
            if slot is not None:
                by_slot[slot if isinstance(slot, int) else self._database.milliseconds() // store.SLOT_MS] += count
        return by_slot

    def _session(self, agent: str, name: str, cwd: str = "") -> int:
        number = rows.session_number(name, self._database.salt)
        if number not in self._sessions:
            project = rows.project_label(cwd or str(self._owner.project.root))
            self._sessions[number] = SessionFacts(number, label(agent, MODEL_CHARS), project)
        return number

    async def _take(self, found: list[UsageRow]) -> None:
        self.waiting.append(found)
        self._database.activity["last_event_at"] = self._database.milliseconds()
        self._flusher.touch()
        if len(self.waiting) >= MOST_WAITING:
            await self.flush()

    def _within_rate(self, caller: str) -> bool:
        now = self._owner.now()
        if caller not in self._buckets and len(self._buckets) >= MOST_CALLERS:
            return False
        bucket = self._buckets.setdefault(caller, _Bucket(TRACK_BURST, now))
        bucket.tokens = min(TRACK_BURST, bucket.tokens + max(now - bucket.filled_at, 0) * TRACK_RATE)
        bucket.filled_at = now
        if bucket.tokens < 1:
            return False
        bucket.tokens -= 1
        return True


def _save_counts(db: Connection, counts: Counter[tuple[int, str, str]], refused: int) -> None:
    store.add_to_note(db, "refused_counts", refused)
    paused = pauses.for_live_events(db)
    db.executemany(
        "INSERT INTO counters VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n",
        [
            (time // store.SLOT_MS, name, caller, count)
            for (time, name, caller), count in counts.items()
            if not pauses.touch(paused, time, time)
        ],
    )


def slot_of(event: Event) -> Hashable:
    """When a live event happened: its slot, or `NOW`. None if it would not have been counted."""
    if isinstance(event, ToolFinished | ModelResponded | TurnStarted):
        return _milliseconds(event.time) // store.SLOT_MS
    if isinstance(event, DshEvent) and _is_usage(event):
        time = rows.milliseconds(event.time)
        return time // store.SLOT_MS if time else NOW
    return NOW if isinstance(event, Tracked) else None


def _is_usage(event: DshEvent) -> bool:
    return event.type in TYPES and (event.seq is None or event.seq >= event.inherited)


def _milliseconds(seconds: float) -> int:
    if not 0 <= seconds * 1000 < MAX_TIME:
        raise Refused(f"`time` is {seconds!r}, but must be in seconds since 1970. This event is not counted.")
    return int(seconds * 1000)


def _identify(kind: str, agent: str, session: int, name: str) -> tuple[int, Origin]:
    if name:
        return rows.entry_key(kind, agent, session, name), Origin.LIVE
    return key_of(os.urandom(16).hex()), Origin.UNNAMED
