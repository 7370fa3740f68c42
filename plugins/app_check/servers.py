"""Finds this tree's dev server. No other server is ever sent a request. Searching and asking block."""

import contextlib
import http.client
import re
import socket
import ssl
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import trio
from msgspec.structs import replace

from vagus import Refused, Value
from vagus.bus.topics.servers import DevServer
from vagus.files import settings_file
from vagus.plugins.app_check.guards import Guards, origin_of, place_of
from vagus.plugins.toolkit.web.listeners import Listener, listener_on, listeners_in

#: A dev server may compile its first page on request. Any other process gets only a moment.
COLD_SECONDS, PROBE_SECONDS = 45.0, 3.0

#: These load changed code without a restart.
BUNDLERS = re.compile(r"vite|next|webpack|rspack|rsbuild|nuxt|nuxi|astro|parcel|react-scripts|remix|gatsby|\bng\b")
#: Test runners, debuggers and editors also work in the tree, and a request could disturb them.
_NOT_APPS = re.compile(
    r"(?:^|[\s/\\])(?:pytest|py\.test|vitest|jest|mocha|karma|cypress|playwright|chrom(?:e|ium)|jupyter\S*|ipykernel\S*"
    r"|storybook|postgres|mysqld|redis-server|mongod|opencode)(?:\.\w+)?(?:\s|$)"
    r"|debugpy.adapter|language-?server|vagus serve"
)


class Server(Value):
    origin: str
    #: The page to start at.
    entry: str = "/"
    #: Where it works, from the root. Each folder's app has its own journeys.
    folder: str = ""
    #: It was started by `vagus run --writes`.
    writes: bool = False
    #: Nothing but a person's word says that it is this project's, so no lasting permission extends to it.
    is_vouched_for: bool = False


class Servers:
    def __init__(self, root: Path, guards: Guards) -> None:
        self._root, self._guards = root, guards
        #: The origins of the pages that have reported here, the latest last.
        self.reporting: list[str] = []
        #: The servers under `vagus run`, and an event for the next news of one.
        self.running: dict[str, DevServer] = {}
        self.heard_of = trio.Event()
        #: The tree's listeners, as of the last search.
        self.listeners: list[Listener] = []
        #: The origins that have answered with a page, and the processes that have not.
        self._pages: set[str] = set()
        self._others: set[tuple[str, int]] = set()

    def note_running(self, server: DevServer) -> None:
        others = {id_: other for id_, other in self.running.items() if id_ != server.id}
        self.running = others if server.state == "exited" else {**self.running, server.id: server}
        self.heard_of.set()
        self.heard_of = trio.Event()

    def note_reporting(self, origin: str) -> None:
        self.reporting = [*(other for other in self.reporting[-5:] if other != origin), origin]

    def find(self, url: str = "", *, is_typed: bool = False) -> Server | None:
        """The server at a URL or path, or else the likeliest one. Raises `Refused` for a foreign one."""
        self.listeners = [one for one in listeners_in(self._root) if not _NOT_APPS.search(" ".join(one.command[:4]))]
        if url and not url.startswith("/"):
            return self._named(url if "://" in url else f"http://{url}", is_typed=is_typed)
        for candidate, listener in self._candidates():
            if origin := self._page_server(origin_of(candidate), url or place_of(candidate), listener):
                return self._server(origin, url or place_of(candidate), listener)
        return None

    def _candidates(self) -> Iterator[tuple[str, Listener | None]]:
        by_port = {listener.port: listener for listener in self.listeners}
        announced = [url for server in self.running.values() for url in server.urls]
        found = [(url, by_port.get(_port_of(url))) for url in announced if self._guards.allows_host(url)]
        found += [(f"http://{_host_of(one)}:{one.port}/", one) for one in self.listeners]
        # Of an app and its API, the app is the one with a bundler.
        yield from sorted(found, key=lambda pair: not (pair[1] and BUNDLERS.search(" ".join(pair[1].command))))
        reporting = [origin for origin in reversed(self.reporting) if not self._is_another_projects(origin)]
        yield from ((origin, None) for origin in reporting if _port_of(origin) not in by_port)

    def _named(self, url: str, *, is_typed: bool) -> Server | None:
        try:
            port, parts = _port_of(url), urlsplit(url)
        except ValueError as error:
            raise Refused(f"{url!r} is not a URL: {error}.") from None
        if parts.scheme not in ("http", "https") or not self._guards.allows_host(url):
            raise Refused(
                f"{origin_of(url)} is not on this machine. Your own settings can list it in [app_check] hosts."
            )
        if not _is_listening(url):
            return None
        listener = next((one for one in self.listeners if one.port == port), None)
        announced = [other for server in self.running.values() for other in server.urls]
        is_own = listener or port in map(_port_of, [*announced, *self.reporting]) or self._guards.names_host(parts)
        if not is_own and (not is_typed or self._is_another_projects(url)):
            raise Refused(
                f"{origin_of(url)} is not known as this project's server: its process does not work in this tree. "
                "Start it with `vagus run`, or list it in [app_check] hosts in your own settings."
            )
        return replace(self._server(origin_of(url), place_of(url), listener), is_vouched_for=not is_own)

    def _is_another_projects(self, url: str) -> bool:
        listener = listener_on(_port_of(url))
        folders = (listener.folder, *listener.folder.parents) if listener else ()
        return next((folder for folder in folders if settings_file(str(folder))), self._root) != self._root

    def _server(self, origin: str, entry: str, listener: Listener | None) -> Server:
        folder = "/".join(listener.folder.relative_to(self._root).parts) if listener else ""
        port = _port_of(origin)
        writable = [server for server in self.running.values() if server.writes]
        writes = any(port in map(_port_of, one.urls) or (listener and _descends(listener, one.pid)) for one in writable)
        return Server(origin, entry, folder, writes)

    def _page_server(self, origin: str, entry: str, listener: Listener | None) -> str | None:
        """The origin, with the scheme that it speaks, if it serves a page. One that did is not asked again."""
        process = origin + entry, listener.pid if listener else 0
        secure = origin.replace("http:", "https:", 1)
        if known := next((one for one in (origin, secure) if one in self._pages), None):
            return known if listener or _is_listening(known) else None
        if process in self._others:
            return None
        is_slow = listener is None or BUNDLERS.search(" ".join(listener.command))
        for candidate in dict.fromkeys((origin, secure)):
            serves_pages = _serves_a_page(candidate + entry, COLD_SECONDS if is_slow else PROBE_SECONDS)
            if serves_pages:
                self._pages.add(candidate)
                return candidate
            if serves_pages is False:
                self._others.add(process)
                break
        return None


