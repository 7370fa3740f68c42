"""Which versions are dropped, and which queries then lack something. No I/O."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Literal

from vagus import Value
from vagus.bus.topics.changes import ListChanges
from vagus.plugins.tree.change_tracker.history import Claim, Version

#: The latest versions, whoever wrote them.
KEPT_VERSIONS = 10_000
#: Older ones are kept while they are among their conversation's latest. Each kind of claim is counted apart, so that
#: a conversation's own merge does not push out its edits.
KEPT_PER_CLAIM = 1000
#: The most that are kept in that way.
KEPT_OLDER = 10_000

#: Losses are summed up twice, for each file and for each conversation. The conversation "" is nobody.
LossKey = tuple[Literal["path", "conversation"], str]


class Loss(Value):
    """How far the dropped versions reach."""

    revision: int
    time: float


def to_drop(versions: Sequence[Version]) -> list[Version]:
    """`versions` are oldest first."""
    counts: Counter[tuple[str | None, Claim]] = Counter()
    latest: dict[str, Version] = {}
    kept: set[int] = set()
    room = KEPT_OLDER
    for age, version in enumerate(reversed(versions)):
        latest.setdefault(version.path, version)
        group = version.conversation, version.claim
        counts[group] += 1
        if age < KEPT_VERSIONS:
            kept.add(version.revision)
        elif version.conversation and counts[group] <= KEPT_PER_CLAIM and room:
            room -= 1
            # The file's latest version tells what is left of this one.
            kept |= {version.revision, latest[version.path].revision}
    return [version for version in versions if version.revision not in kept]


class Losses:
    def __init__(self, known: dict[LossKey, Loss]) -> None:
        self._known = known

    def add(self, dropped: Iterable[Version]) -> dict[LossKey, Loss]:
        """Returns the sums that changed."""
        changed: dict[LossKey, Loss] = {}
        for version in dropped:
            loss = Loss(version.revision, version.time)
            changed |= self._extend(("path", version.path), loss)
            changed |= self._extend(("conversation", version.conversation or ""), loss)
        return changed

    def share(self, conversation: str, since: float) -> dict[LossKey, Loss]:
        """Versions that were dropped while its call still ran had no author yet, and may have been its own."""
        loss = self._known.get(("conversation", ""))
        return self._extend(("conversation", conversation), loss) if loss and loss.time >= since else {}

    def affect(self, query: ListChanges) -> bool:
        if query.paths and not self._reach(query, [("path", path) for path in query.paths]):
            return False
        if query.conversation is None:
            return self._reach(query, [key for key in self._known if key[0] == "conversation"])
        return self._reach(query, [("conversation", query.conversation)])

    def _reach(self, query: ListChanges, keys: Iterable[LossKey]) -> bool:
        losses = (self._known[key] for key in keys if key in self._known)
        return any(loss.revision > query.since and loss.time > query.after for loss in losses)

    def _extend(self, key: LossKey, loss: Loss) -> dict[LossKey, Loss]:
        before = self._known.get(key, loss)
        self._known[key] = Loss(max(before.revision, loss.revision), max(before.time, loss.time))
        return {key: self._known[key]}
