"""What a run that no longer shows a problem proves about it. No I/O."""

from collections.abc import Sequence

from vagus import Value
from vagus.bus.topics.changes import Change, Hunk
from vagus.bus.topics.findings import Place
from vagus.bus.topics.incidents import Outcome
from vagus.bus.topics.probes import Coverage, Observation
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.app_check.history import Tracked
from vagus.plugins.check.shared.diff_words import sides_of
from vagus.plugins.check.shared.evidence import has_run, is_within


class Proof(Value):
    outcome: Outcome
    #: A clause, such as ``total() ran again``.
    how: Wording


NOT_REACHED = Proof("not_reached", say("proof.not_reached", "the code that failed no longer runs"))
_SAME_STEPS = Proof("verified", say("proof.same_steps", "the same steps ran again"))
NOT_IN_THE_BASE = Proof("not_recurred", say("proof.not_in_base", "the base does not have it"))
OTHER_DATA = Proof("not_recurred", say("proof.other_data", "no code changed, but the data that it read did"))
TEST_PASSES = Proof("verified", say("proof.test_passes", "the test passes"))
NO_LONGER_REPORTED = Proof("verified", say("proof.not_reported", "no longer reports it"))


def absent_from(runs: int) -> Proof:
    return Proof("not_recurred", say("proof.absent", "it has not shown in {0} runs", runs))


def proof_of(tracked: Tracked, after: Observation, changes: Sequence[Change]) -> Proof:
    """`changes` are those since the run that last showed the problem."""
    place = tracked.place
    change = next((one for one in changes if place and one.path == place.file), None)
    if change and change.kind == "deleted":
        return Proof("verified", say("proof.gone", "{0} is gone", change.path))
    if tracked.kind == "compile":
        is_left_out = tracked.was_watched and change is None and _coverage_of(place, after) is None
        return NOT_REACHED if is_left_out else Proof("verified", say("proof.compiles", "it compiles"))
    if tracked.kind == "display":  # its place is a guess, and what was compared is the proof
        return Proof("verified", say("proof.not_shown", "it no longer shows the fault"))
    if tracked.route in after.routes:
        return Proof("verified", say("proof.answered", "{0} was answered", tracked.route))
    if tracked.route and tracked.kind == "server":
        return NOT_REACHED
    if tracked.step and tracked.step not in (step.key for step in after.steps):
        return NOT_REACHED
    if place is None or not tracked.was_watched:
        return _SAME_STEPS
    covered = _coverage_of(place, after)
    if covered is None:
        return NOT_REACHED
    if covered.loaded_only or (change and not change.hunks):
        return Proof(
            "not_recurred", say("proof.loaded", "{0} was loaded, though what ran of it is not known", place.file)
        )
    return _by_lines(place, covered, change.hunks if change else (), has_moved=_has_moved(place, changes))


def has_passed_the_line(tracked: Tracked, after: Observation, changes: Sequence[Change]) -> bool:
    """Whether a run that was stopped on its way got past the very line that had failed."""
    place, covered = tracked.place, _coverage_of(tracked.place, after)
    if place is None or covered is None or not covered.ran:
        return False
    hunks = next((change.hunks for change in changes if change.path == place.file), ())
    return any(has_run(covered, line) for line in _lines_now(place.line, place.line, hunks))


def _coverage_of(place: Place | None, after: Observation) -> Coverage | None:
    return next((one for one in after.coverage if place and one.file == place.file and not one.inferred), None)


def _has_moved(place: Place, changes: Sequence[Change]) -> bool:
    return any(line.strip() == place.code for change in changes for line in sides_of(change)[1])


def _by_lines(place: Place, covered: Coverage, hunks: Sequence[Hunk], *, has_moved: bool) -> Proof:
    """A fix may skip the line that failed, as a guard does, so it is enough that its function ran."""
    if not (covered.ran or covered.skipped):
        return _SAME_STEPS
    name = f"{place.function}()" if place.function else say("proof.failed_code", "the code that failed")
    # A function's first and last lines run when it is declared.
    body = _lines_now(place.first_line, place.last_line, hunks)[1:-1] if place.first_line else ()
    lines = {*body, *_lines_now(place.line, place.line, hunks)}
    if not lines:
        return (
            Proof("verified", say("proof.gone", "{0} is gone", name)) if covered.ran and not has_moved else NOT_REACHED
        )
    has_run_again = any(has_run(covered, line) for line in lines)
    if not place.first_line:  # at the top level, a line may also declare a handler that has not run
        has_run_again |= any(is_within(line, covered.ran) for line in lines)
    return Proof("verified", say("proof.ran_again", "{0} ran again", name)) if has_run_again else NOT_REACHED


def _lines_now(first: int, last: int, hunks: Sequence[Hunk]) -> range:
    """Where some lines of the older text are in the newer one, with whatever replaced them or came between them."""
    return range(_moved(first, hunks, to_end=False), _moved(last, hunks, to_end=True) + 1)


def _moved(line: int, hunks: Sequence[Hunk], *, to_end: bool) -> int:
    shift = 0
    for hunk in hunks:
        if line < hunk.old_start:
            break
        if line < hunk.old_start + hunk.old_count:
            return hunk.new_start + hunk.new_count - 1 if to_end else hunk.new_start
        shift += hunk.new_count - hunk.old_count
    return line + shift
