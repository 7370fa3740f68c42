"""What the rules for faults that throw nothing find, and how a probe reports that. No I/O."""

from collections.abc import Container, Mapping
from typing import Literal

from vagus import Value
from vagus.bus.topics.incidents import Pictures
from vagus.bus.topics.probes import Loss
from vagus.bus.topics.problems import Problem
from vagus.bus.topics.sentences import Wording, say
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.fingerprints import short_hash

RuleName = Literal[
    "renamed_field",
    "invisible_cover",
    "raw_key",
    "garbage_text",
    "invisible_text",
    "sideways_scroll",
    "dialog_shut",
    "field_gone",
    "list_emptied",
    "collapsed",
    "control_gone",
    "control_covered",
    "blank_values",
    "odd_text",
    "styles_lost",
    "variable_undefined",
    "request_gone",
]
MOST_FILES = 20


class Fault(Value):
    rule: RuleName
    #: What it is about, whichever page shows it and at whichever width.
    key: str
    #: A clause.
    text: Wording
    #: It is a contradiction, which nobody intends. Any other is only told.
    holds: bool = False
    #: The words that the line behind it may have, the most telling first, and a pattern that such a line may match.
    clues: tuple[str, ...] = ()
    pattern: str = ""
    #: In a page: the window's.
    width: int = 0
    #: The id and classes of its element, or of the nearest around it that has any.
    names: tuple[str, ...] = ()

    @property
    def id(self) -> str:
        return f"{self.rule} {short_hash(self.key)}"


def is_accepted(id_: str, since: int, accepted: Mapping[str, int]) -> bool:
    """Whether a loss since some revision is one that was told and left. `accepted` is as in `TrySubject`."""
    return since < accepted.get(id_, 0)


def problem_of(fault: Fault, edits: Edits, used: Container[str], pictures: Pictures | None = None) -> Problem:
    """`used` are the files that the subject is known to use."""
    line, is_evident = edits.likeliest(fault.clues, fault.pattern, used)
    message = str(fault.text)[0].upper() + str(fault.text)[1:]
    # A mere guess must not decide between two authors.
    if line is None or not (is_evident or edits.has_one_author):
        return Problem(message, kind="display", is_confirmed=True, pictures=pictures)
    return Problem(message, line.path, line.number, kind="display", is_confirmed=True, pictures=pictures)


def loss_of(fault: Fault, edits: Edits, used: Container[str]) -> Loss:
    line, is_evident = edits.likeliest(fault.clues, fault.pattern, used)
    if line and is_evident:
        return Loss(
            fault.rule,
            short_hash(fault.key),
            say("page.likely", "{0} (likely {1}:{2})", fault.text, line.path, line.number),
            (line.path,),
            edits.since,
        )
    paths = sorted((change.path for change in edits.changes), key=lambda path: path not in used)
    return Loss(fault.rule, short_hash(fault.key), fault.text, tuple(paths[:MOST_FILES]), edits.since)
