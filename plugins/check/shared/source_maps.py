"""Source maps, version 3: plain and index maps, decoded only as far as a lookup needs.

A bundle's map has hundreds of thousands of segments, but few distinct ones, so each distinct segment is decoded once
and the rest is left to loops that run in C.
"""

import bisect
from array import array
from collections import Counter
from collections.abc import Iterator
from itertools import accumulate
from typing import Any, NamedTuple

from vagus import Refused, Value, codec
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, objects_in, text_in

#: The format forbids nothing here, but no tool nests index maps more than once.
MAX_NESTING = 4

_DIGITS = {
    digit: value for value, digit in enumerate("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/")
}
_CONTINUES, _BITS, _MAX_SHIFT = 32, 5, 35

#: What a segment adds to the generated column, the source, its line and its column; and 1 if it has a source at all.
_Step = tuple[int, int, int, int, int]


class Original(Value):
    """Where generated code came from. Lines and columns start at 1."""

    #: As the map names it, after its ``sourceRoot``.
    source: str
    line: int
    column: int
    content: str | None = None
    #: The map lists the source as somebody else's code.
    ignored: bool = False


class Segment(NamedTuple):
    """A place in the generated code, and the one in a source that it came from. Lines and columns start at 0."""

    line: int
    column: int
    source_line: int
    source_column: int


class Source:
    """One of the files that a map's code was made from."""

    def __init__(self, owner: "_PlainMap", index: int, name: str, offset: tuple[int, int]) -> None:
        self._owner, self._index, self._offset = owner, index, offset
        #: As in `Original`.
        self.name = name
        self.content = owner.content_of(index)

    def segments(self) -> list[Segment]:
        """Empty if the map is broken."""
        try:
            return list(self._owner.segments_of(self._index, self._offset))
        except Refused:
            return []


class _Steps(dict[str, _Step]):
    def __missing__(self, segment: str) -> _Step:
        fields, value, shift = [], 0, 0
        for character in segment:
            digit = _DIGITS.get(character)
            if digit is None or shift >= _MAX_SHIFT:
                raise Refused("The source map's mappings are not valid Base64 VLQ")
            value |= (digit & (_CONTINUES - 1)) << shift
            shift += _BITS
            if not digit & _CONTINUES:
                fields.append(-(value >> 1) if value & 1 else value >> 1)
                value = shift = 0
        if shift or len(fields) not in (1, 4, 5):
            raise Refused("A segment of the source map has the wrong number of fields")
        step = (fields[0], 0, 0, 0, 0) if len(fields) == 1 else (fields[0], fields[1], fields[2], fields[3], 1)
        self[segment] = step
        return step


