"""Reading logs, through `agent_logs`, from the stored positions."""

import contextlib
import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from sqlite3 import Connection
from typing import NamedTuple

import trio

from vagus import Actor, Job, NoAnswerer, Refused
from vagus.bus.topics.kernel import Progress
from vagus.bus.topics.logs import Kind, ListLogs, LogBatch, LogFile, ReadLog
from vagus.bus.topics.sentences import Sentence, as_sentences, say
from vagus.bus.topics.usage import Imported, ImportUsage
from vagus.plugins.toolkit.usage.rows import key_of
from vagus.plugins.usage.analytics_collector import admitting, dsh_file, store
from vagus.plugins.usage.analytics_collector.database import UsageDatabase

KEPT_PROBLEMS = 10
KEPT_FOLDERS = 50
FOLLOWING_SECONDS = 0.3
#: Batches share a transaction, up to this many rows (15 MB). Keys are random, so each commit rewrites many pages.
GROUP_ROWS = 50_000
PROGRESS_BYTES = 16 * 1024 * 1024


class _Known(NamedTuple):
    size: int = -1
    mtime_ns: int = 0
    position: str = ""
    whole: bool = True
    agent: str = ""
    #: It has lines that cannot be read, and nothing else.
    is_lost: bool = False


@dataclass
class _Run:
    automatic: bool
    salts: tuple[str, ...] = ()
    total: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    #: Files, and lines, that could not be read.
    failures: list[Sentence] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    agents: set[str] = field(default_factory=set)
    unsaved: list[tuple[int, LogFile, str, LogBatch]] = field(default_factory=list)


