"""Checks that passed and then failed, in output that only counts the failures. No incident can stand for those."""

from vagus.bus.topics.briefing import Note
from vagus.bus.topics.problems import ProblemsReported
from vagus.plugins.command_output.reports import WHOLE_COMMAND

#: Stands for any run, after one that covered the whole project.
_ANY_RUN = ""


class UnlistedFailures:
    """One conversation's."""

    def __init__(self) -> None:
        #: By tool, the runs that have passed since it last listed a failure.
        self._passed: dict[str, set[str]] = {}
        #: By tool, the last run, if it is such a failure.
        self._failing: dict[str, str] = {}

    def take(self, report: ProblemsReported) -> None:
        tool = report.source
        if tool == WHOLE_COMMAND:
            self._failing = {other: run for other, run in self._failing.items() if run != report.run}
            return
        self._failing.pop(tool, None)
        passed = self._passed.setdefault(tool, set())
        if report.problems:
            passed.clear()
        elif report.unlisted and passed & {report.run, _ANY_RUN}:
            self._failing[tool] = report.run
        elif report.complete:
            passed.add(_ANY_RUN if report.scope is None else report.run)

    def notes(self) -> tuple[Note, ...]:
        said = "passed earlier in this conversation, but its last run failed, in a part of the output that was cut off."
        return tuple(
            Note(f"hold unlisted {tool}", f"{tool} {said}", "command", 20, hold=True) for tool in self._failing
        )
