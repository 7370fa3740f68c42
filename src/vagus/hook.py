"""`vagus-hook AGENT [--user]`: passes a hook's input to the daemon, and prints its answer.

It runs on every tool call, so it imports only what is built into Python: `json` and `socket` would double its time.
Whatever happens, it exits 0 within a second. Only a stop, and a prompt that finds the daemon starting, wait longer.

`vagus-hook wake claude` runs in the background of a stop, and waits for a finding that comes too late to hold it.
"""

import _socket
import _thread
import os
import sys
import time

from vagus import __version__
from vagus.kernel.daemon.address import (
    ADDRESS_FILE,
    LAUNCH_FILE,
    Address,
    find_daemon,
    is_older,
    launch_daemon,
    start_detached,
)
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import (
    find_root,
    is_home_folder,
    make_private_folder,
    root_in_work_tree_of,
    state_folder,
)
from vagus.kernel.daemon.reported_paths import native_path, real_path

#: Python's own start takes some of the second.
SECONDS = 0.75
RECEIPT_SECONDS = 0.2
#: A busy daemon gets this long to take up a stop, which could otherwise lose its hold.
STOP_SECONDS = 3.0
#: How long after a daemon's launch a prompt waits for it.
COLD_START_SECONDS = 4.0
#: A daemon that was launched has this long to come up before another is tried.
LAUNCH_SECONDS = 15
#: The daemon's own limits, which spare us from parsing what it would refuse.
MAX_INPUT_BYTES, MAX_VALUES = 32 * 1024 * 1024, 500_000
#: The status with which it asks for the agent to be woken. No shell or Python gives it for a fault.
WAKE_STATUS = 86
#: How often a hook in the background makes sure that its agent is still there.
HEARTBEAT_SECONDS = 0.5
_NOTICE_KEYS = {
    "claude": b"systemMessage",
    "codex": b"systemMessage",
    "gemini": b"systemMessage",
    "opencode": b"notice",
}


class _Output:
    """Prints one answer. At the deadline it ends the process, wherever the main thread is stuck."""

    def __init__(self) -> None:
        #: What to print if there is no answer.
        self.silence = b""
        self._status = 0
        self._deadline = time.monotonic() + SECONDS
        self._printing = _thread.allocate_lock()
        _thread.start_new_thread(self._watch, ())

    def allow(self, seconds: float) -> None:
        self._deadline = max(self._deadline, time.monotonic() + seconds)

    def print(self, answer: bytes) -> None:
        with self._printing:
            self.silence = b""
            while answer:
                answer = answer[os.write(1, answer) :]
            self.allow(RECEIPT_SECONDS)

    def wake_with(self, text: bytes) -> None:
        with self._printing:
            os.write(2, text)
            self._status = WAKE_STATUS
            self._deadline = time.monotonic() + RECEIPT_SECONDS

    def end_with_agent(self) -> None:
        """Writing fails once nobody reads. That holds on every system, and through the shell that ran us."""
        try:
            while True:
                time.sleep(HEARTBEAT_SECONDS)
                os.write(1, b" ")
        except OSError:
            self.end()

    def end(self) -> None:
        self._printing.acquire()
        try:
            os.write(1, self.silence)
        finally:
            os._exit(self._status)

    def _watch(self) -> None:
        while (left := self._deadline - time.monotonic()) > 0:
            time.sleep(min(left, SECONDS))  # a wake-up brings the deadline forward
        self.end()


class _JsonOptions:
    strict, object_hook, object_pairs_hook, array_hook = False, None, None, None
    parse_float, parse_int, parse_constant = float, str, str


def main() -> None:
    agent = sys.argv[1].lower() if len(sys.argv) > 1 else ""
    if not (agent.isascii() and agent.replace("-", "_").isidentifier()) or agent.startswith("-"):
        print("usage: vagus-hook AGENT [--user] [--project-root FOLDER] < hook-input.json", file=sys.stderr)
        return
    output = _Output()
    try:
        if sys.argv[1:3] == ["wake", "claude"]:
            _await_wake(output)
        else:
            _relay(agent, output)
    except BaseException as error:  # the edge of the process: the agent must go on
        if os.environ.get("VAGUS_HOOK_DEBUG"):
            print(f"vagus-hook: {error!r}", file=sys.stderr, flush=True)
    output.end()


