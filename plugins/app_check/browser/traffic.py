"""The requests of one visit: which are still awaited, what was answered, and what the guards stopped."""

import asyncio
import contextlib
import re
import time
from collections import Counter
from urllib.parse import urlsplit

from msgspec.structs import replace
from playwright.async_api import Error, Request, Response

from vagus.plugins.app_check.browser.gate import GUARDED_KINDS, Gate
from vagus.plugins.app_check.visits import ENDLESS_REPEATS, Blocked, Reply

#: A script's request that takes longer is taken for a long poll or a stream, and no longer awaited.
SLOW_REQUEST_SECONDS = 5.0
MOST_REPLIES = 300
MAX_BODY = 400_000

#: What a dev server's own client asks for. It is guarded like the rest, but says nothing of the app.
_DEV_SERVER_PATH = re.compile(r"/__(?:nextjs|vite|open-in|webpack)|\.hot-update\.|[?&]__debugger__=|/sockjs-node/")
_CODE = ("document", "script", "stylesheet")
_DATA = ("xhr", "fetch")
_GUARDED = {kind.lower() for kind in GUARDED_KINDS}


class Traffic:
    def __init__(self, gate: Gate, streams: set[str]) -> None:
        self._gate = gate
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
        if _DEV_SERVER_PATH.search(url) or self._gate.is_for_daemon(url):
            return
        self.count += 1
        guard = self._gate.against(request.method, url)
        if guard == "hosts" or (guard and kind in _GUARDED):
            first = request
            while first.redirected_from:
                first = first.redirected_from
            self.blocked.append(Blocked(guard, request.method, url, kind, first.url))
        elif kind in (*_CODE, *_DATA, "image") and urlsplit(url).path not in self._streams:
            self._awaited[request] = self.stirred = time.monotonic()
            self._unanswered.add(request)
            self._repeats[url] += 1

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
            self._replies.append(Reply(request.method, response.url, response.status, is_page, self.step))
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
        return any(request.resource_type in _CODE for request in self._awaited)

    def is_navigating(self) -> bool:
        return any(request.resource_type == "document" for request in self._unanswered)

    def is_endless(self) -> bool:
        return len(self._replies) >= MOST_REPLIES or any(count >= ENDLESS_REPEATS for count in self._repeats.values())

    def etag_of(self, url: str) -> str:
        return self.etags.get(urlsplit(url).path, "")

    def is_busy(self) -> bool:
        for request, began in list(self._awaited.items()):
            if request.resource_type not in _CODE and time.monotonic() - began > SLOW_REQUEST_SECONDS:
                self._streams.add(urlsplit(request.url).path)
                del self._awaited[request]
        return bool(self._awaited)

    async def replies(self) -> tuple[Reply, ...]:
        for place, response in list(self._failed.items())[:5]:
            with contextlib.suppress(Error, TimeoutError):  # a body goes with its page
                body = (await asyncio.wait_for(response.body(), 1)).decode(errors="replace")
                self._replies[place] = replace(self._replies[place], body=body[:MAX_BODY])
        return tuple(self._replies)
