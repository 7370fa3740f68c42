"""Which incidents hold a stop. One false alarm costs more than ten silences."""

from collections.abc import Sequence

from vagus.bus.topics.changes import Change
from vagus.plugins.incident_tracker.blame import is_blamed, is_pointed_to, wrote_a_failing_line
from vagus.plugins.incident_tracker.cases import Case

#: These are faults whatever the person did, so they hold even if no check could try them again.
_FAULTS = ("runtime", "unhandled_rejection", "render", "compile", "server")
#: A server says these of the user or of what was typed, and not of the app's code.
_REFUSALS = (401, 402, 403, 409, 422, 429)


def may_hold(case: Case, conversation: str) -> bool:
    """What can be told without asking what changed."""
    one = case.incident
    if not case.is_active or one.noise or one.baseline or one.kind == "finding":
        return False
    if one.kind == "command":
        return conversation in case.failed_in
    if conversation not in case.conversations:
        return False
    if one.confirmed is not None:
        return one.confirmed and case.status not in _REFUSALS
    return not (case.hot_only or case.logged) and (one.kind in _FAULTS or (case.status or 0) >= 500)


def for_command(case: Case, conversation: str, own: Sequence[Change]) -> bool:
    """`own` is what the conversation changed."""
    is_in_an_own_line = not case.line_is_gone and any(wrote_a_failing_line(case, change) for change in own)
    return case.failed_in[conversation] or is_in_an_own_line


def is_superseded(case: Case, later: Sequence[Change], checked_at: float) -> bool:
    """A server said it of a half-made change, with no route by which to try it again, and the app has since passed."""
    is_only_a_servers = not (case.met or case.reproduction or case.routes)
    return is_only_a_servers and any(change.time < checked_at for change in later)


def for_the_app(
    case: Case, conversation: str, blamed: Sequence[Change], own: Sequence[Change], later: Sequence[Change]
) -> bool:
    """`own` is what stands of the conversation's changes, and `later` is what changed since the incident was seen."""
    suspects = {change.path for change in blamed}
    since = [change.path for change in later if not is_blamed(case, change)]
    if any(path in suspects or is_pointed_to(case, path) for path in since):
        return False  # that may have fixed it, and nothing has run since
    guilty = {change.path for change in blamed if conversation in change.conversations}
    ours = [change for change in own if change.path in guilty]
    if any(wrote_a_failing_line(case, change) and change.conversation != conversation for change in blamed):
        # Somebody else wrote to that file last, so the line may be theirs.
        return any(wrote_a_failing_line(case, change) for change in ours)
    return bool(ours)
