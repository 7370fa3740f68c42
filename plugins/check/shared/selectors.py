"""Which elements a line of a stylesheet is about. No I/O."""

import re
from collections.abc import Sequence

_NAME = re.compile(r"[.#][A-Za-z_][\w-]+")


def selectors_at(lines: Sequence[str], line: int) -> list[str]:
    """The classes and ids of the rule that a line is in, the last first."""
    opening = next((one for one in reversed(lines[:line]) if "{" in one), "")
    return _NAME.findall(opening.partition("{")[0])[::-1]