def _relay(agent: str, output: _Output) -> None:
    output.silence = _silence(agent, b"")
    body = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    output.silence = _silence(agent, body)
    hook = _parse(body)
    root, is_marked = _root_for(hook)
    if "vagus_trial" in hook:
        _answer_trial(agent, str(hook["vagus_trial"]), root, output)
        return
    if "--user" in sys.argv and not is_marked:
        raise LookupError(f"{root} has no vagus.toml")
    state = state_folder(root)
    path = f"/hooks/{agent}?confirm=1" + ("&scope=user" if "--user" in sys.argv else "")
    address = _current_daemon(state)
    silence = output.silence
    if _is_stop(hook) and not is_home_folder(root):
        output.silence = silence or _unchecked_notice(agent, hook)
        output.allow(STOP_SECONDS)
    if "--late" in sys.argv:
        output.allow(LAUNCH_SECONDS + SECONDS)
        address, path = _await_daemon(state, LAUNCH_SECONDS), f"{path}&start=missed"
    elif address is None:
        if is_home_folder(root):
            raise LookupError(f"{root} is a home folder, not a project")
        launched = _launch(root, state)
        address = _await_for_prompt(state, launched, body, output) if hook.get("prompt") else None
        path += "&start=awaited"
    elif hook.get("prompt"):  # a daemon that has just given its address is still starting its plugins
        output.allow(COLD_START_SECONDS - _age_of(state, ADDRESS_FILE))
    if address is None:
        raise ConnectionError("the daemon is not running yet")
    receipt, is_whole, answer = _post(address, path, body, output).partition(b"\n")
    if is_whole and not answer:
        output.silence = silence
    if answer.startswith(b"{") and answer.endswith(b"}"):
        output.print(answer)
        if receipt:  # only now does the briefing count as told
            _post(address, f"/hooks/receipts/{receipt.decode()}", b"", output)


def _answer_trial(agent: str, word: str, root: str, output: _Output) -> None:
    """For `vagus doctor`: repeat its word, and say whether the daemon answers. It starts none."""
    answer = b'{"vagus_trial":"%s","daemon":"%s"}'
    repeated = word.encode() if word.isalnum() else b""
    output.silence = answer % (repeated, b"silent")
    output.allow(STOP_SECONDS)
    if address := _current_daemon(state_folder(root)):
        _post(address, f"/hooks/{agent}?trial=1", b"{}", output)
    output.print(answer % (repeated, b"answered" if address else b"absent"))


def _await_wake(output: _Output) -> None:
    """It starts no daemon: one that was not there at the stop has no check under way."""
    if not _can_be_woken():
        raise LookupError("this is no Claude Code that a person attends, and that a hook can wake")
    body = sys.stdin.buffer.read(MAX_INPUT_BYTES + 1)
    hook = _parse(body)
    address = _current_daemon(state_folder(_root_for(hook)[0]))
    if address is None:
        raise ConnectionError("the daemon is not running")
    if _is_stop(hook):
        output.allow(STOP_SECONDS)
        _thread.start_new_thread(output.end_with_agent, ())
    receipt, _, text = _post(address, "/hooks/wake/claude", body, output).partition(b"\n")
    if text:
        output.wake_with(text)
        _post(address, f"/hooks/receipts/{receipt.decode()}", b"", output)


def _can_be_woken() -> bool:
    """`claude -p` would delay its exit for this hook, and then drop the text. Old versions and other agents that run
    Claude Code's hooks would drop it too, or wait in the foreground. None of those names itself in this way.
    """
    runner = os.environ.get("AI_AGENT", "")
    if not (runner.startswith("claude-code_") and runner.endswith("_harness")):
        return False
    if attended := os.environ.get("CLAUDE_CODE_SESSION_ATTENDED"):
        return attended == "1"
    return os.environ.get("CLAUDE_CODE_ENTRYPOINT") == "cli"


def _silence(agent: str, body: bytes) -> bytes:
    """Cursor takes anything but JSON for a denial, and before a tool anything but consent. It needs no daemon."""
    if agent != "cursor" and b'"cursor_version":' not in body:
        return b""
    return b'{"permission":"allow"}' if b'"preToolUse"' in body or b'"PreToolUse"' in body else b"{}"


def _is_stop(hook: dict[str, object]) -> bool:
    return hook.get("hook_event_name", hook.get("step")) in ("Stop", "stop", "AfterAgent")


def _unchecked_notice(agent: str, hook: dict[str, object]) -> bytes:
    """For a stop that the daemon does not answer, where the agent can show a notice to the person."""
    is_copilot = agent == "claude" and "timestamp" in hook  # it also runs Claude Code's hooks
    if agent not in _NOTICE_KEYS or is_copilot or hook.get("interrupted"):
        return b""
    return b'{"%s":"vagus: Unchecked: the daemon did not answer. See `vagus doctor`."}' % _NOTICE_KEYS[agent]


