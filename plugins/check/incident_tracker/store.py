"""Incidents on disk, with the positions in the browser's streams that they account for."""

import json
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from sqlite3 import Connection

import msgspec
import trio

from vagus import Actor, Flusher, Store, Value, codec
from vagus.bus.topics.incidents import FileDiff, Pictures
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.incident_tracker.cases import Case, Stack
from vagus.plugins.check.incident_tracker.ledger import Ledger

SAVE_SECONDS = 0.5
#: An SDK resends within seconds, if at all.
KEPT_REPORT_IDS = 10_000
#: The count of evicted incidents is stored among the positions, under this name.
_EVICTED = "evicted"


def _keep_each_fault(db: Connection) -> None:
    """What the check had seen counts as overheard until a probe sees it again, and can be closed like the rest."""
    for id_, stored in db.execute("SELECT id, json FROM incidents").fetchall():
        case = json.loads(stored)
        incident = case["incident"]
        place = incident.get("location")
        lines = [(place["file"], place["line"])] if place and not place.get("likely") else []
        lines += [(file, line) for file, line in case.get("lines", ())]
        places = [{"file": file, "line": line} for file, line in dict.fromkeys(lines)]
        case["fault"] = {"kind": incident["kind"], "message": incident["message"], "places": places}
        if case.pop("reproduction", None) and incident.get("confirmed"):
            incident["confirmed"] = None
        db.execute("UPDATE incidents SET json = ? WHERE id = ?", (codec.encode(case), id_))


MIGRATIONS: list[str | Callable[[Connection], None]] = [
    """
    CREATE TABLE incidents (id TEXT PRIMARY KEY, json BLOB NOT NULL) WITHOUT ROWID;
    CREATE TABLE evidence (id TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE positions (stream TEXT PRIMARY KEY, number INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE server_reports (place INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE);
    """,
    "CREATE TABLE diffs (id TEXT NOT NULL, role TEXT NOT NULL, json BLOB NOT NULL, PRIMARY KEY (id, role))",
    _keep_each_fault,
    "CREATE TABLE pictures (id TEXT PRIMARY KEY, before BLOB NOT NULL, after BLOB NOT NULL)",
]


class _Rows(Value):
    """What one save writes."""

    forgotten: list[tuple[str]]
    incidents: list[tuple[str, bytes]]
    evidence: list[tuple[str, bytes]]
    diffs: list[tuple[str, str, bytes]]
    positions: list[tuple[str, int]]
    report_ids: list[tuple[str]]


class Archive:
    """Keeps a ledger, and the positions that go with it, in one transaction."""

    def __init__(self, owner: Actor, store: Store, cases: list[Case], positions: dict[str, int]) -> None:
        self.ledger = Ledger(cases, positions.pop(_EVICTED, 0))
        self.positions = positions
        self._store = store
        #: The senders' ids for the occurrences that have been counted since the last save.
        self._report_ids: list[str] = []
        self._saver = Flusher(owner, SAVE_SECONDS, self.save)

    @classmethod
    async def open(cls, owner: Actor) -> "Archive":
        store = await owner.open_store(MIGRATIONS)
        return cls(owner, store, *await store.read(_load))

    @property
    def durable(self) -> bool:
        return self._store.durable

    def save_soon(self) -> None:
        self._saver.touch()

    async def save(self) -> None:
        ledger, cases = self.ledger, self.ledger.cases.by_id
        rows = _Rows(
            forgotten=[(id_,) for id_ in ledger.forgotten],
            incidents=[(id_, codec.encode(cases[id_])) for id_ in ledger.unsaved if id_ in cases],
            evidence=[(id_, codec.encode(found)) for id_, found in ledger.evidence.items() if id_ in cases],
            diffs=[(id_, role, codec.encode(found)) for (id_, role), found in ledger.diffs.items() if id_ in cases],
            positions=[*self.positions.items(), (_EVICTED, ledger.evicted)],
            report_ids=[(id_,) for id_ in self._report_ids],
        )
        self._report_ids = []
        ledger.unsaved, ledger.evidence, ledger.diffs, ledger.forgotten = set(), {}, {}, set()
        with trio.CancelScope(shield=True):
            await self._store.write(partial(_save, rows=rows))

    async def read(self, id_: str) -> tuple[Stack, dict[str, tuple[FileDiff, ...]]]:
        """The parts of an incident that are kept on disk only."""
        await self.save()
        return await self._store.read(partial(_read, id_=id_))

    async def keep_pictures(self, id_: str, pictures: Pictures) -> None:
        row = id_, pictures.before, pictures.after
        await self._store.write(lambda db: db.execute("INSERT OR REPLACE INTO pictures VALUES (?, ?, ?)", row))

    async def pictures_of(self, id_: str) -> Pictures:
        select = "SELECT before, after FROM pictures WHERE id = ?"
        return Pictures(*(await self._store.read(lambda db: db.execute(select, (id_,)).fetchone()) or ()))

    async def not_yet_counted(self, problems: Sequence[Problem]) -> list[Problem]:
        """Without those that a sender has sent before. Call `count_ids` once they are in the ledger."""
        ids = [problem.id for problem in problems if problem.id]
        if not ids:
            return list(problems)
        await self.save()
        select = "SELECT 1 FROM server_reports WHERE id = ?"
        known = await self._store.read(lambda db: {id_ for id_ in ids if db.execute(select, (id_,)).fetchone()})
        return list({one.id or at: one for at, one in enumerate(problems) if one.id not in known}.values())

    def count_ids(self, problems: Iterable[Problem]) -> None:
        self._report_ids += [problem.id for problem in problems if problem.id]


def _load(db: Connection) -> tuple[list[Case], dict[str, int]]:
    decode = msgspec.json.Decoder(Case).decode
    cases = [decode(stored) for (stored,) in db.execute("SELECT json FROM incidents")]
    return cases, dict(db.execute("SELECT stream, number FROM positions"))


def _save(db: Connection, rows: _Rows) -> None:
    for table in ("incidents", "evidence", "diffs", "pictures"):
        db.executemany(f"DELETE FROM {table} WHERE id = ?", rows.forgotten)
    db.executemany("INSERT OR REPLACE INTO incidents VALUES (?, ?)", rows.incidents)
    db.executemany("INSERT OR REPLACE INTO evidence VALUES (?, ?)", rows.evidence)
    db.executemany("INSERT OR REPLACE INTO diffs VALUES (?, ?, ?)", rows.diffs)
    db.executemany("INSERT OR REPLACE INTO positions VALUES (?, ?)", rows.positions)
    if rows.report_ids:
        db.executemany("INSERT OR IGNORE INTO server_reports (id) VALUES (?)", rows.report_ids)
        db.execute(
            f"DELETE FROM server_reports WHERE place <= (SELECT max(place) - {KEPT_REPORT_IDS} FROM server_reports)"
        )


def _read(db: Connection, id_: str) -> tuple[Stack, dict[str, tuple[FileDiff, ...]]]:
    row = db.execute("SELECT json FROM evidence WHERE id = ?", (id_,)).fetchone()
    diffs = db.execute("SELECT role, json FROM diffs WHERE id = ?", (id_,))
    evidence = msgspec.json.decode(row[0], type=Stack) if row else Stack()
    return evidence, {role: msgspec.json.decode(found, type=tuple[FileDiff, ...]) for role, found in diffs}
