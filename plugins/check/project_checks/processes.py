"""Runs tools: at low priority, for a limited time, and so that nothing of them outlives the run or the daemon."""

import contextlib
import functools
import os
import shutil
import subprocess
import sys
import tempfile
import uuid
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import IO, Any

import trio

from vagus import Value
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks import guardian
from vagus.plugins.check.shared.environments import unattended
from vagus.plugins.toolkit.source.stacks import plain_lines
from vagus.text import cut, quoted

#: Of a tool's output, this much of the end is read.
MOST_BYTES = 32 * 1024 * 1024
#: A tool that prints more is in a loop, and would fill the disk.
RUNAWAY_BYTES = 1024 * 1024 * 1024
#: How often a tool is looked at while it is waited for.
LOOK_SECONDS = 0.25
#: A pipe takes this much whole or not at all, so a cancelled write leaves no doubt about what was sent.
ATOMIC_BYTES = 512
#: Each warm tool may hold a gigabyte.
MOST_WARM = 4
LAST_LINES, LINE_CHARACTERS = 3, 160

#: Under CI, test runners do not watch, ask or write snapshots. Colours and TERM stay as they are, since tests of a
#: program's output depend on them.
_UNATTENDED = {"CI": "true", "PYTHONUTF8": "1"}
#: A daemon that a git hook started has these, and they would lead a tool in a copy to the real repository.
_OF_A_HOOK = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX")
_APART: dict[str, Any]
if sys.platform == "win32":
    _APART = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.BELOW_NORMAL_PRIORITY_CLASS}
else:
    # Not a session of its own: Linux shares the CPU between sessions first, whatever their priority.
    _APART = {"process_group": 0}


class CannotRun(Exception):
    """The tool gave no verdict on the code. The message is a clause that follows its name: ``crashed: …``."""


class TooSlow(CannotRun):
    """It was ended at its time limit."""


class Call(Value):
    words: tuple[str, ...]
    folder: Path
    #: On top of the daemon's own.
    variables: dict[str, str] = {}


class Finished(Value):
    status: int
    #: Both streams, without colours.
    lines: list[str]
    #: It printed more than `MOST_BYTES`, and these lines are only the end.
    is_cut: bool = False

    def crash(self) -> CannotRun:
        """For a run whose output has no verdict."""
        return CannotRun(say("tool.crashed", "ended with status {0}{1}", self.status, _last_of(self.lines)))


class _Guardian:
    """The daemon's end of `guardian`."""

    def __init__(self) -> None:
        self.mark = uuid.uuid4().hex
        self.groups: set[int] = set()
        self._process: trio.Process | None = None
        self._starting = trio.Lock()

    async def start(self) -> None:
        """Unless it runs."""
        async with self._starting:
            if self._process and self._process.poll() is not None:
                await self.aclose()
            if self._process is None:
                self._process = await trio.lowlevel.open_process(
                    [sys.executable, "-P", guardian.__file__, self.mark],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    **_APART,
                )

    def tell_groups(self) -> None:
        """At once, since the number of a group that has ended may go to any other."""
        if sys.platform != "win32" and self._process and isinstance(self._process.stdin, trio.lowlevel.FdStream):
            with contextlib.suppress(OSError):
                os.write(self._process.stdin.fileno(), f"{' '.join(map(str, self.groups))}\n".encode())

    async def aclose(self) -> None:
        process, self._process = self._process, None
        if process and process.stdin:
            with trio.CancelScope(shield=True):
                await process.stdin.aclose()
                await process.wait()


