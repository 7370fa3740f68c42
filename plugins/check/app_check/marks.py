"""Which of a tool's failures are those of another version of the code, wherever their lines have moved. No I/O."""

import re
from collections import defaultdict, deque
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

from vagus.bus.topics.changes import Change
from vagus.bus.topics.problems import Problem
from vagus.plugins.check.app_check.history import Mark
from vagus.plugins.check.shared.fingerprints import shape_of, short_hash

Key = TypeVar("Key")
_Likeness = Callable[[Mark], object]

#: From the surest likeness to the weakest: nothing but its line's number changed; its line was edited; it was moved to
#: another file; a name in its message changed.
_LIKENESSES = (
    attrgetter("place", "message", "code"),
    attrgetter("place", "message"),
    attrgetter("message", "code"),
    attrgetter("place", "code"),
)
_QUOTED = re.compile(r"""(["'`]).*?\1""")
#: A test's parameters may be objects, which are named by their address.
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


def mark_of(problem: Problem) -> Mark:
    place = _ADDRESS.sub("", problem.part) or problem.file
    message, form = _hashes_of(problem.message.strip().partition("\n")[0])
    return Mark(short_hash(place), message, form, short_hash(problem.code), problem.line or 0)


def pair_up(
    earlier: Sequence[Mark], present: Mapping[Key, Mark], changes: Sequence[Change] = (), *, exactly: bool = False
) -> dict[Key, int]:
    """For each present failure that was there earlier, its index there. An earlier one explains only one.

    If both its line and a name in its message were edited, only the `changes` in between show that it is the same.
    """
    hunks = {short_hash(change.path): change.hunks for change in changes}

    def edit_from(mark: Mark) -> object:
        own = (one for one in hunks.get(mark.place, ()) if 0 <= mark.line - one.old_start < one.old_count)
        return next(((mark.place, mark.form, one) for one in own), None)

    def edit_to(mark: Mark) -> object:
        own = (one for one in hunks.get(mark.place, ()) if 0 <= mark.line - one.new_start < one.new_count)
        return next(((mark.place, mark.form, one) for one in own), None)

    steps: list[tuple[_Likeness, _Likeness]] = [*zip(_LIKENESSES, _LIKENESSES, strict=True), (edit_from, edit_to)]
    pairs: dict[Key, int] = {}
    for then, now in steps[:1] if exactly else steps:
        taken = set(pairs.values())
        free: dict[object, deque[int]] = defaultdict(deque)
        for index, mark in enumerate(earlier):
            if index not in taken and (likeness := then(mark)):
                free[likeness].append(index)
        for key, mark in present.items():
            if key not in pairs and (alike := free.get(now(mark))):
                pairs[key] = alike.popleft()
    return pairs


@lru_cache(maxsize=16_384)  # a project with thousands of old errors gives them again after each edit
def _hashes_of(message: str) -> tuple[str, str]:
    shape = shape_of(message)
    return short_hash(shape), short_hash(_QUOTED.sub("", shape))