class Importer:
    def __init__(self, owner: Actor, database: UsageDatabase) -> None:
        self._owner = owner
        self._database = database
        self._store = database.store
        self._followed: dict[str, tuple[int, int]] = {}
        self._turn = trio.Lock()
        self.unreadable_files: tuple[Sentence, ...] = ()
        self.catching_up = Job(owner, self._catch_up)

    async def import_usage(self, query: ImportUsage) -> Imported:
        found = await self._owner.ask(ListLogs(query.paths))
        run, logs = _Run(automatic=False), list(found.logs)
        before = await self._store.read(_count)
        for path in found.data_files:
            try:
                file = await trio.to_thread.run_sync(dsh_file.read_data_file, path)
            except Refused as error:
                if not logs and len(found.data_files) == 1:
                    raise
                run.counts["skipped"] += 1
                run.failures.append(as_sentences(error.args))
                continue
            run.counts["paused"] += await self._database.change(partial(dsh_file.save, file=file))
            run.agents.add("dsh")
            logs += await self._dsh_logs_read_before()
        await self._read(logs, run)
        problems = [*map(str, run.failures), *run.problems]
        is_one_file = len(logs) == 1 and logs[0].size and os.path.isfile(next(iter(query.paths), ""))
        if is_one_file and not run.agents and not run.counts["unfinished"]:
            raise Refused(problems[0] if problems else f"{logs[0].path} is not a log of any agent that vagus knows.")
        if "dsh" in run.agents:
            await self._store.write(partial(_remember_folders, folders=list(filter(os.path.isdir, query.paths))))
        after, counts = await self._store.read(_count), run.counts
        return Imported(
            files=len(found.logs) + len(found.data_files),
            bytes_read=counts["bytes"],
            responses=max(after[0] - before[0], 0),
            tool_calls=max(after[1] - before[1], 0),
            unreadable_lines=counts["unreadable"],
            problems=tuple(problems[:KEPT_PROBLEMS]),
            skipped_files=counts["skipped"],
            unfinished_files=counts["unfinished"],
            durable=self._store.durable,
            skipped_pauses=counts["paused"] > 0,
        )

    async def follow(self, path: str) -> None:
        """If this log has changed since the last such call, wait a moment for the logs to be read."""
        with contextlib.suppress(OSError, ValueError):
            file = os.stat(path)
            if self._followed.get(path) != (version := (file.st_size, file.st_mtime_ns)):
                self._followed = dict([*self._followed.items(), (path, version)][-KEPT_FOLDERS:])
                self.catching_up.request()
                with trio.move_on_after(FOLLOWING_SECONDS):
                    await self.catching_up.wait()

    async def _catch_up(self) -> None:
        if (await self._store.read(self._database.settings_in)).collect:
            run = _Run(automatic=True)
            try:
                await self._read((await self._owner.ask(ListLogs())).logs, run)
            except NoAnswerer:
                return
            self.unreadable_files = tuple(run.failures[:KEPT_PROBLEMS])

    async def _dsh_logs_read_before(self) -> list[LogFile]:
        folders = await self._store.read(lambda db: store.note(db, "dsh_folders", []))
        known = await self._store.read(_known_logs)
        found = [await self._owner.ask(ListLogs(paths)) for paths in {(), tuple(filter(os.path.isdir, folders))}]
        return [log for files in found for log in files.logs if known.get(self._id(log), _Known()).agent == "dsh"]

    def _id(self, log: LogFile) -> int:
        return key_of(f"{self._database.salt} {log.path}")

    async def _read(self, logs: Sequence[LogFile], run: _Run) -> None:
        async with self._turn:
            known, run.salts = await self._store.read(lambda db: (_known_logs(db), dsh_file.installs(db)))
            due = {}
            for log in logs:
                was = known.get(self._id(log), _Known())
                run.agents.update(filter(None, [was.agent]))
                if was[:2] != (log.size, log.mtime_ns) or not (was.whole or run.automatic):
                    due[log] = was
                elif not was.agent:
                    run.counts["skipped"] += 1
            run.total = sum(max(log.size - max(was.size, 0), 0) for log, was in due.items())
            for log, was in due.items():
                try:
                    await self._read_one(log, was, run)
                except Refused as error:
                    run.counts["skipped"] += 1
                    run.failures.append(say("usage.unreadable_log", "{0}", as_sentences(error.args)))
            await self._save(run)
            if due:
                known = await self._store.read(_known_logs)
            lost = (log for log in logs if known.get(self._id(log), _Known()).is_lost)
            run.failures += [
                say("usage.damaged_log", "{0} is not a log that can be read: it is damaged, or not JSON.", log.path)
                for log in lost
            ]

    async def _read_one(self, log: LogFile, was: _Known, run: _Run) -> None:
        stored, position = was.position, was.position if was.whole or run.automatic else ""
        while True:
            batch = await self._owner.ask(ReadLog(log.path, self._database.salt, position, run.salts))
            run.unsaved.append((self._id(log), log, stored, batch))
            run.agents.update(filter(None, [batch.agent]))
            run.counts.update(bytes=batch.bytes_read, unsaved=len(batch.rows))
            run.counts["unreadable"] += batch.unreadable if batch.agent else 0
            run.counts["unfinished"] += batch.unfinished
            run.counts["skipped"] += not batch.agent and not batch.unfinished
            run.problems += [f"line {problem} in {log.path}" for problem in batch.problems if batch.agent]
            if run.counts["unsaved"] >= GROUP_ROWS:
                await self._save(run)
            if (done := run.counts["bytes"]) >= run.counts["shown"] + PROGRESS_BYTES:
                run.counts["shown"] = done
                self._owner.publish(Progress("Reading agents' logs", done, max(run.total, done)))
            if not batch.more:
                return
            stored = position = batch.position

    async def _save(self, run: _Run) -> None:
        def work(db: Connection) -> Counter[str]:
            settings, counts = self._database.settings_in(db), Counter[str]()
            with store.large_cache(db):
                for id_, log, start, batch in batches if settings.collect or not run.automatic else ():
                    counts += admitting.save_batch(db, id_, log, start, batch, settings, automatic=run.automatic)
            return counts

        batches, run.unsaved, run.counts["unsaved"] = run.unsaved, [], 0
        if batches:
            saved = await self._database.change(work)
            run.counts["paused"] += saved.pop("paused", 0)
            self._database.activity.update(saved, backfilled=saved["events"], writes=saved["events"])


def _known_logs(db: Connection) -> dict[int, _Known]:
    select = "SELECT id, size, mtime_ns, position, whole, agent, unreadable AND whole AND NOT has_rows FROM logs"
    return {id_: _Known(*rest) for id_, *rest in db.execute(select)}


def _count(db: Connection) -> tuple[int, int]:
    responses, calls = db.execute(
        f"SELECT total(kind = {Kind.RESPONSE}), total(kind = {Kind.CALL}) FROM events"
    ).fetchone()
    return int(responses), int(calls)


def _remember_folders(db: Connection, folders: list[str]) -> None:
    """A data file that is imported later needs the logs that it overlaps read again."""
    store.set_note(
        db, "dsh_folders", list(dict.fromkeys([*store.note(db, "dsh_folders", []), *folders]))[-KEPT_FOLDERS:]
    )
