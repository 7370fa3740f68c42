"""Reading outside records leniently: a member of the wrong type counts as absent."""

from typing import Any

from vagus.codec import well_formed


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
