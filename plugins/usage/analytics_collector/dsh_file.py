"""The dsh plugin's data file: day totals, some of which the logs hold too.

The logs say more, so they are counted in full and the file adds only what is left of its totals without them.
Its cursors tell which events those are. That holds in whichever order the two are imported.
"""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from sqlite3 import Connection
from typing import Any

import msgspec

from vagus import Refused, Value, codec
from vagus.bus.topics.logs import Kind, SessionFacts
from vagus.bus.topics.sentences import as_sentences, say
from vagus.bus.topics.usage_tables import Session
from vagus.plugins.toolkit.formats.outside_json import object_in, text_in
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.plugins.toolkit.usage.rows import MAX_TIME, MODEL_CHARS, SKILL_CHARS, TOOL_CHARS, count, key_of, label
from vagus.plugins.usage.analytics_collector import pauses, store
from vagus.plugins.usage.shared.zones import own_zone
from vagus.text import decode_text

MAX_BYTES = 32 * 1024 * 1024

#: A day's figures: ``turns`` and the like, ``calls TOOL`` and the like, and ``skill NAME``.
Figures = dict[str, int]
_DAILY = ("events", "toolCalls", "toolErrors", "steps", "turns", "commands", "tokensIn", "tokensOut")
_OF_KIND = {Kind.CALL: "toolCalls", Kind.TURN: "turns", Kind.STEP: "steps", Kind.COMMAND: "commands"}


class DataFile(Value):
    install: str
    updated: int
    cursors: dict[str, int]
    days: dict[str, Figures]
    sessions: list[Session]


def read_data_file(path: str) -> DataFile:
    try:
        top = codec.decode(decode_text(read_bytes(path, MAX_BYTES) or b""), dict[str, Any])
    except Refused as error:
        raise Refused(
            say(
                "usage.unreadable_data_file",
                "{0} cannot be read as the dsh plugin's data file. {1}",
                path,
                as_sentences(error.args),
            )
        ) from None
    if object_in(top, "unit").get("version") != 1 or not isinstance(top.get("tables"), dict):
        raise Refused(say("usage.data_file_version", "{0} is not version 1 of the dsh plugin's data file.", path))

    def rows(table: str) -> list[dict[str, Any]]:
        return [row for row in object_in(top["tables"], table).values() if isinstance(row, dict)]

    days: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows("daily"):
        days[text_in(row, "day")].update({name: count(row.get(name)) for name in _DAILY})
    for row in rows("tool_daily"):
        tool = label(row.get("tool"), TOOL_CHARS)
        days[text_in(row, "day")].update(
            {f"{name} {tool}": count(row.get(name)) for name in ("calls", "errors", "ms", "samples", "maxMs")}
        )
    for row in rows("cap_daily"):
        if row.get("type") == "skill":
            days[text_in(row, "day")][f"skill {label(row.get('key'), SKILL_CHARS)}"] += count(row.get("calls"))
    sessions = [
        Session(
            text_in(row, "id")[:16],
            _time(row.get("first")),
            _time(row.get("last")),
            count(row.get("turns")),
            count(row.get("toolCalls")),
            count(row.get("errors")),
            text_in(row, "model")[:MODEL_CHARS],
        )
        for row in rows("sessions")
    ]
    own = object_in(top, "global")
    cursors = {name: seq for name, seq in object_in(own, "cursors").items() if isinstance(seq, int)}
    figures = {day: dict(counts) for day, counts in days.items() if _noon(day)}
    return DataFile(text_in(own, "installId"), _time(own.get("updatedAt")) or MAX_TIME, cursors, figures, sessions)


def save(db: Connection, file: DataFile) -> bool:
    """True if a part of it stays out, because collecting was off."""
    kept = _without_pauses(db, file)
    db.execute("INSERT OR REPLACE INTO dsh_files VALUES (?, ?)", (file.install, msgspec.json.encode(kept)))
    db.execute("UPDATE logs SET whole = 0 WHERE agent = 'dsh'")  # to learn their sessions' hashes under its salt
    store.add_session(db, SessionFacts(_session_of(file.install), "dsh", ""))
    store.outdate(db, [(_session_of(file.install), 0)])
    return kept != file


def _without_pauses(db: Connection, file: DataFile) -> DataFile:
    """Its totals cannot be split, so a day or session that a pause touches stays as it was imported before, or out."""
    paused = pauses.stored(db)

    def is_clear(day: str) -> bool:
        midnight = datetime.strptime(day, "%Y-%m-%d").replace(tzinfo=own_zone())
        first, end = (int(moment.timestamp() * 1000) for moment in (midnight, midnight + timedelta(1)))
        return not pauses.touch(paused, first, min(end - 1, max(file.updated, first)))

    days = {day: figures for day, figures in file.days.items() if is_clear(day)}
    sessions = [one for one in file.sessions if not pauses.touch(paused, one.first, one.last)]
    if earlier := next((one for one in _files(db) if one.install == file.install), None):
        left_out = {one.id for one in file.sessions} - {one.id for one in sessions}
        days |= {day: figures for day, figures in earlier.days.items() if not is_clear(day)}
        sessions += [one for one in earlier.sessions if one.id in left_out]
    return msgspec.structs.replace(file, days=days, sessions=sessions)


def installs(db: Connection) -> tuple[str, ...]:
    return tuple(install for (install,) in db.execute("SELECT install FROM dsh_files"))