def _parse(body: bytes) -> dict[str, object]:
    if len(body) > MAX_INPUT_BYTES or sum(map(body.count, b",[{")) > MAX_VALUES:
        raise ValueError(f"the input is over the limit of 32 MB or {MAX_VALUES:,} commas and opening brackets")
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


def _root_for(hook: dict[str, object]) -> tuple[str, bool]:
    """The root, and whether anything marked it as one."""
    workspaces = hook.get("workspace_roots")
    named = [
        hook.get("cwd"),
        *(workspaces if isinstance(workspaces, list) else ()),
        os.environ.get("CLAUDE_PROJECT_DIR"),
    ]
    native = [native_path(folder) for folder in named if isinstance(folder, str)]
    folders = [real_path(folder) for folder in native if os.path.isdir(folder)] or [real_path(os.getcwd())]
    if "--project-root" in sys.argv[2:-1]:
        root, _ = find_root(sys.argv[sys.argv.index("--project-root") + 1])
        return root_in_work_tree_of(root, folders[0]) or root, True
    for folder in folders:
        root, is_marked = find_root(start=folder)
        if is_marked:
            return root, True
    # Nothing marks a root. Someone may have started a daemon above; otherwise the agent knows best.
    folder = folders[0]
    while find_daemon(state_folder(folder)) is None:
        if folder == (folder := os.path.dirname(folder)):
            return folders[-1], False
    return folder, False


def _current_daemon(state: str) -> Address | None:
    address = find_daemon(state)
    return None if address is None or is_older(address.version, __version__) else address


def _age_of(state: str, name: str) -> float:
    """Endless if there is no such file."""
    try:
        return abs(time.time() - os.path.getmtime(os.path.join(state, name)))
    except OSError:
        return float("inf")


def _launch(root: str, state: str) -> "subprocess.Popen[bytes] | None":
    """None if another hook has just launched it."""
    make_private_folder(state)
    lock, launched = Lock(state, "launch.lock"), None
    while not lock.acquire():
        time.sleep(0.01)
    if _age_of(state, LAUNCH_FILE) > LAUNCH_SECONDS and _current_daemon(state) is None:
        with open(os.path.join(state, LAUNCH_FILE), "w"):
            launched = launch_daemon(root, state, "--automatic")
    lock.release()
    return launched


def _await_daemon(state: str, seconds: float, launched: "subprocess.Popen[bytes] | None" = None) -> Address | None:
    deadline = time.monotonic() + seconds
    while (address := _current_daemon(state)) is None and time.monotonic() < deadline:
        if launched and launched.poll():
            raise ChildProcessError("the daemon cannot start; `vagus serve` says why")
        time.sleep(0.02)
    return address


def _await_for_prompt(
    state: str, launched: "subprocess.Popen[bytes] | None", body: bytes, output: _Output
) -> Address | None:
    """If the daemon is too slow, a copy of this program keeps the prompt for it, so that no file has to."""
    seconds = max(COLD_START_SECONDS - _age_of(state, LAUNCH_FILE), 0)
    output.allow(seconds + SECONDS)
    if address := _await_daemon(state, seconds, launched):
        output.allow(SECONDS)
        return address
    # It looks for the root as we did, so it needs our folder.
    copy = start_detached(["-m", "vagus.hook", *sys.argv[1:], "--late"], folder=None, has_input=True)
    assert copy.stdin
    with copy.stdin as pipe:
        pipe.write(body)
    return None


def _post(address: Address, path: str, body: bytes, output: _Output) -> bytes:
    """By hand: the agent waits for this program at every tool call, and httpx2 takes many times as long to import."""
    connection = _socket.socket()
    connection.connect(("127.0.0.1", address.port))
    connection.sendall(address.request("POST", path, body))
    reply = b""
    while not _is_whole(reply) and (chunk := connection.recv(65536)):
        seconds = chunk.partition(b"\r\nx-vagus-waiting: ")[2].partition(b"\r")[0]
        if seconds and not reply:
            output.allow(float(seconds))
        reply += chunk
    headers, _, answer = reply.partition(b"\r\n\r\n")
    if headers.split()[1] != b"200":
        raise ValueError(answer.decode(errors="replace"))
    return answer


def _is_whole(reply: bytes) -> bool:
    """If the reply gives its length, we need not wait for the daemon to close the connection."""
    headers, has_ended, answer = reply.partition(b"\r\n\r\n")
    length = headers.partition(b"\r\ncontent-length: ")[2].partition(b"\r")[0]
    return bool(has_ended and length) and len(answer) >= int(length)


TYPE_CHECKING = False
if TYPE_CHECKING:
    import subprocess

if __name__ == "__main__":
    main()
