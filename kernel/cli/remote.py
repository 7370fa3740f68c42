"""Talking to the daemon.

It uses plain sockets. Every command comes this way, and importing httpx2 takes longer than most answers take.
"""

import io
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, cast

import msgspec

from vagus.bus import codec, errors
from vagus.bus.messages import Query, Reply, answer_type
from vagus.kernel.daemon.address import Address

#: Beyond the query's own limit, which the daemon enforces.
GRACE_SECONDS = 5.0

_HUNG = "The daemon does not answer. `vagus stop` ends it."


class DaemonGone(errors.NoAnswerer):
    """The address cannot be reached, so the request was not sent."""


class _Failure(msgspec.Struct):
    error: str = "The daemon gave no reason."
    kind: str = "AnswerFailed"


def connect(address: Address, timeout: float | None) -> socket.socket:
    try:
        return socket.create_connection(("127.0.0.1", address.port), timeout)
    except TimeoutError:
        raise errors.QueryTimeout(_HUNG) from None
    except OSError as error:
        raise DaemonGone(
            f"The daemon runs, but this command cannot reach it on port {address.port} ({error.strerror or error}). "
            "In a sandbox without a network, use vagus's MCP tools, or run the command outside it."
        ) from None


@contextmanager
def request(
    address: Address, method: str, path: str, body: bytes = b"", timeout: float | None = 30.0
) -> Iterator[io.BufferedReader]:
    """The reply's body, or the error that it names."""
    if not address.port:
        raise errors.NoAnswerer(
            "The daemon runs without a plugin that listens, so commands cannot reach it. Switch http_server on."
        )
    with connect(address, timeout) as connection, connection.makefile("rb") as reply:
        try:
            connection.sendall(address.request(method, path, body))
            status = reply.readline().split()[1:2]
            while reply.readline().strip():
                pass
            if status != [b"200"]:
                raise _failure(reply.read())
        except TimeoutError:
            raise errors.QueryTimeout(_HUNG) from None
        except OSError as error:
            raise errors.AnswerFailed(f"The daemon broke off: {error}. Try again.") from None
        yield reply


def _failure(body: bytes) -> errors.VagusError:
    try:
        failure = msgspec.json.decode(body, type=_Failure)
    except msgspec.MsgspecError:
        return errors.AnswerFailed("The daemon stopped before it answered. Try again.")
    known = (errors.Refused, errors.NoAnswerer, errors.QueryTimeout)
    return next((kind for kind in known if kind.__name__ == failure.kind), errors.AnswerFailed)(failure.error)


def ask_raw(address: Address, topic: str, body: bytes, time_limit: float) -> bytes:
    with request(address, "POST", f"/api/{topic}", body, min(time_limit, 86400) + GRACE_SECONDS) as reply:
        return reply.read()


def ask(address: Address, query: Query[Reply]) -> Reply:
    answer = ask_raw(address, query.topic, codec.encode(query), query.time_limit)
    return cast(Reply, codec.decode(answer, answer_type(type(query))))


def stream(address: Address, parameters: str) -> Iterator[tuple[str, Any]]:
    """The server-sent events of ``/api/events``: each one's name, and its data."""
    with request(address, "GET", f"/api/events?{parameters}", timeout=None) as reply:
        name = "message"
        for line in reply:
            if line.startswith(b"event:"):
                name = line[6:].strip().decode()
            elif line.startswith(b"data:"):
                yield name, msgspec.json.decode(line[5:])
                name = "message"
