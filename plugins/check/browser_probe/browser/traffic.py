"""The requests of one visit: which are still awaited, what was answered, and what the guards stopped."""

import asyncio
import contextlib
import re
import time
from collections import Counter
from collections.abc import Callable
from urllib.parse import urljoin, urlsplit

from msgspec.structs import replace
from playwright.async_api import Error, Request, Response

from vagus.plugins.check.browser_probe.visits import ENDLESS_REPEATS, Blocked, Reply

#: A script's request that takes longer is taken for a long poll or a stream, and no longer awaited.
SLOW_REQUEST_SECONDS = 5.0
#: The page never hears that a shared worker's script has arrived.
WORKER_SECONDS = 1.0
MOST_REPLIES = 300
MAX_BODY = 400_000

#: What a dev server's own client asks for. It is guarded like the rest, but says nothing of the app.
_DEV_SERVER_PATH = re.compile(r"/__(?:nextjs|vite|open-in|webpack)|\.hot-update\.|[?&]__debugger__=|/sockjs-node/")
_CODE = ("document", "script", "stylesheet")
_DATA = ("xhr", "fetch")


class Traffic:
    def __init__(self, is_for_daemon: Callable[[str], bool], streams: set[str]) -> None:
        self._is_for_daemon = is_for_daemon
        #: The gate and the page each tell of a request, in either order. These are by method and URL.
        self._stopped: dict[tuple[str, str], Blocked] = {}
        self._started: dict[tuple[str, str], Request] = {}
        #: The paths of the requests that never ended, in this visit or an earlier one.
        self._streams = streams
        self._awaited: dict[Request, float] = {}
        self._unanswered: set[Request] = set()
        self._repeats: Counter[str] = Counter()
        self._failed: dict[int, Response] = {}
        self._replies: list[Reply] = []
        self.blocked: list[Blocked] = []
        self.etags: dict[str, str] = {}
        self.assets: set[str] = set()
        self.step = ""
        #: How many requests have started, and when one last started or ended.
        self.count = 0
        self.stirred = 0.0

    def started(self, request: Request) -> None:
        url, kind = request.url, request.resource_type
        if _DEV_SERVER_PATH.search(url) or self._is_for_daemon(url):
            return
        self.count += 1
        self._started[request.method, url] = request
        if blocked := self._stopped.pop((request.method, url), None):
            self._note_blocked(blocked, request)
        elif kind in (*_CODE, *_DATA, "image") and urlsplit(url).path not in self._streams:
            self._awaited[request] = self.stirred = time.monotonic()
            self._unanswered.add(request)
            self._repeats[url] += 1

    def stopped(self, blocked: Blocked, is_ours: bool) -> None:
        """The gate has stopped a request. If it cannot tell whose it is, that is known once the page tells of it."""
        key = blocked.method, blocked.url
        if _DEV_SERVER_PATH.search(blocked.url):
            return
        request = self._started.get(key)
        if request is not None:
            self._note_blocked(blocked, request)
        elif is_ours:
            self.blocked.append(blocked)
        if request not in self._awaited:
            self._stopped[key] = blocked
        for one in [one for one in self._awaited if (one.method, one.url) == key]:
            self._repeats[one.url] -= 1
            self.ended(one)

    def _note_blocked(self, blocked: Blocked, request: Request) -> None:
        while request.redirected_from:
            request = request.redirected_from
        self.blocked.append(replace(blocked, asked=request.url))

    def answered(self, response: Response) -> None:
        request, path = response.request, urlsplit(response.url).path
        if request not in self._awaited:
            return
        self._unanswered.discard(request)
        self.assets.add(path)
        if request.resource_type == "script" and (etag := response.headers.get("etag")):
            self.etags[path] = etag
        if request.resource_type in ("document", *_DATA) and len(self._replies) < MOST_REPLIES:
            is_page = request.resource_type == "document" and request.frame.parent_frame is None
            if response.status >= 400:
                self._failed[len(self._replies)] = response
            location = response.headers.get("location", "")
            reply = Reply(request.method, response.url, response.status, is_page, self.step)
            with contextlib.suppress(ValueError):
                reply = replace(reply, location=location and urljoin(response.url, location))
            self._replies.append(reply)
        if "event-stream" in response.headers.get("content-type", ""):
            self.ended(request)

    def ended(self, request: Request) -> None:
        self._unanswered.discard(request)
        if self._awaited.pop(request, None) is not None:
            self.stirred = time.monotonic()

    def page_left(self) -> None:
        """A new document has replaced the one whose requests were awaited."""
        self._awaited = {one: began for one, began in self._awaited.items() if one.resource_type == "document"}

    def is_loading_code(self) -> bool:
        return any(request.resource_type in _CODE and not _starts_a_worker(request) for request in self._awaited)

    def is_navigating(self) -> bool:
        return any(request.resource_type == "document" for request in self._unanswered)

    def is_endless(self) -> bool:
        return len(self._replies) >= MOST_REPLIES or any(count >= ENDLESS_REPEATS for count in self._repeats.values())

    def etag_of(self, url: str) -> str:
        return self.etags.get(urlsplit(url).path, "")

    def is_busy(self) -> bool:
        for request, began in list(self._awaited.items()):
            waited = time.monotonic() - began
            if _starts_a_worker(request) and waited > WORKER_SECONDS:
                del self._awaited[request]
            elif request.resource_type not in _CODE and waited > SLOW_REQUEST_SECONDS:
                self._streams.add(urlsplit(request.url).path)
                del self._awaited[request]
        return bool(self._awaited)

    async def replies(self) -> tuple[Reply, ...]:
        for place, response in list(self._failed.items())[:5]:
            with contextlib.suppress(Error, TimeoutError):  # a body goes with its page
                body = (await asyncio.wait_for(response.body(), 1)).decode(errors="replace")
                self._replies[place] = replace(self._replies[place], body=body[:MAX_BODY])
        return tuple(self._replies)


def _starts_a_worker(request: Request) -> bool:
    """The browser, and not the page, makes such a request, so the page knows none of the usual headers."""
    return request.resource_type == "script" and "user-agent" not in request.headers