def ask_server(url: str, seconds: float) -> http.client.HTTPResponse | None:
    """The status and headers of a GET, with no proxy and no redirect. None if there is no answer."""
    parts = urlsplit(url)
    host = "localhost" if (parts.hostname or "").endswith(".localhost") else parts.hostname or ""
    if parts.scheme == "https":  # dev servers sign their own certificates
        trusting = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        trusting.check_hostname, trusting.verify_mode = False, ssl.CERT_NONE
        connection: http.client.HTTPConnection = http.client.HTTPSConnection(
            host, parts.port, timeout=seconds, context=trusting
        )
    else:
        connection = http.client.HTTPConnection(host, parts.port, timeout=seconds)
    with contextlib.closing(connection), contextlib.suppress(OSError, ValueError, http.client.HTTPException):
        connection.request(
            "GET", place_of(url).partition("#")[0], headers={"Host": parts.netloc, "Accept": "text/html,*/*"}
        )
        with connection.getresponse() as reply:
            if reply.length:  # closing with data unread would reset the connection, which some servers log as an error
                reply.read()
            return reply
    return None


def _serves_a_page(url: str, seconds: float) -> bool | None:
    """None if it gave no answer."""
    reply = ask_server(url, seconds)
    if reply is None:
        return None
    is_html = "html" in reply.getheader("Content-Type", "")
    return 300 <= reply.status < 400 or reply.status >= 500 or (is_html and reply.status not in (400, 404, 405))


def _host_of(listener: Listener) -> str:
    """Apps expect to be called localhost, but that name may also lead to another program on the same port."""
    rival = {"127.0.0.1": "[::1]", "[::1]": "127.0.0.1"}.get(listener.host)
    return "localhost" if rival and not _is_listening(f"http://{rival}:{listener.port}") else listener.host


def _is_listening(url: str) -> bool:
    host = urlsplit(url).hostname or ""
    with contextlib.suppress(OSError):
        socket.create_connection(("localhost" if host.endswith(".localhost") else host, _port_of(url)), 1).close()
        return True
    return False


def _port_of(url: str) -> int:
    return urlsplit(url).port or (443 if url.startswith("https") else 80)


def _descends(listener: Listener, pid: int) -> bool:
    with contextlib.suppress(psutil.Error):
        return pid in (parent.pid for parent in psutil.Process(listener.pid).parents())
    return False
