"""Which elements a line of a stylesheet is about. No I/O."""

import re
from collections.abc import Sequence

#: In lines, with the rules that it holds.
LONGEST_RULE = 300

_NAME = re.compile(r"[.#][A-Za-z_](?:\\.|[\w-])+")


def selectors_at(lines: Sequence[str], line: int) -> list[str]:
    """The classes and ids of the rule that a line is in, the last first, and then those of the rules around it."""
    at = min(line, len(lines)) - 1
    # A selector in a list, or a condition such as @media, is about the rule that follows.
    while 0 <= at < len(lines) - 1 and re.search(r"\A\s*(?:[.#].*,|@.*\{)\s*\Z", lines[at]):
        at += 1
    names, closed = _names_before(lines, at) if lines and "{" in lines[at] else [], 0
    for outer in reversed(range(max(0, at - LONGEST_RULE), at)):
        closed += lines[outer].count("}") - lines[outer].count("{")
        if closed < 0:
            names, closed = names + _names_before(lines, outer), 0
    return names


def _names_before(lines: Sequence[str], opening: int) -> list[str]:
    first = opening
    while first > 0 and lines[first - 1].rstrip().endswith(","):
        first -= 1
    written = " ".join(lines[first : opening + 1]).partition("{")[0]
    return [name.replace("\\", "") for name in reversed(_NAME.findall(written))]
