"""The points of a script that has a source map."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from vagus.plugins.check.browser_probe.browser.lines.points import Point, without_comments, words_in
from vagus.plugins.check.shared.source_maps import Segment

_LINE_BREAK = re.compile("\r\n|[\r\n]")
#: What stands at a segment that is of no use: the end of something, a block's start, a comment or nothing.
_NO_CODE = re.compile(r"\s*(?:[)\]};,]|\{\s*$|//|/\*(?!\s*[#@]__PURE)|$)")
_COMMENT_LINE = re.compile(r"\s*(?://|/\*(?!.*\*/\s*\S))")
#: Vue makes its static attributes as the module loads, whether or not they are ever shown.
_HOISTED = re.compile(r"^const _hoisted_\d+ = (?:.*[{\[]\n(?:[ \t].*\n)*)?.*", re.MULTILINE)


def mapped_points(code: str, text: str, segments: Sequence[Segment]) -> Iterator[Point]:
    starts = [0, *(found.end() for found in _LINE_BREAK.finditer(code))]
    made, written = _LINE_BREAK.split(code), text.split("\n")
    hoisted = {at for found in _HOISTED.finditer(code) for at in range(*found.span())}
    maps_only_lines = not any(segment.column for segment in segments)  # as webpack's cheap maps do
    for segment, following in zip(segments, [*segments[1:], None], strict=True):
        if segment.line >= len(made) or segment.source_line >= len(written):
            continue
        offset, source_line = starts[segment.line] + segment.column, written[segment.source_line]
        if offset in hoisted or _COMMENT_LINE.match(source_line):
            continue
        end = following.column if following and following.line == segment.line else None
        generated = made[segment.line][segment.column : end]
        if maps_only_lines:
            places = list(words_in(without_comments(generated)))
        else:
            places = _places(generated, source_line[segment.source_column :])
        yield from (Point(segment.source_line + 1, segment.source_column + at, offset + at) for at in places)


def _places(generated: str, original: str) -> list[int]:
    """A segment's start, and the words that were copied after it: a map may have one segment for a whole statement."""
    same = takewhile(lambda pair: pair[0] == pair[1], zip(generated, original, strict=False))
    copied = list(words_in(without_comments(generated[: len(list(same))])))
    if copied or _NO_CODE.match(generated) or _NO_CODE.match(original):
        return copied
    return [len(generated) - len(generated.lstrip())]
