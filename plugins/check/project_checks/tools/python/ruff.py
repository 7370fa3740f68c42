"""ruff's linter, on the changed files."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec
import trio

from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, Processes
from vagus.plugins.check.project_checks.tools.python.calls import plain_call
from vagus.plugins.check.project_checks.tools.python.environments import checker_of
from vagus.plugins.check.project_checks.tools.python.projects import (
    SOURCES,
    Project,
    is_setting_of,
    project_of,
    projects_in,
)
from vagus.plugins.check.project_checks.tools.running import scratch_folder
from vagus.plugins.check.project_checks.tools.tree_paths import from_root, is_inside, joined, relative
from vagus.plugins.check.shared.packages import Packages

#: Layout, quotes, commas, the order of imports and of `__all__`, docstrings and headers.
_STYLE = re.compile(r"(?:E[1-5]\d\d|E70[1-3]|W[1-5]\d\d|(?:I|D|DOC|Q|CPY)\d+|COM81[29]|ISC00[1-3]|RUF02[23])")
_SYNTAX = (None, "invalid-syntax", "E999")
#: Windows takes 32,000 characters in a command.
_FILES_PER_CALL = 150


class _Position(msgspec.Struct):
    row: int
    column: int


class _Diagnostic(msgspec.Struct):
    filename: str
    message: str
    code: str | None = None
    location: _Position | None = None
    severity: str = "error"

    @property
    def counts(self) -> bool:
        return self.severity in ("error", "fatal") and not _STYLE.fullmatch(self.code or "")

    def as_problem(self, file: str) -> Problem:
        label = {None: "", "invalid-syntax": "invalid-syntax: "}.get(self.code, f"{self.code} ")
        line, column = (self.location.row, self.location.column) if self.location else (None, None)
        return Problem(label + self.message, file, line, column)


class Ruff(Tool):
    name = "ruff"
    means = "lint"
    unit = "files"
    seconds = 0.1

    def find(self, packages: Packages) -> Iterable[Check]:
        for project in projects_in(packages):
            if (program := checker_of(project, "ruff")) and _files_of(project):
                words = (*program.words, "check", "--no-fix", "--force-exclude")
                yield Check(self.name, project.folder, words, obstacle=program.obstacle)

    def is_affected_by(self, check: Check, path: str) -> bool:
        if path.endswith(SOURCES):
            return is_inside(path, check.folder)
        return path.endswith(".toml") and is_setting_of(check, path)

    def targets(self, check: Check, packages: Packages) -> Sequence[str]:
        return _files_of(project_of(check, packages))

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        call = await trio.to_thread.run_sync(plain_call, check, place)
        present = [target for target in order.targets if os.path.isfile(place.root / target)]
        results = dict.fromkeys(order.targets, Result())
        for start in range(0, len(present), _FILES_PER_CALL):
            files = present[start : start + _FILES_PER_CALL]
            read, diagnostics = await _lint(call, [relative(file, check.folder) for file in files], place, processes)
            for file in {from_root(one, check.folder, place) for one in read}.intersection(files):
                own = [one for one in diagnostics if from_root(one.filename, check.folder, place) == file]
                results[file] = Result(
                    problems=tuple(one.as_problem(file) for one in own if one.counts),
                    read=(file,),
                    cut_short=say("tool.syntax_hides_rest", "a syntax error hides the rest")
                    if any(one.code in _SYNTAX for one in own)
                    else "",
                )
        return results


async def _lint(
    call: Call, files: Sequence[str], place: Place, processes: Processes
) -> tuple[list[str], list[_Diagnostic]]:
    """The files that are not excluded, and what ruff says of them."""

    def with_options(*options: str) -> Call:
        words = (*call.words, "--no-cache", "--no-fix-only", *options, "--", *(f"./{file}" for file in files))
        return Call(words, call.folder, call.variables)

    listed = await processes.run(with_options("--show-files"))
    if listed.status:
        raise listed.crash()
    read = [line for line in listed.lines if line.endswith(SOURCES)]
    if not read:
        return [], []
    with scratch_folder(place) as scratch:
        report = scratch / "ruff.json"
        finished = await processes.run(with_options("--output-format=json", f"--output-file={report}", "--exit-zero"))
        if finished.status:
            raise finished.crash()
        try:
            return read, msgspec.json.decode(report.read_bytes(), type=list[_Diagnostic])
        except (OSError, msgspec.DecodeError):
            raise finished.crash() from None


def _files_of(project: Project) -> list[str]:
    """Without those that an inner project lints, or that the project's own commands all leave out."""
    commands = [words for words in project.commands("ruff(?:-check)?") if words[:1] != ["format"]]
    named = [project.paths_in(words) or ["."] for words in commands] or [["."]]
    linted = {joined(project.folder, path) for paths in named for path in paths}
    own = project.sources_outside(lambda inner: checker_of(inner, "ruff"))
    return [path for path in own if any(is_inside(path, folder) for folder in linted)]
