"""Reading a request's body within limits of size, time and memory."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import brotli  # type: ignore[import-untyped]
import trio
from starlette.types import Receive

from vagus.bus.topics.sentences import Wording

#: For the whole body. On loopback an honest one takes milliseconds.
BODY_SECONDS = 10.0
#: All the bodies that are being read or handled at one time.
TOTAL_BYTES = 48 * 1024 * 1024
#: Small bodies are let in whatever the total, so that hoarders cannot shut out pages and hooks.
SMALL_BYTES = 64 * 1024


class Refusal(Exception):
    def __init__(self, status: int, message: Wording) -> None:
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

    async def read(self, receive: Receive, headers: Mapping[bytes, bytes], limit: int, *, cut: bool) -> bytes:
        """The body, inflated. If it is over the limit: its start with `cut`, and otherwise a refusal."""
        if not cut and int(headers.get(b"content-length", 0)) > limit:
            raise _too_large(limit)
        chunks = []
        with trio.move_on_after(BODY_SECONDS) as waiting:
            while not self.complete:
                message = await receive()
                if message["type"] != "http.request":
                    self.complete = True
                    raise Refusal(400, "The connection closed before the body ended.")
                chunk = message.get("body", b"")
                self.complete = not message.get("more_body")
                if not cut and self.size + len(chunk) > limit:
                    raise _too_large(limit)
                chunks.append(chunk[: limit - self.size])
                self._take(len(chunks[-1]))
        if waiting.cancelled_caught:
            raise Refusal(408, f"The body did not arrive within {BODY_SECONDS:g} s.")
        body = b"".join(chunks)
        encoding = headers.get(b"content-encoding", b"").decode("latin-1").strip().lower()
        if encoding not in ("", "identity"):
            body, is_whole = _inflate(body, encoding, limit)
            if len(body) > limit and not cut:
                raise _too_large(limit)
            was_cut = self.size == limit or len(body) > limit
            if not (is_whole or was_cut):
                raise Refusal(400, f"The {encoding} body is cut short.")
            body = body[:limit]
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


def _inflate(body: bytes, encoding: str, limit: int) -> tuple[bytes, bool]:
    """What the body holds, up to a little over the limit, and whether that is all of it."""
    if encoding not in ("gzip", "x-gzip", "deflate", "br"):
        raise Refusal(415, f"Content-Encoding {encoding[:40]!r} is not supported. Use gzip, deflate, br or none.")
    try:
        if encoding == "br":
            decoder = brotli.Decompressor()
            return decoder.process(body, output_buffer_limit=limit + 1), decoder.is_finished()
        inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)  # either header
        return inflater.decompress(body, limit + 1), inflater.eof
    except (zlib.error, brotli.error) as error:
        raise Refusal(400, f"The body is not valid {encoding}: {error}.") from None
