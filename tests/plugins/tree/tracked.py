"""A tree under the change tracker. Files have real time stamps, so the calls here carry real times too."""

import subprocess
import time
from contextlib import asynccontextmanager

from tests.support.project import write_files
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.briefing import BeforeStop
from vagus.bus.topics.changes import CallEnded, CallStarted, ListChanges, MarkTree
from vagus.bus.topics.files import FileChange, FilesChanged
from vagus.testing import open_test_kernel

CART = "def total(cart):\n    return sum(cart)\n\n\ndef count(cart):\n    return len(cart)\n"
FILES = {"cart.py": CART, "src/我的 tax.js": "export const rate = 1;\n", ".gitignore": "build/\n"}


def tick():
    time.sleep(0.03)  # file times come from a coarse clock


class Tree:
    def __init__(self, kernel, root):
        self.kernel, self.root = kernel, root

    async def tell(self, event):
        self.kernel.publish(event)
        await self.kernel.settle()

    def run(self, command):
        subprocess.run(command, shell=True, cwd=self.root, check=True, capture_output=True)

    async def start(self, who, command):
        tick()
        await self.tell(CallStarted("claude", who, "", time.time(), command))

    async def end(self, who, command, **fields):
        await self.tell(CallEnded("claude", who, "", time.time(), command, **fields))
        tick()

    async def shell(self, who, command):
        await self.start(who, command)
        self.run(command)
        await self.end(who, command)

    async def replace(self, old, new, who=None, name="cart.py"):
        file = self.root / name
        file.write_text(file.read_text().replace(old, new))
        await self.tell(FileEdited("claude", who, name, time.time()) if who else FilesChanged((FileChange(name),)))

    async def write(self, files, who=None):
        write_files(self.root, files)
        for name in files if who else ():
            await self.tell(FileEdited("claude", who, name, time.time()))
        if not who:
            await self.kernel.ask(MarkTree())

    async def listed(self, **fields):
        return await self.kernel.ask(ListChanges(**fields))

    async def changes(self, who=None, **fields):
        listed = await self.kernel.ask(ListChanges(conversation=who, detail=True, **fields))
        return {change.path: change for change in listed.changes}

    async def stop(self, who):
        await self.kernel.ask(MarkTree())
        await self.kernel.ask_all(BeforeStop("claude", who, wait=5))
        return await self.changes(who)


@asynccontextmanager
async def open_tree(root, state=None):
    async with open_test_kernel("change_tracker", root=root, state=state, start_time=time.time()) as kernel:
        tree = Tree(kernel, root)
        await tree.tell(FilesChanged(rescan=True))
        yield tree
        assert kernel.dead_letters == []
