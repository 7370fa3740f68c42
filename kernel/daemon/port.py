"""Binding the daemon's port on both loopback addresses."""

import errno
import socket
import sys

from vagus.bus.errors import Refused

DEFAULT_PORT = 4100
BACKLOG = 2048


class PortTaken(Refused):
    pass


def listen(port: int) -> list[socket.socket]:
    """Pages say ``localhost``, which may mean either address. Port 0 picks a free one."""
    for _ in range(1 if port else 20):
        sockets: list[socket.socket] = []
        try:
            sockets.append(_bind(socket.AF_INET, "127.0.0.1", port))
            try:
                sockets.append(_bind(socket.AF_INET6, "::1", sockets[0].getsockname()[1]))
            except OSError as error:
                if error.errno == errno.EADDRINUSE:  # anything else means that there is no IPv6 here
                    raise
        except OSError as error:
            failure = error
            for one in sockets:
                one.close()
        else:
            return sockets
    cause = "is in use by another program" if failure.errno == errno.EADDRINUSE else f"cannot be used ({failure})"
    raise PortTaken(
        f"Port {port} {cause}. Stop that program, or choose another port: `vagus serve --port N`, "
        "or port = N in vagus.toml."
    )


def _bind(family: socket.AddressFamily, host: str, port: int) -> socket.socket:
    server = socket.socket(family)
    try:
        if sys.platform == "win32":
            server.setsockopt(socket.SOL_SOCKET, socket.SO_EXCLUSIVEADDRUSE, 1)
        else:
            server.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        server.bind((host, port))
        server.listen(BACKLOG)
    except OSError:
        server.close()
        raise
    return server
