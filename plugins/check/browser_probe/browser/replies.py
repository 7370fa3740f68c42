"""The replies of one visit, with what is kept of their bodies: the start of an error, and the shape of JSON."""

import asyncio
import contextlib
import json

from msgspec.structs import replace
from playwright.async_api import Error, Request, Response

from vagus.plugins.check.browser_probe.visits import TOO_MANY_REQUESTS, Reply
from vagus.plugins.check.shared.guard import urls
from vagus.plugins.check.shared.json_shapes import digest_of_shape, fields_of

MOST_REPLIES = 300
MOST_BODIES = 5
MAX_BODY = 400_000
MOST_SHAPES = 40
MAX_JSON_BYTES = 1_000_000
#: For bodies that have arrived, and only have to be handed over. A page that is stuck may not do that.
READING_SECONDS = 10.0
STUCK_READING_SECONDS = 1.0
#: How each kind of garbage starts.
GARBAGE_IN_DATA = ("undefined", "NaN", "Invalid ", "[object ", "{{")


class Replies:
    def __init__(self) -> None:
        self._replies: list[Reply] = []
        #: Those whose bodies are wanted and still arriving, with their places in the list.
        self._arriving: dict[Request, tuple[int, Response]] = {}
        self._reading: list[asyncio.Task[None]] = []
        self._bodies = self._shapes = 0

    def is_full(self) -> bool:
        return len(self._replies) >= MOST_REPLIES

    def add(self, response: Response, step: str) -> None:
        is_throttled = response.status == TOO_MANY_REQUESTS
        if self.is_full() and not is_throttled:
            return
        request = response.request
        if response.status >= 400 and self._bodies < MOST_BODIES:
            self._bodies += 1
            self._arriving[request] = len(self._replies), response
        elif _has_a_shape(response) and self._shapes < MOST_SHAPES:
            self._shapes += 1
            self._arriving[request] = len(self._replies), response
        is_page = request.resource_type == "document" and _is_of_a_window(request)
        location = response.headers.get("location", "")
        target = urls.join(response.url, location) if location else ""
        reply = Reply(request.method, response.url, response.status, is_page, step, location=target)
        if is_throttled:
            pause = response.headers.get("retry-after") or response.headers.get("ratelimit-reset", "")
            reply = replace(reply, retry_after=pause)
        self._replies.append(reply)

    def arrived(self, request: Request) -> None:
        """A body goes with its page, so it is read at once."""
        if request in self._arriving:
            self._reading.append(asyncio.create_task(self._read_body(*self._arriving.pop(request))))

    async def read(self, *, is_page_stuck: bool) -> tuple[Reply, ...]:
        if self._reading:
            await asyncio.wait(self._reading, timeout=STUCK_READING_SECONDS if is_page_stuck else READING_SECONDS)
        for task in self._reading:
            task.cancel()
        return tuple(self._replies)

    async def _read_body(self, place: int, response: Response) -> None:
        with contextlib.suppress(Error):
            if response.status >= 400:
                body = (await response.body()).decode(errors="replace")
                self._replies[place] = replace(self._replies[place], body=body[:MAX_BODY])
            elif await _bytes_sent(response) <= MAX_JSON_BYTES:
                unpacked = await response.body()
                if len(unpacked) <= MAX_JSON_BYTES:
                    self._replies[place] = _with_shape(self._replies[place], unpacked)


def _with_shape(reply: Reply, body: bytes) -> Reply:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return reply
    garbage = frozenset(word for word in GARBAGE_IN_DATA if word.encode() in body)
    return replace(reply, shape=digest_of_shape(document), fields=fields_of(document), garbage=garbage)


def _is_of_a_window(request: Request) -> bool:
    try:
        return request.frame.parent_frame is None
    except Error:  # a pop-up's first request comes before its frame
        return True


def _has_a_shape(response: Response) -> bool:
    """Asked for a body that is missing, Playwright may send the request again. So no such body is asked for."""
    request = response.request
    if request.resource_type == "document" or request.method in ("HEAD", "OPTIONS"):
        return False
    has_content = response.status in (200, 201, 202, 203, 207, 304)
    return has_content and response.headers.get("content-type", "").partition(";")[0].strip().lower().endswith("json")


async def _bytes_sent(response: Response) -> int:
    declared = response.headers.get("content-length", "")
    return int(declared) if declared.isdecimal() else (await response.request.sizes())["responseBodySize"]
