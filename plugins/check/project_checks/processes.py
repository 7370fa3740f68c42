"""Runs tools: at low priority, for a limited time, and so that nothing of them outlives the run or the daemon."""

import contextlib
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import psutil
import trio

from vagus import Value
from vagus.plugins.check.project_checks import guardian
from vagus.plugins.check.shared.environments import unattended
from vagus.plugins.toolkit.source.stacks import plain_lines
from vagus.text import cut, quoted

#: Of a tool's output, this much of the end is read.
MOST_BYTES = 32 * 1024 * 1024
#: Each warm tool may hold a gigabyte.
MOST_WARM = 4
LAST_LINES, LINE_CHARACTERS = 3, 160

#: Under CI, test runners do not watch, ask or write snapshots.
_PLAIN = {"CI": "true", "NO_COLOR": "1", "FORCE_COLOR": "0", "TERM": "dumb", "PYTHONUTF8": "1"}
if sys.platform == "win32":
    _APART: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
    _LOW_PRIORITY = psutil.BELOW_NORMAL_PRIORITY_CLASS
else:
    # Not a session of its own: Linux shares the CPU between sessions first, whatever their priority.
    _APART = {"process_group": 0}
    _LOW_PRIORITY = 10


class CannotRun(Exception):
    """The tool gave no verdict on the code. The message is a clause that follows its name: ``crashed: …``."""


class Call(Value):
    words: tuple[str, ...]
    folder: Path
    #: On top of the daemon's own.
    variables: dict[str, str] = {}


class Finished(Value):
    status: int
    #: Both streams, without colours.
    lines: list[str]

    def crash(self) -> CannotRun:
        """For a run whose output has no verdict."""
        return CannotRun(f"ended with status {self.status}{_last_of(self.lines)}")


class _Running:
    def __init__(self, process: trio.Process, mark: str, output: IO[bytes]) -> None:
        self.process, self._mark, self._output = process, mark, output

    def lines(self) -> list[str]:
        self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - MOST_BYTES))
        return plain_lines(self._output.read().decode(errors="replace"))

    async def end(self) -> None:
        with trio.CancelScope(shield=True), self._output:
            if sys.platform != "win32":
                with contextlib.suppress(OSError):
                    os.killpg(self.process.pid, 9)
            await trio.to_thread.run_sync(guardian.end_marked, self._mark)
            await self.process.wait()
            for pipe in filter(None, (self.process.stdin, self.process.stdout)):
                await pipe.aclose()


class _Warm:
    """A tool that answers each line of its input with one line."""

    def __init__(self, running: _Running) -> None:
        self.running, self.used_at = running, trio.current_time()
        self.turn = trio.Lock()
        self._received = bytearray()
        #: An asker that was cancelled leaves its answer behind.
        self._owed = 0

    async def ask(self, request: bytes) -> bytes:
        process = self.running.process
        assert process.stdin and process.stdout
        with trio.CancelScope(shield=True), contextlib.suppress(trio.BrokenResourceError):
            self._owed += 1
            await process.stdin.send_all(request + b"\n")
        while self._received.count(b"\n") < self._owed:
            if not (data := await process.stdout.receive_some()):
                raise Finished(await process.wait(), self.running.lines()).crash()
            self._received += data
        answer = self._received.split(b"\n")[self._owed - 1]
        self._received, self._owed, self.used_at = bytearray(), 0, trio.current_time()
        return bytes(answer)


