import hashlib
import random
from collections.abc import Mapping
from functools import partial
from sqlite3 import Connection
from typing import Annotated
from urllib.parse import urlsplit

import msgspec
import trio

from vagus import Actor, Flusher, Job, Refused, Sampler, Value, answers
from vagus.bus.topics import telemetry
from vagus.bus.topics.usage import DiagnoseUsage, GetUsageSettings, Grouping, RecordConsent, ReportUsage
from vagus.files import user_settings_file
from vagus.plugins.usage.otlp_export import otlp

#: Each report holds the totals so far, so dropping the oldest loses only detail in time.
MOST_QUEUED = 100
FIRST_RETRY_SECONDS, LONGEST_RETRY_SECONDS, LONGEST_ASKED_SECONDS = 1.0, 60.0, 3600.0

MIGRATIONS = ["CREATE TABLE queue (id INTEGER PRIMARY KEY AUTOINCREMENT, payload BLOB NOT NULL)"]
#: The sums are the user's, whichever project's daemon reports them, so their last values are kept for the user.
SERIES_MIGRATIONS = ["CREATE TABLE series (machine TEXT PRIMARY KEY, start INTEGER, time INTEGER, levels BLOB)"]


class Settings(Value):
    """None is project-safe: a repository must not choose where data goes."""

    #: The receiver's base URL, such as ``http://collector:4318``.
    endpoint: Annotated[str, msgspec.Meta(pattern=r"^https?://[\w\[][^\s]*$")] | None = None
    hmac_key: str | None = None
    headers: dict[str, str] = {}
    #: This machine's name in the reports. By default a hash that says nothing of it.
    machine: str | None = None
    interval_seconds: Annotated[float, msgspec.Meta(ge=1)] = 300

    def __post_init__(self) -> None:
        if self.endpoint and urlsplit(self.endpoint).port == 0:
            raise ValueError("the endpoint's port is 0")
        if "@" in urlsplit(self.endpoint or "").netloc and "authorization" in map(str.lower, self.headers):
            raise ValueError("give credentials in the endpoint or in an Authorization header, not in both")


class Report(Value):
    sums: otlp.Sums
    machine: str
    start: int
    time: int

    @property
    def body(self) -> bytes:
        return otlp.encode_report(self.sums, self.machine, self.start, self.time)


