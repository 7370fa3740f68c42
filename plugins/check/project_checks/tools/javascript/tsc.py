"""tsc, tsgo and vue-tsc. A TypeScript that has a JavaScript API is kept warm, and any other is run as a program."""

import os
import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import msgspec
import trio
from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import WHOLE, Check, Order, Place, Result, Tool
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Finished, Processes
from vagus.plugins.check.project_checks.tools.javascript import builds, installed, workspace
from vagus.plugins.check.project_checks.tools.javascript.ts_projects import COMPILERS, type_checks
from vagus.plugins.check.project_checks.tools.javascript.tsconfig import JAVASCRIPT, TYPESCRIPT, Config, with_references
from vagus.plugins.check.project_checks.tools.tree_paths import below, is_inside, joined
from vagus.plugins.check.shared.output.readers.javascript_checks import TSC_ERROR
from vagus.plugins.check.shared.output.readers.reading import diagnostics
from vagus.plugins.check.shared.packages import Packages

_SETTINGS = re.compile(r"(?:^|/)[jt]sconfig[^/]*\.json$")
_SYNTAX_ERROR = say("tool.syntax_stops_types", "a syntax error kept it from checking types")
#: The parser's codes. The checker has some below 2000 too, so this may also match a run that was complete.
_SYNTAX_CODE = re.compile(r"TS(?:1[01]\d\d|138[12]|143[4-9]|1472|1700[28]|1701[45]|2657):")
_UNPLACED_ERROR = re.compile(r"error (TS\d+: .*)")
_NOT_BUILT, _NOT_FOUND = "TS6305:", "TS2307:"


class _Answer(Value):
    problems: tuple[Problem, ...] = ()
    read: tuple[str, ...] = ()
    outputs_read: tuple[str, ...] = ()
    has_syntax_error: bool = False
    #: Why there is no verdict.
    failure: str = ""


class Tsc(Tool):
    name = "tsc"
    means = "types"
    unit = "whole"
    seconds = 3.0

    def find(self, packages: Packages) -> Iterable[Check]:
        return [check for check in type_checks(packages) if check.tool == self.name]

    def is_affected_by(self, check: Check, path: str) -> bool:
        is_code = path.endswith((*TYPESCRIPT, *JAVASCRIPT, ".json", ".lock", "lock.yaml"))
        return bool(_SETTINGS.search(path)) or (is_code and workspace.is_read_or_installs(check, path))

    async def run(self, check: Check, order: Order, place: Place, processes: Processes) -> Mapping[str, Result]:
        package = installed.required_folder(check, place, COMPILERS[check.words[1]])
        library = package / "lib/typescript.js"
        if await trio.Path(library).is_file():
            return {WHOLE: await _ask_warm(library, check, order, place, processes)}
        return {WHOLE: await _run_program(check, order, place, processes)}


class VueTsc(Tsc):
    name = "vue-tsc"
    seconds = 10.0


def _config_of(check: Check) -> str:
    return joined(check.folder, check.words[3])


async def _ask_warm(library: Path, check: Check, order: Order, place: Place, processes: Processes) -> Result:
    """One process serves all the checks that share a TypeScript, and the copies too."""
    outdated = await trio.to_thread.run_sync(builds.outdated_builds, check, place)
    request = {
        "project": str(await trio.Path(place.project).resolve()),
        "copy": str(place.root),
        "differences": place.differences if place.is_copy else (),
        "config": _config_of(check),
        "options": check.words[4:],
        "changed": order.changed,
        "outputs": [build.output for build in outdated],
        "installedAt": installed.installed_at(check, place),
    }
    version = str((await trio.Path(library).stat()).st_mtime_ns)
    call = Call(("node", str(installed.SCRIPTS / "tsc.cjs"), str(library), version), place.project, check.variables)
    answer = installed.decoded(await processes.ask(call, msgspec.json.encode(request)), _Answer)
    if answer.failure:
        raise CannotRun(answer.failure)
    for build in outdated:
        if answer.problems and build.output in answer.outputs_read:
            raise build.obstacle()
    problems = tuple(replace(one, file=below(one.file, place.project)) for one in answer.problems)
    return Result(problems, read=answer.read, cut_short=_SYNTAX_ERROR if answer.has_syntax_error else "")


async def _run_program(check: Check, order: Order, place: Place, processes: Processes) -> Result:
    program = installed.program_of(check, place, COMPILERS[check.words[1]])
    build_info = place.cache / "tsconfig.tsbuildinfo"
    options = ("--incremental", "--tsBuildInfoFile", build_info, "--pretty", "false", "--listFiles")
    finished = await processes.run(installed.node_call(check, place, (program, *check.words[2:], *options)))
    return await trio.to_thread.run_sync(_read_output, finished, check, order, place)


def _read_output(finished: Finished, check: Check, order: Order, place: Place) -> Result:
    listed = {below(line, place.root) for line in finished.lines if os.path.isabs(line)}
    problems = [as_in_project(one, check, place) for one in diagnostics(TSC_ERROR, finished.lines)]
    of_settings = [found[1] for found in map(_UNPLACED_ERROR.match, finished.lines) if found]
    of_settings += [one.message for one in problems if _SETTINGS.search(one.file) or one.file == _config_of(check)]
    if of_settings:
        raise CannotRun(say("tool.bad_settings", "cannot use its settings: {0}", of_settings[0]))
    if not listed or (finished.status and not problems):
        raise finished.crash()
    if unbuilt := next((one for one in problems if one.message.startswith(_NOT_BUILT)), None):
        raise CannotRun(say("tool.unbuilt_reference", "needs a referenced project to be built: {0}", unbuilt.message))
    references = with_references(place.root, _config_of(check))[1:]
    for build in builds.outdated_builds(check, place) if problems else ():
        is_of_reference = any(one.output == build.output for one in references)
        if not is_of_reference and any(is_inside(path, build.output) for path in listed):
            raise build.obstacle()
    for reference in references:
        if _is_output_misleading(reference, place, listed, problems):
            raise CannotRun(
                say(
                    "tool.stale_reference",
                    "reads what {0} builds, which is missing or older than its sources",
                    reference.path,
                )
            )
    is_cut = any(_SYNTAX_CODE.match(one.message) for one in problems)
    read = tuple(path for path in order.changed if path in listed)
    return Result(tuple(problems), read=read, cut_short=_SYNTAX_ERROR if is_cut else "")


def as_in_project(problem: Problem, check: Check, place: Place) -> Problem:
    """With its file from the root, and a message that is the same in a copy."""
    message = problem.message.replace(place.root.resolve().as_posix(), place.project.resolve().as_posix())
    file = below(place.root / check.folder / problem.file, place.root)
    return replace(problem, message=message, file=file)


def _is_output_misleading(reference: Config, place: Place, listed: set[str], problems: Sequence[Problem]) -> bool:
    """As a program, the compiler reads a referenced project's declarations, and never its sources."""
    if reference.output is None:
        return False
    output = place.project / reference.output
    if not output.is_dir():
        return any(one.message.startswith(_NOT_FOUND) for one in problems)
    if not any(is_inside(below(path, place.project), reference.output) for path in listed):
        return False
    if reference.sources_among(place.differences) & set(place.differences):
        return True  # it was built from the project's files, and not from the copy's
    home = place.project / posixpath.dirname(reference.path)
    built_at = max([builds.last_change_in(output), *map(builds.changed_at, home.glob("*.tsbuildinfo"))])
    sources = [place.project / path for path in reference.sources_among(Packages(place.project).files)]
    return any(builds.changed_at(source) > built_at for source in sources)
