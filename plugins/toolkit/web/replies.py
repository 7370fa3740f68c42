"""JSON replies for plugins' routes."""

from starlette.responses import Response

from vagus import codec

_HEADERS = {"cache-control": "no-store", "x-content-type-options": "nosniff"}


def json_reply(value: object, status: int = 200) -> Response:
    """`value` as JSON. Bytes are taken to be JSON already."""
    body = value if isinstance(value, bytes) else codec.encode(value)
    return Response(body, status, _HEADERS, "application/json")
