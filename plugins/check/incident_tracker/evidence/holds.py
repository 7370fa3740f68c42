"""Which incidents hold a stop. One false alarm costs more than ten silences."""

from collections.abc import Sequence

from vagus.bus.topics.changes import Change
from vagus.plugins.check.incident_tracker.cases import Case
from vagus.plugins.check.incident_tracker.evidence.blame import distance, is_blamed, is_pointed_to, wrote_a_failing_line
from vagus.plugins.check.shared.authorship import by_others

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


def for_command(case: Case, conversation: str, blamed: Sequence[Change], own: Sequence[Change]) -> list[Change]:
    """The changes for which it is held. `blamed` are among those since the command passed in this conversation."""
    in_own_lines = [change for change in own if wrote_a_failing_line(case, change) and not case.line_is_gone]
    return in_own_lines or _at_fault(case, conversation, blamed, own)


def is_superseded(case: Case, later: Sequence[Change], checked_at: float) -> bool:
    """A server said it of a half-made change, with no route by which to try it again, and the app has since passed."""
    is_only_a_servers = not (case.met or case.reproduction or case.routes)
    return is_only_a_servers and any(change.time < checked_at for change in later)


def for_the_app(
    case: Case, conversation: str, blamed: Sequence[Change], own: Sequence[Change], later: Sequence[Change]
) -> list[Change]:
    """The changes for which it is held. `later` is what changed since the incident was seen."""
    suspects = {change.path for change in blamed}
    since = [change.path for change in later if not is_blamed(case, change)]
    if any(path in suspects or is_pointed_to(case, path) for path in since):
        return []  # that may have fixed it, and nothing has run since
    return _at_fault(case, conversation, blamed, own)


def _at_fault(case: Case, conversation: str, blamed: Sequence[Change], own: Sequence[Change]) -> list[Change]:
    """Of `own`, which is what stands of the conversation's changes, those that explain it better than others' do."""
    guilty = {change.path: change for change in blamed if conversation in change.conversations}
    ours = [change for change in own if change.path in guilty]
    in_failing_lines = [change for change in blamed if wrote_a_failing_line(case, change)]
    if any(change.mixed or change.conversation != conversation for change in in_failing_lines):
        # Somebody else wrote to that file too, so the line may be theirs.
        return [change for change in ours if wrote_a_failing_line(case, change)]
    others = [distance(case, change) for change in by_others(blamed, conversation)]
    last_ours = [change for change in ours if guilty[change.path].conversation == conversation]
    return [change for change in last_ours if all(distance(case, change) < other for other in others)]