def prune(db: Connection, time: int) -> None:
    for file in list(_files(db)):
        days = {day: figures for day, figures in file.days.items() if _noon(day) >= time}
        kept = msgspec.structs.replace(file, days=days, sessions=[one for one in file.sessions if one.last >= time])
        db.execute("UPDATE dsh_files SET json = ? WHERE install = ?", (msgspec.json.encode(kept), file.install))


def pseudo_sessions(db: Connection) -> set[int]:
    """The sessions that stand for data files in the rollups."""
    return set(map(_session_of, installs(db)))


def sessions_without_logs(db: Connection) -> Iterator[Session]:
    for file in _files(db):
        known = {name for (name,) in db.execute("SELECT hash FROM aliases WHERE install = ?", (file.install,))}
        yield from (session for session in file.sessions if session.id not in known)


def add_remainders(db: Connection) -> None:
    for file in list(_files(db)):
        session, held = _session_of(file.install), _held_by_logs(db, file)
        db.execute("DELETE FROM rollups WHERE session = ?", (session,))
        for day, figures in file.days.items():
            noon = _noon(day)
            db.executemany(
                "INSERT INTO rollups VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, 0, 0, NULL, ?, ?, 0, 0)",
                [
                    (noon // store.SLOT_MS, session, *row[:8], noon, noon, *row[8:], *_model_in(row))
                    for row in _rollups(Counter(figures) - held[day])
                    if any(row[3:])
                ],
            )


def _held_by_logs(db: Connection, file: DataFile) -> dict[str, Counter[str]]:
    held: dict[str, Counter[str]] = defaultdict(Counter)
    select = """
        SELECT hash, seq, kind, time, name, detail, input, output, ms, error FROM sessions
        JOIN events ON events.session = id LEFT JOIN aliases ON aliases.session = id AND install = ? WHERE agent = 'dsh'
    """
    listed, zone = {session.id: session.last for session in file.sessions}, own_zone()
    for alias, seq, kind, time, name, skill, fresh, out, ms, error in db.execute(select, (file.install,)):
        if alias in file.cursors and seq is not None:
            is_held = seq <= file.cursors[alias]
        else:  # the file keeps only so many cursors, and a session that came live has no hash under its salt
            is_held = time <= (file.updated if alias is None else listed.get(alias, 0))
        if is_held:
            day = held[datetime.fromtimestamp(time / 1000, zone).date().isoformat()]
            day.update(
                {"events": 1, _OF_KIND.get(kind, ""): 1, "toolErrors": error, "tokensIn": fresh, "tokensOut": out}
            )
            day.update({f"errors {name}": error, f"ms {name}": ms or 0, f"samples {name}": ms is not None})
            day.update({f"calls {name}": 1, f"skill {skill}": 1} if kind == Kind.CALL else {})
    return held


def _rollups(left: Counter[str]) -> list[tuple[Any, ...]]:
    """As (kind, name, detail, n, errors, ms, samples, max_ms, input, output)."""

    def named(prefix: str) -> Counter[str]:
        return Counter({key.removeprefix(prefix): value for key, value in left.items() if key.startswith(prefix)})

    calls, errors, skills = named("calls "), named("errors "), named("skill ")
    calls["skill"] = max(calls["skill"] - skills.total(), 0)
    # The file drops old rows of its tool table sooner than those of its day table.
    calls["unknown"] += max(left["toolCalls"] - calls.total() - skills.total(), 0)
    errors["unknown"] += max(left["toolErrors"] - errors.total(), 0)
    rows: list[tuple[Any, ...]] = [(Kind.CALL, "skill", name, n, 0, 0, 0, 0, 0, 0) for name, n in skills.items()]
    for tool in {*calls, *errors, *named("samples ")}:
        samples = left[f"samples {tool}"]
        rows.append((Kind.CALL, tool, "", calls[tool], 0, 0, 0, 0, 0, 0))
        rows.append(
            (
                Kind.RESULT,
                tool,
                "",
                0,
                errors[tool],
                left[f"ms {tool}"],
                samples,
                samples and left[f"maxMs {tool}"],
                0,
                0,
            )
        )
    rows += [(kind, "", "", left[name], 0, 0, 0, 0, 0, 0) for kind, name in _OF_KIND.items() if kind != Kind.CALL]
    rows.append((Kind.OTHER, "", "", max(left["events"] - sum(row[3] for row in rows), 0), 0, 0, 0, 0, 0, 0))
    return [*rows, (Kind.RESPONSE, "unknown", "", 0, 0, 0, 0, 0, left["tokensIn"], left["tokensOut"])]


def _model_in(row: tuple[Any, ...]) -> tuple[str, bool]:
    """The model, and whether it is unpriced. The file names none."""
    return ("unknown", True) if row[0] == Kind.RESPONSE else ("", False)


def _files(db: Connection) -> Iterator[DataFile]:
    return (msgspec.json.decode(json, type=DataFile) for (json,) in db.execute("SELECT json FROM dsh_files").fetchall())


def _session_of(install: str) -> int:
    return key_of(f"dsh file {install}")


def _time(value: object) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < MAX_TIME else 0


def _noon(day: str) -> int:
    """The file names no time zone. Noon here is the same day in most others. 0 if it is no day."""
    with contextlib.suppress(ValueError, OverflowError, OSError):
        return _time(datetime.strptime(day, "%Y-%m-%d").replace(hour=12, tzinfo=own_zone()).timestamp() * 1000)
    return 0
