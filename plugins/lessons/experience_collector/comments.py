"""Finds the ``<!-- EXP-CANDIDATE {...} -->`` comments in a reply, in time linear in its length.

One pass steps over code fences, code spans and comments in the order that they open, as Markdown does. So a fence
inside a comment opens nothing, and a comment inside a fence is an example.
"""

import json
import math
import re
from collections import defaultdict, deque
from typing import Any

from vagus import Value

MARKER = "EXP-CANDIDATE"
#: A hundred times a long candidate.
LONGEST_COMMENT = 256 * 1024
#: A candidate may quote the marker this often in its strings. The bound keeps unclosed comments from costing n².
QUOTED_MARKERS = 2
DEEPEST_NESTING = 32

_OPENING = rf"<!--[ \t\r\n]{{0,80}}+(?i:{MARKER})(?![\w-]):?"
_FENCE_INDENT = r"^[ \t>]*+(?:(?:[-*+]|\d{1,3}[.)])[ \t]++)?"
_COMMENT = re.compile(_OPENING)
_LANDMARK = re.compile(
    rf"(?P<comment>{_OPENING})|{_FENCE_INDENT}(?P<fence>`{{3,}}+(?=[^`\n]*+$)|~{{3,}}+)|\\[\\`]|(?P<ticks>`++)",
    re.MULTILINE,
)
_CLOSING_FENCE = re.compile(r"^[ \t>]*+(`{3,}+|~{3,}+)[ \t\r]*+$", re.MULTILINE)
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*+(?:\n|<!--|```|~~~)")
_TICKS = re.compile(r"`+")

_STRING = r'"(?:[^"\\]++|\\.)*+"'
_BODY = re.compile(rf'((?:{_STRING}|[^"<-]++|-(?!->)|<(?!!--))*+)-->', re.DOTALL)
_SLIP = re.compile(rf"(?P<string>{_STRING})|//[^\n]*+|,(?=\s*+[}}\]])|[\u00a0\u3000，：]", re.DOTALL)
_ESCAPE = re.compile(r'(\\["\\/bfnrt]|\\u[0-9a-fA-F]{4})|\\')
_WIDE_PUNCTUATION = {"，": ",", "：": ":"}


class Comments(Value):
    """The JSON objects of a reply's comments, and how many other comments could not be read."""

    objects: list[dict[str, Any]]
    unreadable: int


def find_comments(reply: str) -> Comments:
    """Every candidate comment that is not an example in a code fence or a code span."""
    starts = [match.start() for match in _COMMENT.finditer(reply)]
    objects: list[dict[str, Any]] = []
    unreadable = position = number = 0
    spans = _CodeSpans(reply)
    while starts and position <= starts[-1] and (landmark := _LANDMARK.search(reply, position)):
        position = landmark.end()
        if landmark["fence"]:
            position = _after_fence(reply, landmark["fence"], position)
        elif landmark["ticks"]:
            position = spans.after(landmark.start(), position)
        elif landmark["comment"]:
            while starts[number] < landmark.start():
                number += 1
            beyond = number + QUOTED_MARKERS + 1
            limit = min(position + LONGEST_COMMENT, starts[beyond] if beyond < len(starts) else len(reply))
            body = _BODY.match(reply, position, limit) if reply.find("-->", position, limit) >= 0 else None
            if body and (fields := _read_object(body[1])) is not None:
                objects.append(fields)
                position = body.end()
            else:
                unreadable += 1
    return Comments(objects, unreadable)


def _after_fence(reply: str, fence: str, position: int) -> int:
    for closing in _CLOSING_FENCE.finditer(reply, position):
        if closing[1].startswith(fence):
            return closing.end()
    return len(reply)


class _CodeSpans:
    """Pairs runs of backticks. Each paragraph's are listed once, so that unpaired ones cause no second search."""

    def __init__(self, reply: str) -> None:
        self._reply = reply
        self._paragraph_end = 0
        self._runs: dict[int, deque[int]] = {}

    def after(self, start: int, end: int) -> int:
        """Where the span that these backticks open ends; just after them if they open none."""
        if start >= self._paragraph_end:
            found = _PARAGRAPH_END.search(self._reply, end)
            self._paragraph_end = found.start() if found else len(self._reply)
            self._runs = defaultdict(deque)
            for run in _TICKS.finditer(self._reply, end, self._paragraph_end):
                self._runs[run.end() - run.start()].append(run.end())
        ends = self._runs[end - start]
        while ends and ends[0] <= end:
            ends.popleft()
        return ends[0] if ends else end


def _read_object(body: str) -> dict[str, Any] | None:
    text = body[body.find("{") : body.rfind("}") + 1]
    try:
        fields: dict[str, Any] = storable(json.loads(_SLIP.sub(_mend, text), strict=False))
    except (ValueError, RecursionError):
        return None
    return fields


def _mend(slip: re.Match[str]) -> str:
    """What models get wrong in JSON: trailing commas, remarks, wide punctuation and bare backslashes."""
    if slip["string"]:
        return _ESCAPE.sub(lambda escape: escape[1] or "\\\\", slip["string"])
    return _WIDE_PUNCTUATION.get(slip[0], " ")


def storable(value: Any, depth: int = 0) -> Any:
    """A JSON value without what other readers refuse: half a surrogate pair, NaN and infinity."""
    if depth > DEEPEST_NESTING:
        raise ValueError(f"it nests deeper than {DEEPEST_NESTING} levels")
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    if isinstance(value, dict):
        return {storable(key): storable(member, depth + 1) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [storable(item, depth + 1) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
