"""The local ports on which this user's processes listen, and where those processes work. Every call blocks."""

import contextlib
import ipaddress
import os
import socket
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from vagus import Value

#: A listening socket: its process, address and port.
_Socket = tuple[psutil.Process, str, int]


class Listener(Value):
    """One port of one process."""

    port: int
    #: The loopback addresses that reach it, as a URL has them. The first is of the family that it is bound to.
    hosts: tuple[str, ...]
    pid: int
    folder: Path
    command: tuple[str, ...]
    started: float

    def is_listening(self) -> bool:
        """Whether it still does."""
        with contextlib.suppress(psutil.Error):
            sockets = psutil.Process(self.pid).net_connections("tcp")
            return any(one.status == psutil.CONN_LISTEN and one.laddr.port == self.port for one in sockets)
        return False

    def descends_from(self, pid: int) -> bool:
        with contextlib.suppress(psutil.Error):
            return pid in (parent.pid for parent in psutil.Process(self.pid).parents())
        return False


def all_listeners() -> list[Listener]:
    """The oldest first. A port that a reloader shares with its worker is the reloader's."""
    youngest_first = sorted(_listeners(_all_sockets()), key=lambda found: (-found.started, -found.pid))
    by_address = {(found.hosts, found.port): found for found in youngest_first}
    return sorted(by_address.values(), key=lambda found: (found.started, found.port))


def listeners_below() -> list[Listener]:
    """Those of this process's descendants."""
    return list(_listeners(_sockets_of(psutil.Process().children(recursive=True))))


def listener_on(port: int) -> Listener | None:
    """The process of this user that listens on a port."""
    return next((found for found in all_listeners() if found.port == port), None)


def is_listening(host: str, port: int) -> bool:
    """Whether any user's process takes a connection there."""
    with contextlib.suppress(OSError):
        socket.create_connection((host.strip("[]"), port), 1).close()
        return True
    return False


def folder_of_client(client_port: int, our_port: int) -> Path | None:
    """Where the process works that has connected to us. Connections to other servers can have the same client port."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            ends = [(one.laddr.port, one.raddr.port) for one in process.net_connections("tcp") if one.raddr]
            if (client_port, our_port) in ends:
                return Path(process.cwd())
    return None


def is_in_tree(folder: Path, root: Path) -> bool:
    """A linked work tree may lie inside the main one, and is another tree with other code."""
    between = [part for part in (folder, *folder.parents) if part != root and part.is_relative_to(root)]
    links = [part / ".git" for part in between if os.path.isfile(part / ".git")]
    return folder.is_relative_to(root) and not any(b"/worktrees/" in link.read_bytes() for link in links)


def _all_sockets() -> Iterator[_Socket]:
    """On Linux, asking each process reads the whole table of sockets each time, and a browser has many processes."""
    try:
        table = psutil.net_connections("tcp")
    except psutil.AccessDenied:  # macOS gives the whole table only to root
        yield from _sockets_of(psutil.process_iter())
        return
    for one in table:
        with contextlib.suppress(psutil.Error):
            if one.status == psutil.CONN_LISTEN and one.pid and one.laddr:
                process = psutil.Process(one.pid)
                yield process, one.laddr.ip, one.laddr.port
                # The table names one holder of each socket, and a reloader holds its worker's too.
                yield from _sockets_of(parent for parent in process.parents()[:1] if parent.exe() == process.exe())


def _sockets_of(processes: Iterable[psutil.Process]) -> Iterator[_Socket]:
    for process in processes:
        with contextlib.suppress(psutil.Error, OSError):
            listening = [one.laddr for one in process.net_connections("tcp") if one.status == psutil.CONN_LISTEN]
            yield from ((process, address.ip, address.port) for address in listening)


def _listeners(sockets: Iterable[_Socket]) -> Iterator[Listener]:
    user = psutil.Process().username()
    for process, bound, port in sockets:
        with contextlib.suppress(psutil.Error, OSError):
            if process.username() == user and (hosts := _loopback_names(bound)):
                folder, command = Path(process.cwd()), tuple(process.cmdline())
                yield Listener(port, hosts, process.pid, folder, command, process.create_time())


def _loopback_names(bound: str) -> tuple[str, ...]:
    address = ipaddress.ip_address(bound)
    if isinstance(address, ipaddress.IPv6Address):  # a JVM binds 127.0.0.1 as ::ffff:127.0.0.1
        address = address.ipv4_mapped or address
    if address.is_unspecified:
        return ("[::1]", "127.0.0.1") if address.version == 6 else ("127.0.0.1",)
    if address.is_loopback:
        return ("[::1]",) if address.version == 6 else (str(address),)
    return ()
