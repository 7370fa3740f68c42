"""How a client finds the daemon of a root, and how it starts one. As light as `places`, for the same reason."""

import _socket
import os
import sys

from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import data_home, make_private_folder

ADDRESS_FILE = "address"
TOKEN_FILE = "token"
LOG_FILE = "daemon.log"
#: What a detached daemon printed before its log was open: the reason, if it could not start.
STARTUP_FILE = "startup.log"
#: A hook has launched a daemon, which removes this once it is up.
LAUNCH_FILE = "launched"

#: `subprocess` has these only on Windows.
_CREATE_NEW_PROCESS_GROUP, _CREATE_BREAKAWAY_FROM_JOB, _CREATE_NO_WINDOW = 0x200, 0x1000000, 0x8000000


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
    path = os.path.join(state, ADDRESS_FILE)
    if not (os.path.exists(path) and Lock(state).is_held()):
        return None
    try:  # read last, since the next daemon removes a killed one's address before it takes the lock
        with open(path, "rb") as file:
            port, pid, version, token, *pairs = file.read().decode().split()
        return Address(int(port), int(pid), version, token, dict(pair.partition("=")[::2] for pair in pairs))
    except (OSError, ValueError):
        return None


def launch_daemon(root: str, state: str, *flags: str) -> "subprocess.Popen[bytes]":
    """Start `vagus serve` in the background."""
    make_private_folder(state)
    output = os.open(os.path.join(state, STARTUP_FILE), os.O_WRONLY | os.O_CREAT | os.O_TRUNC | os.O_APPEND, 0o600)
    try:
        arguments = ["-m", "vagus", "serve", "--project-root", root, "--background", *flags]
        return start_detached(arguments, daemon_folder(root), output=output)
    finally:
        os.close(output)


def daemon_folder(root: str, platform: str = sys.platform) -> str:
    """Windows lets nobody rename or delete a folder in which a process works."""
    return data_home() if platform == "win32" else root


def start_detached(
    arguments: list[str], folder: str | None, *, output: int | None = None, has_input: bool = False
) -> "subprocess.Popen[bytes]":
    """Start our Python, cut off from this process and its terminal."""
    import subprocess

    # In another folder, a relative VAGUS_HOME would name another place. The output is read back as UTF-8.
    variables = os.environ | ({"VAGUS_HOME": data_home()} if os.environ.get("VAGUS_HOME") else {})
    if sys.platform == "win32":
        variables["PYTHONIOENCODING"] = "utf-8"

    def start(flags: int) -> "subprocess.Popen[bytes]":
        return subprocess.Popen(
            [sys.executable, "-P", *arguments],
            stdin=subprocess.PIPE if has_input else subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if output is None else output,
            stderr=subprocess.STDOUT,
            cwd=folder,
            env=variables,
            start_new_session=True,
            creationflags=flags,
        )

    *preferred, last = detaching_flags()
    for flags in preferred:
        try:
            return start(flags)
        except PermissionError:  # the job that we are in lets no process leave
            continue
    return start(last)


def detaching_flags(platform: str = sys.platform) -> list[int]:
    """The creation flags to try, in order. An agent may end the job that it ran a hook in, with all that is in it.

    The process gets a console with no window, which its children share. With DETACHED_PROCESS it would have none, and
    its first child would open a window: in a virtual environment that child is the real Python.
    """
    if platform != "win32":
        return [0]
    apart = _CREATE_NO_WINDOW | _CREATE_NEW_PROCESS_GROUP
    return [apart | _CREATE_BREAKAWAY_FROM_JOB, apart]


TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess
