"""Following a numbered stream of browser records, so that each batch is taken once, whatever the bus dropped."""

from collections.abc import Sequence
from typing import Generic, TypeVar

from vagus import Actor
from vagus.bus.topics.browser import BehaviorsRecorded, ErrorsRecorded, ReadBehaviors, ReadErrors

Batch = TypeVar("Batch", BehaviorsRecorded, ErrorsRecorded)


class Follower(Generic[Batch]):
    """Whoever takes a batch moves `position` on to its number."""

    def __init__(self, owner: Actor, kind: type[Batch], position: int, newest: int = 100_000) -> None:
        self.position = position
        self._owner = owner
        self._read = ReadErrors if kind is ErrorsRecorded else ReadBehaviors
        self._newest = newest

    async def missed(self) -> Sequence[Batch] | None:
        """The stored batches after the position. None if nothing stores them."""
        found: Sequence[Batch] | None = await self._owner.try_ask(self._read(self.position, self._newest))  # type: ignore[arg-type]
        return found

    async def due(self, batch: Batch) -> Sequence[Batch]:
        """What to take now that this batch has arrived: itself, more after a gap, or nothing if it is old."""
        if not batch.number or batch.after == self.position:
            return [batch]
        if batch.number <= self.position and batch.after:
            return []
        found = await self.missed()
        if found is not None:
            return found
        return [batch] if batch.number > self.position else []
