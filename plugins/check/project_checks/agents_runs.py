"""The agents' own runs of the checks. Ours give way to them, and need not repeat what they have shown."""

import os
import re
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

import trio

from vagus import Actor, Value
from vagus.bus.topics.changes import CallEnded, CallStarted, ListChanges
from vagus.bus.topics.problems import ProblemsReported
from vagus.plugins.check.project_checks.agenda import Part
from vagus.plugins.check.shared.files import outdates_checks
from vagus.plugins.check.shared.output.command import read_command
from vagus.plugins.check.shared.output.readers import CHECKERS, TEST_RUNNERS
from vagus.plugins.toolkit.repository.project_files import is_under

#: A call that was refused, or whose agent was killed, never ends.
LONGEST_CALL_SECONDS = 600.0
#: Its output is read within this long of its end.
READING_SECONDS = 0.5
KEPT_CALLS, KEPT_REPORTS = 100, 20

#: Where the reader of a tool's output has another name.
_READ_AS = {"django": "unittest", "cargo check": "cargo build"}
_MAY_TEST = re.compile(r"test|spec|jest|mocha|check|verify|\b(?:make|just|tox|nox|ci|t)\b")
#: A script or a task that may run tests, such as ``npm run test:unit``, ``./runtests.sh`` or ``make check``.
_TESTING = re.compile(r"(?:^|[\W_]|run)tests?(?:$|[\W_])|^(?:make|just|tox|nox|verify)$")


class _Report(Value):
    report: ProblemsReported
    #: When the command began.
    began: float


class AgentsRuns:
    def __init__(self, owner: Actor) -> None:
        self._owner = owner
        #: When each call began, and those that may be running tests; by the conversation and the call.
        self._began: dict[tuple[str, str], float] = {}
        self._testing: set[tuple[str, str]] = set()
        self._last_began: dict[str, float] = {}
        self._reports: deque[_Report] = deque(maxlen=KEPT_REPORTS)
        self._ours: set[trio.CancelScope] = set()
        self._ended = trio.Event()

    async def started(self, call: CallStarted) -> None:
        self._began = dict([*self._began.items(), (_key(call), call.time)][-KEPT_CALLS:])
        folder = self._owner.project.root / call.cwd
        if not _MAY_TEST.search(call.command):
            return
        if await trio.to_thread.run_sync(_runs_tests, call.command, folder):
            self._testing.add(_key(call))
            for scope in self._ours:
                scope.cancel()

    def ended(self, call: CallEnded) -> None:
        by_duration = call.time - call.duration_ms / 1000 if call.duration_ms else 0
        self._last_began = {call.conversation: self._began.pop(_key(call), by_duration)}
        self._no_longer_testing({_key(call)})

    def turn_over(self, conversation: str) -> None:
        self._no_longer_testing({key for key in self._testing if key[0] == conversation})

    def reported(self, report: ProblemsReported) -> None:
        """It follows the end of its call."""
        if report.conversation and report.complete and (began := self._last_began.get(report.conversation)):
            self._reports.append(_Report(report, began))

    @asynccontextmanager
    async def between_their_tests(self) -> AsyncIterator[None]:
        """Waits until no agent runs tests, and cancels the block if one begins to."""
        while self._testing:
            with trio.move_on_after(LONGEST_CALL_SECONDS) as patience:
                await self._ended.wait()
            if patience.cancelled_caught:
                self._testing.clear()
            await trio.sleep(READING_SECONDS)
        with trio.CancelScope() as scope:
            self._ours.add(scope)
            try:
                yield
            finally:
                self._ours.remove(scope)

    async def have_passed(self, part: Part) -> bool:
        """Whether an agent's run of the same tool has covered it on the present code, and found nothing."""
        root = self._owner.project.root
        latest = next((one for one in reversed(self._reports) if _covers(one.report, part, root)), None)
        if latest is None or any(_is_in(one.part or one.file, part) for one in latest.report.problems):
            return False
        later = await self._owner.try_ask(ListChanges(after=latest.began))
        return later is not None and not later.undone and not any(map(outdates_checks, later.changes))

    def _no_longer_testing(self, keys: set[tuple[str, str]]) -> None:
        if keys & self._testing:
            self._testing -= keys
            self._ended.set()
            self._ended = trio.Event()


def _key(call: CallStarted | CallEnded) -> tuple[str, str]:
    return call.conversation, call.call_id or call.command


def _runs_tests(line: str, folder: Path) -> bool:
    ran = [one.words for one in read_command(line, folder).invocations]
    if any(tool.arguments_in(words) is not None for words in ran for tool in TEST_RUNNERS):
        return True
    unknown = [words for words in ran if all(tool.arguments_in(words) is None for tool in CHECKERS)]
    return any(_TESTING.search(word) for words in unknown for word in words[:3] if not word.startswith("-"))


def _covers(report: ProblemsReported, part: Part, root: Path) -> bool:
    """Run elsewhere, the tool has other settings."""
    check = part.found.check
    if report.source != _READ_AS.get(check.tool, check.tool):
        return False
    if os.path.realpath(root / report.cwd) != os.path.realpath(root / check.folder):
        return False
    return report.scope is None or any(is_under(part.target or check.folder, one) for one in report.scope)


def _is_in(place: str, part: Part) -> bool:
    """A failure that names no test file may be any target's."""
    file = place.partition("::")[0]
    return file == part.target or file not in part.found.targets
