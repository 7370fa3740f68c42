"""One script tag for all work trees: a post is passed on to the daemon of the tree whose server it comes from."""

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

import h11
import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Client, NoAnswerer, Project, Refused
from vagus.files import root_in_work_tree_of, work_tree_roots
from vagus.plugins.toolkit.web.listeners import Listener, folder_of_client, listener_on

#: Marks a post that has been passed on, so that it is not passed on again.
FORWARDED = "x-vagus-forwarded"
#: How long a port that nothing listens on is remembered as such. Looking at every process takes a while.
UNKNOWN_SECONDS = 1.0
#: Long enough to start the other daemon on a busy machine.
FORWARD_SECONDS = 60.0

#: These describe one connection or its body's encoding, or are set again by the gate.
_NOT_PASSED_ON = (b"connection", b"content-length", b"content-encoding", b"transfer-encoding", b"expect", b"vary")


@dataclass(frozen=True)
class _Known:
    server: Listener | None
    looked_at: float


class WorkTrees:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._root = str(project.root)
        self._servers: dict[int, _Known] = {}
        self._looking = trio.Lock()
        self._starting = trio.CapacityLimiter(1)

    async def forward(self, request: Request) -> Response | None:
        """The other daemon's reply, or None if the post is for this tree."""
        if FORWARDED in request.headers or len(work_tree_roots(self._root)) < 2:
            return None
        root = await self._tree_of(request)
        if root in (None, self._root):
            return None
        with contextlib.suppress(OSError, trio.BrokenResourceError, h11.ProtocolError):
            with trio.move_on_after(FORWARD_SECONDS):
                address = await trio.to_thread.run_sync(
                    Client(root).need_daemon, limiter=self._starting, abandon_on_cancel=True
                )
                return await _pass_on(request, address.port)
        raise NoAnswerer(f"This post is for the work tree {root}, whose daemon does not answer. Try again.")

    async def _tree_of(self, request: Request) -> str | None:
        """A page belongs where its server works. A server's own report belongs where that server works."""
        origin = request.headers.get("origin")
        folder: Path | None = None
        if origin is not None:
            server = await self._server_on(_port_of(origin))
            folder = server.folder if server else None
        elif request.client is not None:
            _, our_port = request.scope["server"]
            folder = await trio.to_thread.run_sync(folder_of_client, request.client.port, our_port)
        if folder is not None and not folder.is_dir():
            raise Refused(f"This post comes from a server in {folder}, which has been removed.")
        root = root_in_work_tree_of(self._root, os.path.realpath(folder)) if folder else None
        if root is None and origin is not None and request.url.port == self._project.settings.port:
            return str(self._project.main_root)  # such as a container's: it must not depend on who holds the port
        return root

    async def _server_on(self, port: int) -> Listener | None:
        """If none listens now, the last that did: a page outlives its server."""
        async with self._looking:
            known = self._servers.get(port)
            last = known.server if known else None
            if last is not None:
                is_listening = await trio.to_thread.run_sync(last.is_listening)
                if is_listening:
                    return last
            if known and last is None and trio.current_time() - known.looked_at < UNKNOWN_SECONDS:
                return None
            server = await trio.to_thread.run_sync(listener_on, port)
            self._servers[port] = _Known(server or last, trio.current_time())
            return server or last


def _port_of(origin: str) -> int:
    port = origin.rstrip("/").rpartition(":")[2]
    return int(port) if port.isdecimal() else 443 if origin.startswith("https") else 80


async def _pass_on(request: Request, port: int) -> Response:
    body = await request.body()
    target = request.scope["raw_path"] + b"?" + request.scope["query_string"]
    headers = [*_passed_on(request.headers.raw), (b"content-length", b"%d" % len(body)), (FORWARDED.encode(), b"1")]
    http = h11.Connection(h11.CLIENT)
    async with await trio.open_tcp_stream("127.0.0.1", port) as stream:
        for event in (h11.Request(method="POST", target=target, headers=headers), h11.Data(body), h11.EndOfMessage()):
            await stream.send_all(http.send(event) or b"")
        head = h11.Response(status_code=502, headers=[])
        chunks = []
        while not isinstance(received := http.next_event(), h11.EndOfMessage | h11.ConnectionClosed):
            if received is h11.NEED_DATA:
                http.receive_data(await stream.receive_some())
            elif isinstance(received, h11.Response):
                head = received
            elif isinstance(received, h11.Data):
                chunks.append(received.data)
    response = Response(b"".join(chunks), head.status_code)
    response.raw_headers += _passed_on(list(head.headers))
    return response


def _passed_on(headers: list[tuple[bytes, bytes]]) -> list[tuple[bytes, bytes]]:
    return [pair for pair in headers if pair[0] not in _NOT_PASSED_ON and not pair[0].startswith(b"access-control-")]
