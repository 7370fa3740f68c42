"""Whether two failures are one mistake, as when the compiler, a test and the page all trip over it. No I/O."""

import re
from collections.abc import Sequence

from vagus.bus.topics.findings import Place
from vagus.bus.topics.incidents import Kind
from vagus.plugins.check.incident_tracker.cases import Case
from vagus.plugins.check.shared.diff_words import words_in
from vagus.plugins.check.shared.evidence import names_in

_SYNTAX = re.compile(r"(?i)syntax ?error|invalid.syntax|\[syntax\]|\bTS1\d{3}\b|pars(?:e|ing).error|Transform failed")
#: Messages quote these too, and they name nothing of the project's.
_TYPES = {"str", "int", "string", "number", "boolean", "bool", "None", "NoneType", "undefined", "null", "Any", "any"}


def is_reported_otherwise(case: Case, line: int, kind: Kind, message: str, source: str) -> bool:
    """Of a failure in the same file as the incident, while that file is as it was."""
    one = case.incident
    if one.location and one.location.line == line:
        return True
    if _is_about_syntax(kind, message) and _is_about_syntax(one.kind, one.message):
        return True
    return source != one.source and (_names_a_word_of(message, one.message) or _names_a_word_of(one.message, message))


def has_taken_in(case: Case, group: str, places: Sequence[Place]) -> bool:
    """Whether this very failure has been found to be a part of the incident."""
    return any(one.group == group and _line_of(one.places) == _line_of(places) for one in case.failures.values())


def has_the_same_cause(case: Case, other: Case) -> bool:
    """Both are blamed on nothing but one edit of a few lines."""
    edits = case.incident.suspects
    if len(edits) != 1 or edits[0].line is None or edits != other.incident.suspects:
        return False
    return other.is_active and other.has_new_finding and bool(case.incident.command or other.incident.command)


def _line_of(places: Sequence[Place]) -> tuple[str, str] | None:
    return (places[0].file, places[0].code) if places else None


def _is_about_syntax(kind: Kind, message: str) -> bool:
    return kind == "compile" or bool(_SYNTAX.search(message))


def _names_a_word_of(message: str, other: str) -> bool:
    return bool((names_in(message) - _TYPES) & words_in(other))
