"""The lines that were written and removed between two revisions, whole: a change's own diff may be cut short."""

import re
from collections import Counter
from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import trio

from vagus import Actor, Value
from vagus.bus.topics.changes import Change, ListChanges, ReadEarlierFiles
from vagus.plugins.check.shared.diff_words import is_a_bundle, sides_of
from vagus.plugins.check.shared.files import is_a_translation, is_others_data, kind_of
from vagus.plugins.check.shared.selectors import selectors_at
from vagus.plugins.toolkit.source.files import decode_source, read_source

#: A longer line is a bundle's, which a build has written.
LONGEST_LINE = 2000
#: A clue counts for this much of the one before it.
DECAY = 0.8
#: What it counts for that a line fits the rule's pattern, and that the page uses its file.
FITTING, USED = 0.3, 0.1
#: A clue in so many lines before a line counts for this much of one in it.
NEARBY_LINES, NEARBY = 3, 0.5

_NAME = re.compile(r"[\w$-]+")
_ATTRIBUTE = re.compile(r"""\b(?:class(?:Name)?|id)\s*=\s*\{?["'`]([^"'`]+)""")
_TAG = re.compile(r"<[A-Za-z]|createElement\(")
_MANIFEST = re.compile(r"(?:^|/)(?:package|composer|tsconfig[\w.]*)\.json\Z|\.toml\Z")


class EditedLine(Value):
    path: str
    #: In the present text. A removed line has that of what stands in its place.
    number: int
    text: str
    #: In a stylesheet, the classes and ids of its rule.
    selectors: tuple[str, ...] = ()
    #: Elsewhere, those of the elements that the lines before it open.
    nearby: tuple[str, ...] = ()


@dataclass(frozen=True)
class Edits:
    #: The revision before them.
    since: int = 0
    changes: Sequence[Change] = ()
    added: Sequence[EditedLine] = ()
    removed: Sequence[EditedLine] = ()

    @property
    def has_one_author(self) -> bool:
        return len({one.conversation for one in self.changes}) == 1 and not any(one.mixed for one in self.changes)

    @cached_property
    def code(self) -> "Edits":
        """Without those to the app's data."""
        paths = {one.path for one in self.changes if kind_of(one.path) != "data" or is_a_translation(one.path)}
        changes = [one for one in self.changes if one.path in paths]
        added, removed = ([line for line in side if line.path in paths] for side in (self.added, self.removed))
        return Edits(self.since, changes, added, removed)

    def wrote(self, text: str) -> bool:
        return bool(text) and text in self._texts[0]

    def took_away(self, text: str) -> bool:
        """Whether the removed lines have a text more often than the added ones."""
        added, removed = self._texts
        if not text or text not in removed:
            return False
        whole = re.compile(rf"(?<![A-Za-z_-]){re.escape(text)}(?![A-Za-z_-])")
        return len(whole.findall(removed)) > len(whole.findall(added))

    def brought_in(self, text: str) -> bool:
        return self.wrote(text) and text not in self._texts[1]

    @cached_property
    def took_markup_away(self) -> bool:
        added, removed = (len(_TAG.findall(text)) for text in self._texts)
        return removed > added

    def wrote_at(self, names: Sequence[str]) -> bool:
        """Whether a line was written in or just inside an element with all of these ids and classes."""
        return bool(names) and any(all(_share_of(line, name) for name in names) for line in self.added)

    def likeliest(self, clues: Sequence[str], pattern: str, used: Container[str]) -> tuple[EditedLine | None, bool]:
        """The line that best explains a fault, and whether it has any of the clues. A rare clue says more."""
        lines = [line for line in (*self.added, *self.removed) if line.text.strip() and line.path in self._standing]
        clues = list(dict.fromkeys(filter(None, clues)))
        having = [{clue: share for clue in clues if (share := _share_of(line, clue))} for line in lines]
        counts = Counter(clue for own in having for clue in own)
        present = [clue for clue in clues if clue in counts]
        weights = {clue: DECAY**rank / counts[clue] ** 0.5 for rank, clue in enumerate(present)}

        def score(at: int) -> float:
            fits = bool(pattern and re.search(pattern, lines[at].text))
            evidence = sum(weights[clue] * share for clue, share in having[at].items())
            return evidence + FITTING * fits + USED * (lines[at].path in used)

        best = max(range(len(lines)), key=score, default=None)
        return (None, False) if best is None else (lines[best], bool(having[best]))

    @cached_property
    def _standing(self) -> set[str]:
        return {change.path for change in self.changes if change.kind != "deleted"}

    @cached_property
    def _texts(self) -> list[str]:
        return [" ".join(" ".join(line.text for line in side).split()) for side in (self.added, self.removed)]


