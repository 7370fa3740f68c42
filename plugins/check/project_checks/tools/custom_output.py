"""What the output of a command from the settings says, whichever tools it ran. It blocks, to look at paths."""

import os
import re
import tempfile
from pathlib import Path

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Result
from vagus.plugins.check.project_checks.processes import Finished
from vagus.plugins.check.project_checks.tools.tree_paths import below
from vagus.plugins.check.shared.output.command import ECHO, file_meant, read_command
from vagus.plugins.check.shared.output.readers import crashes, read_all
from vagus.plugins.check.shared.output.readers.reading import Reading, Tool
from vagus.text import cut

#: The telling line is looked for among so many at the end.
LAST_LINES, MESSAGE_CHARACTERS = 60, 300

#: A shell's for a program that it cannot run or find, cmd.exe's, and those of a program that was killed or ended.
_NO_VERDICT = (126, 127, 9009, 128 + 9, 128 + 15)
_NOT_THERE = re.compile(
    r"Missing script|ERR_PNPM_NO_SCRIPT|(?:Command|Script) (?:\S+ )?not found|Couldn't find a script named"
    r"|No rule to make target '[^']*'\.|No targets specified|does not contain recipe|no such command: `"
    r"|: (?:command )?not found$|is not recognized as an internal|Failed to spawn|canceled due to missing packages"
    r"|python[\w.]*: (?:No module named|can't open file)|requireStack: \[\]|sh: .*(?:[Ss]yntax error|cannot open)"
    r"|Could not read package\.json|ERR_PNPM_NO_(?:IMPORTER_MANIFEST|PKG_MANIFEST)"
)
#: What runners add to any failure, and frames.
_NOISE = re.compile(
    r"npm (?:error|ERR!|notice|warn)|ELIFECYCLE|ERR_PNPM_RECURSIVE|error Command failed|info Visit|error: script "
    r"|make(?:\[\d+\])?: |error: Recipe |ERROR +run failed|Node\.js v|at |File \""
)
_TELLING = re.compile(r"(?i)error|fail|fatal|cannot|could not|not found|invalid|missing|unexpected")
_PASSING = re.compile(
    r"\d{4}-\d\d-\d\d(?:[T ][\d:.,]+Z?)?|\b\d\d?:\d\d:\d\d(?:[.,]\d+)?(?: [AP]M)?"  # times
    r"|\b\d[\d.]* ?(?:[mµn]?s|seconds?|m|min)\b|\b0x[0-9a-f]+|\b[0-9a-f]{8,}\b|(?<=pid[ =])\d+|(?<=node:)\d+"
    rf"|{re.escape(os.path.join(tempfile.gettempdir(), ''))}\S*"
)
_MAY_HAVE_STOPPED = say("tool.may_have_stopped", "it may have stopped at its first failure")


def result_of(finished: Finished, script: str, folder: str, root: Path) -> Result:
    if finished.status == 0:
        return Result()
    readings = read_all(finished.lines)
    problems = [problem for reading in readings.values() for problem in reading.problems]
    if not problems:
        problems = [_unread_failure(finished, root)]
    placed = dict.fromkeys(_from_root(problem, folder, root) for problem in problems)
    is_whole = not finished.is_cut and _ran_to_its_end(script, root / folder, readings)
    return Result(tuple(placed), cut_short="" if is_whole else _MAY_HAVE_STOPPED)


def _ran_to_its_end(script: str, folder: Path, readings: dict[Tool, Reading]) -> bool:
    """Once an old failure of ``a`` is mended, ``a && b`` shows those of ``b``, which are no newer."""
    last = read_command(script, folder).invocations[-1:]
    for tool, reading in readings.items():
        is_last = any(tool.arguments_in(one.words) is not None for one in last)
        if is_last and reading.problems:
            return not reading.is_partial and len(reading.problems) >= (reading.count or 0)
    return False


def _unread_failure(finished: Finished, root: Path) -> Problem:
    last = [line.strip() for line in finished.lines[-LAST_LINES:]]
    if missing := [line for line in last if _NOT_THERE.search(line)]:
        is_nodes = missing[0].startswith("requireStack")
        said = [line for line in last if "Cannot find module" in line] if is_nodes else missing[:1]
        raise replace(finished, lines=[line.removeprefix("npm error ") for line in said]).crash()
    if finished.status < 0 or finished.status in _NO_VERDICT:
        raise finished.crash()
    if crash := crashes.find_crash(finished.lines, True, root):
        return replace(crash, message=_steady(crash.message, root))
    said = [line for line in last if any(map(str.isalpha, line)) and not (line.startswith(ECHO) or _NOISE.match(line))]
    telling = [line for line in said if _TELLING.search(line)] or said
    return Problem(_steady(telling[-1], root) if telling else f"ended with status {finished.status}")


def _steady(message: str, root: Path) -> str:
    """The same in each run, and in each place."""
    return cut(_PASSING.sub("…", message.replace(f"{root}{os.sep}", "")), MESSAGE_CHARACTERS)


def _from_root(problem: Problem, folder: str, root: Path) -> Problem:
    file, separator, test = problem.part.partition("::")
    part = _found(file, folder, root) + separator + test
    frames = tuple(one if one.library else replace(one, file=_found(one.file, folder, root)) for one in problem.frames)
    return replace(problem, file=_found(problem.file, folder, root), part=part, frames=frames)


def _found(path: str, folder: str, root: Path) -> str:
    file = root / folder / file_meant(path, root / folder)
    return below(file, root) if os.path.isfile(file) else path
