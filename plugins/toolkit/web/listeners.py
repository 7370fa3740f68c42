"""The local ports on which this user's processes listen, and where those processes work. Every call blocks."""

import contextlib
import ipaddress
import os
from collections.abc import Iterator
from pathlib import Path

import psutil

from vagus import Value


class Listener(Value):
    """One port of one process."""

    port: int
    #: The loopback address that reaches it, as a URL has it.
    host: str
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


def listeners_in(root: Path) -> list[Listener]:
    """The ports of the processes that work in this tree, the oldest first. Those of this process are left out."""
    ours = [found for found in _listeners(root) if found.pid != os.getpid() and _in_same_tree(found.folder, root)]
    by_port = {found.port: found for found in sorted(ours, key=lambda found: -found.started)}  # a reloader shares one
    return sorted(by_port.values(), key=lambda found: (found.started, found.port))


def listener_on(port: int) -> Listener | None:
    """The process of this user that listens on a port."""
    return next((found for found in _listeners(None) if found.port == port), None)


def folder_of_client(client_port: int, our_port: int) -> Path | None:
    """Where the process works that has connected to us. Connections to other servers can have the same client port."""
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            ends = [(one.laddr.port, one.raddr.port) for one in process.net_connections("tcp") if one.raddr]
            if (client_port, our_port) in ends:
                return Path(process.cwd())
    return None


def _in_same_tree(folder: Path, root: Path) -> bool:
    """A linked work tree may lie inside the main one, and is another tree with other code."""
    between = [part for part in (folder, *folder.parents) if part != root and part.is_relative_to(root)]
    links = [part / ".git" for part in between if (part / ".git").is_file()]
    return not any(b"/worktrees/" in link.read_bytes() for link in links)


def _listeners(root: Path | None) -> Iterator[Listener]:
    user = psutil.Process().username()
    for process in psutil.process_iter():
        with contextlib.suppress(psutil.Error, OSError):
            folder = Path(process.cwd())
            if (root and not folder.is_relative_to(root)) or process.username() != user:
                continue
            for socket in process.net_connections("tcp"):
                if socket.status == psutil.CONN_LISTEN and (host := _loopback_name(socket.laddr.ip)):
                    command = tuple(process.cmdline())
                    yield Listener(socket.laddr.port, host, process.pid, folder, command, process.create_time())


def _loopback_name(bound: str) -> str | None:
    address = ipaddress.ip_address(bound)
    if not (address.is_loopback or address.is_unspecified):
        return None
    if address.version == 6:
        return "[::1]"
    return bound if address.is_loopback else "127.0.0.1"
