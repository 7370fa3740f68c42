"""The shape of a JSON document: its keys and types, without its values. No I/O."""

import hashlib
import json
import re

#: Below this depth, only the type counts.
MAX_DEPTH = 12

#: A number, a date, a UUID or hash, an address, or a generated id such as ``cus_9s6XKzkNRiz8i3``.
_NAMES_A_RECORD = re.compile(r"[-+]?\d[\d\-:./TZ+ W]*|(?=.*\d)[\da-fA-F-]{8,}|\S+@\S+|[A-Za-z]+[-_:]\d{2,}")
_GENERATED = re.compile(r"(?=(?:.*?\d+[A-Za-z]){2})[\w-]{12,64}")
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}


def shape_of_json(body: bytes) -> str:
    """A short digest. Empty for what is not JSON."""
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return ""
    return hashlib.blake2b(_shape(document, MAX_DEPTH).encode(), digest_size=8).hexdigest()


def _shape(value: object, depth: int) -> str:
    if depth and isinstance(value, list):
        items = {_shape(item, depth - 1) for item in value}
        return f"[{','.join(sorted(items))}]"
    if depth and isinstance(value, dict):
        fields = {f"{_name(key)}:{_shape(item, depth - 1)}" for key, item in value.items()}
        return f"{{{','.join(sorted(fields))}}}"
    return _TYPES.get(type(value), "null")


def _name(key: str) -> str:
    start = key[:64]
    return "*" if _NAMES_A_RECORD.fullmatch(start) or _GENERATED.fullmatch(start) else ascii(key)
