"""A candidate's fields as plain text, in whatever shape the agent wrote them."""

import hashlib
import re
import unicodedata
from collections.abc import Mapping
from typing import Any

from vagus import Value
from vagus.text import cut

SUMMARY_LENGTH = 160
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_NOT_WORDING = re.compile(r"[^\w<>=+#]+|_")


class Proposal(Value):
    """The fields that vagus understands. An absent one is empty."""

    decision: str = ""
    alternatives: tuple[str, ...] = ()
    signal: str = ""
    trigger: str = ""
    solution: str = ""
    verify: str = ""
    pointers: tuple[str, ...] = ()
    errors: tuple[str, ...] = ()
    notes: str = ""

    @property
    def id(self) -> str:
        """The same on every machine, and in any spacing or letter case."""
        parts = (self.decision, self.trigger, self.signal, self.solution, *self.alternatives)
        return hashlib.sha256("\n".join(map(wording, parts)).encode()).hexdigest()[:10]

    @property
    def summary(self) -> str:
        return shorten(self.decision or self.trigger or self.solution or "(no decision)", SUMMARY_LENGTH)


def read_proposal(fields: Mapping[str, Any]) -> Proposal:
    """Reads a string where a list belongs, a list or an object where a string does, and keys in any letter case."""
    named = {key.strip().lower(): value for key, value in fields.items()}
    return Proposal(
        decision=one_line(as_text(named.get("decision"))),
        alternatives=_lines(named.get("alternatives")),
        signal=one_line(as_text(named.get("signal"))),
        trigger=one_line(as_text(named.get("trigger"))),
        solution=as_text(named.get("solution")),
        verify=as_text(named.get("verify")),
        pointers=_lines(named.get("pointers")),
        errors=_lines(named.get("error")) + _lines(named.get("errors")),
        notes=as_text(named.get("notes")),
    )


def as_text(value: Any) -> str:
    """Any JSON value as prose: ``{"option": "sleep", "reason": "slow"}`` is "sleep: slow"."""
    if isinstance(value, dict):
        return ": ".join(filter(None, map(as_text, value.values())))
    if isinstance(value, list):
        return "; ".join(filter(None, map(as_text, value)))
    return "" if value is None or isinstance(value, bool) else printable(str(value)).strip()


def _lines(value: Any) -> tuple[str, ...]:
    if isinstance(value, dict) and not {"option", "name", "path", "file", "message"} & value.keys():
        value = [f"{option}: {as_text(why)}" for option, why in value.items()]
    items = value if isinstance(value, list) else [value]
    return tuple(filter(None, (one_line(as_text(item)) for item in items)))


def printable(text: str) -> str:
    """The text without the characters that steer a terminal or reverse the writing direction."""
    return _CONTROL.sub("", text)


def one_line(text: str) -> str:
    return " ".join(text.split())


def shorten(text: str, length: int) -> str:
    return cut(one_line(text), length)


def wording(text: str) -> str:
    """What is left of a text without its spacing, letter case and punctuation."""
    return _NOT_WORDING.sub("", unicodedata.normalize("NFKC", text).casefold())