class _Running:
    def __init__(self, process: trio.Process, mark: str, output: IO[bytes], guard: _Guardian) -> None:
        self.process, self._mark, self._output, self._guard = process, mark, output, guard
        self._is_killed = False
        guard.groups.add(process.pid)
        guard.tell_groups()

    def check_output(self) -> None:
        if os.fstat(self._output.fileno()).st_size > RUNAWAY_BYTES:
            raise CannotRun(say("tool.runaway", "printed more than {0} MB", f"{RUNAWAY_BYTES // 2**20:,}"))

    async def wait(self) -> Finished:
        while self.process.returncode is None:
            self.check_output()
            with trio.move_on_after(LOOK_SECONDS):
                await self.process.wait()
        await self._kill()  # what it left behind shares our place in the file
        return await trio.to_thread.run_sync(self._read, self.process.returncode)

    async def end(self) -> None:
        with trio.CancelScope(shield=True), self._output:
            await self._kill()
            for pipe in filter(None, (self.process.stdin, self.process.stdout)):
                await pipe.aclose()

    async def _kill(self) -> None:
        if self._is_killed:
            return
        self._is_killed = True
        with trio.CancelScope(shield=True):
            await trio.to_thread.run_sync(guardian.end_marked, self._mark, [self.process.pid])
            self._guard.groups.discard(self.process.pid)
            self._guard.tell_groups()
            self.process.kill()  # it may have left its group and dropped the mark
            await self.process.wait()

    def _read(self, status: int) -> Finished:
        start = self._output.seek(max(0, self._output.seek(0, os.SEEK_END) - MOST_BYTES))
        lines = plain_lines(self._output.read(MOST_BYTES).decode(errors="replace"))
        return Finished(status, lines[1:], is_cut=True) if start else Finished(status, lines)


class _Warm:
    """A tool that answers each line of its input with one line. Hold `turn` to start, ask or end it."""

    def __init__(self) -> None:
        self.turn = trio.Lock()
        self.running: _Running | None = None
        self.used_at = 0.0
        #: An asker that was cancelled leaves these behind.
        self._unsent, self._received, self._owes_an_answer = bytearray(), bytearray(), False

    @property
    def is_resting(self) -> bool:
        return self.running is not None and not self.turn.locked()

    async def ask(self, running: _Running, request: bytes) -> bytes:
        if self._owes_an_answer:
            await self._exchange(running)
        self._unsent, self._owes_an_answer = bytearray(request + b"\n"), True
        return await self._exchange(running)

    async def end(self) -> None:
        running, self.running = self.running, None
        self._received, self._owes_an_answer = bytearray(), False
        if running:
            await running.end()

    async def _exchange(self, running: _Running) -> bytes:
        process = running.process
        assert process.stdin and process.stdout
        with contextlib.suppress(trio.BrokenResourceError):
            while self._unsent:
                await process.stdin.send_all(self._unsent[:ATOMIC_BYTES])
                del self._unsent[:ATOMIC_BYTES]
        while b"\n" not in self._received:
            running.check_output()
            data, has_ended = None, process.returncode is not None
            with trio.move_on_after(LOOK_SECONDS):  # a child may hold the pipe open after a crash
                data = await process.stdout.receive_some()
            if data:
                self._received += data
            elif has_ended or data is not None:
                raise (await running.wait()).crash()
        answer, _, self._received = self._received.partition(b"\n")
        self._owes_an_answer = False
        return bytes(answer)


