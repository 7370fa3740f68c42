"""Reading a log for its usage, a batch of rows at a time. It blocks."""

import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from vagus import Refused
from vagus.agents import Call, Entry, Inherited, Response, Result, RunningTotal, Session, Turn
from vagus.bus.topics.logs import Kind, LogBatch, ReadLog, SessionFacts, UsageRow
from vagus.plugins.agent.agent_logs.entries import EntryReader, Progress
from vagus.plugins.agent.agent_logs.finding import Formats
from vagus.plugins.toolkit.usage import rows
from vagus.plugins.toolkit.usage.rows import key_of, session_hash, session_number

#: Text read for one batch, which is one transaction.
BATCH_BYTES = 32 * 1024 * 1024
BATCH_ROWS = 20_000
KEPT_PROBLEMS = 5


class Position(msgspec.Struct, omit_defaults=True):
    """Where a log has been read to, and what its later rows depend on. It holds no text and no session's own id."""

    progress: Progress = msgspec.field(default_factory=Progress)
    session: int = 0
    project: str = ""
    model: str = ""
    time: int = 0
    pending: rows.Pending = {}
    #: The session that this one was forked from, and when this one began.
    parent: int = 0
    began: int = 0
    has_rows: bool = False


def read_batches(query: ReadLog, formats: Formats) -> Iterator[LogBatch]:
    """Raises OSError if the file cannot be read."""
    try:
        position = msgspec.json.decode(query.position or "{}", type=Position)
    except msgspec.MsgspecError:
        raise Refused("That position is not one that an earlier batch gave.") from None
    with open(query.path, "rb") as file:
        reader = EntryReader(file, formats, position.progress)
        restarted, blocks, more = reader.source.restarted, reader.blocks(), True
        if restarted:  # until the log names its own session and time
            written = int(os.fstat(file.fileno()).st_mtime * 1000)
            position = Position(session=session_number(Path(query.path).stem, query.salt), time=written)
        while more:
            batch, size, more = _Batch(reader, position, query), 0, False
            before = position.progress.place.seen
            for block_size, entries in blocks:
                batch.take(entries)
                size += block_size
                if more := size >= BATCH_BYTES or len(batch.rows) >= BATCH_ROWS:
                    break
            position.progress = reader.progress()
            position.has_rows |= bool(batch.rows)
            problems, reader.problems = reader.problems, []
            yield LogBatch(
                rows=batch.rows,
                sessions=batch.sessions(),
                position=msgspec.json.encode(position).decode(),
                more=more,
                restarted=restarted,
                bytes_read=max(position.progress.place.seen - before, 0),
                agent=reader.agent,
                unreadable=len(problems),
                problems=tuple(problems[:KEPT_PROBLEMS]),
                unfinished=reader.source.unfinished,
                retracts=batch.retracts,
            )
            restarted = False


