"""How a client finds the daemon of a root, and how it starts one. As light as `places`, for the same reason."""

import _socket
import os
import sys

from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import make_private_folder

ADDRESS_FILE = "address"
TOKEN_FILE = "token"
LOG_FILE = "daemon.log"
#: What a detached daemon printed before its log was open: the reason, if it could not start.
STARTUP_FILE = "startup.log"
#: A hook has launched a daemon, which removes this once it is up.
LAUNCH_FILE = "launched"


class Address:
    """A running daemon. Its port is 0 if it serves no HTTP."""

    def __init__(self, port: int, pid: int, version: str, token: str, shortcuts: dict[str, str] | None = None) -> None:
        self.port = port
        self.pid = pid
        self.version = version
        self.token = token
        #: The topic for each ``COMMAND:FORMAT``, from the manifests of its plugins.
        self.shortcuts = shortcuts or {}

    def as_text(self) -> str:
        pairs = "".join(f"{command}={topic}\n" for command, topic in self.shortcuts.items())
        return f"{self.port}\n{self.pid}\n{self.version}\n{self.token}\n{pairs}"

    def request(self, method: str, path: str, body: bytes) -> bytes:
        """What to send. With HTTP/1.0 the reply is not chunked, and ends when the connection does."""
        head = (
            f"{method} {path} HTTP/1.0\r\nHost: 127.0.0.1:{self.port}\r\nAuthorization: Bearer {self.token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        )
        return head.encode() + body

    def post(self, path: str, body: bytes, timeout: float) -> tuple[bool, bytes]:
        """Whether the daemon said 200, and its reply. For programs with no time to import `socket` or httpx2."""
        connection = _socket.socket()
        try:
            connection.settimeout(timeout)
            connection.connect(("127.0.0.1", self.port))
            connection.sendall(self.request("POST", path, body))
            head, _, reply = b"".join(iter(lambda: connection.recv(1 << 20), b"")).partition(b"\r\n\r\n")
        finally:
            connection.close()
        return head[9:12] == b"200", reply


def is_older(version: str, than: str) -> bool:
    first, second = ([int(part) if part.isdecimal() else 0 for part in one.split(".")] for one in (version, than))
    return first < second


def find_daemon(state: str) -> Address | None:
    """The daemon that holds this state folder. A killed one leaves its address behind, but not its lock."""
    try:
        with open(os.path.join(state, ADDRESS_FILE), "rb") as file:
            port, pid, version, token, *pairs = file.read().decode().split()
        address = Address(int(port), int(pid), version, token, dict(pair.partition("=")[::2] for pair in pairs))
    except (OSError, ValueError):
        return None
    return address if Lock(state).is_held() else None


def launch_daemon(root: str, state: str, *flags: str) -> "subprocess.Popen[bytes]":
    """Start `vagus serve` in the background, cut off from this process and its terminal."""
    import subprocess

    make_private_folder(state)
    if sys.platform == "win32":
        creation = subprocess.DETACHED_PROCESS | subprocess.CREATE_NEW_PROCESS_GROUP
    else:
        creation = 0
    output = os.open(os.path.join(state, STARTUP_FILE), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    try:
        return subprocess.Popen(
            [sys.executable, "-P", "-m", "vagus", "serve", "--project-root", root, "--background", *flags],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd=root,
            start_new_session=True,
            creationflags=creation,
        )
    finally:
        os.close(output)


TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
