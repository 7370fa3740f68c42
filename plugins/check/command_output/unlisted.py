"""Checks that passed and then failed, in output that only counts the failures. No incident can stand for those."""

from collections.abc import Sequence

from vagus import Value
from vagus.bus.topics.briefing import Note
from vagus.bus.topics.changes import Change
from vagus.bus.topics.problems import ProblemsReported
from vagus.plugins.check.command_output.reports import WHOLE_COMMAND
from vagus.plugins.check.shared import authorship
from vagus.plugins.toolkit.repository.own_code import role_of

#: Stands for any run, after one that covered the whole project.
_ANY_RUN = ""


class Failure(Value):
    tool: str
    run: str
    passed_at: float
    failed_at: float
    #: The files that hold the run's own output.
    outputs: tuple[str, ...]


class UnlistedFailures:
    """One conversation's."""

    def __init__(self) -> None:
        #: By tool, when each run passed, since it last listed a failure.
        self._passed: dict[str, dict[str, float]] = {}
        #: By tool, the last run, if it is such a failure.
        self.failing: dict[str, Failure] = {}

    def take(self, report: ProblemsReported, now: float) -> None:
        tool = report.source
        if tool == WHOLE_COMMAND:
            self.failing = {other: one for other, one in self.failing.items() if one.run != report.run}
            return
        earlier = self.failing.pop(tool, None)
        passed = self._passed.setdefault(tool, {})
        passed_at = max(passed.get(report.run, 0), passed.get(_ANY_RUN, 0))
        if report.problems:
            passed.clear()
        elif report.unlisted and passed_at:
            self.failing[tool] = Failure(
                tool, report.run, passed_at, earlier.failed_at if earlier else now, report.outputs
            )
        elif report.complete:
            passed[_ANY_RUN if report.scope is None else report.run] = now


def hold_for(failure: Failure, conversation: str, changes: Sequence[Change]) -> Note | None:
    """`changes` came between the pass and the failure. Nothing says where it failed, so they must be one author's."""
    changes = [one for one in changes if one.path not in failure.outputs and role_of(one.path) != "doc"]
    own = [one for one in changes if conversation in one.conversations]
    if not own or authorship.by_others(changes, conversation):
        return None
    text = (
        f"{failure.tool} passed earlier in this conversation, but its last run failed,"
        " in a part of the output that was cut off."
    )
    if authorship.rests_on_timing(own):
        text += " Files changed in between while a command of yours ran. Only that timing ties them to you."
    return Note(f"hold unlisted {failure.tool}", text, "command", 20, hold=True)
