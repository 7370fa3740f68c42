"""What a span of versions did to a file's text."""

from collections import OrderedDict
from functools import partial

import trio
from msgspec.structs import replace

from vagus import Actor, Store
from vagus.bus.topics.changes import Change, Hunk
from vagus.bus.topics.syntax import OutlineText
from vagus.plugins.tree.change_tracker import diffs, disk, store
from vagus.plugins.tree.change_tracker.history import Span

CACHED_CHANGES = 500


class Details:
    def __init__(self, owner: Actor, texts: Store) -> None:
        self._owner = owner
        self._texts = texts
        self._cache: OrderedDict[tuple[int, ...], Change | None] = OrderedDict()

    async def of(self, span: Span) -> Change | None:
        """None if others changed the file too, and nothing is left of the versions that were asked about."""
        key = (*(one.revision for one in span.asked), span.all[-1].revision)
        found = self._cache.pop(key) if key in self._cache else await self._compare(span)
        self._cache[key] = found
        if len(self._cache) > CACHED_CHANGES:
            self._cache.popitem(last=False)
        change = span.as_change()
        return found and replace(change, lines=found.lines, diff=found.diff, hunks=found.hunks, cosmetic=found.cosmetic)

    async def _compare(self, span: Span) -> Change | None:
        change = span.as_change()
        old, new = await self._lines(span.before), await self._lines(span.after)
        if old is None or new is None:
            return change
        if span.is_shared:
            steps = [(await self._lines(one.before) or [], await self._lines(one.after) or []) for one in span.asked]
            hunks = await trio.to_thread.run_sync(diffs.only_those_of, steps, old, new)
            if not hunks and any(sorted(before) != sorted(after) for before, after in steps):
                return None
        else:
            steps = [(old, new)]
            hunks = await trio.to_thread.run_sync(diffs.hunks, old, new)
        # Texts that are equal once masked differ in a secret.
        cosmetic = change.kind == "changed" and old != new
        for before, after in steps:
            cosmetic = cosmetic and await self._substance(change.path, before) == await self._substance(
                change.path, after
            )
        places = tuple(Hunk(gone.start + 1, len(gone), added.start + 1, len(added)) for gone, added in hunks)
        lines, diff = diffs.written_lines(hunks), diffs.unified(old, new, hunks)
        return replace(change, lines=lines, diff=diff, hunks=places, cosmetic=cosmetic)

    async def _lines(self, digest: str) -> list[str] | None:
        kept = await self._texts.read(partial(store.text_of, digest=digest))
        return await trio.to_thread.run_sync(disk.lines_of, self._owner.project.root, digest, kept)

    async def _substance(self, path: str, lines: list[str]) -> object:
        outline = await self._owner.try_ask(OutlineText(path, "\n".join(lines)))
        return outline.digest if outline and outline.language else diffs.substance(path, lines)
