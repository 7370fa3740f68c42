"""Reads the few fields that we need of SCIP, a Protocol Buffers format, one document at a time."""

from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

#: No source file's occurrences take this much. A greater length is damage, and must not become an allocation.
LARGEST_DOCUMENT = 256 * 1024 * 1024
_DEFINITION, _IMPORT = 1, 2
_CUT_SHORT = "it ends in the middle of a field"


class Occurrence(NamedTuple):
    """A name in the source. Lines and columns start at 0, as in SCIP."""

    line: int
    start: int
    end: int
    symbol: str
    defines: bool


class ScipDocument(NamedTuple):
    """One file's occurrences. Columns count the units of ``encoding``."""

    path: str
    encoding: str
    occurrences: list[Occurrence]


def read_documents(stream: BinaryIO) -> Iterator[ScipDocument]:
    """Raises ``ValueError`` for anything that is not SCIP."""
    while head := stream.read(20):
        tag, at = _varint(head, 0)
        length, at = _varint(head, at)
        if tag & 7 != 2 or length > LARGEST_DOCUMENT:
            raise ValueError("it is not a SCIP index")
        stream.seek(at - len(head), 1)
        body = stream.read(length)
        if len(body) < length:
            raise ValueError(_CUT_SHORT)
        if tag >> 3 == 2:
            yield _document(body)


def _document(data: bytes) -> ScipDocument:
    path, unit, occurrences = "", 0, []
    for number, value in _fields(data):
        if number == 1 and isinstance(value, bytes):
            path = value.decode(errors="replace").replace("\\", "/").removeprefix("./")
        elif number == 2 and isinstance(value, bytes) and (occurrence := _occurrence(value)):
            occurrences.append(occurrence)
        elif number == 6 and isinstance(value, int):
            unit = value
    # Where the indexer does not say, it counts as its own language does.
    usual = "utf-8" if path.endswith((".go", ".rs")) else "utf-16-le"
    return ScipDocument(path, {1: "utf-8", 2: "utf-16-le", 3: "utf-32-le"}.get(unit, usual), occurrences)


def _occurrence(data: bytes) -> Occurrence | None:
    span: list[int] = []
    symbol, roles = "", 0
    for number, value in _fields(data):
        if isinstance(value, int):
            span += [value] if number == 1 else []
            roles = value if number == 3 else roles
        elif number == 1:
            at = 0
            while at < len(value):
                part, at = _varint(value, at)
                span.append(part)
        elif number == 2:
            symbol = value.decode(errors="replace")
        elif number == 8:  # the same range as a message, in which a zero is left out
            parts = {field: part for field, part in _fields(value) if isinstance(part, int)}
            span = [parts.get(field, 0) for field in (1, 2, 3)]
    if len(span) not in (3, 4) or not symbol or roles & _IMPORT:
        return None
    return Occurrence(span[0], span[1], span[-1], symbol, bool(roles & _DEFINITION))


def _fields(data: bytes) -> Iterator[tuple[int, int | bytes]]:
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 in (0, 2):
            value, at = _varint(data, at)
        elif tag & 7 in (1, 5):
            value = 8 if tag & 7 == 1 else 4
        else:
            raise ValueError("it is not a SCIP index")
        if tag & 7 == 0:
            yield tag >> 3, value
        elif at + value > len(data):
            raise ValueError(_CUT_SHORT)
        else:
            yield tag >> 3, data[at : at + value]
            at += value


def _varint(data: bytes, at: int) -> tuple[int, int]:
    value = shift = 0
    while at < len(data) and shift < 70:
        byte = data[at]
        at += 1
        value |= (byte & 127) << shift
        if byte < 128:
            return value, at
        shift += 7
    raise ValueError(_CUT_SHORT)
