"""node:test. Each file is run by itself, as ``node --test`` would run it, since that takes names for glob patterns."""

import re
from collections.abc import Mapping, Sequence

from vagus.plugins.check.project_checks.checks import Check, Place, Result
from vagus.plugins.check.project_checks.processes import MOST_BYTES, Finished, Processes
from vagus.plugins.check.project_checks.tools.javascript import installed
from vagus.plugins.check.project_checks.tools.javascript.runners import Outcome, Runner, new_report, result_of
from vagus.plugins.toolkit.source.files import read_bytes

_REPORTER = f"--test-reporter={(installed.SCRIPTS / 'node_reporter.mjs').as_uri()}"
_CRASHED = re.compile(r"Node\.js v\d")
_CRASH_LINES = 60
_MISSING = re.compile(r"Cannot find (?:module|package) '([^']+)'|No such built-in module")
_FAILURE = re.compile(r"(?i)[✗✖×❌]|\bnot ok\b|\bfail")


class NodeTest(Runner):
    name = "node:test"
    seconds = 2.0

    async def examine(
        self, check: Check, files: Sequence[str], place: Place, processes: Processes
    ) -> Mapping[str, Result]:
        results = {}
        for file in files:
            report = new_report(place)
            words = (*check.words[1:-1], _REPORTER, f"--test-reporter-destination={report}", place.root / file)
            finished = await processes.run(installed.node_call(check, place, words))
            lines = (read_bytes(report, MOST_BYTES) or b"").splitlines()
            outcomes = [installed.decoded(line, Outcome) for line in lines]
            if finished.status and all(one.error is None for one in outcomes):
                outcomes.append(Outcome(error=_failure_of_file(finished, check)))
            elif not report.exists():  # a script without node:test, whose status is its verdict
                outcomes.append(Outcome())
            results[file] = result_of(file, outcomes, check, place)
        return results


def _failure_of_file(finished: Finished, check: Check) -> str:
    """Raises `CannotRun` if Node itself, or a package that its options name, is at fault."""
    last = finished.lines[-_CRASH_LINES:]
    missing = next(filter(None, map(_MISSING.search, last)), None)
    if finished.status != 1 or (missing and (missing[1] or "") in " ".join(check.words)):
        raise finished.crash()
    if any(map(_CRASHED.match, last)):
        return "\n".join(last)
    return next(filter(_FAILURE.search, finished.lines), "It ended with status 1")
