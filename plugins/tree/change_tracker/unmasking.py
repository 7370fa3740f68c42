"""Guesses at the bytes that a stored text came from, which has lost its secrets, line ends and encoding. No I/O."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice, product

from vagus.plugins.toolkit.source.files import decode_source, mask_source
from vagus.plugins.tree.change_tracker import diffs
from vagus.text import encoding_of

#: Each guess costs a digest of the whole file.
MOST_FILLINGS = 200

MASK = "[redacted]"
_BOM = "\ufeff"
_LINE_END = re.compile(r"\r\n|\r|\n")


class _Version:
    """Another version of a file, whose bytes are known."""

    def __init__(self, data: bytes) -> None:
        text = decode_source(data) or ""
        self.lines = text.split("\n")
        self.masked = mask_source(text).split("\n")
        self.encoding = encoding_of(data) if text else "utf_8"
        self.ends: list[str] = _LINE_END.findall(data.decode(self.encoding, "replace"))

    def places_of(self, lines: list[str]) -> dict[int, int]:
        """For each of those masked lines that this version has too, its index here."""
        found = diffs.hunks(lines, self.masked)
        theirs = {at for removed, _ in found for at in removed}
        ours = {at for _, added in found for at in added}
        shared = (at for at in range(len(lines)) if at not in theirs)
        return dict(zip(shared, (at for at in range(len(self.lines)) if at not in ours), strict=False))

    def secret_lines(self) -> Iterator[tuple[str, str]]:
        """Masked, and as they are."""
        return ((masked, line) for masked, line in zip(self.masked, self.lines, strict=False) if masked != line)


class Secrets:
    """The lines with secrets in some files, which are read only if they are needed."""

    def __init__(self, files: Iterable[bytes]) -> None:
        self._files = files

    @cached_property
    def _lines(self) -> list[tuple[str, str]]:
        return [pair for data in self._files for pair in _Version(data).secret_lines()]

    def fillings(self, wanted: str) -> list[str]:
        """What a masked line may have been: one that looks the same, or itself with the secrets of another."""
        same = [line for masked, line in self._lines if masked == wanted]
        parts = wanted.split(MASK)
        edited = []
        for masked, line in self._lines:
            secrets = re.fullmatch("(.*?)".join(map(re.escape, masked.split(MASK))), line)
            if secrets and len(secrets.groups()) == len(parts) - 1:
                edited.append("".join(map(str.__add__, parts, [*secrets.groups(), ""])))
        return same + edited


def guesses(text: str, versions: Sequence[bytes], elsewhere: Secrets) -> Iterator[bytes]:
    """The likeliest first. `versions` are others of the same file."""
    yield text.encode()
    lines = text.split("\n")
    others = [_Version(data) for data in dict.fromkeys(versions)]
    places = {other: other.places_of(lines) for other in others}
    encodings = dict.fromkeys([*(other.encoding for other in others), "utf_8"])
    line_ends = _line_ends(len(lines) - 1, places)
    for filled in islice(_fillings(lines, places, [Secrets(versions), elsewhere]), MOST_FILLINGS):
        for ends in line_ends:
            joined = "".join(map(str.__add__, filled, [*ends, ""]))
            for encoding, start in product(encodings, ("", _BOM)):
                yield (start + joined).encode(encoding, "replace")


def _fillings(
    lines: list[str], places: dict[_Version, dict[int, int]], pools: Sequence[Secrets]
) -> Iterator[list[str]]:
    holes = [at for at, line in enumerate(lines) if MASK in line]

    def filled(values: Iterable[str]) -> list[str]:
        value_at = dict(zip(holes, values, strict=True))
        return [value_at.get(at, line) for at, line in enumerate(lines)]

    def in_place(at: int, others: Iterable[_Version]) -> list[str]:
        return [other.lines[places[other][at]] for other in others if at in places[other]]

    for other in places:
        yield filled([*in_place(at, [other]), lines[at]][0] for at in holes)
    # A line that is still in its place is hardly in doubt, and doubting it would use up the guesses.
    choices = [in_place(at, places) or [one for pool in pools for one in pool.fillings(lines[at])] for at in holes]
    yield from map(
        filled, product(*(dict.fromkeys(one or [lines[at]]) for at, one in zip(holes, choices, strict=True)))
    )


def _line_ends(count: int, places: dict[_Version, dict[int, int]]) -> list[tuple[str, ...]]:
    """All the same, or mixed as in another version."""
    found = []
    for usual in ("\n", "\r\n"):
        found.append((usual,) * count)
        for other, place_of in places.items():
            end_at = {at: other.ends[there] for at, there in place_of.items() if there < len(other.ends)}
            found.append(tuple(end_at.get(at, usual) for at in range(count)))
    return list(dict.fromkeys(found))
