"""One script tag for all work trees: a post is passed on to the daemon of the tree whose server it comes from."""

import contextlib
import os
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import trio
from starlette.requests import Request
from starlette.responses import Response

from vagus import Client, NoAnswerer, Project, Refused
from vagus.files import root_in_work_tree_of, work_tree_roots
from vagus.plugins.toolkit.web import http_client
from vagus.plugins.toolkit.web.listeners import Listener, folder_of_client, listener_on

#: Marks a post that has been passed on, so that it is not passed on again.
FORWARDED = "x-vagus-forwarded"
#: How long a port that nothing listens on is remembered as such. Looking at every process takes a while.
UNKNOWN_SECONDS = 1.0
#: Long enough to start the other daemon on a busy machine.
FORWARD_SECONDS = 60.0
#: Each takes a thread. They have a limit of their own, so that a daemon which hangs cannot take all of ours.
MOST_FORWARDS = 32
MAX_REPLY_BYTES = 16 * 1024 * 1024

#: These describe one connection or its body's encoding, or are set again by the gate.
_NOT_PASSED_ON = ("connection", "content-length", "content-encoding", "transfer-encoding", "expect", "vary")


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
        self._forwarding = trio.CapacityLimiter(MOST_FORWARDS)

    async def forward(self, request: Request) -> Response | None:
        """The other daemon's reply, or None if the post is for this tree."""
        if FORWARDED in request.headers or len(work_tree_roots(self._root)) < 2:
            return None
        root = await self._tree_of(request)
        if root in (None, self._root):
            return None
        with contextlib.suppress(OSError, http_client.NoReply), trio.move_on_after(FORWARD_SECONDS):
            address = await trio.to_thread.run_sync(
                Client(root).need_daemon, limiter=self._starting, abandon_on_cancel=True
            )
            passing_on = partial(_pass_on, request, await request.body(), address.port)
            return await trio.to_thread.run_sync(passing_on, limiter=self._forwarding, abandon_on_cancel=True)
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


def _pass_on(request: Request, body: bytes, port: int) -> Response:
    headers = [(name, value) for name, value in request.headers.raw if _is_passed_on(name.decode("latin-1"))]
    reply = http_client.send(
        "POST",
        f"http://127.0.0.1:{port}",
        seconds=FORWARD_SECONDS,
        max_bytes=MAX_REPLY_BYTES,
        headers=[*headers, (FORWARDED.encode(), b"1")],
        body=body,
        # Tidied, the path might lead to another route than the one that the gate admitted it to.
        target=request.scope["raw_path"] + b"?" + request.scope["query_string"],
    )
    if not reply.is_whole:
        raise http_client.NoReply("the reply was too long or too slow")
    kept = {name: value for name, value in reply.headers.items() if _is_passed_on(name)}
    return Response(reply.body, reply.status, kept)


def _is_passed_on(header: str) -> bool:
    return header not in _NOT_PASSED_ON and not header.startswith("access-control-")
