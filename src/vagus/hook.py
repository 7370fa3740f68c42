"""`vagus-hook AGENT`: passes a hook's input to the daemon, and prints its answer.

It runs on every tool call, so it imports only what is built into Python: `json` and `socket` would double its time.
Whatever happens, it exits 0 within a second.
"""

import _socket
import _thread
import os
import sys
import time

from vagus import __version__
from vagus.kernel.daemon.address import LAUNCH_FILE, Address, find_daemon, is_older, launch_daemon
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import find_root, make_private_folder, state_folder

#: Python's own start takes some of the second.
SECONDS = 0.75
#: The daemon sends its headers early only if it is waiting for the page's verdict at a stop.
VERDICT_SECONDS = 2.6
MAX_INPUT_BYTES = 32 * 1024 * 1024
#: A daemon that was launched has this long to come up before another is tried.
LAUNCH_SECONDS = 15


class _Clock:
    """Ends the process at a deadline, wherever the main thread is stuck."""

    def __init__(self, silence: bytes) -> None:
        self.deadline = time.monotonic() + SECONDS
        self._silence = silence
        self._ending = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, ())

    def end(self, output: bytes = b"") -> None:
        self._ending.acquire()
        try:
            os.write(1, output or self._silence)
        finally:
            os._exit(0)

    def _watch(self) -> None:
        while (left := self.deadline - time.monotonic()) > 0:
            time.sleep(left)
        self.end()


class _JsonOptions:
    strict, object_hook, object_pairs_hook, array_hook = False, None, None, None
    parse_float, parse_int, parse_constant = float, str, str


def main() -> None:
    agent = sys.argv[1].lower() if len(sys.argv) > 1 else ""
    if not (agent.isascii() and agent.replace("-", "_").isidentifier()):
        print("usage: vagus-hook AGENT < hook-input.json", file=sys.stderr)
        return
    clock = _Clock(b"{}" if agent == "cursor" else b"")  # Cursor takes anything but JSON for a denial
    output = b""
    try:
        output = _relay(agent, clock)
    except BaseException as error:  # the edge of the process: the agent must go on
        if os.environ.get("VAGUS_HOOK_DEBUG"):
            print(f"vagus-hook: {error!r}", file=sys.stderr, flush=True)
    clock.end(output)


def _relay(agent: str, clock: _Clock) -> bytes:
    body = sys.stdin.buffer.read(MAX_INPUT_BYTES)
    root = _root_for(_parse(body))
    state = state_folder(root)
    address = find_daemon(state)
    if address is None or is_older(address.version, __version__):
        _launch(root, state)
        return b""
    return _post(address, agent, body, clock)


def _parse(body: bytes) -> dict[str, object]:
    text = body.decode(errors="replace").lstrip("\ufeff \t\r\n")
    try:
        from _json import make_scanner

        found = make_scanner(_JsonOptions)(text, 0)[0]  # type: ignore[arg-type]
    except (ImportError, AttributeError, TypeError):  # that module is private, so a later Python may change it
        import json

        found = json.loads(text, strict=False)
    if not isinstance(found, dict) or not found:
        raise ValueError("the input is not a JSON object")
    return found


def _root_for(hook: dict[str, object]) -> str:
    if "--project-root" in sys.argv[2:-1]:
        return find_root(sys.argv[sys.argv.index("--project-root") + 1])[0]
    workspaces = hook.get("workspace_roots")
    named = [
        hook.get("cwd"),
        *(workspaces if isinstance(workspaces, list) else ()),
        os.environ.get("CLAUDE_PROJECT_DIR"),
    ]
    folders = [folder for folder in named if isinstance(folder, str) and os.path.isdir(folder)] or [os.getcwd()]
    for folder in folders:
        root, is_marked = find_root(start=folder)
        if is_marked:
            return root
    # Nothing marks a root. Someone may have started a daemon above; otherwise the agent knows best.
    folder = os.path.realpath(folders[0])
    while find_daemon(state_folder(folder)) is None:
        if folder == (folder := os.path.dirname(folder)):
            return os.path.realpath(folders[-1])
    return folder


def _launch(root: str, state: str) -> None:
    make_private_folder(state)
    stamp = os.path.join(state, LAUNCH_FILE)
    if not Lock(state, "launch.lock").acquire():  # held until we exit
        return
    if os.path.exists(stamp) and abs(time.time() - os.path.getmtime(stamp)) < LAUNCH_SECONDS:
        return
    running = find_daemon(state)
    if running is None or is_older(running.version, __version__):
        with open(stamp, "w"):
            launch_daemon(root, state, "--automatic")


def _post(address: Address, agent: str, body: bytes, clock: _Clock) -> bytes:
    connection = _socket.socket()
    connection.connect(("127.0.0.1", address.port))
    connection.sendall(address.request("POST", f"/hooks/{agent}", body))
    reply = b""
    while chunk := connection.recv(65536):
        if not reply and b"x-vagus-waiting" in chunk:
            clock.deadline = time.monotonic() + VERDICT_SECONDS
        reply += chunk
    status, _, output = reply.partition(b"\r\n\r\n")
    return output if status.split()[1] == b"200" and output.startswith(b"{") and output.endswith(b"}") else b""
