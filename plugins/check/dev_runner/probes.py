"""What a server's output may not say, and can be found out by looking at its ports or by a GET."""

import re
from urllib.parse import quote, urlsplit

from vagus import Client, Refused
from vagus.plugins.check.shared.guard import client, urls
from vagus.plugins.check.shared.guard.forwarding import Forwarders
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.check.shared.guard.settings import TABLE, Settings
from vagus.plugins.check.shared.guard.source import AppSource
from vagus.plugins.toolkit.repository.project_files import list_files
from vagus.plugins.toolkit.web.listeners import Listener, listeners_below

PROBE_SECONDS = 3.0

#: SvelteKit breaks the page if one of these is requested as a module.
_SERVER_ONLY = re.compile(r"[.+/]server[./]")


class Probes:
    def __init__(self, project: Client) -> None:
        self._project = project
        self._source = AppSource(project.root)
        self._forwarders = Forwarders()

    def listening_urls(self) -> list[str]:
        """The ports that the command listens on, where this machine can reach them."""
        hosts = {one.port: "127.0.0.1" if one.hosts == ("127.0.0.1",) else "localhost" for one in self._listeners()}
        return [f"http://{host}:{port}" for port, host in sorted(hosts.items())]

    def vite_compiles(self, announced: tuple[str, ...], file: str) -> bool:
        """Whether Vite serves a file as a module."""
        if not file or _SERVER_ONLY.search(file):
            return False
        path = quote(f"/@fs{file}" if file.startswith("/") else f"/{file}", safe="/+@")
        base, guard = self._server_among(announced)
        reply = client.get(guard, Request(base + path, kind="file"), PROBE_SECONDS)
        return reply is not None and reply.status == 200 and "javascript" in reply.headers.get("content-type", "")

    def page_loads(self, announced: tuple[str, ...], route: str) -> bool:
        """Whether a person's failed GET, if it is shown only to read, now succeeds. A redirect proves nothing."""
        method, _, path = route.partition(" ")
        base, guard = self._server_among(announced)
        if method != "GET":
            return False
        try:
            guard = self._source.inform(guard, list_files(self._project.root))
        except Refused:  # a tree that cannot be read shows nothing
            return False
        reply = client.get(guard, Request(urls.origin_of(base) + path, kind="page", cause="replay"), PROBE_SECONDS)
        return reply is not None and reply.status == 200

    def _listeners(self) -> list[Listener]:
        return [one for one in listeners_below() if not self._forwarders.forwards(one)]

    def _server_among(self, announced: tuple[str, ...]) -> tuple[str, Guard]:
        """The first URL that the command itself listens on, and a guard that allows no other. It prints others too."""
        listeners = self._listeners()
        found = [(url, one) for url in announced for one in listeners if one.port == urls.port_of(url)]
        if not found:
            return "", Guard()
        url, listener = found[0]
        endpoint = f"{listener.hosts[0]}:{listener.port}"
        try:
            skip = self._project.settings_of(TABLE, Settings).skip
        except Refused:  # what the user forbids is not known
            return "", Guard()
        # A pattern may hold the URL as it was printed.
        skip = (*skip, *(one.replace(urlsplit(url).netloc, endpoint) for one in skip))
        return urlsplit(url)._replace(netloc=endpoint).geturl(), Guard(skip=skip, own=frozenset([endpoint]))
