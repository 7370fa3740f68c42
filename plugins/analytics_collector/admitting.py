"""Which rows are stored. It runs inside the transaction, under the settings as every process now has them."""

from collections import Counter
from collections.abc import Sequence
from datetime import date
from sqlite3 import Connection

from vagus import Sampler
from vagus.bus.topics.logs import Kind, LogBatch, LogFile, SessionFacts, UsageRow
from vagus.bus.topics.usage import UsageSettings
from vagus.plugins.analytics_collector import store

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
    rows, sessions = batch.rows, batch.sessions
    cutoff, pauses = store.note(db, "cutoff", 0), store.note(db, "pauses", [])
    if automatic and (cutoff or pauses):
        rows = [row for row in rows if row.time >= cutoff and not any(off <= row.time <= on for off, on in pauses)]
        whole = whole and len(rows) == len(batch.rows)
        admitted = {row.session for row in rows}
        sessions = [session for session in sessions if session.id in admitted]
    for session in batch.sessions if batch.retracts and is_ours else ():
        store.drop_session(db, session.id)
    counts = _save(db, rows, sessions, settings)
    whole = whole and not counts["sampled"]
    # Until its last batch, the log must still look changed.
    version = (-1, 0) if batch.more else (log.size, log.mtime_ns)
    has_rows = has_rows or bool(rows)
    # A position names the project, so none is kept for a log whose usage was all deleted.
    is_passed_over = automatic and cutoff and not (has_rows or batch.more)
    position = "" if is_passed_over else batch.position
    entry = (log_id, *version, position, batch.agent, unreadable + batch.unreadable, whole, has_rows)
    if is_ours:
        db.execute("INSERT OR REPLACE INTO logs VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry)
    return counts


def save_live(
    db: Connection, rows: Sequence[UsageRow], sessions: Sequence[SessionFacts], settings: UsageSettings
) -> Counter[str]:
    days: dict[str, list[int]] = {}
    kept = []
    for row in rows:
        if db.execute("SELECT 1 FROM events WHERE key = ?", (row.key,)).fetchone():
            kept.append(row)  # a repeat adds nothing, but may say more
            continue
        day = date.fromtimestamp(row.time / 1000).isoformat()
        if day not in days:
            days[day] = list(
                db.execute("SELECT events, dropped FROM live_days WHERE day = ?", (day,)).fetchone() or (0, 0)
            )
        is_over = days[day][0] >= settings.max_events_per_day
        days[day][is_over] += 1
        kept += [] if is_over else [row]
    db.executemany(
        "INSERT OR REPLACE INTO live_days VALUES (?, ?, ?)", [(day, *counts) for day, counts in days.items()]
    )
    return _save(db, kept, sessions, settings) + Counter(dropped=len(rows) - len(kept))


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
    store.add_rows(db, rows)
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