class _Batch:
    """Turns entries into rows, and moves the position along."""

    def __init__(self, reader: EntryReader, position: Position, query: ReadLog) -> None:
        self._reader = reader
        self._agent = ""
        self._at = position
        self._query = query
        self._sessions: dict[int, SessionFacts] = {}
        self._last_session: Session | None = None
        self._last_response: Response | None = None
        self._last_response_at = 0
        self._stamp: object = None
        self.rows: list[UsageRow] = []
        self.retracts = False
        reader.log.session, reader.log.time = position.session, position.time
        self._takers: dict[type, Callable[[Any], None]] = {
            Session: self._session,
            Response: self._response,
            RunningTotal: self._total,
            Call: self._call,
            Result: self._result,
            Turn: self._turn,
            Inherited: self._inherited,
            UsageRow: self._row,
        }

    def take(self, entries: Iterable[Entry]) -> None:
        self._agent = self._reader.agent
        for entry in entries:
            if taker := self._takers.get(type(entry)):
                taker(entry)

    def sessions(self) -> list[SessionFacts]:
        """Those that the batch named, and the one that an earlier batch did."""
        facts = dict(self._sessions)
        for number in {row.session for row in self.rows} - facts.keys():
            facts[number] = SessionFacts(number, self._reader.agent, self._at.project)
        return list(facts.values())

    def _session(self, session: Session) -> None:
        if session == self._last_session:
            return
        self._last_session = session
        at, salt = self._at, self._query.salt
        number = session_number(session.id, salt) if session.id else at.session
        if number != at.session or not at.began:
            at.session, at.project, at.parent, at.began = number, "", 0, self._time(session.time)
            self._reader.log.session = number
        at.project = at.project or rows.project_label(session.cwd)
        if session.parent and not at.parent and (parent := session_number(session.parent, salt)) != number:
            at.parent = parent
        if number not in self._sessions:
            other_salts = self._query.other_salts if session.generation is not None else ()
            aliases = {other: session_hash(session.id, other) for other in other_salts}
            self._sessions[number] = SessionFacts(number, self._reader.agent, at.project, session.generation, aliases)

    def _response(self, response: Response) -> None:
        time, last = self._time(response.time), self._last_response
        if last and response.id == last.id and replace(response, output=last.output) == last:
            # Streaming repeats a response with more output. Any other repeat is for the store to settle.
            row = self.rows[self._last_response_at]
            if row.session == self._at.session:
                self.rows[self._last_response_at] = replace(row, output=max(row.output, rows.count(response.output)))
                return
        key, twin = self._keys("response", response.id, response.local)
        row = rows.response_row(key, time, self._at.session, response)
        self._at.model, self._last_response, self._last_response_at = row.name, response, len(self.rows)
        self._add(row, twin)

    def _total(self, running: RunningTotal) -> None:
        session, time = self._at.session, self._time(running.total.time)
        if since := rows.milliseconds(running.since):
            row = rows.response_row(
                key_of(f"total {session} {time} {running.total.model}"), time, session, running.total
            )
            self.rows.append(replace(row, kind=Kind.TOTAL, seq=since))

    def _call(self, call: Call) -> None:
        at = self._at
        key, twin = self._keys("call", call.id, call.local)
        time, model = self._time(call.time), call.model or at.model
        self._add(rows.call_row(at.pending, key, time, at.session, call.tool, call.skill, model), twin)

    def _result(self, result: Result) -> None:
        key, twin = self._keys("call", result.id, False)
        row = rows.result_row(self._at.pending, key, self._time(result.time), self._at.session, error=result.failed)
        self._add(row, twin and twin + 1)

    def _turn(self, turn: Turn) -> None:
        key, twin = self._keys("prompt", turn.id, turn.local)
        kind = Kind.COMMAND if turn.is_command else Kind.TURN
        self._add(UsageRow(key, kind, self._time(turn.time), self._at.session), twin)

    def _inherited(self, mark: Inherited) -> None:
        self.rows.clear()
        self._last_response = None
        self.retracts = self._at.has_rows

    def _row(self, row: UsageRow) -> None:
        self._time(row.time)
        self.rows.append(row)

    def _add(self, row: UsageRow, twin: int | None) -> None:
        self.rows.append(replace(row, twin=twin, seq=self._at.began) if twin else row)

    def _keys(self, kind: str, name: object, local: bool) -> tuple[int, int | None]:
        """An entry's key, and the key that it would have in the parent's log if that differs."""
        at, agent = self._at, self._agent
        key = key_of(f"{at.session} {name}") if local else rows.entry_key(kind, agent, at.session, name)
        if not at.parent:
            return key, None
        twin = key_of(f"{at.parent} {name}") if local else rows.entry_key(kind, agent, at.parent, name)
        return key, None if twin == key else twin

    def _time(self, stamp: object) -> int:
        if stamp != self._stamp and (time := rows.milliseconds(stamp)) is not None:
            self._stamp = stamp
            self._at.time = self._reader.log.time = time
        return self._at.time
