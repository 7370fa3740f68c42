"""Reading a request's body within limits of size, time and memory."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import trio
from starlette.types import Receive

#: For the whole body. On loopback an honest one takes milliseconds.
BODY_SECONDS = 10.0
#: All the bodies that are being read or handled at one time.
TOTAL_BYTES = 48 * 1024 * 1024
#: Small bodies are let in whatever the total, so that hoarders cannot shut out pages and hooks.
SMALL_BYTES = 64 * 1024


class Refusal(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _too_large(limit: int) -> Refusal:
    size = f"{limit // 2**20} MB" if limit >= 2**20 else f"{limit // 1024} KB"
    return Refusal(413, f"The body is over the limit of {size}. Send it in smaller parts.")


class Share:
    """One request's part of the memory for bodies."""

    def __init__(self, bodies: "Bodies") -> None:
        self._bodies = bodies
        self.size = 0
        #: The client has sent all that it meant to.
        self.complete = False

    async def read(self, receive: Receive, headers: Mapping[bytes, bytes], limit: int) -> bytes:
        if int(headers.get(b"content-length", 0)) > limit:
            raise _too_large(limit)
        chunks = []
        with trio.move_on_after(BODY_SECONDS) as waiting:
            while not self.complete:
                message = await receive()
                if message["type"] != "http.request":
                    self.complete = True
                    raise Refusal(400, "The connection closed before the body ended.")
                chunks.append(message.get("body", b""))
                self.complete = not message.get("more_body")
                if self.size + len(chunks[-1]) > limit:
                    raise _too_large(limit)
                self._take(len(chunks[-1]))
        if waiting.cancelled_caught:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS:g} s.")
        body = b"".join(chunks)
        encoding = headers.get(b"content-encoding", b"").decode("latin-1").strip().lower()
        if encoding not in ("", "identity"):
            body = _inflate(body, encoding, limit)
            self._take(len(body))
        return body

    def _take(self, size: int) -> None:
        self.size += size
        self._bodies.total += size
        if self.size > SMALL_BYTES and self._bodies.total > TOTAL_BYTES:
            raise Refusal(503, "Too many large bodies are arriving at once. Try again.")


class Bodies:
    def __init__(self) -> None:
        self.total = 0

    @contextmanager
    def share(self) -> Iterator[Share]:
        share = Share(self)
        try:
            yield share
        finally:
            self.total -= share.size


def _inflate(body: bytes, encoding: str, limit: int) -> bytes:
    if encoding not in ("gzip", "x-gzip", "deflate"):
        raise Refusal(415, f"Content-Encoding {encoding[:40]!r} is not supported. Use gzip, deflate or none.")
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
    try:
        inflated = inflater.decompress(body, limit + 1)
    except zlib.error as error:
        raise Refusal(400, f"The body is not valid {encoding}: {error}.") from None
    if len(inflated) > limit:
        raise _too_large(limit)
    if not inflater.eof:
        raise Refusal(400, f"The {encoding} body is cut short.")
    return inflated
