"""A look at a large tree takes a while. Here it takes as long as the test wishes."""

import threading
import time
from contextlib import asynccontextmanager

import pytest
import trio
from trio.testing import wait_all_tasks_blocked

import vagus
from tests.plugins.tree.tracked import CART, open_tree, tick
from tests.support.project import commit, git, write_files
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.changes import ListChanges, MarkTree
from vagus.bus.topics.files import FileChange, FilesChanged
from vagus.plugins.toolkit.repository import stamp_reader, stamps
from vagus.plugins.toolkit.repository.project_files import list_files
from vagus.plugins.tree.change_tracker import disk

MANY = {f"lib/{number}.txt": f"{number}\n" for number in range(30)}
EDITED = CART.replace("sum", "max")


class Pause:
    """Holds up each call of one of `disk`'s functions, before or after its work."""

    def __init__(self, monkeypatch, name, *, after):
        self.calls = 0
        self._reached, self._released = threading.Event(), threading.Event()
        work = getattr(disk, name)

        def paused(*arguments, **options):
            self.calls += 1
            result = work(*arguments, **options) if after else None
            self._reached.set()
            self._released.wait()
            return result if after else work(*arguments, **options)

        monkeypatch.setattr(disk, name, paused)

    @asynccontextmanager
    async def during_a_look(self, kernel):
        kernel.publish(FilesChanged(rescan=True))
        try:
            assert await trio.to_thread.run_sync(self._reached.wait, 60)
            tick()
            yield
        finally:
            self._released.set()
        await kernel.ask(MarkTree())


async def lines(kernel, who=None):
    listed = await kernel.ask(ListChanges(conversation=who, detail=True))
    return {change.path: change.lines for change in listed.changes}


@pytest.mark.parametrize("after", [False, True])
@pytest.mark.parametrize("look", ["first_look", "look_at_all"])
async def test_an_edit_during_a_look_is_listed_at_once_and_stays(root, monkeypatch, look, after):
    async with vagus.open_kernel(root, plugins=["change_tracker"]) as kernel:
        if look == "look_at_all":
            await kernel.ask(MarkTree())
        async with Pause(monkeypatch, look, after=after).during_a_look(kernel):
            write_files(root, {"cart.py": EDITED})
            kernel.publish(FileEdited("claude", "a", "cart.py", time.time()))
            assert await lines(kernel, "a") == {"cart.py": (2,)}
        assert await lines(kernel, "a") == await lines(kernel) == {"cart.py": (2,)}
        assert await kernel.ask(MarkTree()) == 1


async def test_a_save_that_nobody_reports_during_the_first_look_is_a_change(root, monkeypatch):
    async with vagus.open_kernel(root, plugins=["change_tracker"]) as kernel:
        async with Pause(monkeypatch, "first_look", after=False).during_a_look(kernel):
            write_files(root, {"cart.py": EDITED})
        assert await lines(kernel) == {"cart.py": (2,)}


async def test_a_removal_during_the_first_look_is_a_change(root, monkeypatch):
    async with vagus.open_kernel(root, plugins=["change_tracker"]) as kernel:
        async with Pause(monkeypatch, "first_look", after=False).during_a_look(kernel):
            (root / "cart.py").unlink()
            kernel.publish(FilesChanged((FileChange("cart.py", "deleted"),)))
            await lines(kernel)
        assert [(one.path, one.kind) for one in (await kernel.ask(ListChanges())).changes] == [("cart.py", "deleted")]


async def test_marks_during_a_look_share_the_next_which_counts_what_was_just_saved(root, monkeypatch):
    revisions = []

    async def mark():
        revisions.append(await kernel.ask(MarkTree()))

    async with vagus.open_kernel(root, plugins=["change_tracker"]) as kernel:
        await kernel.ask(MarkTree())
        pause = Pause(monkeypatch, "look_at_all", after=True)
        async with trio.open_nursery() as nursery, pause.during_a_look(kernel):
            write_files(root, {"cart.py": EDITED})
            for _ in range(10):
                nursery.start_soon(mark)
            await wait_all_tasks_blocked()
        assert revisions == [1] * 10
        assert pause.calls <= 3  # the one under way, theirs, and the one that ends the pause


async def test_the_first_look_reads_only_what_git_does_not_vouch_for(mock_clock, root, monkeypatch):
    commit(root, MANY)
    tick()
    commit(root, {"last.txt": ""})
    write_files(root, {"cart.py": EDITED})
    read, read_bytes = set(), disk.read_bytes
    monkeypatch.setattr(disk, "read_bytes", lambda file, limit: read.add(file.name) or read_bytes(file, limit))
    async with open_tree(root) as tree:
        assert read - {"last.txt"} == {"cart.py"}
        await tree.replace("max", "min", "a")
        assert "-    return max(cart)" in (await tree.changes("a"))["cart.py"].diff


async def test_a_file_whose_line_ends_git_converts_is_not_changed_by_a_touch(mock_clock, root):
    git(root, "config", "core.autocrlf", "true")
    write_files(root, {"dos.txt": "a\r\nb\r\n"})
    tick()
    commit(root, {})
    async with open_tree(root) as tree:
        (root / "dos.txt").touch()
        assert await tree.kernel.ask(MarkTree()) == 0


def test_child_processes_find_the_same_files(root, monkeypatch):
    commit(root, MANY)
    (root / "link.py").symlink_to("cart.py")
    (root / "lib/3.txt").unlink()
    expected = list_files(root)
    monkeypatch.setattr(stamps, "MANY_FILES", 1)
    monkeypatch.setattr(stamp_reader, "read_stamps", None)
    assert list_files(root) == expected
