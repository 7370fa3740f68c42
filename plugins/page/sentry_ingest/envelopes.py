"""Sentry's envelopes: a header line, and then items that each have a header line and a payload."""

from collections.abc import Iterator, MutableMapping
from typing import Any

from msgspec.structs import replace

from vagus import Refused, codec
from vagus.bus.topics.problems import Problem, ProblemsReported
from vagus.plugins.page.sentry_ingest import events
from vagus.plugins.toolkit.formats.outside_json import object_in, objects_in, text_in

SOURCE = "sdk"
MAX_ITEMS = 1000

_READ = ("event", "log", "transaction", "span")


def read_envelope(body: bytes, traces: MutableMapping[str, None]) -> list[ProblemsReported]:
    """The routes that an envelope shows to have succeeded, and then its errors. Other items are ignored.

    `traces` keeps the traces in which a request or a logger sent an error, from one envelope to the next.
    """
    errors: list[Problem] = []
    succeeded = []
    header, start = _line(body, 0)
    event_id = text_in(_object(header, "The envelope's header"), "event_id")
    for kind, payload in _items(body, start):
        item = _object(payload, f"A {kind} item")
        trace = object_in(object_in(item, "contexts"), "trace")
        if kind == "event":
            errors += _numbered(events.errors_in(item), (text_in(item, "event_id") or event_id)[:64])
            if item.get("transaction") or item.get("logger"):
                traces[text_in(trace, "trace_id")[:64]] = None
        elif kind == "log":
            errors += filter(None, (events.logged_error(log, traces) for log in objects_in(item, "items")))
        elif kind == "transaction":
            if text_in(trace, "status") == "ok" and not events.is_from_a_page(item):
                succeeded.append(events.masked(item, "transaction"))
        else:
            roots = [span for span in objects_in(item, "items") if span.get("is_segment")]
            succeeded += [events.masked(span, "name") for span in roots if span.get("status") == "ok"]
    routes = list(dict.fromkeys(filter(None, succeeded)))[:MAX_ITEMS]
    reports = [ProblemsReported(SOURCE, scope=(), run=route) for route in routes]
    # The process may have other errors too.
    return [*reports, ProblemsReported(SOURCE, tuple(errors[:MAX_ITEMS]), complete=False)] if errors else reports


def _numbered(errors: list[Problem], event_id: str) -> list[Problem]:
    """Each error of a group needs an id of its own."""
    if not event_id:
        return errors
    return [replace(error, id=f"{event_id}-{at}" if at else event_id) for at, error in enumerate(errors)]


def _items(body: bytes, place: int) -> Iterator[tuple[str, bytes]]:
    for _ in range(MAX_ITEMS + 1):
        if place >= len(body):
            return
        line, place = _line(body, place)
        if not line.strip():
            continue
        head = _object(line, "An item's header")
        kind, length, start = text_in(head, "type"), head.get("length"), place
        if length is None:
            payload, place = _line(body, start)
        elif isinstance(length, int) and 0 <= length <= len(body) - start:
            payload, place = body[start : start + length] if kind in _READ else b"", _line(body, start + length)[1]
        elif isinstance(length, int) and length > 0 and kind == "attachment":
            return  # we were given only the start of a very large body
        else:
            raise Refused("An item's length must be the number of bytes that follow its header.")
        if kind in _READ:
            yield kind, payload
    raise Refused(f"An envelope may hold at most {MAX_ITEMS:,} items.")


def _line(body: bytes, start: int) -> tuple[bytes, int]:
    end = body.find(b"\n", start)
    return (body[start:], len(body)) if end < 0 else (body[start:end], end + 1)


def _object(text: bytes, what: str) -> dict[str, Any]:
    try:
        value = codec.loads(text)
    except Refused as error:
        raise Refused(f"{what} cannot be read. {error}") from None
    if not isinstance(value, dict):
        raise Refused(f"{what} must be a JSON object.")
    return value
