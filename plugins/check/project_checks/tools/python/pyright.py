"""pyright and basedpyright."""

import os
import re
import shutil
from collections.abc import Iterable, Mapping
from itertools import pairwise
from pathlib import Path
from urllib.parse import unquote

import trio

from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Finished, Processes
from vagus.plugins.check.project_checks.tools.python.calls import python_call
from vagus.plugins.check.project_checks.tools.python.environments import Program, checker_of, environment_of
from vagus.plugins.check.project_checks.tools.python.projects import (
    SOURCES,
    Project,
    is_setting_of,
    projects_in,
)
from vagus.plugins.check.project_checks.tools.running import read_live_code, run_for_output, scratch_folder
from vagus.plugins.check.project_checks.tools.tree_paths import (
    from_root,
    is_read_by,
    rooted,
)
from vagus.plugins.check.shared.output.readers import python_checks
from vagus.plugins.check.shared.packages import Packages
from vagus.plugins.toolkit.source.files import read_source
from vagus.plugins.toolkit.source.stacks import path_of_file_url

#: The wrapper from PyPI would look for newer versions, and fetch one or Node.js itself.
_DOWNLOAD_NOTHING = {
    "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1",
    "PYRIGHT_PYTHON_FORCE_VERSION": "",
    "PYRIGHT_PYTHON_PYLANCE_VERSION": "",
    "PYRIGHT_PYTHON_NODE_VERSION": "",
    "npm_config_offline": "true",
}
_NO_NODE = say("tool.no_node", "needs Node.js, which is not on the PATH")
#: Only with these does it say which files it checked, and which it imported.
_TELL_ALL = ("--stats", "--verbose", "--dependencies")
_CHECKED = re.compile(r"\d+ms: (.+)")
_IMPORTED = re.compile(r" {4}(file://.+)")
_BASELINE = re.compile(r"""(?m)^\s*"?baselineFile"?\s*[:=]\s*["'](.+?)["']""")


class Pyright(Tool):
    name = "pyright"
    means = "types"
    unit = "whole"
    seconds = 10.0

    def find(self, packages: Packages) -> Iterable[Check]:
        for project in projects_in(packages):
            if program := _program_of(project):
                words = (*program.words, *_arguments_of(project))
                depends_on = project.depends_on()
                yield Check(self.name, project.folder, words, depends_on=depends_on, obstacle=program.obstacle)

    def is_affected_by(self, check: Check, path: str) -> bool:
        return is_read_by(check, path) if path.endswith((*SOURCES, "py.typed")) else is_setting_of(check, path)

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        with scratch_folder(place) as scratch:
            finished = await run_for_output(await trio.to_thread.run_sync(_prepare, check, place, scratch), processes)
        return {WHOLE: await trio.to_thread.run_sync(_result_of, finished, check, order, place)}


def _program_of(project: Project) -> Program | None:
    """basedpyright also reads pyright's settings, and installs a program of that name too."""
    names = ("basedpyright", "pyright")
    if project.is_set_up_for("mypy") and not any(map(project.is_set_up_for, names)):
        return None  # it is there for an editor, or for tests
    found = [one for name in names if (one := checker_of(project, name))]
    return min(found, key=lambda program: bool(program.obstacle), default=None)


def _arguments_of(project: Project) -> list[str]:
    commands = [words for words in project.commands("(?:based)?pyright") if "--verifytypes" not in words]
    words = commands[0] if commands else []
    chosen = [value for option, value in pairwise(words) if option in ("-p", "--project")]
    if chosen:
        return ["--project", chosen[0]] if os.path.exists(project.path / chosen[0]) else []
    return [path for path in project.paths_in(words) if path != "."]


def _prepare(check: Check, place: Place, scratch: Path) -> Call:
    call = python_call(check, place, scratch, {})
    (scratch / "nodeenv.py").write_text(f"raise SystemExit({_NO_NODE.text!r})")
    variables = call.variables | _DOWNLOAD_NOTHING
    variables["PYTHONPATH"] += f"{os.pathsep}{scratch}"
    options = list(_TELL_ALL)
    environment = environment_of(place.project, check.folder)
    if environment and (python := environment.find("python")):
        options += ["--pythonpath", python]
    if "basedpyright" in Path(call.words[0]).name and (baseline := _baseline_in(call.folder)).is_file():
        # It takes the errors that were fixed out of this file.
        options += ["--baselinefile", str(shutil.copy(baseline, scratch))]
    return Call((*call.words, *options), call.folder, variables)


def _baseline_in(folder: Path) -> Path:
    named = _BASELINE.search(read_source(folder / "pyrightconfig.json") or read_source(folder / "pyproject.toml") or "")
    return folder / (named[1] if named else ".basedpyright/baseline.json")


def _result_of(finished: Finished, check: Check, order: Order, place: Place) -> Result:
    def paths_of(pattern: re.Pattern[str]) -> set[str]:
        found = {one[1] for one in map(pattern.fullmatch, finished.lines) if one}
        return {os.path.normpath(path_of_file_url(one) if one.startswith("file:") else unquote(one)) for one in found}

    if _NO_NODE.text in finished.lines:
        raise CannotRun(_NO_NODE)
    reading = python_checks.PYRIGHT.read(finished.lines)
    checked = {from_root(path, check.folder, place) for path in paths_of(_CHECKED)}
    if reading is None or reading.count is None or not checked:
        raise finished.crash()
    imported = paths_of(_IMPORTED)
    for path in place.differences:
        if str(place.project.resolve() / path) in imported:
            raise read_live_code(path)
    problems = tuple(rooted(one, check.folder, place) for one in reading.problems)
    return Result(problems, read=tuple(path for path in order.changed if path in checked))
