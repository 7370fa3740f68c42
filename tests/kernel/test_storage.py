import shutil
import sqlite3
import threading
from contextlib import closing

import pytest
import trio

from tests.support.messages import Count, Ping, status_of
from vagus import Actor, Refused, answers, on, open_kernel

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