def _share_of(line: EditedLine, clue: str) -> float:
    is_in_it = clue in line.text and (clue in _NAME.findall(line.text) or not _NAME.fullmatch(clue))
    return 1.0 if is_in_it or clue in line.selectors else NEARBY * (clue in line.nearby)


async def read_edits(asker: Actor, since: int, until: int, used: Container[str] = ()) -> Edits:
    """Those that can change what an app shows. `used` are the files that it is known to use."""
    listed = (await asker.ask(ListChanges(since, until, detail=True))).changes if since < until else ()
    changes = [one for one in listed if _may_show(one, used)]
    is_cut = any(one.hunks and one.diff.endswith("…") for one in changes)
    earlier = await asker.try_ask(ReadEarlierFiles(since)) if is_cut else None
    contents = earlier.contents if earlier else {}
    return await trio.to_thread.run_sync(_read, asker.project.root, since, changes, contents)


def _may_show(change: Change, used: Container[str]) -> bool:
    if change.cosmetic or _MANIFEST.search(change.path):
        return False
    if is_others_data(change):
        return is_a_translation(change.path)
    return kind_of(change.path, used) in ("code", "style", "data")


def _read(root: Path, since: int, changes: Sequence[Change], earlier: dict[str, bytes]) -> Edits:
    added: list[EditedLine] = []
    removed: list[EditedLine] = []
    for change in (one for one in changes if not is_a_bundle(one)):
        lines = (read_source(root / change.path) or "").split("\n")
        old = decode_source(earlier[change.path]) if change.path in earlier else None
        written = [at for hunk in change.hunks for at in range(hunk.new_start, hunk.new_start + hunk.new_count)]
        numbers = [at for at in (written if change.hunks else change.lines) if at <= len(lines)]
        added += _edited(change.path, lines, [(at, lines[at - 1]) for at in numbers])
        removed += _edited(change.path, lines, _removed_by(change, old))
    return Edits(since, changes, added, removed)


def _removed_by(change: Change, old: str | None) -> Iterator[tuple[int, str]]:
    numbers = [(hunk.new_start, hunk.old_start + at) for hunk in change.hunks for at in range(hunk.old_count)]
    if old is None:
        return zip((number for number, _ in numbers), sides_of(change)[0], strict=False)
    lines = old.split("\n")
    return ((number, lines[was - 1]) for number, was in numbers if was <= len(lines))


def _edited(path: str, lines: Sequence[str], own: Iterable[tuple[int, str]]) -> Iterator[EditedLine]:
    is_style = kind_of(path) == "style"
    for number, text in own:
        if len(text) <= LONGEST_LINE:
            selectors = selectors_at(lines, number) if is_style and "{" not in text else ()
            before = "\n".join(line[:LONGEST_LINE] for line in lines[max(0, number - 1 - NEARBY_LINES) : number - 1])
            nearby = tuple(" ".join(_ATTRIBUTE.findall(before)).split())
            yield EditedLine(path, max(1, min(number, len(lines))), text, tuple(name[1:] for name in selectors), nearby)
