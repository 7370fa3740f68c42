"""Which rows are stored. It runs inside the transaction, under the settings as every process now has them."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from sqlite3 import Connection

import msgspec

from vagus import Sampler
from vagus.bus.topics.logs import Kind, LogBatch, LogFile, SessionFacts, UsageRow
from vagus.bus.topics.usage import UsageSettings
from vagus.plugins.usage.analytics_collector import gaps, inserting, pauses, store
from vagus.plugins.usage.shared.zones import own_zone

#: The rows of one live event, which stay or go together. The last has the event's time.
LiveEvent = Sequence[UsageRow]

_TOOL_KINDS = (Kind.CALL, Kind.RESULT)
_OUR_TOOLS = (
    "mcp__vagus__",
    "vagus_",
    "MCP:ci_",
    "MCP:record_lesson",
    "MCP:recall_lessons",
    "MCP:list_incidents",
    "MCP:inspect_incident",
    "MCP:dismiss_incident",
)


def save_batch(
    db: Connection, log_id: int, log: LogFile, start: str, batch: LogBatch, settings: UsageSettings, *, automatic: bool
) -> Counter[str]:
    """Store a batch together with its position.

    If another process has moved that position meanwhile, it is theirs to keep. The rows are stored all the same, which
    counts nothing twice, so that this process's report need not wait for the other.
    """
    stored = db.execute("SELECT position, unreadable, whole, has_rows FROM logs WHERE id = ?", (log_id,)).fetchone()
    is_ours = (stored[0] if stored else "") == start
    unreadable, whole, has_rows = (0, True, False) if batch.restarted or not stored else stored[1:]
    # An import that the user asks for reads deleted history again. Nothing reads what happened in a pause.
    cutoff, paused = store.note(db, "cutoff", 0) if automatic else 0, pauses.stored(db)
    rows, unpaused, sessions = batch.rows, batch.rows, batch.sessions
    if cutoff or paused:
        unpaused = [row for row in batch.rows if not pauses.touch(paused, row.time, row.time)]
        rows = [row for row in unpaused if row.time >= cutoff]
        pauses.note_interrupted(db, batch.rows)
        whole = whole and len(rows) == len(batch.rows)
        admitted = {row.session for row in rows}
        sessions = [session for session in sessions if session.id in admitted]
    for session in batch.sessions if batch.retracts and is_ours else ():
        store.drop_session(db, session.id)
    counts = _save(db, rows, sessions, settings) + Counter(paused=len(batch.rows) - len(unpaused))
    whole = whole and not counts["sampled"]
    # Until its last batch, the log must still look changed.
    version = (-1, 0) if batch.more else (log.size, log.mtime_ns)
    has_rows = has_rows or bool(rows)
    # A position names the project, so none is kept for a log whose usage was all deleted or fell in a pause.
    is_passed_over = (cutoff or paused) and not (has_rows or batch.more)
    position = "" if is_passed_over else batch.position
    entry = (log_id, *version, position, batch.agent, unreadable + batch.unreadable, whole, has_rows)
    if is_ours:
        db.execute("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry)
    return counts


def save_live(
    db: Connection, events: Sequence[LiveEvent], sessions: Sequence[SessionFacts], settings: UsageSettings
) -> Counter[str]:
    """An event is stored, or is counted as dropped, unless it happened in a pause, which reports name anyway."""
    paused, zone = pauses.for_live_events(db), own_zone()
    events = [event for event in events if not pauses.touch(paused, event[-1].time, event[-1].time)]
    select = "SELECT events.key FROM json_each(?) CROSS JOIN events ON events.key = value"
    known = {key for (key,) in db.execute(select, (msgspec.json.encode([one[0].key for one in events]).decode(),))}
    stored_on: dict[str, int] = {}
    kept: list[UsageRow] = []
    dropped: Counter[int] = Counter()
    for event in events:
        key, time = event[0].key, event[-1].time
        if key in known:  # a repeat adds nothing, but may say more
            kept += event if settings.collect else ()
            continue
        day = datetime.fromtimestamp(time / 1000, zone).date().isoformat()
        if day not in stored_on:
            [(stored_on[day],)] = db.execute("SELECT coalesce(max(events), 0) FROM live_days WHERE day = ?", (day,))
        if settings.collect and stored_on[day] < settings.max_events_per_day:
            stored_on[day] += 1
            known.add(key)
            kept += event
        else:
            dropped[time // store.SLOT_MS] += 1
    db.executemany("INSERT OR REPLACE INTO live_days VALUES (?, ?)", stored_on.items())
    gaps.add_dropped(db, dropped)
    admitted = {row.session for row in kept}
    counts = _save(db, kept, [session for session in sessions if session.id in admitted], settings)
    return counts + Counter(dropped=dropped.total())


def _save(
    db: Connection, rows: Sequence[UsageRow], sessions: Sequence[SessionFacts], settings: UsageSettings
) -> Counter[str]:
    counts: Counter[str] = Counter()
    if superseded := {facts.id for facts in sessions if not store.add_session(db, facts)}:
        rows = [row for row in rows if row.session not in superseded]
    if settings.self_exclude:
        others = [row for row in rows if not row.name.startswith(_OUR_TOOLS)]
        counts["self_excluded"], rows = len(rows) - len(others), others
    if settings.sample_rate < 1:
        sample = _sample(db, rows, settings.sample_rate)
        counts["sampled"], rows = len(rows) - len(sample), sample
        store.add_to_note(db, "sampled", counts["sampled"])
    inserting.add_rows(db, rows)
    kinds = Counter([row.kind for row in rows])
    return counts + Counter(events=len(rows), tool_calls=kinds[Kind.CALL], tool_results=kinds[Kind.RESULT])


def _sample(db: Connection, rows: Sequence[UsageRow], rate: float) -> list[UsageRow]:
    """The calls that are left out are noted, so that a report can say so after the rate is back at 1."""
    kept, left_out = [], []
    for row in rows:
        # These bits of the key come from the call's id, so a call and its result stay or go together.
        if row.kind not in _TOOL_KINDS or Sampler.admits(str(row.key & 0x1FFFE), rate):
            kept.append(row)
        elif row.kind == Kind.CALL:
            left_out.append((row.key, row.time // store.SLOT_MS, row.session))
    db.executemany("INSERT OR IGNORE INTO sampled_out VALUES (?, ?, ?)", left_out)
    return kept
