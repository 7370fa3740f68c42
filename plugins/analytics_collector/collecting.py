"""The part of the collector that takes live events: from hooks, from a dsh host, and from `track`."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from fnmatch import fnmatchcase
from sqlite3 import Connection

from msgspec.structs import replace

from vagus import Actor, Cooldown, Flusher, Sampler, answers, on
from vagus.bus.topics.agent import ToolFinished, TurnStarted
from vagus.bus.topics.counters import Tracked
from vagus.bus.topics.logs import Kind, SessionFacts, UsageRow
from vagus.bus.topics.usage import DshEvent, FlushUsage, UsageChanged, UsageSettings
from vagus.plugins.analytics_collector import admitting, dsh_file, store
from vagus.plugins.analytics_collector.settings import Settings, in_force, profile_of
from vagus.plugins.toolkit.usage import rows as usage_rows
from vagus.plugins.toolkit.usage.dsh_events import TYPES, dsh_rows
from vagus.plugins.toolkit.usage.rows import MAX_MS, MAX_TIME, MODEL_CHARS, call_key, key_of, label, session_number

PRUNE_SECONDS = 3600.0
#: This many waiting rows are stored without waiting for the flusher.
MOST_WAITING = 5000
#: Each caller of `track` may make a burst of this many calls, and then this many a second.
TRACK_BURST, TRACK_RATE = 100, 10.0
MOST_CALLERS = 1000
KEPT_MODELS = 1000


@dataclass
class _Bucket:
    tokens: float
    filled_at: float


class Collecting(Actor):
    settings: Settings
    mailbox_size = 100_000  # a host may hand over a whole session at once

    async def start(self) -> None:
        name = f"usage-{profile_of(self.settings)[0]}"
        self.store = await self.open_store(store.MIGRATIONS, scope="user", name=name, setup=store.prepare)
        self.salt: str = await self.store.read(lambda db: store.note(db, "install"))
        self.current = await self.store.read(self.settings_in)
        self.started_at = self.milliseconds()
        self.activity: Counter[str] = Counter()
        self.pending: usage_rows.Pending = {}
        self.waiting: list[UsageRow] = []
        self._sessions: dict[int, SessionFacts] = {}
        self._models: dict[int, str] = {}
        self._counts: Counter[tuple[int, str, str]] = Counter()
        self._refused = 0
        self._buckets: dict[str, _Bucket] = {}
        self._flusher = Flusher(self, self.current.flush_interval_ms / 1000, self.flush)
        self.changed = Cooldown(self, 2, lambda: self.publish(UsageChanged()))
        Sampler(self, PRUNE_SECONDS, self.prune)
        if self.current.retention_days or not await self.store.read(lambda db: store.note(db, "created")):
            await self.prune()

    def figures(self) -> Mapping[str, float]:
        return {"ingested_events": self.activity["events"], "waiting": len(self.waiting)}

    def milliseconds(self) -> int:
        return int(self.now() * 1000)

    def settings_in(self, db: Connection) -> UsageSettings:
        """Another process may have changed them, so whatever stores or reports reads them anew."""
        self.current = in_force(self.settings, store.note(db, "settings", {}))
        return self.current

    @on(ToolFinished)
    async def on_tool(self, event: ToolFinished) -> None:
        session, end = self._session(event.agent, event.conversation), int(event.time * 1000)
        key = call_key(event.agent, session, event.call_id or os.urandom(16).hex())
        ms = min(round(event.duration_ms), MAX_MS)
        call = usage_rows.call_row({}, key, end - ms, session, event.tool, {"name": event.skill})
        await self._take(
            [call, replace(call, key=key + 1, kind=Kind.RESULT, time=end, ms=ms or None, error=event.error)]
        )

    @on(TurnStarted)
    async def on_turn(self, event: TurnStarted) -> None:
        if event.agent not in ("claude", "codex", "dsh"):  # their logs count turns, and no id ties the two reports
            session, time = self._session(event.agent, event.conversation), int(event.time * 1000)
            await self._take([UsageRow(key_of(f"turn {session} {time}"), Kind.TURN, time, session)])

    @on(DshEvent)
    async def on_dsh_event(self, event: DshEvent) -> None:
        if event.type not in TYPES or (event.seq is not None and event.seq < event.inherited):
            return
        session = self._session("dsh", event.session, event.cwd)
        place = os.urandom(8) if event.seq is None else event.seq
        time = int(event.time) if 0 < event.time < MAX_TIME else self.milliseconds()
        rows = dsh_rows(self.pending, session, self._models.get(session, ""), event.type, place, time, event.data)
        for row in rows:
            if row.kind == Kind.OTHER and row.name:
                self._models[session] = row.name
                if len(self._models) > KEPT_MODELS:
                    del self._models[next(iter(self._models))]
        await self._take(rows)

    @on(Tracked)
    def on_tracked(self, event: Tracked) -> None:
        is_sane = isinstance(event.name, str) and isinstance(event.count, int) and 0 < event.count <= 10**9
        if (
            is_sane
            and any(fnmatchcase(event.name, name) for name in self.settings.track_names)
            and self._within_rate(event.caller)
        ):
            self._counts[
                self.milliseconds() // store.SLOT_MS, label(event.name, MODEL_CHARS), label(event.caller, MODEL_CHARS)
            ] += event.count
        else:
            self._refused += 1
        self._flusher.touch()

    @answers(FlushUsage)
    async def flush_now(self, query: FlushUsage) -> int:
        return await self.flush()

    async def flush(self) -> int:
        rows, sessions, counts, refused = self.waiting, list(self._sessions.values()), self._counts, self._refused
        self.waiting, self._sessions, self._counts, self._refused = [], {}, Counter(), 0
        if not (rows or counts or refused):
            return 0

        def save(db: Connection) -> Counter[str]:
            if not self.settings_in(db).collect:
                return Counter()
            store.add_to_note(db, "refused_counts", refused)
            add = "INSERT INTO counters VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET n = n + excluded.n"
            db.executemany(add, [(*key, n) for key, n in counts.items()])
            store.add_to_note(db, "revision", 1)
            return admitting.save_live(db, rows, sessions, self.current)

        saved = await self.store.write(save)
        self.activity.update(saved, flushes=1, writes=saved["events"])
        self.activity["last_flush_at"] = self.milliseconds()
        self.changed.trigger()
        return saved["events"] + len(counts)

    async def prune(self) -> None:
        def work(db: Connection) -> int:
            store.set_note(db, "created", store.note(db, "created", self.milliseconds()))
            if not (days := self.settings_in(db).retention_days):
                return 0
            first = date.fromtimestamp(self.now()) - timedelta(days)
            time = int(datetime.combine(first, datetime.min.time()).timestamp() * 1000)
            db.execute("DELETE FROM live_days WHERE day < ?", (first.isoformat(),))
            dsh_file.prune(db, time)
            return store.delete_before(db, time)

        if await self.store.write(work):
            self.changed.trigger()

    def _session(self, agent: str, name: str, cwd: str = "") -> int:
        number = session_number(name, self.salt)
        if number not in self._sessions:
            self._sessions[number] = SessionFacts(number, agent, cwd or str(self.project.root))
        return number

    async def _take(self, rows: list[UsageRow]) -> None:
        self.waiting += rows
        self.activity["last_event_at"] = self.milliseconds()
        self._flusher.touch()
        if len(self.waiting) >= MOST_WAITING:
            await self.flush()

    def _within_rate(self, caller: str) -> bool:
        now = self.now()
        if caller not in self._buckets and len(self._buckets) >= MOST_CALLERS:
            return False
        bucket = self._buckets.setdefault(caller, _Bucket(TRACK_BURST, now))
        bucket.tokens = min(TRACK_BURST, bucket.tokens + max(now - bucket.filled_at, 0) * TRACK_RATE)
        bucket.filled_at = now
        if bucket.tokens < 1:
            return False
        bucket.tokens -= 1
        return True
