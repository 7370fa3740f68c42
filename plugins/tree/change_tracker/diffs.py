"""Comparing the texts of a file."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from difflib import SequenceMatcher

from vagus.text import cut

MAX_DIFF_CHARS = 4000
CONTEXT_LINES = 2
#: Matching takes quadratic time at worst. A longer stretch of differences counts as rewritten whole.
MOST_MATCHED_LINES = 3000
#: Equal lines at the two ends are matched too, since new code often ends as the old code before it does.
MARGIN_LINES = 20

_MARKUP = re.compile(r"\.(?:html?|xml|svg|jinja2?|j2|njk|css|scss|less)$", re.IGNORECASE)
_MARKUP_COMMENT = re.compile(r"<!--.*?(?:-->|\Z)|/\*.*?(?:\*/|\Z)|\{#\s.*?(?:#\}|\Z)", re.DOTALL)

#: The old lines that were replaced, and the new ones that replace them, as indices.
Hunk = tuple[range, range]


def hunks(old: list[str], new: list[str]) -> list[Hunk]:
    shorter = min(len(old), len(new))
    head = next((at for at in range(shorter) if old[at] != new[at]), shorter)
    tail = next((at for at in range(shorter - head) if old[-1 - at] != new[-1 - at]), shorter - head)
    old_end, new_end = len(old) - tail, len(new) - tail
    if min(old_end, new_end) - head > MOST_MATCHED_LINES:
        return [(range(head, old_end), range(head, new_end))]
    start = max(0, head - MARGIN_LINES)
    steps = SequenceMatcher(
        None, old[start : old_end + MARGIN_LINES], new[start : new_end + MARGIN_LINES]
    ).get_opcodes()
    return [(range(start + a, start + b), range(start + c, start + d)) for tag, a, b, c, d in steps if tag != "equal"]


def written_lines(found: Iterable[Hunk]) -> tuple[int, ...]:
    """Numbered from 1. A removal marks the line after it."""
    return tuple(at + 1 for _, added in found for at in added or [added.start])


def unified(old: list[str], new: list[str], found: list[Hunk]) -> str:
    lines = []
    shown = 0
    for place, (removed, added) in enumerate(found):
        next_start = found[place + 1][1].start if place + 1 < len(found) else len(new)
        above = new[max(shown, added.start - CONTEXT_LINES) : added.start]
        below = new[added.stop : min(next_start, added.stop + CONTEXT_LINES)]
        shown, around = added.stop + len(below), len(above) + len(below)
        old_range = f"{removed.start - len(above) + 1},{len(removed) + around}"
        lines.append(f"@@ -{old_range} +{added.start - len(above) + 1},{len(added) + around} @@")
        lines += [f" {line}" for line in above]
        lines += [f"-{old[at]}" for at in removed]
        lines += [f"+{new[at]}" for at in added]
        lines += [f" {line}" for line in below]
    return cut("\n".join(lines), MAX_DIFF_CHARS)


def net_lines(before: list[str], after: list[str]) -> dict[str, int]:
    """How many times each line was added, or below zero, removed."""
    net = Counter(after)
    net.subtract(before)
    return {line: count for line, count in net.items() if count}


def only_those_of(steps: Iterable[Mapping[str, int]], old: list[str], new: list[str]) -> list[Hunk]:
    """The differences between `old` and `new` that the steps, each given by its `net_lines`, account for."""
    net: Counter[str] = Counter()
    for step in steps:
        net.update(step)
    own = []
    for removed, added in hunks(old, new):
        own_removed = [at for at in removed if net[old[at]] < 0]
        own_added = [at for at in added if net[new[at]] > 0]
        if own_removed or own_added:
            own.append((_narrowed(removed, own_removed), _narrowed(added, own_added)))
    return own


def _narrowed(lines: range, own: list[int]) -> range:
    return range(own[0], own[-1] + 1) if own else range(lines.start, lines.start)


def substance(path: str, lines: list[str]) -> list[str]:
    """What is left of a file that we cannot parse, without the comments and spacing that are sure not to matter."""
    if _MARKUP.search(path):
        return _MARKUP_COMMENT.sub(" ", "\n".join(lines)).split()
    return [line.rstrip() for line in lines if line.strip()]
