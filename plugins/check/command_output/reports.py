"""From a command that ran to the reports of its tools. It blocks, to look at package.json and at paths."""

import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from msgspec.structs import replace

from vagus import codec
from vagus.bus.topics.incidents import ReportCommand
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.plugins.check.command_output.excerpts import with_files_found
from vagus.plugins.check.command_output.scopes import from_root, scope_of
from vagus.plugins.check.shared.output.command import ECHO, Command, Invocation, echoed_in, file_meant, read_command
from vagus.plugins.check.shared.output.readers import CHECKERS, TEST_RUNNERS, crashes, read_all
from vagus.plugins.check.shared.output.readers.reading import Reading, Tool, is_gap, own_name
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.stacks import plain_lines

#: Of one tool's failures, this many are reported. More than that have a common cause.
MAX_PROBLEMS = 50
#: The source of the report that says that a whole command succeeded, whichever tools it ran.
WHOLE_COMMAND = "command"

_STOPS_EARLY = re.compile(r"-[qv]*x[qvs]*|--?(?:exitfirst|maxfail|bail|fail-?fast|max-failures)(?:=.*)?")
_MISSING_MODULE = re.compile(r"Cannot find (?:module|package) '([^']+)'")
#: Agents trim blank lines from both ends, so head or tail may have let this many more through.
_TRIMMED_LINES = 3
#: git says this only after its hooks have passed, and the status of a pipe or a later push does not matter.
_COMMITTED = re.compile(r"\[\S+ (?:\S+ )?[0-9a-f]{7,40}\] ")
_COMPLAINT = re.compile(
    r"(?i)err|fail|not found|no such|cannot|missing|unknown|usage|killed|timed out|exit\D{0,9}[1-9]"
)


def reports_of(ran: ReportCommand, root: Path) -> list[ProblemsReported]:
    """One report for each tool whose verdict the command shows, and one for each program that succeeded."""
    started_in = root / (ran.cwd or "")
    command = read_command(codec.well_formed(ran.command), started_in)
    is_elsewhere = all(from_root(command.folder, top).startswith("..") for top in (root, started_in))
    if not command.invocations or is_elsewhere:
        return []
    lines = plain_lines(codec.well_formed(ran.output))
    run = _Run(command, lines, ran.failed, root)
    blank = ProblemsReported(WHOLE_COMMAND, (), (), command.name, cwd=str(command.folder))
    outputs = tuple(from_root(path, root) for path in command.outputs)
    blank = replace(blank, conversation=ran.conversation, outputs=outputs)
    readings = run.readings()
    reports = [run.report(tool, reading, blank) for tool, reading in readings.items()]
    reports += [replace(blank, source=tool.name, scope=scope, complete=False) for tool, scope in run.unproven(readings)]
    if any(reading.has_failed for reading in readings.values()):
        return reports
    # What tests log looks just like a crash.
    if not any(reading.span for reading in readings.values()) and (crash := run.crash()):
        return [*reports, replace(blank, source="crash", problems=(replace(crash, kind="command"),))]
    return reports + [replace(blank, run=name) for name in run.succeeded()]


def _runs(invocations: Iterable[Invocation], tool: Tool) -> bool:
    return any(tool.arguments_in(one.words) is not None for one in invocations)