class _PlainMap:
    def __init__(self, document: dict[str, Any]) -> None:
        self._document = document
        self._lines = text_in(document, "mappings").split(";")
        self._steps = _Steps()
        self._starts = [(0, 0, 0)]  # the source, line and column that each generated line's steps add to
        self._decoded: dict[int, list[array[int]]] = {}

    def find(self, line: int, column: int | None) -> Original | None:
        if not 0 <= line < len(self._lines) or not self._lines[line].strip(","):
            return None
        columns, sources, lines, source_columns, has_source = self._line(line)
        # A position in the indentation lies before every segment, and means the line's first.
        at = 0 if column is None else max(0, bisect.bisect_right(columns, column) - 1)
        name = self._name_of(sources[at])
        if not has_source[at] or name is None or lines[at] < 0:
            return None
        ignored = self._document.get("ignoreList", self._document.get("x_google_ignoreList"))
        return Original(
            source=name,
            line=lines[at] + 1,
            column=max(0, source_columns[at]) + 1,
            content=self.content_of(sources[at]),
            ignored=isinstance(ignored, list) and sources[at] in ignored,
        )

    def sources(self, offset: tuple[int, int]) -> Iterator[Source]:
        names = self._document.get("sources")
        for index in range(len(names) if isinstance(names, list) else 0):
            if name := self._name_of(index):
                yield Source(self, index, name, offset)

    def segments_of(self, wanted: int, offset: tuple[int, int]) -> Iterator[Segment]:
        for line, text in enumerate(self._lines):
            if not text.strip(","):
                continue
            is_of_one_source = not any(self._steps[segment][1] for segment in text.split(",") if segment)
            if is_of_one_source and self._start_of(line)[0] != wanted:
                continue
            shift = 0 if line else offset[1]
            for column, source, source_line, source_column, has_source in zip(*self._line(line), strict=True):
                if has_source and source == wanted and min(column, source_line, source_column) >= 0:
                    yield Segment(line + offset[0], column + shift, source_line, source_column)

    def content_of(self, index: int) -> str | None:
        content = self._item("sourcesContent", index)
        return content if isinstance(content, str) else None

    def _name_of(self, index: int) -> str | None:
        name, root = self._item("sources", index), text_in(self._document, "sourceRoot")
        if not isinstance(name, str):
            return None
        return codec.well_formed(f"{root.removesuffix('/')}/{name}" if root and "://" not in name else name)

    def _item(self, key: str, index: int) -> Any:
        items = self._document.get(key)
        return items[index] if isinstance(items, list) and 0 <= index < len(items) else None

    def _line(self, line: int) -> "list[array[int]]":
        if line not in self._decoded:
            steps = map(self._steps.__getitem__, filter(None, self._lines[line].split(",")))
            *deltas, has_source = zip(*steps, strict=True)
            starts = (0, *self._start_of(line))
            fields = [array("q", accumulate(row, initial=start))[1:] for row, start in zip(deltas, starts, strict=True)]
            fields.append(array("q", has_source))
            if min(deltas[0]) < 0:
                order = sorted(range(len(has_source)), key=fields[0].__getitem__)
                fields = [array("q", map(field.__getitem__, order)) for field in fields]
            self._decoded[line] = fields
        return self._decoded[line]

    def _start_of(self, wanted: int) -> tuple[int, int, int]:
        while len(self._starts) <= wanted:
            source, line, column = self._starts[-1]
            for segment, times in Counter(filter(None, self._lines[len(self._starts) - 1].split(","))).items():
                step = self._steps[segment]
                source, line, column = source + times * step[1], line + times * step[2], column + times * step[3]
            self._starts.append((source, line, column))
        return self._starts[wanted]


class _IndexMap:
    def __init__(self, document: dict[str, Any], depth: int) -> None:
        self._sections = sorted(objects_in(document, "sections"), key=self._offset)
        self._offsets = [self._offset(section) for section in self._sections]
        self._maps: dict[int, _PlainMap | _IndexMap] = {}
        self._depth = depth

    @staticmethod
    def _offset(section: dict[str, Any]) -> tuple[int, int]:
        offset = object_in(section, "offset")
        return int(number_in(offset, "line")), int(number_in(offset, "column"))

    def find(self, line: int, column: int | None) -> Original | None:
        at = bisect.bisect_right(self._offsets, (line, column or 0)) - 1
        if at < 0 or self._depth >= MAX_NESTING:
            return None
        first_line, first_column = self._offsets[at]
        if line == first_line and column is not None:
            column -= first_column
        return self._section(at).find(line - first_line, column)

    def sources(self, offset: tuple[int, int]) -> Iterator[Source]:
        for at, (line, column) in enumerate(self._offsets if self._depth < MAX_NESTING else ()):
            yield from self._section(at).sources((offset[0] + line, column if line else offset[1] + column))

    def _section(self, at: int) -> "_PlainMap | _IndexMap":
        if at not in self._maps:
            self._maps[at] = _read(object_in(self._sections[at], "map"), self._depth + 1)
        return self._maps[at]


def _read(document: dict[str, Any], depth: int) -> _PlainMap | _IndexMap:
    return _IndexMap(document, depth) if "sections" in document else _PlainMap(document)


class SourceMap:
    """One generated file's map. Raises `Refused` if the data is no source map."""

    def __init__(self, data: bytes) -> None:
        if data.startswith(b")]}"):  # a line that keeps browsers from running the file
            data = data.partition(b"\n")[2]
        document = codec.loads(data)
        if not isinstance(document, dict) or not ("mappings" in document or "sections" in document):
            raise Refused("This is not a source map")
        self._map = _read(document, 0)

    def sources(self) -> list[Source]:
        return list(self._map.sources((0, 0)))

    def find(self, line: int, column: int | None) -> Original | None:
        """The origin of a position as stacks give it, starting at 1. None if it has none, or the map is broken."""
        try:
            return self._map.find(line - 1, None if column is None else column - 1)
        except Refused:
            return None
