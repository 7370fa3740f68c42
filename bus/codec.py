"""Messages as JSON. Whatever enters from outside the process is validated here."""

import json
import math
import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any, TypeVar, cast

import msgspec

from vagus.bus.errors import Refused
from vagus.bus.messages import Event, Message
from vagus.bus.topics.sentences import as_sentences, say

T = TypeVar("T")

_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def _finite(text: str) -> float | None:
    number = float(text)
    return number if math.isfinite(number) else None  # as JSON.stringify has it


_DECODER = json.JSONDecoder(parse_float=_finite, parse_constant=_finite)
_ENCODER = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"))
_INDENTING_ENCODER = json.JSONEncoder(ensure_ascii=False, indent=2)


class Envelope(msgspec.Struct, frozen=True):
    """An event as it travels: a line of `vagus tail --format json`, or an item posted to ``/api/events``."""

    topic: str
    data: dict[str, Any] = {}
    #: Seconds since 1970. Only `vagus replay` reads it.
    time: float | None = None


def decode(text: bytes | str, kind: type[T]) -> T:
    """Parse and validate, or raise `Refused` with the path of what is wrong."""
    raw = text.encode("utf-8", "replace") if isinstance(text, str) else text.removeprefix(b"\xef\xbb\xbf")
    try:
        try:
            return msgspec.json.decode(raw, type=kind)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, UnicodeDecodeError):
            return msgspec.json.decode(_mended(loads(raw)), type=kind)
    except msgspec.DecodeError as error:
        raise Refused(str(error)) from None
    except RecursionError:
        raise Refused("The JSON is nested too deeply.") from None


def encode(value: object) -> bytes:
    try:
        return msgspec.json.encode(value)
    except UnicodeEncodeError:  # a file name or an argument that was not UTF-8
        return _mended(msgspec.to_builtins(value))


def loads(data: bytes) -> Any:
    """JSON as JavaScript writes it, where half an emoji is a lone surrogate that msgspec refuses. It is kept."""
    try:
        return _DECODER.decode(data.decode(json.detect_encoding(data), errors="replace"))
    except RecursionError:
        raise Refused("Invalid JSON: it is nested too deeply") from None
    except ValueError as error:
        raise Refused(f"Invalid JSON: {error}") from None


def dumps(value: Any, *, indent: bool = False) -> bytes:
    """The reverse of `loads`: UTF-8, with a lone surrogate escaped as it was when it came."""
    return (_INDENTING_ENCODER if indent else _ENCODER).encode(value).encode(errors="backslashreplace")


def well_formed(text: str) -> str:
    """``text`` with U+FFFD for each lone surrogate, which no message, database or terminal takes."""
    return text if text.isascii() else _LONE_SURROGATE.sub("\ufffd", text)


def _mended(value: Any) -> bytes:
    return well_formed(_ENCODER.encode(value)).encode()


def encode_event(event: Event, time: float) -> bytes:
    return encode({"topic": event.topic, "time": time, "data": event})


def find_type(types: Mapping[str, type[Message]], topic: str, kind: type[T]) -> type[T]:
    """The event or query type of a topic, or `Refused` with the nearest one."""
    found = types.get(topic)
    if found is not None and issubclass(found, kind):
        return cast(type[T], found)
    wanted = kind.__name__.lower()
    if found is not None:
        raise Refused(f"{topic} is {'an event' if issubclass(found, Event) else 'a query'}, and no {wanted}.")
    near = get_close_matches(topic[:200], [name for name, other in types.items() if issubclass(other, kind)], 1)
    unknown = say("kernel.no_topic", "No {0} has the topic {1}.", wanted, repr(topic[:200]))
    raise Refused(as_sentences([unknown, say("settings.meant", "Did you mean {0}?", near[0]) if near else ""]))


def build(kind: type[T], data: Mapping[str, Any]) -> T:
    """A message from decoded JSON. A misspelt field is refused, since ignoring it would change the meaning."""
    fields = cast(type[Message], kind).__struct_encode_fields__
    topic = cast(type[Message], kind).topic
    for key in data:
        if key not in fields:
            near = get_close_matches(key[:200], fields, 1)
            hint = f"Did you mean {near[0]}?" if near else f"Its fields are: {', '.join(fields) or 'none'}."
            raise Refused(f"{topic} has no field {key[:200]!r}. {hint}")
    try:
        return decode(encode(data), kind)
    except Refused as error:
        raise Refused(f"{topic}: {error}") from None
    except RecursionError:
        raise Refused("The JSON is nested too deeply.") from None


def as_envelope(item: object) -> Envelope:
    """From decoded JSON. The event's fields may also stand beside ``topic``, in place of ``data``."""
    if isinstance(item, dict) and "data" not in item and item.keys() - {"topic", "time"}:
        item = {"topic": item.get("topic"), "data": {key: value for key, value in item.items() if key != "topic"}}
    try:
        return msgspec.convert(item, Envelope)
    except msgspec.ValidationError as error:
        raise Refused(f'Expected an event such as {{"topic": "alerts.raised", "data": {{...}}}}. {error}') from None


def open_envelope(types: Mapping[str, type[Message]], envelope: Envelope) -> Event:
    return build(find_type(types, envelope.topic, Event), envelope.data)