class Processes:
    def __init__(self, seconds: float) -> None:
        #: The longest that one run may take.
        self._seconds = seconds
        self._guard = _Guardian()
        self._warm: defaultdict[str, _Warm] = defaultdict(_Warm)

    @property
    def warm_count(self) -> int:
        return sum(warm.running is not None for warm in self._warm.values())

    async def run(self, call: Call) -> Finished:
        running = await self._start(call, is_warm=False)
        try:
            with trio.move_on_after(self._seconds):
                return await running.wait()
            raise self._too_slow()
        finally:
            await running.end()

    async def ask(self, call: Call, request: bytes) -> bytes:
        """Send a line to a tool that stays. It goes on with its work if the asker is cancelled."""
        warm = self._warm[repr(call)]
        async with warm.turn:
            if warm.running and warm.running.process.returncode is not None:
                await warm.end()  # as when the system ran out of memory
            if warm.running is None:
                await self._make_room()
                warm.running = await self._start(call, is_warm=True)
            try:
                with trio.move_on_after(self._seconds):
                    return await warm.ask(warm.running, request)
                raise self._too_slow()
            except CannotRun:
                await warm.end()
                raise
            finally:
                warm.used_at = trio.current_time()

    async def dismiss(self, call: Call) -> None:
        """End a tool that stays, as when its settings have changed. Whoever is asking it gets an answer first."""
        await _end_in_turn(self._warm[repr(call)])

    async def end_idle(self, seconds: float = 0) -> None:
        for warm in list(self._warm.values()):
            if warm.is_resting and trio.current_time() - warm.used_at >= seconds:
                await _end_in_turn(warm)

    async def aclose(self) -> None:
        with trio.CancelScope(shield=True):
            await self._guard.aclose()  # it kills them all, so no asker keeps its turn
            for warm in list(self._warm.values()):
                await _end_in_turn(warm)

    async def _make_room(self) -> None:
        resting = sorted((warm for warm in self._warm.values() if warm.is_resting), key=lambda warm: warm.used_at)
        for warm in resting:
            if warm.is_resting and self.warm_count >= MOST_WARM:
                await _end_in_turn(warm)

    def _too_slow(self) -> TooSlow:
        return TooSlow(
            say(
                "tool.too_slow",
                "did not end within {0} s. [project_checks] timeout_seconds raises that",
                f"{self._seconds:g}",
            )
        )

    async def _start(self, call: Call, *, is_warm: bool) -> _Running:
        mark = uuid.uuid4().hex
        variables = _variables_for(call, f"{self._guard.mark} {mark}")
        words = [*_at_low_priority(), _program_of(call, variables), *call.words[1:]]
        with contextlib.ExitStack() as unless_started:
            try:
                await self._guard.start()
                # A file, since a process that a test left behind would hold a pipe open.
                output = unless_started.enter_context(tempfile.TemporaryFile())
                process = await trio.lowlevel.open_process(
                    words,
                    stdin=subprocess.PIPE if is_warm else subprocess.DEVNULL,
                    stdout=subprocess.PIPE if is_warm else output,
                    stderr=output,
                    cwd=call.folder,
                    env=variables,
                    **_APART,
                )
            except (OSError, ValueError) as error:
                raise CannotRun(
                    say("tool.not_started", "could not be started: {0}", getattr(error, "strerror", None) or str(error))
                ) from None
            unless_started.pop_all()
        return _Running(process, mark, output, self._guard)


async def _end_in_turn(warm: _Warm) -> None:
    async with warm.turn:
        await warm.end()


def _variables_for(call: Call, marks: str) -> dict[str, str]:
    inherited = {name: value for name, value in unattended().items() if name not in _OF_A_HOOK}
    all_marks = f"{inherited.get(guardian.VARIABLE, '')} {marks}".lstrip()
    return inherited | _UNATTENDED | {"PWD": str(call.folder)} | call.variables | {guardian.VARIABLE: all_marks}


@functools.cache
def _at_low_priority() -> tuple[str, ...]:
    """Lowering it from here would come too late for the tool's first children, and on Linux for its threads."""
    nice = None if sys.platform == "win32" else shutil.which("nice", path=os.defpath) or shutil.which("nice")
    return (nice, "-n", "10") if nice else ()


def _program_of(call: Call, variables: Mapping[str, str]) -> str:
    """Windows would look in neither the folder nor the PATH of the new process, nor for ``npm.cmd``."""
    folder, name = os.path.split(call.words[0])
    found = shutil.which(name, path=str(call.folder / folder) if folder else variables.get("PATH"))
    if found is None:
        raise CannotRun(say("tool.no_program", "could not be started: there is no program {0}", name))
    return os.path.abspath(found)


def _last_of(lines: Sequence[str]) -> str:
    """Without frames, which would push the error out."""
    said = [line.strip() for line in lines[-200:] if any(map(str.isalpha, line))]
    said = [line for line in said if not line.startswith(("at ", "File ", "Node.js v", "npm error"))]
    last = " | ".join(cut(line, LINE_CHARACTERS) for line in said[-LAST_LINES:])
    return f": {quoted(last, len(last))}" if last else ""
