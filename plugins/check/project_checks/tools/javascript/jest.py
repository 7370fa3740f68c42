"""Jest, also as react-scripts starts it."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec

from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import MOST_BYTES, Processes
from vagus.plugins.check.project_checks.tools.javascript import installed
from vagus.plugins.check.project_checks.tools.javascript.runners import Outcome, Runner, new_report, result_of
from vagus.plugins.check.project_checks.tools.tree_paths import below
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.plugins.toolkit.source.stacks import plain_lines

_OPTIONS = (
    "--ci",
    "--runInBand",
    "--forceExit",
    "--bail=0",
    "--coverage=false",
    "--watchman=false",
    "--passWithNoTests",
    "--reporters=default",
    "--testResultsProcessor=",
    "--testLocationInResults",
    "--json",
)
_NOT_LOADED = "Test suite failed to run"
#: A person's run would write the snapshot, and pass.
_NEW_SNAPSHOT = "New snapshot was not written"


class _Location(msgspec.Struct):
    line: int


class _Test(msgspec.Struct, rename="camel"):
    ancestor_titles: list[str]
    title: str
    status: str
    failure_messages: list[str] | None = None
    location: _Location | None = None


class _File(msgspec.Struct, rename="camel"):
    name: str
    assertion_results: list[_Test]
    message: str = ""


class _Report(msgspec.Struct, rename="camel"):
    test_results: list[_File]


class Jest(Runner):
    name = "jest"
    seconds = 5.0

    async def examine(
        self, check: Check, files: Sequence[str], place: Place, processes: Processes
    ) -> Mapping[str, Result]:
        program, report = installed.program_of(check, place, check.words[1]), new_report(place)
        outputs = (f"--outputFile={report}", f"--cacheDirectory={place.cache / 'jest'}")
        paths = [place.root.resolve() / file for file in files]
        words = (*installed.TIDY, program, *check.words[2:], *_OPTIONS, *outputs, "--runTestsByPath", *paths)
        finished = await processes.run(installed.node_call(check, place, words, VAGUS_CACHE=str(place.cache)))
        if not (data := read_bytes(report, MOST_BYTES)):
            raise finished.crash()
        outcomes: dict[str, list[Outcome]] = {}
        for file in installed.decoded(data, _Report).test_results:  # each of its projects may run a file
            outcomes.setdefault(below(file.name, place.root), []).extend(_outcomes(file))
        return {file: result_of(file, outcomes[file], check, place) for file in files if file in outcomes}


def _outcomes(file: _File) -> Iterator[Outcome]:
    if _NOT_LOADED in file.message:
        yield Outcome(error=file.message.partition(_NOT_LOADED)[2])
    for test in file.assertion_results:
        name = " › ".join([*test.ancestor_titles, test.title])
        errors = [one for one in test.failure_messages or () if _NEW_SNAPSHOT not in "".join(plain_lines(one))]
        if test.status == "passed":
            yield Outcome(name)
        elif test.status == "failed" and errors:
            # Jest prints a matcher's message without the name of its class.
            error = errors[0].removeprefix("Error: ")
            yield Outcome(name, error, test.location.line if test.location else None)
