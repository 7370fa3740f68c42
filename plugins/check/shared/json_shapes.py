"""The shape of a JSON document: its keys and types, without its values. No I/O."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Collection, Iterable

from vagus import Value

#: Below this depth, only the type counts.
MAX_DEPTH = 12
#: A document with more is a dictionary, such as one of translations.
MOST_FIELDS = 400
#: So many of its other fields tell the object that has lost one.
MOST_BESIDE = 6

#: A number, a date, a UUID or hash, an address, or a generated id such as ``cus_9s6XKzkNRiz8i3``.
_NAMES_A_RECORD = re.compile(r"[-+]?\d[\d\-:./TZ+ W]*|(?=.*\d)[\da-fA-F-]{8,}|\S+@\S+|[A-Za-z]+[-_:]\d{2,}")
_GENERATED = re.compile(r"(?=(?:.*?\d+[A-Za-z]){2})[\w-]{12,64}")
_IDENTIFIER = re.compile(r"[^\W\d][\w$-]{0,59}")
_TYPES = {str: "string", bool: "boolean", int: "number", float: "number", list: "list", dict: "object"}


class LostField(Value):
    """A field that the objects at some place in a reply had, and that none of them has now."""

    name: str
    #: The fields that they have gained, and some of the others that they have.
    renamed: tuple[str, ...] = ()
    beside: tuple[str, ...] = ()


def digest_of_shape(document: object) -> str:
    return hashlib.blake2b(_shape(document, MAX_DEPTH).encode(), digest_size=8).hexdigest()


def fields_of(document: object) -> frozenset[str]:
    """Such as ``books[].title``. A field that not all the objects at its place have ends with a question mark."""
    found: set[str] = set()
    waiting: list[tuple[str, list[object], int]] = [("", [document], 0)]
    for path, values, depth in waiting:
        if depth >= MAX_DEPTH or len(found) >= MOST_FIELDS:
            break
        if items := [item for value in values if isinstance(value, list) for item in value]:
            waiting.append((f"{path}[]", items, depth + 1))
        objects = [value for value in values if isinstance(value, dict)]
        by_name: dict[str, list[object]] = defaultdict(list)
        for key, value in (pair for one in objects for pair in one.items()):
            by_name[key].append(value)
        records = []
        for name, inner in by_name.items():
            if _IDENTIFIER.fullmatch(name) and _name(name) != "*":
                found.add(f"{path}.{name}{'?' * (len(inner) < len(objects))}")
                waiting.append((f"{path}.{name}", inner, depth + 1))
            else:
                records += inner
        waiting += [(f"{path}.*", records, depth + 1)] if records else []
    return frozenset(found)


def lost_fields(before: Collection[str], after: Collection[str]) -> list[LostField]:
    """Both are as `fields_of` gives them. Where a list is empty now, nothing is known of its items."""
    if max(len(before), len(after)) >= MOST_FIELDS:
        return []
    then, now, lost = _by_place(before), _by_place(after), []
    for place in sorted(then.keys() & now.keys()):
        had, has = ({name.rstrip("?") for name in names[place]} for names in (then, now))
        usual = tuple(sorted(name for name in now[place] if not name.endswith("?"))[:MOST_BESIDE])
        lost += [LostField(name, tuple(sorted(has - had)), usual) for name in sorted(then[place] & (had - has))]
    return lost


def _by_place(fields: Iterable[str]) -> dict[str, set[str]]:
    names = defaultdict(set)
    for field in fields:
        place, _, name = field.rpartition(".")
        names[place].add(name)
    return names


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
