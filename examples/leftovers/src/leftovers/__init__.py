"""A linter as a vagus plugin. Its findings become incidents, reach the agent, and clear themselves."""

import contextlib
import re

import trio

from vagus import Actor, Refused, hookimpl, on
from vagus.bus.topics.agent import FileEdited
from vagus.bus.topics.files import FilesChanged
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.files import read_file
from vagus.text import decode_text

HEADLINE = "Debugging statements are still in the code."
MAX_FILE_BYTES = 1_000_000

_LEFTOVER = re.compile(r"\s*(debugger|breakpoint\(\))\s*;?\s*")


class Leftovers(Actor):
    @on(FileEdited, FilesChanged)
    async def lint(self, event: FileEdited | FilesChanged) -> None:
        paths = (event.path,) if isinstance(event, FileEdited) else tuple(change.path for change in event.changes)
        found = await trio.to_thread.run_sync(lambda: [problem for path in paths for problem in self.problems_in(path)])
        self.publish(ProblemsReported("leftovers", tuple(found), scope=paths, headline=HEADLINE))

    def problems_in(self, path: str) -> list[Problem]:
        data = None
        if path.endswith((".py", ".js", ".jsx", ".ts", ".tsx")):
            with contextlib.suppress(OSError, Refused):
                data = read_file(self.project.root, path, MAX_FILE_BYTES)
        lines = enumerate(decode_text(data or b"").split("\n"), 1)
        matches = ((number, _LEFTOVER.fullmatch(line)) for number, line in lines)
        return [Problem(f"{found[1]} pauses the program", path, number) for number, found in matches if found]


@hookimpl
def vagus_actors() -> list[type[Actor]]:
    return [Leftovers]
