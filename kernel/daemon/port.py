"""Binding the daemon's port on both loopback addresses, and choosing one for a project."""

import contextlib
import errno
import socket
import sys
from pathlib import Path

import msgspec

from vagus.bus.errors import Refused
from vagus.kernel.daemon.places import SETTINGS_FILE, data_home, make_private_folder
from vagus.kernel.storage.files import replace_file

DEFAULT_PORT = 4100
BACKLOG = 2048
#: In the user's data folder: the port of each project.
PORTS_FILE = "ports.json"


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


def is_port_free(port: int) -> bool:
    try:
        for server in listen(port):
            server.close()
    except PortTaken:
        return False
    return True


def choose_port(root: Path, own_port: int | None = None) -> int:
    """The first port that no program uses and no other project has claimed. `own_port` is that of our own daemon."""
    claimed = set(claims_of_others(root).values())
    for port in range(DEFAULT_PORT, DEFAULT_PORT + 1000):
        if port not in claimed and (port == own_port or is_port_free(port)):
            return port
    raise Refused(f"No port from {DEFAULT_PORT} up is free. Set one in {SETTINGS_FILE}.")


def claim_port(root: Path, port: int | None) -> None:
    """Keep `choose_port` from giving this port to another project. None gives the claim up."""
    claims = claims_of_others(root) | ({str(root): port} if port else {})
    with contextlib.suppress(OSError):
        make_private_folder(data_home())
        replace_file(Path(data_home(), PORTS_FILE), msgspec.json.encode(claims))


def claims_of_others(root: Path) -> dict[str, int]:
    try:
        claims = msgspec.json.decode(Path(data_home(), PORTS_FILE).read_bytes(), type=dict[str, int])
    except (OSError, msgspec.MsgspecError):
        return {}
    claims.pop(str(root), None)
    return {folder: port for folder, port in claims.items() if Path(folder, SETTINGS_FILE).is_file()}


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
