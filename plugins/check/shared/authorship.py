"""Whether a set of changes points to one conversation. No I/O."""

import re
from collections.abc import Iterable

from vagus.bus.topics.changes import Change
from vagus.plugins.toolkit.repository.own_code import role_of

#: Dev servers and builds write these in answer to an edit.
_GENERATED = re.compile(r"\.gen\.|generated|\.d\.[cm]?ts\Z|\.tsbuildinfo\Z|(?:^|/)(?:dist|build|out)/")


def by_others(changes: Iterable[Change], conversation: str) -> list[Change]:
    """The changes to existing code in which the conversation had no part. Each is another explanation of a failure."""
    others = [change for change in changes if conversation not in change.conversations and change.kind != "added"]
    return [change for change in others if change.diff and is_handwritten_code(change.path)]


def is_handwritten_code(path: str) -> bool:
    return role_of(path) in ("source", "test") and not _GENERATED.search(path)


def rests_on_timing(changes: Iterable[Change]) -> bool:
    """Whether nothing but timing ties any of a conversation's changes to it."""
    return {change.attribution for change in changes} == {"timing"}
