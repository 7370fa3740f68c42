"""Vitest, with a reporter of vagus's: its own JSON lacks unhandled errors, and the stacks of files that do not load."""

from collections.abc import Mapping, Sequence

import msgspec
import trio

from vagus import Value
from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import MOST_BYTES, CannotRun, Processes
from vagus.plugins.check.project_checks.tools.javascript import builds, installed
from vagus.plugins.check.project_checks.tools.javascript.runners import Outcome, Runner, new_report, result_of
from vagus.plugins.check.project_checks.tools.tree_paths import below
from vagus.plugins.toolkit.source.files import read_bytes

_OPTIONS = (
    "--no-cache",
    "--no-file-parallelism",
    "--coverage.enabled=false",
    "--typecheck.enabled=false",
    "--passWithNoTests",
    "--allowOnly",
    "--bail=0",
    "--silent=true",
    # It maps each error's stack to the source as it prints it.
    "--reporter=default",
    f"--reporter={(installed.SCRIPTS / 'vitest_reporter.mjs').as_posix()}",
)


class _Report(Value):
    files: dict[str, list[Outcome]]
    failure: str = ""
    #: Of the outdated builds, those with a file whose source could not be found.
    builds_read: tuple[builds.Build, ...] = ()


class Vitest(Runner):
    name = "vitest"
    seconds = 5.0
    replaces_builds = True

    async def examine(
        self, check: Check, files: Sequence[str], place: Place, processes: Processes
    ) -> Mapping[str, Result]:
        program, report = installed.program_of(check, place, self.name), new_report(place)
        paths = [(place.root.resolve() / file).as_posix() for file in files]
        # It would be in node_modules. Earlier versions refuse the option.
        no_module_cache = ["--fsModuleCache=false"] if installed.major_version(check, place, self.name) >= 5 else []
        words = (*installed.TIDY, program, *check.words[2:], *_OPTIONS, *no_module_cache, *paths)
        outdated = await trio.to_thread.run_sync(builds.outdated_builds, check, place)
        roots = {"root": str(place.root.resolve()), "project": str(place.project.resolve())}
        given = msgspec.json.encode({**roots, "builds": outdated}).decode()
        call = installed.node_call(check, place, words, VAGUS_CACHE=str(place.cache), VAGUS_OUTDATED=given)
        finished = await processes.run(call)
        if not (data := read_bytes(report, MOST_BYTES)):
            raise finished.crash()
        found = installed.decoded(data, _Report)
        if found.failure:
            raise CannotRun(found.failure)
        if finished.status and not found.files:
            raise finished.crash()
        if finished.status and found.builds_read:
            raise found.builds_read[0].obstacle()
        outcomes = {below(path, place.root): file for path, file in found.files.items()}
        return {file: result_of(file, outcomes[file], check, place) for file in files if file in outcomes}