class OtlpExport(Actor):
    settings: Settings

    async def start(self) -> None:
        self._store = await self.open_store(MIGRATIONS)
        self._queued = await self._store.read(_length)
        if self.settings.endpoint:
            self._series = await self.open_store(SERIES_MIGRATIONS, scope="user", name="otlp-series")
        self._previewed: Report | None = None
        self._outcome = otlp.Outcome()
        self._failures, self._not_before = 0, 0.0
        self._sending = Job(self, self._send_queued)
        self._retry = Flusher(self, FIRST_RETRY_SECONDS, self._sending.request)
        if self.settings.endpoint and self.project.daemon:
            Sampler(self, self.settings.interval_seconds, Job(self, self._report).request)
            self._retry.touch()

    def figures(self) -> Mapping[str, float]:
        return {"queued": self._queued} if self.settings.endpoint else {}

    @answers(telemetry.GetTelemetry)
    async def status(self, query: object) -> telemetry.TelemetryStatus:
        url = urlsplit(self.settings.endpoint or "")
        shown = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path}" if url.netloc else None
        said = (self._outcome.problem, self._outcome.warning)
        return telemetry.TelemetryStatus(await self._is_enabled(), shown, otlp.FIELDS, self._queued, *said)

    @answers(telemetry.ConsentToTelemetry)
    async def consent(self, query: telemetry.ConsentToTelemetry) -> telemetry.TelemetryStatus:
        if query.granted and not self.settings.endpoint:
            raise Refused(f"There is nowhere to send to. Set endpoint under [otlp_export] in {user_settings_file()}.")
        await self.ask(RecordConsent(query.granted))
        if not query.granted:
            await self.clear(query)
        return await self.status(query)

    @answers(telemetry.PreviewTelemetry)
    async def preview(self, query: object) -> telemetry.TelemetryPreview:
        report = await self._next_report()
        body, machine = report.body, report.machine
        return telemetry.TelemetryPreview(
            await self._is_enabled(), otlp.FIELDS, body.decode(), otlp.compress(body), machine
        )

    @answers(telemetry.SendTelemetry)
    async def send_now(self, query: object) -> telemetry.TelemetrySent:
        size = await self._report()
        if size is None:
            return telemetry.TelemetrySent(enabled=False)
        await self._sending.wait()
        return telemetry.TelemetrySent(True, 1, size, self._queued, self._outcome.problem, self._outcome.warning)

    @answers(telemetry.ClearTelemetry)
    async def clear(self, query: object) -> int:
        self._queued = 0
        return await self._store.write(lambda db: db.execute("DELETE FROM queue").rowcount)

    async def _is_enabled(self) -> bool:
        """Asked anew each time, since any of the user's daemons may have taken the withdrawal."""
        return bool(self.settings.endpoint) and (await self.ask(GetUsageSettings())).telemetry

    async def _next_report(self) -> Report:
        """While the figures stand still, it is the one that was last previewed."""
        groups: tuple[Grouping, ...] = ("model", "tool", "agent")
        sums = otlp.sums_of(*[await self.ask(ReportUsage(by)) for by in groups])
        found = await self.ask(DiagnoseUsage())
        machine = self.settings.machine or hashlib.sha256(f"machine {found.install_id}".encode()).hexdigest()[:16]
        now = int(self.now() * 1000)
        start = max(found.created_at, found.cutoff)  # deleting or pruning starts the sums over
        if self.settings.endpoint:
            start = max(start, await self._series.read(partial(_start_of, machine=machine, sums=sums)))
        if self._previewed is None or (self._previewed.sums, self._previewed.start) != (sums, start):
            self._previewed = Report(sums, machine, start, max(now, start))
        return self._previewed

    async def _report(self) -> int | None:
        if not await self._is_enabled():
            return None
        report = await self._next_report()
        body, self._previewed = report.body, None
        await self._series.write(partial(_remember, report=report))
        self._queued = await self._store.write(partial(_enqueue, payload=otlp.compress(body)))
        self._sending.request()
        return len(body)

    async def _send_queued(self) -> None:
        settings = self.settings
        while oldest := await self._store.read(lambda db: db.execute("SELECT * FROM queue ORDER BY id").fetchone()):
            if not await self._is_enabled():
                await self.clear(None)
                return
            if (wait := self._not_before - trio.current_time()) > 0:
                self._retry_in(wait)
                return
            attempt = partial(otlp.deliver, settings.endpoint or "", oldest[1], settings.hmac_key, settings.headers)
            outcome = await trio.to_thread.run_sync(attempt, abandon_on_cancel=True)
            if outcome.problem and outcome.problem != self._outcome.problem:
                self.log.warning(
                    "%s %s", outcome.problem, "It will be tried again." if outcome.retry else "It is not retried."
                )
            self._outcome = outcome
            if outcome.retry:
                self._failures += 1
                backed_off = min(FIRST_RETRY_SECONDS * 2 ** min(self._failures - 1, 10), LONGEST_RETRY_SECONDS)
                asked = min(outcome.after, LONGEST_ASKED_SECONDS)
                self._not_before = trio.current_time() + asked
                self._retry_in(max(asked, backed_off * random.uniform(0.5, 1)))
                return
            self._failures = 0
            self._queued = await self._store.write(partial(_dequeue, id_=oldest[0]))

    def _retry_in(self, seconds: float) -> None:
        self._retry.seconds = seconds
        self._retry.touch()


def _start_of(db: Connection, machine: str, sums: otlp.Sums) -> int:
    """A cumulative sum may fall, as a cost does when a price is corrected, only with a start after its last point."""
    last = db.execute("SELECT start, time, levels FROM series WHERE machine = ?", (machine,)).fetchone()
    if last is None:
        return 0
    start, time, levels = last
    present = otlp.levels_of(sums)
    has_fallen = any(present.get(name, 0) < level for name, level in msgspec.json.decode(levels).items())
    return int(time + 1 if has_fallen else start)


def _remember(db: Connection, report: Report) -> None:
    levels = msgspec.json.encode(otlp.levels_of(report.sums))
    db.execute("INSERT OR REPLACE INTO series VALUES (?, ?, ?, ?)", (report.machine, report.start, report.time, levels))


def _length(db: Connection) -> int:
    return int(db.execute("SELECT count(*) FROM queue").fetchone()[0])


def _enqueue(db: Connection, payload: bytes) -> int:
    db.execute("INSERT INTO queue (payload) VALUES (?)", (payload,))
    db.execute(f"DELETE FROM queue WHERE id <= last_insert_rowid() - {MOST_QUEUED}")
    return _length(db)


def _dequeue(db: Connection, id_: int) -> int:
    db.execute("DELETE FROM queue WHERE id = ?", (id_,))
    return _length(db)
