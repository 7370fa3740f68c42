"""JSON as JavaScript writes it, which may hold half an emoji (a lone surrogate) that strict decoders refuse."""

import json
import math
import re
from typing import Any

from vagus import Refused

_SURROGATE = re.compile("[\ud800-\udfff]")
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_INDENTING_ENCODER = json.JSONEncoder(ensure_ascii=False, indent=2)


def _finite(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None  # as JSON.stringify has it


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)


def decode(data: bytes) -> Any:
    """The value in ``data``, which may start with a byte order mark. Raises `Refused`, with the cause."""
    try:
        return _DECODER.decode(data.decode(json.detect_encoding(data), errors="replace"))
    except RecursionError:
        raise Refused("Invalid JSON: it is nested too deeply") from None
    except ValueError as error:
        raise Refused(f"Invalid JSON: {error}") from None


def encode(value: Any, *, indent: bool = False) -> bytes:
    """UTF-8, with a lone surrogate escaped as it was when it came."""
    return (_INDENTING_ENCODER if indent else _ENCODER).encode(value).encode(errors="backslashreplace")


def well_formed(text: str) -> str:
    """``text`` with U+FFFD for each lone surrogate, which no message, database or terminal takes."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


# Outside records are read leniently: a member of the wrong type counts as absent.


def text_in(record: dict[str, Any], key: str) -> str:
    """A member that is a string, well formed; otherwise an empty one."""
    value = record.get(key)
    return well_formed(value) if isinstance(value, str) else ""


def number_in(record: dict[str, Any], key: str) -> float:
    """A member that is a number of a sane size; otherwise 0."""
    value = record.get(key)
    return value if isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < 2**53 else 0


def object_in(record: dict[str, Any], key: str) -> dict[str, Any]:
    """A member that is an object; otherwise an empty one."""
    value = record.get(key)
    return value if isinstance(value, dict) else {}


def objects_in(record: dict[str, Any], key: str) -> list[dict[str, Any]]:
    """The objects in a member that is a list."""
    value = record.get(key)
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []
