"""The requests of one visit: which are still awaited, what was answered, and what the guards stopped."""

import re
import time
from collections import Counter
from collections.abc import Callable, MutableMapping

from msgspec.structs import replace
from playwright.async_api import Request, Response

from vagus.plugins.check.browser_probe.browser.caching import may_go_stale
from vagus.plugins.check.browser_probe.browser.replies import Replies
from vagus.plugins.check.browser_probe.visits import ENDLESS_REPEATS, TOO_MANY_REQUESTS, Blocked, version_in
from vagus.plugins.check.shared.guard import urls

#: A script's request that takes longer is taken for a long poll or a stream, and no longer awaited.
SLOW_REQUEST_SECONDS = 5.0
#: A short body comes with its headers. If the page does not read it, the request may still never be said to end.
SHORT_BODY_BYTES, UNREAD_SECONDS = 64_000, 0.5
#: The page never hears that a shared worker's script has arrived.
WORKER_SECONDS = 1.0
#: A path that has answered this often in a visit is polled, so one of its requests may always be under way.
POLLED_ANSWERS = 3
#: A page that loads this often with no step between does so for ever. A sign-in may pass one address three times.
ENDLESS_LOADS = 6

#: What a dev server's own client asks for. It is guarded like the rest, but says nothing of the app.
_DEV_SERVER_PATH = re.compile(r"/__(?:nextjs|vite|open-in|webpack)|\.hot-update\.|[?&]__debugger__=|/sockjs-node/")
_GATEWAY_TIMEOUT, _VITE_IS_BUNDLING = 504, ("Outdated Optimize Dep", "Outdated Request")
_VITE_RELOADS = '{"type":"full-reload"'
_CODE = ("document", "script", "stylesheet")
_DATA = ("xhr", "fetch")
#: A request that the page gave up, or whose answer the browser withheld, did not lack one.
_NO_ANSWER = re.compile(r"ERR_(?:CONNECTION|EMPTY_RESPONSE|TIMED_OUT|SOCKET|NETWORK|ADDRESS|NAME_NOT)")


class Traffic:
    def __init__(self, is_for_daemon: Callable[[str], bool], streams: MutableMapping[str, None]) -> None:
        self._is_for_daemon = is_for_daemon
        #: The gate and the page each tell of a request, in either order. These are by method and URL.
        self._stopped: dict[tuple[str, str], Blocked] = {}
        self._started: dict[tuple[str, str], Request] = {}
        #: The addresses, without their queries, whose last request never ended, in this visit or an earlier one.
        self._streams = streams
        #: The requests that have not ended, by whether their answer has begun; and since when some are awaited.
        self._open: dict[Request, bool] = {}
        self._awaited: dict[Request, float] = {}
        #: When the headers of each short body came.
        self._short: dict[Request, float] = {}
        self._workers: set[Request] = set()
        self._dropped: list[Request] = []
        self._answers: Counter[str] = Counter()
        self._repeats: Counter[str] = Counter()
        self.replies = Replies()
        self.blocked: list[Blocked] = []
        self.etags: dict[str, str] = {}
        self.stylesheets: dict[str, str] = {}
        self.assets: set[str] = set()
        self.step = ""
        #: A server has answered 429, so nothing more is sent.
        self.is_throttled = False
        #: The dev server has replaced the page's code. What the page then throws is no fault of the app's.
        self.is_outdated = False
        #: The browser may use one of the answers again without asking.
        self.may_go_stale = False
        #: How often the tab has loaded each address since the last step.
        self._loads: Counter[str] = Counter()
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
        elif kind in (*_CODE, *_DATA, "image"):
            self._open[request] = False
            self._repeats[url] += 1
            if _starts_a_worker(request):
                self._workers.add(request)
            if kind in _CODE or _address_of(request) not in self._streams:
                self._awaited[request] = self.stirred = time.monotonic()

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
        if request not in self._open:
            self._stopped[key] = blocked
        for one in [one for one in self._open if (one.method, one.url) == key]:
            self._repeats[one.url] -= 1
            self._close(one)

    def _note_blocked(self, blocked: Blocked, request: Request) -> None:
        while request.redirected_from:
            request = request.redirected_from
        self.blocked.append(replace(blocked, asked=request.url))

    def answered(self, response: Response) -> None:
        request, path, headers = response.request, urls.split(response.url).path, response.headers
        self.may_go_stale |= may_go_stale(response.url, response.status, headers)
        self.is_outdated |= response.status == _GATEWAY_TIMEOUT and response.status_text.startswith(_VITE_IS_BUNDLING)
        if response.status == TOO_MANY_REQUESTS and not self.is_throttled:
            self.is_throttled = True
            self.replies.add(response, self.step)
            return
        if request not in self._open:
            return
        self._open[request] = True
        self.assets.add(path)
        if request.resource_type == "script" and (etag := headers.get("etag")):
            self.etags[path] = etag
        if request.resource_type == "stylesheet" and (version := version_in(headers)):
            self.stylesheets[path] = version
        if request.resource_type in ("document", *_DATA):
            self.replies.add(response, self.step)
        length = headers.get("content-length", "")
        if request.resource_type == "fetch" and length.isdecimal() and int(length) <= SHORT_BODY_BYTES:
            self._short[request] = time.monotonic()
        if "event-stream" in headers.get("content-type", ""):
            self.finished(request)

    def finished(self, request: Request) -> None:
        self.replies.arrived(request)
        if request in self._open:
            self._streams.pop(_address_of(request), None)
            self._answers[_address_of(request)] += 1
            self._close(request)

    def failed(self, request: Request) -> None:
        if self._open.get(request) is False and _NO_ANSWER.search(request.failure or ""):
            self._dropped.append(request)
        self._close(request)

    def _close(self, request: Request) -> None:
        self._open.pop(request, None)
        if self._awaited.pop(request, None) is not None:
            self.stirred = time.monotonic()

    def heard(self, message: str | bytes) -> None:
        """A message has come through one of the page's WebSockets."""
        self.is_outdated |= isinstance(message, str) and message.startswith(_VITE_RELOADS)

    def begin_step(self, key: str) -> None:
        self.step = key
        self._loads.clear()

    def keeps_reloading(self) -> bool:
        return any(count >= ENDLESS_LOADS for count in self._loads.values())

    def page_left(self, new_url: str) -> None:
        """A new document has replaced the one whose requests were awaited."""
        self._loads[new_url.partition("?")[0]] += 1
        self._open = {one: has_begun for one, has_begun in self._open.items() if one.resource_type == "document"}
        self._awaited = {one: began for one, began in self._awaited.items() if one in self._open}

    def pending(self) -> list[tuple[str, str]]:
        """The method and URL of each request for data whose answer is not all there."""
        return _for_data([*self._dropped, *self._open])

    def unanswered(self) -> list[tuple[str, str]]:
        """Those of them whose answer has not even begun, less a poll that just happens to be under way."""
        silent = [one for one, has_begun in self._open.items() if not has_begun and not self._is_polling(one)]
        return _for_data([*self._dropped, *silent])

    def _is_polling(self, request: Request) -> bool:
        is_awaited_data = request.resource_type in _DATA and request in self._awaited
        return is_awaited_data and self._answers[_address_of(request)] >= POLLED_ANSWERS

    def is_loading_code(self) -> bool:
        return any(request.resource_type in _CODE and request not in self._workers for request in self._awaited)

    def is_navigating(self) -> bool:
        return any(one.resource_type == "document" and not has_begun for one, has_begun in self._open.items())

    def is_endless(self) -> bool:
        return self.replies.is_full() or any(count >= ENDLESS_REPEATS for count in self._repeats.values())

    def etag_of(self, url: str) -> str:
        return self.etags.get(urls.split(url).path, "")

    def is_busy(self) -> bool:
        for request, began in list(self._awaited.items()):
            now = time.monotonic()
            waited, is_unread = now - began, now - self._short.get(request, now) > UNREAD_SECONDS
            if is_unread or (request in self._workers and waited > WORKER_SECONDS):
                del self._awaited[request]
            elif request.resource_type not in _CODE and waited > SLOW_REQUEST_SECONDS:
                self._streams[_address_of(request)] = None
                del self._awaited[request]
        return bool(self._awaited)


def _address_of(request: Request) -> str:
    return request.url.partition("?")[0]


def _for_data(requests: list[Request]) -> list[tuple[str, str]]:
    return [(one.method, one.url) for one in requests if one.resource_type in ("document", *_DATA)]


def _starts_a_worker(request: Request) -> bool:
    """The browser, and not the page, makes such a request, so the page knows none of the usual headers."""
    return request.resource_type == "script" and "user-agent" not in request.headers
