"""Makes posted records safe to keep: bounded in size and depth, with secrets masked, and otherwise as they came."""

import functools
from collections.abc import Sequence
from typing import Any

from vagus import Refused, Value, codec
from vagus.bus.topics.browser import Behavior, PageError, Rejection
from vagus.plugins.toolkit.browser.agent_aware import Kind, read_record
from vagus.text import mask_secrets, mask_secrets_in

MAX_BATCH = 20_000
MAX_DEPTH = 64
#: A stack of a hundred frames fits.
MAX_TEXT = 16_000
MAX_RECORD_BYTES = 256 * 1024
CUT = "…[shortened]"

#: A page sends the same names, selectors and stacks again and again, and masking is most of a record's cost.
_LONGEST_REMEMBERED = 4096

_JSON_NAMES = {type(None): "null", bool: "a boolean", str: "a string", list: "a list", dict: "an object"}


class Record(Value):
    """One good record: as it will read back, and as the bus carries it."""

    index: int
    json: bytes
    message: Behavior | PageError


def list_in(body: bytes, key: str) -> list[Any]:
    """The list that a request's body or a detail file holds under ``key``."""
    document = codec.loads(body)
    if not isinstance(document, dict):
        raise Refused(f'Expected an object such as {{"{key}": [...]}}, not {_json_name(document)}')
    items = document.get(key)
    if items is None:
        return []
    if not isinstance(items, list):
        raise Refused(f"{key} must be a list, not {_json_name(items)}")
    return items


def prepare(kind: Kind, items: Sequence[Any]) -> tuple[list[Record], list[Rejection]]:
    """Sort a batch into the records to store and the reasons for leaving out the rest."""
    check_size(items)
    records, rejected = [], []
    for index, item in enumerate(items):
        try:
            safe = make_safe(item)
            message, json = read_record(kind, safe), codec.dumps(safe)
            if len(json) > MAX_RECORD_BYTES:
                raise Refused(f"a record may take at most {MAX_RECORD_BYTES // 1024} KB")
            records.append(Record(index, json, message))
        except Refused as error:
            rejected.append(Rejection(index, str(error)))
    return records, rejected


def check_size(items: Sequence[Any]) -> None:
    """Refuse a batch that has too many records."""
    if len(items) > MAX_BATCH:
        raise Refused(f"A batch may hold at most {MAX_BATCH:,} records, not {len(items):,}")


def make_safe(item: Any) -> dict[str, Any]:
    """A copy of one record, shortened and masked."""
    if not isinstance(item, dict):
        raise Refused(f"a record must be an object, not {_json_name(item)}")
    safe: dict[str, Any] = _safe_value(item, "", 1)
    return safe


def _safe_value(value: Any, key: str, depth: int) -> Any:
    if isinstance(value, str):
        return _remembered_text(key, value) if len(value) + len(key) <= _LONGEST_REMEMBERED else _safe_text(key, value)
    if isinstance(value, int | float | None):
        return value
    if depth > MAX_DEPTH:
        raise Refused(f"a record may be nested at most {MAX_DEPTH} levels deep")
    if isinstance(value, dict):
        return {
            _safe_value(str(name), "", depth): _safe_value(member, str(name), depth + 1)
            for name, member in value.items()
        }
    if isinstance(value, list | tuple):
        return [_safe_value(member, "", depth + 1) for member in value]
    raise Refused(f"a record can hold only JSON values, not {type(value).__name__}")


def _safe_text(key: str, text: str) -> str:
    # Cut generously, mask, then cut to size: a secret that straddles the last cut must not be left half bare.
    text = _shorten(key, text, 4 * MAX_TEXT)
    masked: str = next(iter(mask_secrets_in({key[-MAX_TEXT:]: text}).values())) if key else mask_secrets(text)
    return _shorten(key, masked, MAX_TEXT)


_remembered_text = functools.lru_cache(maxsize=1024)(_safe_text)


def _shorten(key: str, text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    room = limit - len(CUT)
    if key == "stack":  # it starts with the message, so its frames may all be at the end
        return text[: room // 2] + CUT + text[-(room // 2) :]
    return text[:room] + CUT


def _json_name(value: Any) -> str:
    return _JSON_NAMES.get(type(value), "a number")
