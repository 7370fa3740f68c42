"""Sentry's envelopes, translated into what the incident tracker takes."""

from collections.abc import Iterator
from typing import Any

from vagus import Refused, codec
from vagus.bus.topics.incidents import Frame, ReportServer, ServerError
from vagus.plugins.toolkit.formats.outside_json import number_in, object_in, objects_in, text_in
from vagus.text import mask_secrets

MAX_ITEMS = 1000
MAX_FRAMES = 100
MAX_TEXT = 4000


def read_envelope(body: bytes) -> ReportServer:
    """The errors in an envelope, and the routes that it shows to have succeeded. Other items are ignored."""
    errors: list[ServerError] = []
    succeeded = []
    for kind, payload in _items(body):
        if kind not in ("event", "transaction", "span"):
            continue
        item = _object(payload, f"A {kind} item")
        if kind == "event":
            errors += filter(None, [_error(item)])
        elif kind == "transaction":
            if text_in(object_in(object_in(item, "contexts"), "trace"), "status") == "ok":
                succeeded.append(_route(item))
        else:
            roots = [span for span in objects_in(item, "items") if span.get("is_segment")]
            succeeded += [_text(span, "name") for span in roots if span.get("status") == "ok"]
    return ReportServer(tuple(errors), tuple(dict.fromkeys(filter(None, succeeded)))[:MAX_ITEMS])


def _items(body: bytes) -> Iterator[tuple[str, bytes]]:
    header, place = _line(body, 0)
    _object(header, "The envelope's header")
    for _ in range(MAX_ITEMS + 1):
        if place >= len(body):
            return
        line, place = _line(body, place)
        if not line.strip():
            continue
        head = _object(line, "An item's header")
        length = head.get("length")
        if length is None:
            payload, place = _line(body, place)
        elif isinstance(length, int) and 0 <= length <= len(body) - min(place, len(body)):
            payload, place = body[place : place + length], _line(body, place + length)[1]
        else:
            raise Refused("An item's length must be the number of bytes that follow its header.")
        yield text_in(head, "type"), payload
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


def _error(event: dict[str, Any]) -> ServerError | None:
    chain = objects_in(object_in(event, "exception"), "values") or objects_in(event, "exception")
    if chain:
        # The last is the one that was raised; those before it are its causes.
        raised = chain[-1]
        message = ": ".join(filter(None, [_text(raised, "type"), _text(raised, "value")]))
        stack = next((found for one in reversed(chain) if (found := _frames(one))), ())
    elif event.get("level", "error") in ("error", "fatal"):
        entry = object_in(event, "logentry") or object_in(event, "message")
        message = _text(entry, "formatted") or _text(entry, "message") or _text(event, "message")
        threads = objects_in(object_in(event, "threads"), "values")
        stack = _frames(event) or next((found for one in threads if (found := _frames(one))), ())
    else:
        return None
    if not message:
        return None
    return ServerError(message, stack, _route(event) or None, text_in(event, "event_id")[:64] or None)


def _frames(holder: dict[str, Any]) -> tuple[Frame, ...]:
    return tuple(
        Frame(
            file=path,
            line=int(number_in(frame, "lineno")),
            column=int(number_in(frame, "colno")) or None,
            function=_text(frame, "function") or None,
            code=_text(frame, "context_line") or None,
        )
        for frame in reversed(objects_in(object_in(holder, "stacktrace"), "frames")[-MAX_FRAMES:])
        if (path := _text(frame, "abs_path") or _text(frame, "filename")) and number_in(frame, "lineno") >= 1
    )


def _route(event: dict[str, Any]) -> str:
    return _text(event, "transaction")


def _text(record: dict[str, Any], key: str) -> str:
    return mask_secrets(text_in(record, key)[: 4 * MAX_TEXT])[:MAX_TEXT]
