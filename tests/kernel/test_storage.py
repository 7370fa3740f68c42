import logging
import shutil
import sqlite3
import stat
import threading
from contextlib import asynccontextmanager, closing

import pytest
import trio

from tests.support.messages import Count, Other, Ping, status_of
from tests.support.project import eventually
from vagus import Actor, AnswerFailed, PluginError, Refused, answers, on, open_kernel
from vagus.kernel.daemon import memory
from vagus.kernel.storage import database
from vagus.kernel.storage.migrations import migrate

FIRST = ["CREATE TABLE pings (number INTEGER)"]


def keeper(migrations=FIRST):
    class Keeper(Actor):
        async def start(self):
            self.store = await self.open_store(migrations)

        @on(Ping)
        async def keep(self, ping):
            await self.store.write(
                lambda db: db.execute("INSERT INTO pings (number) VALUES (?)", (ping.number,)).rowcount
            )

        @answers(Count)
        async def count(self, query):
            return await self.store.read(lambda db: db.execute("SELECT count(*) FROM pings").fetchone()[0])

    return Keeper


async def add_one(folder, migrations=FIRST):
    async with open_kernel(folder.parent, plugins=[keeper(migrations)], state=folder) as kernel:
        kernel.publish(Ping())
        return await kernel.ask(Count())


async def test_data_outlasts_a_restart_and_a_migration(tmp_path):
    await add_one(tmp_path / "state")
    assert await add_one(tmp_path / "state", [*FIRST, "ALTER TABLE pings ADD COLUMN note TEXT"]) == 2


async def test_a_file_from_a_newer_version_is_refused_untouched(tmp_path):
    await add_one(tmp_path / "state", [*FIRST, "CREATE TABLE more (x)"])
    before = (tmp_path / "state/keeper.sqlite").read_bytes()
    async with open_kernel(tmp_path, plugins=[keeper()], state=tmp_path / "state") as kernel:
        assert "newer version" in status_of(kernel, "keeper").problem
    assert (tmp_path / "state/keeper.sqlite").read_bytes() == before


async def test_a_corrupt_file_is_set_aside(tmp_path):
    (tmp_path / "state").mkdir()
    (tmp_path / "state/keeper.sqlite").write_bytes(b"nonsense" * 1000)
    assert await add_one(tmp_path / "state") == 1
    [aside] = (tmp_path / "state").glob("*.corrupt-*")
    assert aside.read_bytes() == b"nonsense" * 1000


async def test_a_busy_file_is_waited_for(tmp_path):
    await add_one(tmp_path / "state")
    with closing(sqlite3.connect(tmp_path / "state/keeper.sqlite", check_same_thread=False)) as other:
        other.execute("BEGIN IMMEDIATE")
        threading.Timer(0.6, other.rollback).start()
        assert await add_one(tmp_path / "state") == 2


async def test_a_store_that_cannot_write_works_in_memory_and_says_so(tmp_path):
    (tmp_path / "state/keeper.sqlite").mkdir(parents=True)
    async with open_kernel(tmp_path, plugins=[keeper()], state=tmp_path / "state") as kernel:
        kernel.publish(Ping())
        assert await kernel.ask(Count()) == 1
        assert not kernel.status().durable


async def test_a_removed_file_is_written_again_whole(tmp_path):
    async with open_kernel(tmp_path, plugins=[keeper()], state=tmp_path / "state") as kernel:
        kernel.publish(Ping())
        await kernel.drain()
        await trio.to_thread.run_sync(shutil.rmtree, tmp_path / "state")
        kernel.publish(Ping())
    assert await add_one(tmp_path / "state") == 3


async def test_two_kernels_cannot_share_a_state_folder(tmp_path):
    async with open_kernel(tmp_path, state=tmp_path / "state"):
        with pytest.raises(Refused, match="Another kernel"):
            await add_one(tmp_path / "state")


@asynccontextmanager
async def open_store(root, state, migrations=FIRST, **options):
    stores = []

    class Holder(Actor):
        async def start(self):
            stores.append(await self.open_store(migrations, **options))

    async with open_kernel(root, plugins=[Holder], state=state) as kernel:
        await kernel.drain()
        yield stores[0]


def inserting(number, then_raise=None):
    def work(db):
        db.execute("INSERT INTO pings VALUES (?)", (number,))
        if then_raise:
            raise then_raise

    return work


def numbers(db):
    return sorted(number for (number,) in db.execute("SELECT number FROM pings"))


@pytest.mark.parametrize("error", [ValueError, SystemExit])
@pytest.mark.parametrize("beside", [[], [1, 2]])
async def test_a_write_that_raises_is_undone_alone(tmp_path, error, beside):
    async def fail():
        with pytest.raises(error):
            await store.write(inserting(9, error))

    async with open_store(tmp_path, tmp_path / "state") as store:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(fail)
            for number in beside:
                nursery.start_soon(store.write, inserting(number))
        await store.write(inserting(3))
        assert await store.read(numbers) == [*beside, 3]


