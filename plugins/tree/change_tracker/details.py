"""What a span of versions did to a file's text."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial

import trio
from cachetools import LRUCache
from msgspec.structs import replace

from vagus import Actor, Store, Value
from vagus.bus.topics.changes import Change, Hunk
from vagus.bus.topics.syntax import OutlineText
from vagus.plugins.tree.change_tracker import diffs, directives, disk, store
from vagus.plugins.tree.change_tracker.history import ABSENT, Span

CACHED_CHANGES = 500
#: Where a conversation and a person take turns in a file, each turn is a step. Only new steps need their texts.
CACHED_STEPS = 5000
CACHED_NET_LINES = 100_000
#: The texts of this many files are read at once, with one call of git.
FILES_PER_READ = 25

#: The masked lines of versions, by digest.
_Texts = Mapping[str, list[str]]
_Step = tuple[str, str]


class Detail(Value):
    lines: tuple[int, ...] = ()
    hunks: tuple[Hunk, ...] = ()
    diff: str = ""
    cosmetic: bool = False
    #: Others changed the file too, and nothing is left of the versions that were asked about.
    is_undone: bool = False
    #: It is a text file, but one of its texts is in neither our store nor git.
    is_missing: bool = False

    def added_to(self, change: Change) -> Change:
        return replace(change, lines=self.lines, hunks=self.hunks, diff=self.diff, cosmetic=self.cosmetic)


class Details:
    def __init__(self, owner: Actor, texts: Store) -> None:
        self._owner = owner
        self._root = owner.project.root
        self._texts = texts
        self._details: LRUCache[object, Detail] = LRUCache(CACHED_CHANGES)
        self._net_lines: LRUCache[_Step, dict[str, int]] = LRUCache(CACHED_NET_LINES, lambda net: len(net) + 1)
        self._is_cosmetic: LRUCache[tuple[str, _Step], bool] = LRUCache(CACHED_STEPS)

    async def of(self, spans: Sequence[Span], *, with_cosmetic: bool) -> dict[str, Detail]:
        """By path. Telling whether a change is cosmetic takes parsing, which is most of the work."""
        keys = {span.path: (_key(span), with_cosmetic) for span in spans}
        found = {path: self._details[key] for path, key in keys.items() if key in self._details}
        uncached = [span for span in spans if span.path not in found]
        for start in range(0, len(uncached), FILES_PER_READ):
            batch = uncached[start : start + FILES_PER_READ]
            texts = await self._read({digest for span in batch for digest in self._digests_needed(span)})
            for span in batch:
                found[span.path] = detail = await self._compare(span, texts, with_cosmetic)
                if not detail.is_missing:  # git may have failed only this once
                    self._details[keys[span.path]] = detail
        return found

    def _digests_needed(self, span: Span) -> list[str]:
        new_steps = [step for step in span.steps if step not in self._net_lines] if span.is_shared else []
        return [span.before, span.after, *(digest for step in new_steps for digest in step)]

    async def _read(self, digests: set[str]) -> _Texts:
        kept = await self._texts.read(partial(store.texts_of, digests=digests))
        return await trio.to_thread.run_sync(disk.lines_of, self._root, digests, kept)

    async def _compare(self, span: Span, texts: _Texts, with_cosmetic: bool) -> Detail:
        if span.before not in texts or span.after not in texts:
            return await self._without_texts(span)
        old, new = texts[span.before], texts[span.after]
        if span.is_shared:
            steps = [await self._net_lines_of(step, texts) for step in span.steps]
            known = [step for step in steps if step is not None]
            if len(known) < len(steps):
                return await self._without_texts(span)
            hunks = await trio.to_thread.run_sync(diffs.only_those_of, known, old, new)
            if not hunks and any(known):
                return Detail(is_undone=True)
        if span.before == ABSENT or not span.is_shared:
            hunks = await trio.to_thread.run_sync(diffs.hunks, old, new)
        return Detail(
            lines=diffs.written_lines(hunks),
            hunks=tuple(Hunk(gone.start + 1, len(gone), added.start + 1, len(added)) for gone, added in hunks),
            diff=diffs.unified(old, new, hunks),
            cosmetic=with_cosmetic and await self._is_all_cosmetic(span, texts),
        )

    async def _without_texts(self, span: Span) -> Detail:
        """A picture, a very large file or a credentials file never has any."""
        return Detail(is_missing=await trio.to_thread.run_sync(disk.is_text, self._root, span.path))

    async def _texts_of(self, step: _Step, texts: _Texts) -> tuple[list[str], list[str]] | None:
        """Reads them if they are not among `texts`."""
        if not all(digest in texts for digest in step):
            texts = await self._read(set(step))
        before, after = step
        return (texts[before], texts[after]) if before in texts and after in texts else None

    async def _net_lines_of(self, step: _Step, texts: _Texts) -> dict[str, int] | None:
        if step in self._net_lines:
            return self._net_lines[step]
        if (pair := await self._texts_of(step, texts)) is None:
            return None
        net = await trio.to_thread.run_sync(diffs.net_lines, *pair)
        with suppress(ValueError):  # too large for the cache
            self._net_lines[step] = net
        return net

    async def _is_all_cosmetic(self, span: Span, texts: _Texts) -> bool:
        if ABSENT in (span.before, span.after):
            return False
        if texts[span.before] == texts[span.after]:
            return False  # texts that are equal once masked differ in a secret
        for step in span.steps if span.is_shared else [(span.before, span.after)]:
            if not await self._is_cosmetic_step(span.path, step, texts):
                return False
        return True

    async def _is_cosmetic_step(self, path: str, step: _Step, texts: _Texts) -> bool:
        if (path, step) not in self._is_cosmetic:
            if (pair := await self._texts_of(step, texts)) is None:
                return False
            before, after = [await self._substance(path, lines) for lines in pair]
            self._is_cosmetic[path, step] = before == after
        return self._is_cosmetic[path, step]

    async def _substance(self, path: str, lines: list[str]) -> object:
        outline = await self._owner.try_ask(OutlineText(path, "\n".join(lines)))
        code = outline.digest if outline and outline.language else diffs.substance(path, lines)
        return code, await trio.to_thread.run_sync(directives.found_in, path, lines)


def _key(span: Span) -> object:
    return span.path, span.before, span.after, span.steps if span.is_shared else ()
