"""Which of a tool's failures are those of another version of the code, wherever their lines have moved. No I/O."""

import re
from collections import defaultdict, deque
from collections.abc import Mapping, Sequence
from functools import lru_cache
from operator import attrgetter
from typing import TypeVar

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.app_check.history import Mark
from vagus.plugins.check.shared.fingerprints import shape_of, short_hash

Key = TypeVar("Key")

#: From the surest likeness to the weakest: nothing but its line's number changed; its line was edited; it was moved to
#: another file; a name in its message changed; both its line and such a name did.
_LIKENESSES = (
    attrgetter("place", "message", "code"),
    attrgetter("place", "message"),
    attrgetter("message", "code"),
    attrgetter("place", "code"),
    attrgetter("place", "form"),
)
_QUOTED = re.compile(r"""(["'`]).*?\1""")
#: A test's parameters may be objects, which are named by their address.
_ADDRESS = re.compile(r"0x[0-9a-fA-F]{6,}")


def mark_of(problem: Problem) -> Mark:
    place = _ADDRESS.sub("", problem.part) or problem.file
    return Mark(short_hash(place), *_hashes_of(problem.message.strip().partition("\n")[0]), short_hash(problem.code))


def pair_up(earlier: Sequence[Mark], present: Mapping[Key, Mark], *, exactly: bool = False) -> dict[Key, int]:
    """For each present failure that was there earlier, its index there. An earlier one explains only one."""
    pairs: dict[Key, int] = {}
    for likeness in _LIKENESSES[:1] if exactly else _LIKENESSES:
        taken = set(pairs.values())
        free: dict[object, deque[int]] = defaultdict(deque)
        for index, mark in enumerate(earlier):
            if index not in taken:
                free[likeness(mark)].append(index)
        for key, mark in present.items():
            if key not in pairs and (alike := free.get(likeness(mark))):
                pairs[key] = alike.popleft()
    return pairs


@lru_cache(maxsize=16_384)  # a project with thousands of old errors gives them again after each edit
def _hashes_of(message: str) -> tuple[str, str]:
    shape = shape_of(message)
    return short_hash(shape), short_hash(_QUOTED.sub("", shape))
