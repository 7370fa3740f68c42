"""`cargo test`, on a whole workspace."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import trio
from msgspec.structs import replace

from vagus.bus.topics.incidents import Frame
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Processes
from vagus.plugins.check.project_checks.tools.compiled import cargo
from vagus.plugins.check.project_checks.tools.tree_paths import (
    as_in_project,
    from_root,
    is_end_to_end,
    is_inside,
    joined,
    relative,
)
from vagus.plugins.check.shared.output.readers import reading, rust
from vagus.plugins.check.shared.packages import Packages

#: A backtrace has the test's own frame. insta and proptest would write a failure into the tree.
_VARIABLES = {"RUST_BACKTRACE": "1", "RUST_LIB_BACKTRACE": "0", "INSTA_UPDATE": "no"}
_VARIABLES |= {"PROPTEST_DISABLE_FAILURE_PERSISTENCE": "1"}
_INTEGRATION_TEST = re.compile(r"(?:.*/)?tests/(\w[\w-]*)(?:/main)?\.rs")
_TEST_DATA = re.compile(r"(?:^|/)(?:src|tests|test[_-]?data)/")
_PROGRAM = re.compile(r" +(?:Running .*? \((?P<executable>.+)\)|Doc-tests \S+)$")
_NEVER = re.compile(r"(?!)")
_PASSED = re.compile(r"test (.+) \.\.\. ok$")
_DOC_TEST = re.compile(r"(?P<file>.+?\.(?:rs|md)) - ?(?P<item>.*?) ?\(line (?P<line>\d+)\).*")
_OVERFLOW = re.compile(r".*?thread '(.+)'(?: \(\d+\))? has overflowed its stack")
#: Stands before the item in the name of a documentation test.
_DOC = "doc "


class CargoTest(Tool):
    name = "cargo test"
    means = "test"
    unit = "whole"
    seconds = 15.0
    narrows = True

    def find(self, packages: Packages) -> Iterable[Check]:
        for folder in cargo.workspaces_in(packages):
            yield cargo.check_of(self.name, folder, packages, "--no-fail-fast", *_without_end_to_end(folder, packages))

    def is_affected_by(self, check: Check, path: str) -> bool:
        is_data = _TEST_DATA.search(relative(path, check.folder)) is not None and is_inside(path, check.folder)
        return is_data or cargo.is_source_of(check, path)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        built = await cargo.run_cargo(check, place, processes, _narrowing(check, order), **_VARIABLES)
        if built.errors:
            problems = tuple(replace(one, part=one.file) for one in built.errors)
            return {WHOLE: Result(problems, cut_short=cargo.NOT_COMPILED)}
        return {WHOLE: await trio.to_thread.run_sync(_result_of, built, check, place)}


def _without_end_to_end(folder: str, packages: Packages) -> list[str]:
    """Cargo cannot leave a target out, so the others are named."""
    files = [path for path in packages.files if is_inside(path, folder)]
    tests = {found[1]: is_end_to_end(found[0]) for found in map(_INTEGRATION_TEST.fullmatch, files) if found}
    if not any(tests.values()):
        return []
    library = ["--lib"] if any(f"/{path}".endswith("/src/lib.rs") for path in files) else []
    return [*library, "--bins", *(f"--test={name}" for name, is_left_out in tests.items() if not is_left_out)]


def _narrowing(check: Check, order: Order) -> list[str]:
    """A documentation test has its line in its name, so it cannot be asked for."""
    names = sorted({part.partition("::")[2] for part in order.only})
    if not names or any(not name or name.startswith(_DOC) for name in names):
        return []
    return [*([] if "--bins" in check.words else ["--tests"]), "--", "--exact", *names]


def _result_of(built: cargo.Built, check: Check, place: Place) -> Result:
    by_program = {os.path.basename(one.executable): one for one in built.artifacts if one.executable}
    problems: dict[str, Problem] = {}
    passed: list[str] = []
    cut_short: Wording = ""
    for heading, lines in reading.sections(built.finished.lines, _PROGRAM, _NEVER):
        program = _Program(by_program.get(os.path.basename(heading["executable"] or "")), check, place)
        passed += [program.part_of(found[1]) for _, found in reading.matches(_PASSED, lines)]
        problems |= {one.part: one for one in program.failures_in(lines)}
        if _has_failed(lines) and not any(line.startswith("test result: ") for line in lines):
            cut_short = say("tool.tests_crashed", "a crash ended some of the tests")
    if built.finished.status and not problems:
        raise built.finished.crash()
    kept = tuple(part for part in dict.fromkeys(passed) if part not in problems)
    return Result(tuple(problems.values()), kept, cut_short=cut_short)


def _has_failed(lines: Sequence[str]) -> bool:
    return any(line.startswith("error: test failed") for line in lines)


class _Program:
    """One of the programs that cargo builds of tests. Documentation tests have no artifact."""

    def __init__(self, artifact: cargo.Artifact | None, check: Check, place: Place) -> None:
        self._workspace, self._place = check.folder, place
        self._file = from_root(artifact.target.src_path, "", place) if artifact else ""
        self._crate = posixpath.dirname(from_root(artifact.manifest_path, "", place)) if artifact else check.folder

    def part_of(self, test: str) -> str:
        if documented := _DOC_TEST.fullmatch(test):
            return f"{self._found(documented['file'])}::{_DOC}{documented['item']}"
        return f"{self._file}::{test.removesuffix(' - should panic')}"

    def failures_in(self, lines: Sequence[str]) -> Iterator[Problem]:
        failures = rust.failures_in(lines)
        failures |= {found[1]: Problem("stack overflow") for _, found in reading.matches(_OVERFLOW, lines)}
        for test, problem in failures.items():
            if test.endswith(" - should panic"):  # it is also listed under its bare name
                continue
            frames = [replace(frame, file=self._found(frame.file)) for frame in problem.frames]
            if documented := _DOC_TEST.fullmatch(test):
                frames = [one for one in frames if (self._place.root / one.file).is_file()]
                frames.append(Frame(self._found(documented["file"]), int(documented["line"])))
            message = as_in_project(problem.message, self._place)
            yield Problem(message, frames=tuple(frames or [Frame(self._file, 1)]), part=self.part_of(test))
        if _has_failed(lines) and not failures:
            yield Problem(f"the tests of {self._file} ended with an error", self._file, part=self._file)

    def _found(self, path: str) -> str:
        """A panic names a file from the workspace, and a backtrace from the crate."""
        in_the_crate = joined(self._crate, path)
        is_there = not os.path.isabs(path) and (self._place.root / in_the_crate).is_file()
        return in_the_crate if is_there else from_root(path, self._workspace, self._place)
