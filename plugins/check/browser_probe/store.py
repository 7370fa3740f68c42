"""What lasts across restarts: each app's site map, and what its pages looked like."""

import zlib
from sqlite3 import Connection

import msgspec
from msgspec.structs import astuple, replace

from vagus import Store
from vagus.plugins.check.browser_probe.comparing.baselines import Baseline
from vagus.plugins.check.browser_probe.comparing.marks import marks_in
from vagus.plugins.check.browser_probe.journeys import Journey
from vagus.plugins.check.browser_probe.site_map import SiteMap

NAME = "app_check"
#: The record of how often the saved login has changed.
LOGINS = "logins"

#: The table of screenshots, and the records of the verdict, the session and writes,
#: are read only by other plugins' migrations.
MIGRATIONS = [
    """
    CREATE TABLE records (name TEXT PRIMARY KEY, json BLOB NOT NULL);
    CREATE TABLE screenshots (journey TEXT PRIMARY KEY, jpeg BLOB NOT NULL);
    """,
    "CREATE TABLE journeys (site TEXT, id TEXT, json BLOB NOT NULL, PRIMARY KEY (site, id));",
    "CREATE TABLE baselines (site TEXT, id TEXT, marks BLOB NOT NULL, packed BLOB NOT NULL, PRIMARY KEY (site, id));",
]


def has_a_site(db: Connection) -> bool:
    return db.execute("SELECT 1 FROM records WHERE name LIKE 'book %'").fetchone() is not None


class StoredBaselines:
    """Each journey's snapshot and pictures. They are too large to be kept in memory."""

    def __init__(self, store: Store, site: str) -> None:
        self._store, self._site = store, site

    async def load(self, journey: str) -> Baseline | None:
        def read(db: Connection) -> Baseline | None:
            row = db.execute("SELECT packed FROM baselines WHERE site = ? AND id = ?", (self._site, journey)).fetchone()
            return msgspec.msgpack.decode(zlib.decompress(row[0]), type=Baseline) if row else None

        return await self._store.read(read)

    async def save(self, journey: str, baseline: Baseline) -> None:
        def write(db: Connection) -> None:
            marks = msgspec.msgpack.encode(marks_in(baseline.base.snapshot))
            packed = zlib.compress(msgspec.msgpack.encode(baseline), level=1)
            db.execute("INSERT OR REPLACE INTO baselines VALUES (?, ?, ?, ?)", (self._site, journey, marks, packed))

        await self._store.write(write)

    async def showing(self, marks: set[int]) -> dict[str, frozenset[int]]:
        """By journey, those of some marks that its page has."""

        def read(db: Connection) -> dict[str, frozenset[int]]:
            rows = db.execute("SELECT id, marks FROM baselines WHERE site = ?", (self._site,))
            found = {id_: frozenset(marks.intersection(msgspec.msgpack.decode(own))) for id_, own in rows}
            return {id_: own for id_, own in found.items() if own}

        return await self._store.read(read) if marks else {}


class StoredSite:
    """One server's site map. Each journey has a row, since one run should not write all the others again."""

    def __init__(self, store: Store, server: str) -> None:
        self._store, self._name = store, f"book {server}"
        self._saved: dict[str, tuple[object, ...]] = {}
        self._saved_record = b""
        self.baselines = StoredBaselines(store, self._name)

    async def load(self) -> SiteMap:
        return await self._store.read(self._load)

    async def save(self, site: SiteMap) -> None:
        """A journey that is only on offer is found again."""
        kept = {id_: one for id_, one in site.journeys.items() if one.last or one.parent is None}
        fields = {id_: astuple(journey) for id_, journey in kept.items()}
        changed = [id_ for id_ in kept if fields[id_] != self._saved.get(id_)]
        rows = [(self._name, id_, msgspec.json.encode(kept[id_])) for id_ in changed]
        gone = [(self._name, id_) for id_ in self._saved.keys() - kept.keys()]
        record = msgspec.json.encode(replace(site, journeys={}))

        def write(db: Connection) -> None:
            db.executemany("INSERT OR REPLACE INTO journeys VALUES (?, ?, ?)", rows)
            db.executemany("DELETE FROM journeys WHERE site = ? AND id = ?", gone)
            db.executemany("DELETE FROM baselines WHERE site = ? AND id = ?", gone)
            db.execute("INSERT OR REPLACE INTO records VALUES (?, ?)", (self._name, record))

        if rows or gone or record != self._saved_record:
            await self._store.write(write)
            self._saved, self._saved_record = fields, record

    def _load(self, db: Connection) -> SiteMap:
        """Up to stored format 4, the record itself holds the journeys."""
        record = db.execute("SELECT json FROM records WHERE name = ?", (self._name,)).fetchone()
        site = msgspec.json.decode(record[0], type=SiteMap) if record else SiteMap()
        for id_, json in db.execute("SELECT id, json FROM journeys WHERE site = ?", (self._name,)):
            site.journeys[id_] = msgspec.json.decode(json, type=Journey)
            self._saved[id_] = astuple(site.journeys[id_])
        return site
