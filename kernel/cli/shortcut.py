"""The entry point. Where a command only prints one query's answer as JSON, and the daemon runs, it is asked at once.

Importing the real command line takes five times as long as such an answer. Anything unusual, and any error,
is left to that.
"""

import _socket
import os
import sys

from vagus import __version__
from vagus.kernel.address import find_daemon
from vagus.kernel.places import find_root, state_folder

#: A slower answer needs the progress display.
PATIENCE_SECONDS = 1.0


def main() -> None:
    try:
        answer = _ask_at_once(sys.argv[1:])
    except (OSError, ValueError, ImportError):
        answer = None
    if answer is None:
        from vagus.kernel.cli.main import main as in_full

        in_full()
        return
    try:
        sys.stdout.buffer.write(answer + b"\n")
        sys.stdout.flush()
    finally:
        os._exit(0)


def _ask_at_once(words: list[str]) -> bytes | None:
    from _json import encode_basestring_ascii as quote

    flags = dict(zip(words[1::2], words[2::2], strict=True))
    if flags.pop("--format", None) != "json" or not all(flag.startswith("--") for flag in flags):
        return None
    address = find_daemon(state_folder(find_root(flags.pop("--project-root", None))[0]))
    if address is None or address.version != __version__ or words[0] not in address.shortcuts:
        return None
    body = "{" + ",".join(f"{quote(flag[2:])}:{quote(value)}" for flag, value in flags.items()) + "}"
    head = f"POST /api/{address.shortcuts[words[0]]}?indent HTTP/1.0\r\nHost: 127.0.0.1\r\nContent-Length: {len(body)}"
    connection = _socket.socket()
    try:
        connection.settimeout(PATIENCE_SECONDS)
        connection.connect(("127.0.0.1", address.port))
        connection.sendall(f"{head}\r\nAuthorization: Bearer {address.token}\r\n\r\n{body}".encode())
        status, _, answer = b"".join(iter(lambda: connection.recv(1 << 20), b"")).partition(b"\r\n\r\n")
    finally:
        connection.close()
    return answer if status[9:12] == b"200" and answer.endswith(b"\n}") else None
