"""mypy, on the files that the project itself checks."""

import contextlib
import os
import re
import shutil
import time
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from pathlib import Path

import trio

from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, Finished, Processes
from vagus.plugins.check.project_checks.tools.python.calls import python_call
from vagus.plugins.check.project_checks.tools.python.environments import checker_of, environment_of
from vagus.plugins.check.project_checks.tools.python.projects import (
    SOURCES,
    Project,
    is_setting_of,
    projects_in,
)
from vagus.plugins.check.project_checks.tools.python.settings import settings_of
from vagus.plugins.check.project_checks.tools.running import read_live_code, run_for_output, scratch_folder
from vagus.plugins.check.project_checks.tools.tree_paths import (
    from_root,
    is_inside,
    is_read_by,
    is_sample,
    rooted,
)
from vagus.plugins.check.shared.output.readers import python_checks
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.stacks import is_library_path

#: Of the options in a project's command, those that decide what is an error. Others could write or install.
_SWITCH = re.compile(
    r"--(?:no-)?(?:strict|(?:dis)?allow-|warn-|check-untyped|ignore-missing|implicit-|explicit-package|namespace-"
    r"|extra-checks|local-partial|scripts-are)[a-z-]*"
)
_CHOOSING = ("-p", "--package", "-m", "--module")
_WITH_A_VALUE = {*_CHOOSING, "--config-file", "--config", "--exclude", "--python-version", "--platform"}
_WITH_A_VALUE |= {"--follow-imports", "--disable-error-code", "--enable-error-code"}
_PLAIN = ("--no-pretty", "--no-color-output", "--error-summary", "--no-install-types", "--interactive")
_NOT_THE_PRODUCT = {"tests", "test", "docs", "scripts", "setup.py", "conftest.py", "noxfile.py"}
_SOURCE = re.compile(r"""LOG:  Found source: +BuildSource\(path=['"](.+?)['"], module""")
_LOADED = re.compile(r"LOG:  (?:Parsing (.+) \([\w.]+\)|Metadata fresh for [\w.]+: file (.+))$")


class Mypy(Tool):
    name = "mypy"
    means = "types"
    unit = "whole"
    seconds = 2.0

    def find(self, packages: Packages) -> Iterable[Check]:
        for project in projects_in(packages):
            program = checker_of(project, "mypy")
            if program and (arguments := _arguments_of(project)) is not None:
                words = (*program.words, *arguments)
                yield Check(
                    self.name, project.folder, words, depends_on=project.depends_on(), obstacle=program.obstacle
                )

    def is_affected_by(self, check: Check, path: str) -> bool:
        return is_read_by(check, path) if path.endswith((*SOURCES, "py.typed")) else is_setting_of(check, path)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        with scratch_folder(place) as scratch:
            call = await trio.to_thread.run_sync(_prepare, check, order, place, scratch)
            finished = await run_for_output(call, processes)
        return {WHOLE: await trio.to_thread.run_sync(_result_of, finished, check, order, place)}


def _arguments_of(project: Project) -> list[str] | None:
    """None if there is nothing to check. An inner project that has its own mypy is left to that."""
    commands = [_understood(words, project) for words in project.commands("mypy")]
    if {"files", "packages", "modules"} & set(project.settings("mypy") or ()):
        return commands[0][0] if commands else []
    sources = [project.inside(path) for path in project.sources_outside(lambda inner: checker_of(inner, "mypy"))]
    for options, chosen in commands:
        if chosen and chosen[0] not in _CHOOSING:
            chosen = [one for one in chosen if any(is_inside(path, one) for path in sources)]
        if chosen:
            return options + chosen
    own = _packages_among(sources)
    return [*(commands[0][0] if commands else []), *own] if own else None


def _understood(words: list[str], project: Project) -> tuple[list[str], list[str]]:
    """A command's options, and the words that choose its files."""
    words = [part for word in words for part in (word.split("=", 1) if word.startswith("--") else [word])]
    options = [word for word in words if _SWITCH.fullmatch(word)]
    packages: list[str] = []
    for option, value in pairwise(words):
        if option in _WITH_A_VALUE and not re.search(r"\$[({\w]|\{\w", value):
            (packages if option in _CHOOSING else options).extend([option, value])
    bare = [word for before, word in pairwise(["", *words]) if before not in _WITH_A_VALUE]
    return options, packages or project.paths_in(bare)


def _packages_among(own: list[str]) -> list[str]:
    """Or else the modules at the top."""
    if any(path.startswith("src/") for path in own):
        return ["src"]
    packages = [path.removesuffix("/__init__.py") for path in own if path.endswith("/__init__.py")]
    outermost = [one for one in packages if not any(one.startswith(f"{other}/") for other in packages)]
    for found in (outermost, [path for path in own if "/" not in path]):
        if chosen := [one for one in found if _NOT_THE_PRODUCT.isdisjoint(one.split("/")) and not is_sample(one)]:
            return [f"./{one}" if one.startswith(("-", "@")) else one for one in chosen]
    return []


def _prepare(check: Check, order: Order, place: Place, scratch: Path) -> Call:
    cache = place.cache / "mypy"
    if place.project_cache and not cache.exists():
        with contextlib.suppress(OSError):
            shutil.copytree(place.project_cache / "mypy", scratch / "mypy")
            (scratch / "mypy").rename(cache)
    if not place.is_copy:
        _let_the_second_pass(order, place)
    call = python_call(check, place, scratch, {})
    # Only its log says which files it read.
    options = [*_PLAIN, "--verbose", f"--cache-dir={cache}", *_reports_into(scratch, call.folder)]
    environment = environment_of(place.project, check.folder)
    if environment and not environment.find("mypy") and (python := environment.find("python")):
        options.append(f"--python-executable={python}")
    return Call((*call.words, *options), call.folder, call.variables)


def _let_the_second_pass(order: Order, place: Place) -> None:
    """mypy would miss a further edit in the second of the last one, if it kept the file's size."""
    for path in order.changed:
        with contextlib.suppress(OSError):
            left = int((place.root / path).stat().st_mtime) + 1 - time.time()
            if 0 < left <= 1:
                time.sleep(left)


def _reports_into(scratch: Path, folder: Path) -> Iterator[str]:
    for key in settings_of("mypy", folder) or ():
        if key == "junit_xml" or key.endswith("_report"):
            yield f"--{key.replace('_', '-')}={scratch / key}"


def _result_of(finished: Finished, check: Check, order: Order, place: Place) -> Result:
    said = Finished(finished.status, [line for line in finished.lines if not line.startswith("LOG:")])
    reading = python_checks.MYPY.read(said.lines)
    if reading is None or reading.count is None:
        raise said.crash()
    found = (rooted(one, check.folder, place) for one in reading.problems)
    problems = tuple(one for one in found if not is_library_path(one.file))
    if reading.is_partial and not problems:
        raise said.crash()
    loaded = {os.path.normpath(one[1] or one[2]) for one in map(_LOADED.match, finished.lines) if one}
    for path in place.differences:
        if str(place.project / path) in loaded:
            raise read_live_code(path)
    if reading.is_partial:
        return Result(problems, cut_short=say("tool.error_stops_rest", "an error kept it from checking the rest"))
    sources = {from_root(one[1], check.folder, place) for one in map(_SOURCE.match, finished.lines) if one}
    return Result(problems, read=tuple(path for path in order.changed if path in sources))