@pytest.mark.parametrize("on_disk", [False, True])
async def test_a_write_inside_a_read_is_refused(tmp_path, on_disk):
    async with open_store(tmp_path, tmp_path / "state" if on_disk else None) as store:
        with pytest.raises(PluginError, match=r"Use `store\.write`"):
            await store.read(inserting(9))
        with pytest.raises(sqlite3.OperationalError, match="no such table"):
            await store.read(lambda db: db.execute("SELECT * FROM pongs"))
        await store.write(inserting(1))
        assert (await store.read(numbers), store.durable) == ([1], on_disk)


@pytest.mark.posix
async def test_a_write_is_made_although_its_caller_is_cancelled(tmp_path):
    async with open_store(tmp_path, tmp_path / "state", name="own") as store:
        with trio.move_on_after(60) as scope:
            await store.write(lambda db: (trio.from_thread.run_sync(scope.cancel), inserting(1)(db)))
    async with open_store(tmp_path, tmp_path / "state", name="own") as store:
        assert (await store.read(numbers), store.path.name) == ([1], "own.sqlite")
        assert stat.S_IMODE(store.path.stat().st_mode) == 0o600


def test_a_failed_migration_leaves_the_old_format_whole():
    db = sqlite3.connect(":memory:", isolation_level=None)
    migrate(db, FIRST, "x")
    good = ["CREATE TABLE more (x DEFAULT ';'); INSERT INTO pings VALUES (1)", inserting(2)]
    with pytest.raises(ValueError):
        migrate(db, [*FIRST, *good, inserting(3, ValueError)], "x")
    assert (numbers(db), db.execute("PRAGMA user_version").fetchone()) == ([], (1,))
    migrate(db, [*FIRST, *good], "x")
    assert numbers(db) == [1, 2]


def opened(path, **options):
    db = database.Database(path, FIRST, None, logging.getLogger("test"), **options)
    db.open()
    return db


def fill_the_disk(db):
    """The next write that needs a page fails, as on a full disk."""
    db.write([lambda connection: connection.execute("PRAGMA max_page_count = 1")])
    return db.write([inserting(1), lambda connection: connection.execute("CREATE TABLE more (x)") and None])


@pytest.mark.parametrize("retry_seconds", [0, 1000])
def test_after_a_full_disk_it_works_in_memory_and_returns_when_it_can(tmp_path, monkeypatch, retry_seconds):
    monkeypatch.setattr(database, "RETRY_SECONDS", retry_seconds)
    db = opened(tmp_path / "a.sqlite")
    db.write([inserting(0)])
    assert fill_the_disk(db) == [(None, None)] * 2 and not db.on_disk
    db.write([inserting(2)])
    assert db.on_disk == (retry_seconds == 0)
    db.close()
    with pytest.raises(AnswerFailed, match="closed"):
        db.read(numbers)
    assert opened(tmp_path / "a.sqlite").read(numbers) == [0, 1, 2]


def test_a_copy_in_memory_never_replaces_what_other_processes_wrote(tmp_path):
    ours, theirs = (opened(tmp_path / "a.sqlite", shared=True) for _ in range(2))
    fill_the_disk(ours)
    theirs.write([inserting(7)])
    snapshot = opened(tmp_path / "a.sqlite", snapshot=True)
    snapshot.write([inserting(8)])
    assert snapshot.read(numbers) == [7, 8]
    ours.close()
    snapshot.close()
    assert theirs.read(numbers) == [7]


def test_a_file_that_stays_locked_is_given_up_on_with_advice(tmp_path, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0)
    monkeypatch.setattr(database, "BUSY_STEP", 0)
    db = opened(tmp_path / "a.sqlite")
    with closing(sqlite3.connect(db.path)) as other, pytest.raises(AnswerFailed, match="Another program keeps"):
        other.execute("BEGIN IMMEDIATE")
        db.write([inserting(1)])


@pytest.mark.parametrize("use", ["read", "write"])
async def test_a_file_that_turns_corrupt_in_use_restarts_its_actor_on_a_new_one(tmp_path, use):
    def corrupt(db):
        error = sqlite3.DatabaseError("malformed")
        error.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
        raise error

    class Unlucky(keeper()):
        @answers(Other)
        async def stumble(self, query):
            await getattr(self.store, use)(corrupt)

    async with open_kernel(tmp_path, plugins=[Unlucky], state=tmp_path / "state") as kernel:
        kernel.publish(Ping())
        with pytest.raises(AnswerFailed):
            await kernel.ask(Other())
        await trio.to_thread.run_sync(eventually, lambda: trio.from_thread.run_sync(kernel.status).plugins[0].restarts)
        assert await kernel.ask(Count()) == 0
    assert list((tmp_path / "state").glob("unlucky.sqlite.corrupt-*"))


async def test_a_daemon_drops_idle_connections_once_it_is_quiet_after_work(tmp_path, monkeypatch):
    class Reader(Actor):
        async def start(self):
            store = await self.open_store(FIRST)
            tidier, first = memory.Tidier(lambda: [store]), await store.read(lambda db: db)
            for seconds in (0.01, 5, 5.01):
                monkeypatch.setattr(memory.time, "process_time", lambda seconds=seconds: seconds)
                tidier.tidy_if_quiet()
                is_kept.append(await store.read(lambda db: db) is first)
            done.set()

    is_kept, done = [], trio.Event()
    async with open_kernel(tmp_path, plugins=[Reader], state=tmp_path / "state"):
        await done.wait()
    assert is_kept == [True, True, False]
