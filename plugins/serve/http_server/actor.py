"""Accepts connections on the daemon's sockets, and hands each to hypercorn."""

import contextlib
import socket
from collections.abc import Mapping, Sequence
from typing import Any, cast

import trio
from hypercorn.app_wrappers import ASGIWrapper
from hypercorn.config import Config
from hypercorn.trio.tcp_server import TCPServer
from hypercorn.trio.worker_context import WorkerContext
from hypercorn.typing import ConnectionState

from vagus import Actor, Refused
from vagus.bus.topics.sentences import Wording
from vagus.plugins.serve.http_server.gate import Gate
from vagus.plugins.serve.http_server.peers import Peer

#: Half of the files that the daemon asks to be allowed to open.
MAX_CONNECTIONS = 4000
#: A connection may be silent this long between requests, or while it sends one's headers.
IDLE_SECONDS = 15.0

_BUSY = (
    b"HTTP/1.1 503 Service Unavailable\r\nconnection: close\r\ncontent-type: application/json\r\n\r\n"
    b'{"ok":false,"error":"Too many connections are open. Try again."}'
)


class Server(Actor):
    async def start(self) -> None:
        door = self.kernel.door
        if door is None:
            raise Refused("Only the daemon has a port. Run `vagus serve`, or leave this plugin out.")
        self._gate = Gate(self.kernel, door, self.project)
        self._open: set[trio.SocketStream] = set()
        self._peer_searches = trio.CapacityLimiter(1)
        self._context = WorkerContext(None)
        self._config = config = Config()
        config.include_date_header = config.include_server_header = False
        config.keep_alive_timeout = IDLE_SECONDS
        config.keep_alive_max_requests = 10**9
        config.max_app_queue_size = 2
        config.errorlog = self.log.getChild("hypercorn")
        self._door = door
        self.spawn(self._serve, list(door.sockets))
        if not door.port_returned.is_set():
            self.spawn(self._serve_returned_port, len(door.sockets))

    def status_warnings(self) -> Sequence[Wording]:
        problem = self._door.problem()
        return [problem] if problem else []

    def figures(self) -> Mapping[str, float]:
        return {"requests": self._gate.requests, "refusals": self._gate.refusals, "connections": len(self._open)}

    async def _serve_returned_port(self, already_served: int) -> None:
        await self._door.port_returned.wait()
        await self._serve(self._door.sockets[already_served:])

    async def _serve(self, sockets: Sequence[socket.socket]) -> None:
        # Copies, so that the port stays ours while this actor restarts.
        listeners = [trio.SocketListener(trio.socket.from_stdlib_socket(one.dup())) for one in sockets]
        async with trio.open_nursery() as connections:
            try:
                await trio.serve_listeners(self._converse, listeners, handler_nursery=connections)
            finally:
                for stream in self._open:  # hypercorn shields its writes, so a stalled reader would hold us here
                    with contextlib.suppress(OSError):
                        stream.socket.shutdown(socket.SHUT_RDWR)

    async def _converse(self, stream: trio.SocketStream) -> None:
        self._open.add(stream)
        try:
            if len(self._open) > MAX_CONNECTIONS:
                await stream.send_all(_BUSY)
                return
            app = ASGIWrapper(cast(Any, self._gate))
            peer = Peer(stream.socket.getpeername()[:2], stream.socket.getsockname()[:2], self._peer_searches)
            await TCPServer(app, self._config, self._context, ConnectionState({"peer": peer}), cast(Any, stream))
        except Exception as error:  # the edge of the process: one connection must not end the others
            self.log.info("A connection ended with %r.", error)
        finally:
            self._open.discard(stream)
