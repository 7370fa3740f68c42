"""A field that is gone from a reply while it is still read: the rule that pages and plain requests share. No I/O."""

import re

from vagus.bus.topics.sentences import say
from vagus.plugins.check.shared.edits import Edits
from vagus.plugins.check.shared.json_shapes import LostField
from vagus.plugins.check.shared.silent_faults import Fault


def new_name_of(field: LostField, edits: Edits) -> str:
    """Empty unless the changes have renamed it. Other data may bring other fields, too."""
    respelled = [name for name in field.renamed if _letters(name) == _letters(field.name)]
    written = [name for name in field.renamed if edits.code.brought_in(name) or edits.code.took_away(field.name)]
    return next(iter(respelled or written), "") if edits.code.changes else ""


def fault_of(request: str, field: LostField, new_name: str, reader: str, *, is_certain: bool = True) -> Fault:
    clues = (new_name, field.name)
    if new_name:
        text = say(
            "page.renamed_field",
            'the reply to {0} has "{1}" for "{2}", which {3} still reads',
            request,
            new_name,
            field.name,
            reader,
        )
        return Fault("renamed_field", field.name, text, is_certain, clues)
    text = say(
        "page.field_gone", 'the reply to {0} no longer has "{1}", which {2} still reads', request, field.name, reader
    )
    return Fault("field_gone", field.name, text, clues=clues)


def _letters(name: str) -> str:
    return re.sub(r"[_-]", "", name).lower()
