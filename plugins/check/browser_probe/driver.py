"""Runs the process that drives the browser: from the first visit until it has been idle for a while."""

import contextlib
import itertools
import os
import subprocess
import sys
import tempfile

import msgspec
import trio
from msgspec.structs import replace

from vagus import Actor
from vagus.plugins.check.browser_probe.programs import clear_away
from vagus.plugins.check.browser_probe.visits import Launch, Outcome, Visit

#: Longer than an agent's usual pause between edits. The browser and its driver hold some 500 MB.
IDLE_SECONDS = 180.0
#: Beyond the limits that the browser process keeps itself.
VISIT_SECONDS = 120.0
EXIT_SECONDS = 3.0
CANCELLING_SECONDS = 1.0
#: Chromium keeps its crash reports under the last of these, whichever profile it has.
_FOLDERS = ("TMPDIR", "TEMP", "TMP", "CHROME_CONFIG_HOME")
#: Chromium does not start if its socket, up to 69 bytes below the temporary folder, has a path of more than 107.
LONGEST_TEMPORARY_FOLDER = 38


class Driver:
    def __init__(self, owner: Actor) -> None:
        self._owner = owner
        self._process: trio.Process | None = None
        self._sending = trio.Lock()
        self._numbers = itertools.count(1)
        self._waiting: dict[int, trio.MemorySendChannel[Outcome]] = {}
        self._idle = trio.CancelScope()

    @property
    def is_running(self) -> bool:
        return self._process is not None

    async def visit(self, launch: Launch, visit: Visit) -> Outcome:
        number = next(self._numbers)
        self._waiting[number], outcomes = trio.open_memory_channel[Outcome](1)
        try:
            with trio.move_on_after(float("inf") if visit.sign_in else VISIT_SECONDS):
                await self._send(launch, replace(visit, number=number))
                return await outcomes.receive()
            self._idle.cancel()
            return Outcome(failure="the browser stopped answering")
        except (trio.BrokenResourceError, trio.ClosedResourceError, trio.EndOfChannel, OSError):
            return Outcome(failure="the browser's process ended; the daemon's log may say why")
        except trio.Cancelled:
            await self._cancel(number)
            raise
        finally:
            del self._waiting[number]
            if not self._waiting:
                self._idle.deadline = trio.current_time() + IDLE_SECONDS

    async def _send(self, launch: Launch, visit: Visit) -> None:
        async with self._sending:
            lines = [msgspec.json.encode(visit), b""]
            if self._process is None:
                # -P and a folder of our own: this Python must never import from the project.
                command = [sys.executable, "-P", "-m", "vagus.plugins.check.browser_probe.browser"]
                # The profile and Playwright's own files go into one folder, which whoever survives removes.
                folder = _new_folder()
                self._process = await trio.lowlevel.open_process(
                    command,
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    cwd=os.path.dirname(__file__),
                    env=os.environ | dict.fromkeys(_FOLDERS, folder) | {"GSETTINGS_BACKEND": "memory"},
                )
                self._idle = trio.CancelScope()
                self._owner.spawn(self._follow, self._process, folder)
                lines.insert(0, msgspec.json.encode(replace(launch, folder=folder)))
            self._idle.deadline = float("inf")
            assert self._process.stdin
            with trio.CancelScope(shield=True, relative_deadline=VISIT_SECONDS):  # half a line would spoil the next
                await self._process.stdin.send_all(b"\n".join(lines))

    async def _cancel(self, number: int) -> None:
        """A line this short is written whole or not at all."""
        line = msgspec.json.encode(Visit("", number=number, cancel=True)) + b"\n"
        with (
            trio.CancelScope(shield=True, relative_deadline=CANCELLING_SECONDS),
            contextlib.suppress(trio.BrokenResourceError, trio.ClosedResourceError, OSError),
        ):
            async with self._sending:
                if self._process and self._process.stdin:
                    await self._process.stdin.send_all(line)

    async def _follow(self, process: trio.Process, folder: str) -> None:
        assert process.stdin and process.stdout
        try:
            with self._idle:
                unfinished = b""
                async for data in process.stdout:
                    *lines, unfinished = (unfinished + data).split(b"\n")
                    for line in lines:
                        outcome = msgspec.json.decode(line, type=Outcome)
                        if outcome.number in self._waiting:
                            self._waiting[outcome.number].send_nowait(outcome)
        finally:
            self._process = None
            for waiting in self._waiting.values():
                waiting.close()
            with trio.CancelScope(shield=True, relative_deadline=EXIT_SECONDS):
                await process.stdin.aclose()
                await process.stdout.aclose()
                await process.wait()
            with contextlib.suppress(OSError):
                process.kill()
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(clear_away, folder)


def _new_folder() -> str:
    is_too_long = sys.platform == "linux" and len(os.fsencode(tempfile.gettempdir())) > LONGEST_TEMPORARY_FOLDER
    return tempfile.mkdtemp(prefix="vagus-browser-", dir="/tmp" if is_too_long else None)
