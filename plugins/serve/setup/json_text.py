"""Changing a JSON text into another value, while all that stays the same keeps its layout and its comments."""

import json
import re
from typing import Any, NamedTuple, NoReturn

from vagus import Refused
from vagus.plugins.toolkit.formats.json_comments import as_strict_json

_DECODER = json.JSONDecoder()
_SPACE = re.compile(r"\s*")
_COLON = re.compile(r"\s*:\s*")


class _Member(NamedTuple):
    """One member of a list or object. Its text runs from `after_comma` to `end`."""

    key: str | None
    value: Any
    after_comma: int
    start: int
    value_start: int
    value_end: int
    #: At the comma that follows it. For the last member, the end of its value.
    end: int


def parse_json(text: str) -> dict[str, Any]:
    strict = as_strict_json(text)
    try:
        document = json.loads(strict, parse_constant=_refuse_constant) if strict.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Refused(f"is not valid JSON ({error})") from None
    if not isinstance(document, dict):
        raise Refused("does not hold a JSON object")
    return document


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(f"{name} is not a value")


def rewritten(text: str, document: dict[str, Any], newline: str = "\n") -> str:
    """New lines end in `newline`."""
    present = parse_json(text)
    if document == present:
        return text
    if not as_strict_json(text).strip():
        text += f"{{}}{newline}"
    source = _Source(text, newline)
    start, end = source.skip_space(0), len(source.strict.rstrip())
    return text[:start] + source.changed(start, end, present, document, depth=0) + text[end:]


class _Source:
    def __init__(self, text: str, newline: str) -> None:
        self.text, self.strict, self.newline = text, as_strict_json(text), newline
        indent = re.search(r"\n([ \t]+)\S", text)
        self.indent = indent[1] if indent else "  "

    def skip_space(self, position: int) -> int:
        return next(_SPACE.finditer(self.strict, position)).end()

    def changed(self, start: int, end: int, old: Any, new: Any, depth: int) -> str:
        """The text of the value between two positions, changed from `old` to `new`."""
        if old == new:
            return self.text[start:end]
        if (self.text[start], type(new)) not in (("{", dict), ("[", list)):
            return self._written(new, depth)
        members = self._members(start)
        pending = list(new.items()) if isinstance(new, dict) else [(None, item) for item in new]
        pieces, comments = [], ""
        for member in members:
            before = self.text[member.after_comma : member.start]
            if member.key is not None and member.value != old[member.key]:  # a later twin overrides it
                pieces.append(self.text[member.after_comma : member.end])
                continue
            if (place := _counterpart(member, pending, old)) is None:
                comments += before if before.strip() else ""
                continue
            value = self.changed(member.value_start, member.value_end, member.value, pending.pop(place)[1], depth + 1)
            key, after = self.text[member.start : member.value_start], self.text[member.value_end : member.end]
            pieces.append(comments + before + key + value + after)
            comments = ""
        for name, added in pending:
            key = "" if name is None else f"{json.dumps(name, ensure_ascii=False)}: "
            pieces.append(self._line(depth + 1) + key + self._written(added, depth + 1))
        closing = self.text[members[-1].end if members else start + 1 : end]
        if not members and "\n" not in closing:
            closing = self._line(depth) + closing
        if not pieces:
            closing = closing.removeprefix(",") if closing[:-1].strip() else closing[-1]
        return self.text[start] + ",".join(pieces) + comments + closing

    def _members(self, start: int) -> list[_Member]:
        members, after_comma, key = [], start + 1, None
        while self.strict[begin := self.skip_space(after_comma)] not in "]}":
            value_start = begin
            if self.strict[start] == "{":
                key, key_end = _DECODER.raw_decode(self.strict, begin)
                value_start = next(_COLON.finditer(self.strict, key_end)).end()
            value, value_end = _DECODER.raw_decode(self.strict, value_start)
            following = self.skip_space(value_end)
            is_last = self.strict[following] != ","
            end = value_end if is_last else following
            members.append(_Member(key, value, after_comma, begin, value_start, value_end, end))
            after_comma = following if is_last else following + 1
        return members

    def _line(self, depth: int) -> str:
        return self.newline + self.indent * depth

    def _written(self, value: object, depth: int) -> str:
        return json.dumps(value, indent=self.indent, ensure_ascii=False).replace("\n", self._line(depth))


def _counterpart(member: _Member, pending: list[tuple[Any, Any]], old: Any) -> int | None:
    """Where in `pending` a member's new value is. In a list, that is the next one, unless it is a later member's."""
    if member.key is not None:
        return next((place for place, (key, _) in enumerate(pending) if key == member.key), None)
    if pending and (pending[0][1] == member.value or pending[0][1] not in old):
        return 0
    return None