class Processes:
    def __init__(self, seconds: float) -> None:
        #: The longest that one run may take.
        self._seconds = seconds
        self._mark = uuid.uuid4().hex
        self._guardian: trio.Process | None = None
        self._starting = trio.Lock()
        self._warm: dict[str, _Warm] = {}

    @property
    def warm_count(self) -> int:
        return len(self._warm)

    async def run(self, call: Call) -> Finished:
        running = await self._start(call, is_warm=False)
        try:
            with trio.move_on_after(self._seconds):
                status = await running.process.wait()
                return Finished(status, await trio.to_thread.run_sync(running.lines))
            raise self._too_slow()
        finally:
            await running.end()

    async def ask(self, call: Call, request: bytes) -> bytes:
        """Send a line to a tool that stays. It goes on with its work if the asker is cancelled."""
        key = repr(call)
        if key not in self._warm:
            resting = sorted((one.used_at, other) for other, one in self._warm.items() if not one.turn.locked())
            if len(self._warm) >= MOST_WARM and resting:
                await self._end_warm(resting[0][1])
            self._warm[key] = _Warm(await self._start(call, is_warm=True))
        warm = self._warm[key]
        try:
            async with warm.turn:
                with trio.move_on_after(self._seconds):
                    return await warm.ask(request)
            raise self._too_slow()
        except CannotRun:
            await self._end_warm(key)
            raise

    async def dismiss(self, call: Call) -> None:
        """End a tool that stays, as when its settings have changed."""
        await self._end_warm(repr(call))

    async def end_idle(self, seconds: float = 0) -> None:
        for key, warm in list(self._warm.items()):
            if not warm.turn.locked() and trio.current_time() - warm.used_at >= seconds:
                await self._end_warm(key)

    async def aclose(self) -> None:
        for key in list(self._warm):
            await self._end_warm(key)
        if self._guardian and self._guardian.stdin:
            with trio.CancelScope(shield=True):
                await self._guardian.stdin.aclose()
                await self._guardian.wait()

    async def _end_warm(self, key: str) -> None:
        if warm := self._warm.pop(key, None):
            await warm.running.end()

    def _too_slow(self) -> CannotRun:
        return CannotRun(f"did not end within {self._seconds:g} s. [project_checks] timeout_seconds raises that")

    async def _start(self, call: Call, *, is_warm: bool) -> _Running:
        await self._have_guardian()
        mark = f"{self._mark} {uuid.uuid4().hex}"
        variables = unattended() | _PLAIN | call.variables | {guardian.VARIABLE: mark}
        # A file, since a process that a test left behind would hold a pipe open.
        output = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            process = await trio.lowlevel.open_process(
                _with_program_found(call.words, call.folder, variables),
                stdin=subprocess.PIPE if is_warm else subprocess.DEVNULL,
                stdout=subprocess.PIPE if is_warm else output,
                stderr=output,
                cwd=call.folder,
                env=variables,
                **_APART,
            )
        except (OSError, ValueError) as error:
            output.close()
            raise CannotRun(f"could not be started: {getattr(error, 'strerror', None) or error}") from None
        with contextlib.suppress(psutil.Error):
            psutil.Process(process.pid).nice(_LOW_PRIORITY)
        return _Running(process, mark, output)

    async def _have_guardian(self) -> None:
        async with self._starting:
            if self._guardian is None or self._guardian.poll() is not None:
                self._guardian = await trio.lowlevel.open_process(
                    [sys.executable, "-P", guardian.__file__, self._mark],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    **_APART,
                )


def _with_program_found(words: Sequence[str], folder: Path, variables: Mapping[str, str]) -> list[str]:
    """Windows would look in neither the folder nor the PATH of the new process, nor for ``npm.cmd``."""
    program = str(folder / words[0]) if os.path.dirname(words[0]) else words[0]
    return [shutil.which(program, path=variables.get("PATH")) or program, *words[1:]]


def _last_of(lines: Sequence[str]) -> str:
    """Without frames, which would push the error out."""
    said = [line.strip() for line in lines[-200:] if any(map(str.isalpha, line))]
    said = [line for line in said if not line.startswith(("at ", "File ", "Node.js v", "npm error"))]
    last = " | ".join(cut(line, LINE_CHARACTERS) for line in said[-LAST_LINES:])
    return f": {quoted(last, len(last))}" if last else ""
