"""From what a stop found to its outcome and the person's line. No I/O."""

import re
from collections.abc import Collection, Iterable, Sequence

from msgspec.structs import replace

from vagus.bus.topics.briefing import Note, NotHeld, OpenProblem, Stop, StopOutcome
from vagus.bus.topics.incidents import Incident
from vagus.bus.topics.sentences import Wording, coded, edited
from vagus.plugins.agent.briefing import rules
from vagus.plugins.agent.briefing.inquiry import Findings
from vagus.plugins.agent.briefing.memory import LINE_KEY, Conversation
from vagus.text import cut, mask_secrets, plain

SHOWN_REASONS = 3
#: Of a clause, the line shows this much and the record keeps this much.
SHOWN_CHARS, KEPT_CHARS = 250, 1000
#: Of one stop's files, of its reasons and its other lists, and of the check's problems.
KEPT_FILES, KEPT_REASONS, KEPT_PROBLEMS = 100, 200, 20

#: Any other first word may be the name of a file or a program, which keeps its case.
_ORDINARY_START = re.compile(r"(?:the|an?|no|nothing|one|some) ")


def safe(clauses: Iterable[Wording]) -> tuple[str, ...]:
    """Masked, each on one line, and none twice."""
    return tuple(dict.fromkeys(filter(None, (_cleaned(str(clause)) for clause in clauses))))


def with_codes(stop: Stop, said: Iterable[Wording]) -> Stop:
    """With those of the sentences that its texts were made from."""
    texts = {*stop.reasons, *stop.examined, *(one.reason for one in stop.unchecked_files)}
    return replace(
        stop, coded=tuple(one for one in coded(*(edited(one, _cleaned) for one in said)) if one.text in texts)
    )


def with_findings(stop: Stop, found: Findings, conversation: str) -> Stop:
    """With what the check says of its files, and whom it blames for each problem."""
    said = [*found.examined, *found.unchecked, *found.faults]
    if (verdict := found.verdict) is None:
        return with_codes(stop, said)
    unchecked = [one for one in verdict.unchecked if one.file in stop.files]
    stop = replace(
        stop,
        verdict=verdict.verdict,
        examined_files=tuple(one for one in verdict.examined if one.file in stop.files),
        unchecked_files=tuple(replace(one, reason=_cleaned(one.reason)) for one in unchecked),
        problems=tuple(_open_problem(one, conversation) for one in verdict.problems[:KEPT_PROBLEMS]),
    )
    return with_codes(stop, [*said, *verdict.coded])


def reasons_of(found: Findings) -> tuple[str, ...]:
    """Faults come after the plugins' own reasons, but never so late that the line leaves them out."""
    unchecked, faults = safe(found.unchecked), safe(found.faults)
    room = max(SHOWN_REASONS - len(faults), 0)
    return tuple(dict.fromkeys([*unchecked[:room], *faults, *unchecked[room:]]))


def line_of(examined: Sequence[str], reasons: Sequence[str], *, goes_on: bool = False) -> Note:
    """Its text is empty if nothing was examined, and nothing was left unchecked."""
    sentences = []
    if examined:
        sentences.append(_sentence("Checked: " + "; ".join(one.removesuffix(".") for one in examined)))
    if reasons:
        first, *others = map(_sentence, reasons[:SHOWN_REASONS])
        sentences += [f"Unchecked: {first}", *map(_capitalised, others)]
    if len(reasons) > SHOWN_REASONS:
        sentences.append(f"And {len(reasons) - SHOWN_REASONS:,} more: see `vagus stops`.")
    if goes_on:
        sentences.append("The check goes on.")
    return Note(LINE_KEY, " ".join(sentences), "unchecked" if reasons else "checked", for_person=True, keep=False)


def changed_nothing(found: Findings, memory: Conversation) -> bool:
    """To undo a change is a change, until the next stop."""
    return found.knows_changes and not found.edited and not memory.changed_since_stop


def outcome_of(reasons: Sequence[str], *, held: bool, unchanged: bool) -> StopOutcome:
    if held:
        return "held"
    if unchanged:
        return "nothing changed"
    return "unchecked" if reasons else "ready"


def why_not_held(
    holding: Sequence[Note], heard: Collection[str], muted: Collection[str], *, hold_stop: bool
) -> NotHeld | None:
    """For a stop that went through. None if no note would have held it."""
    if not holding:
        return None
    if not hold_stop:
        return "hold_stop is false"
    unheard = [note for note in holding if note.key not in heard]
    if not unheard:
        return "already held once"
    return "muted" if all(rules.kind_of(note.kind) in muted for note in unheard) else "not deliverable"


def _cleaned(text: str) -> str:
    return plain(mask_secrets(text[: 4 * KEPT_CHARS]), KEPT_CHARS)


def _open_problem(incident: Incident, conversation: str) -> OpenProblem:
    message = cut(_cleaned(incident.message), SHOWN_CHARS)
    if any(edit.conversation == conversation for edit in incident.suspects):
        return OpenProblem(incident.id, message, "own")
    return OpenProblem(incident.id, message, "other" if incident.suspects else "none")


def _sentence(clause: str) -> str:
    shown = cut(clause, SHOWN_CHARS)
    return shown if shown.endswith((".", "?", "!", "…")) else f"{shown}."


def _capitalised(sentence: str) -> str:
    return sentence[0].upper() + sentence[1:] if _ORDINARY_START.match(sentence) else sentence
