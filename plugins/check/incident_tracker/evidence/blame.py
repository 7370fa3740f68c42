"""Which of the changes between a good run and a bad one are blamed, and whose they are. No I/O."""

from collections.abc import Sequence

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.plugins.check.incident_tracker.cases import Window
from vagus.plugins.check.shared.authorship import is_handwritten_code
from vagus.plugins.check.shared.evidence import Evidence, Fault, points_to, weigh
from vagus.plugins.check.shared.files import is_others_data, kind_of, without_checkouts


class Suspect(Value):
    """One author's part of a change to one file."""

    change: Change
    evidence: Evidence

    @property
    def weight(self) -> Evidence:
        """That code ran says little against code which could not be watched."""
        return max(self.evidence, Evidence.RAN)


def by_author(change: Change, parts: Sequence[Change]) -> list[Change]:
    """Split a change with several authors. `parts` are those of its conversations, and the rest is a person's."""
    theirs = {line for part in parts for line in part.lines}
    their_diff = {line for part in parts for line in part.diff.split("\n")}
    lines = tuple(line for line in change.lines if line not in theirs)
    diff = "\n".join(line for line in change.diff.split("\n") if line not in their_diff)
    rest = replace(change, lines=lines, diff=diff, agent=None, conversation=None, conversations=(), attribution=None)
    return [*parts, rest] if lines else list(parts)


def suspects(fault: Fault, window: Window, changes: Sequence[Change]) -> list[Suspect]:
    """All that may be the cause, the likeliest first. Each of `changes` has one author."""
    changes = [one for one in changes if window.loaded is None or one.first_time <= window.loaded]
    changes = [one for one in changes if one.path not in window.outputs]
    if window.until is None:
        changes = without_checkouts(changes)
    has_other_data = any(map(is_others_data, changes))
    found = [Suspect(change, weigh(change, fault)) for change in changes]
    found = [one for one in found if _is_enough(one, fault, window, has_other_data=has_other_data)]
    return sorted(found, key=lambda one: (-one.evidence, not points_to(fault, one.change.path), -one.change.time))


def likeliest(found: Sequence[Suspect], fault: Fault) -> list[Suspect]:
    """Those that are named as the cause."""
    strongest = [one for one in found if one.evidence == found[0].evidence]
    return [one for one in strongest if points_to(fault, one.change.path)] or strongest


def against(found: Sequence[Suspect], conversation: str) -> list[Change]:
    """The conversation's changes that explain a problem better than any of anybody else's does."""
    others = [one for one in found if one.change.conversation != conversation and _is_a_rival(one)]
    to_beat = max((one.weight for one in others), default=Evidence.CLEARED)
    own = [one for one in found if one.change.conversation == conversation and one.weight > to_beat]
    return [one.change for one in own if one.weight == own[0].weight]


def _is_enough(suspect: Suspect, fault: Fault, window: Window, *, has_other_data: bool) -> bool:
    path = suspect.change.path
    if suspect.evidence.is_direct:
        return True
    if suspect.evidence <= Evidence.WORDING or (window.direct_only and not points_to(fault, path)):
        return False
    if suspect.evidence == Evidence.POSSIBLE and suspect.change.revision <= window.untouched_until:
        return False
    # Other data explain a failure as well as code that merely ran. A server's code may be what changed that data.
    is_watched = any(covered.file == path and not covered.inferred for covered in fault.coverage)
    if window.other_inputs and is_watched:
        return False
    return kind_of(path) == "data" or not has_other_data or suspect.evidence > Evidence.RAN


def _is_a_rival(suspect: Suspect) -> bool:
    """Dev servers and builds write files in answer to an edit, and those explain nothing by themselves."""
    change = suspect.change
    if suspect.evidence > Evidence.MENTIONED or change.conversation:
        return True
    return change.kind != "added" and bool(change.diff) and is_handwritten_code(change.path)