class _Run:
    def __init__(self, command: Command, lines: list[str], failed: bool | None, root: Path) -> None:
        self._command = command
        self._lines = lines
        self._failed = bool(failed)
        self._has_status = command.has_status and failed is not None
        self._root = root
        self._is_whole = len(lines) + _TRIMMED_LINES < command.line_limit and not any(map(is_gap, lines))
        self.has_succeeded = failed is False and (command.has_status or self._is_quiet())

    def readings(self) -> dict[Tool, Reading]:
        named = [tool for tool in (*TEST_RUNNERS, *CHECKERS) if self._is_named(tool)]
        if not (self._failed or named or any(one.is_check for one in self._command.invocations)):
            return {}  # a program that succeeded may print anything
        # Some tools print nothing when all is well.
        silent = {tool: Reading(count=0) for tool in named if tool.is_silent and self.has_succeeded}
        return silent | read_all(self._lines, named)

    def unproven(self, readings: dict[Tool, Reading]) -> Iterator[tuple[Tool, tuple[str, ...] | None]]:
        """The tools that ran and showed no failure, though nothing proves what they passed; with what they may have."""
        if self._failed and not any(reading.has_failed for reading in readings.values()):
            return
        echoed = echoed_in(self._lines, self._command.folder)
        for tool in (*TEST_RUNNERS, *CHECKERS):
            reading = readings.get(tool)
            if self._is_named(tool):
                if reading is None:
                    yield tool, scope_of(tool, self._command.invocations, self._root)
            elif (reading or _runs(echoed, tool)) and not (reading and reading.has_failed):
                yield tool, None

    def succeeded(self) -> list[str]:
        """The names of the runs that ended well: the command's own, and each of its programs'."""
        if self.has_succeeded:
            return list(dict.fromkeys([self._command.name, *(one.name for one in self._command.typed)]))
        commits = [one.name for one in self._command.typed if one.words == ("git", "commit")]
        return commits if commits and any(map(_COMMITTED.match, self._lines)) else []

    def crash(self) -> Problem | None:
        if not self._failed and self._has_status:
            return None
        return crashes.find_crash(self._lines, self._failed, self._root)

    def report(self, tool: Tool, reading: Reading, blank: ProblemsReported) -> ProblemsReported:
        problems = with_files_found(list(dict.fromkeys(reading.problems)), self._command.folder)
        if reading.is_excerpt:
            problems = [one for one in problems if one.file]
        scope = scope_of(tool, self._command.invocations, self._root)
        # A project's settings choose its files, so what one run raised only a run with the same settings clears.
        config = (scope[0] if scope else tool.config_file) if tool.config_file else ""
        placed = tuple(self._placed(problem, config) for problem in problems[:MAX_PROBLEMS])
        is_complete = self._lists_all(tool, reading, len(problems)) and len(problems) <= MAX_PROBLEMS
        unlisted = max(reading.count or 0, len(problems)) - len(placed)
        report = replace(blank, source=tool.name, run=self._name_of_run(tool), scope=scope)
        return replace(report, problems=placed, complete=is_complete, unlisted=unlisted)

    def _name_of_run(self, tool: Tool) -> str:
        """Of the programs in the command, the one that ran this tool, if that can be told."""
        callers = [one for one, called in self._command.typed.items() if _runs(called, tool)]
        callers = callers or [one for one in self._command.typed if one.is_check]
        return callers[0].name if len(callers) == 1 else self._command.name

    def _is_named(self, tool: Tool) -> bool:
        return _runs(self._command.invocations, tool)

    def _is_quiet(self) -> bool:
        """Whether the output proves a success that the status cannot, as when ``tsc | head`` prints nothing."""
        said = [line for line in self._lines if line and not line.startswith(ECHO)]
        return self._is_whole and len(said) <= 1 and not any(map(_COMPLAINT.search, said))

    def _lists_all(self, tool: Tool, reading: Reading, listed: int) -> bool:
        if tool.sums_up_in_parts and not (self._command.keeps_end or self._is_whole):
            return False
        words = (word for one in self._command.invocations for word in one.words)
        if reading.is_partial or (reading.has_failed and any(map(_STOPS_EARLY.fullmatch, words))):
            return False
        if reading.count is None:  # a test run without its summary has not ended
            return self._is_whole and listed > 0 and not reading.span
        return listed >= reading.count

    def _placed(self, problem: Problem, config: str) -> Problem:
        folder = self._command.folder
        file, separator, test = problem.part.partition("::")
        part = from_root(folder / file_meant(file, folder), self._root) + separator + test if file else ""
        problem = replace(problem, kind="command", file=file_meant(problem.file, folder), part=config or part)
        return replace(problem, line=self._line_named(problem)) if problem.file and not problem.line else problem

    def _line_named(self, problem: Problem) -> int | None:
        """Where a tool gave only a file: the line with the module that the message quotes, or with the test's name."""
        path = self._command.folder / problem.file
        text = None if from_root(path, self._root).startswith("..") else read_source(path)
        module = _MISSING_MODULE.search(problem.message)
        name = module[1] if module else own_name(problem.part)
        found = re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text) if name and text else None
        return found.string.count("\n", 0, found.start()) + 1 if found else None
