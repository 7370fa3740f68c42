"""The entry point. Where a command only prints one query's answer, and the daemon runs, it is asked at once.

Importing the real command line takes five times as long as such an answer. Anything unusual, and any error,
is left to that.
"""

import io
import os
import sys

from vagus import __version__
from vagus.kernel.daemon.address import Address, find_daemon
from vagus.kernel.daemon.places import find_root, state_folder

#: A slower answer needs the progress display.
PATIENCE_SECONDS = 1.0
#: Fields that describe the caller, and that no option sets.
_NO_FLAGS = ("--columns", "--styled", "--caller_tz", "--stdin")


def main() -> None:
    if sys.argv[1:2] == ["mcp"] and _relay_at_once(sys.argv[2:]):
        return
    try:
        printed = _ask_at_once(sys.argv[1:])
    except (OSError, ValueError, LookupError, ImportError):
        printed = None
    if printed is None:
        from vagus.kernel.cli.main import main as in_full

        in_full()
        return
    try:
        for stream, text in zip((sys.stdout, sys.stderr), printed, strict=True):
            stream.buffer.write(text)
            stream.flush()
    finally:
        os._exit(0)


def _relay_at_once(words: list[str]) -> bool:
    """Run `vagus mcp`, unless it has options that need the real command line."""
    others = [word for word in words if word != "--if-configured"]
    names_root = len(others) == 2 and others[0] == "--project-root" and os.path.isdir(others[1])
    if others and not names_root:
        return False
    from vagus.kernel.cli.mcp_relay import relay

    relay(others[1] if names_root else None, if_configured="--if-configured" in words)
    return True


def _ask_at_once(words: list[str]) -> tuple[bytes, bytes] | None:
    """What goes to standard output and to standard error."""
    from _json import encode_basestring_ascii as quote

    flags = dict(zip(words[1::2], words[2::2], strict=True))
    if not all(flag.startswith("--") and flag not in _NO_FLAGS for flag in flags):
        return None
    form = flags.pop("--format", "text")
    address = find_daemon(state_folder(find_root(flags.pop("--project-root", None))[0]))
    if address is None or address.version != __version__:
        return None
    topic = address.shortcuts[f"{words[0]}:{form}"]
    sends = address.shortcuts.get(words[0], "").split(",")
    if "caller_tz" in sends:
        flags["--caller_tz"] = os.environ.get("TZ", "")
    if "stdin" in sends:
        flags["--stdin"] = _peek_at_input()
    fields = [f"{quote(flag[2:])}:{quote(value)}" for flag, value in flags.items()]
    if form == "json":
        return _post(address, topic, fields) + b"\n", b""
    if os.name != "posix" or sys.stdout.encoding.lower() != "utf-8":
        return None
    drawn = _post(address, topic, fields + _describe_terminal()).decode()
    return _member(drawn, "out"), _member(drawn, "err")


def _peek_at_input() -> str:
    """All of standard input. It is put back, in case the real command line has to take over."""
    if sys.stdin is None or sys.stdin.isatty():
        return ""
    given = sys.stdin.buffer.read()
    sys.stdin = io.TextIOWrapper(io.BytesIO(given), "utf-8", "replace")
    return given.decode(errors="replace")


def _member(answer: str, name: str) -> bytes:
    """A string of a flat JSON object. Importing `json` would take as long as all the rest."""
    from _json import scanstring

    opening = f'"{name}": "'
    return scanstring(answer, answer.index(opening) + len(opening))[0].encode()


def _describe_terminal() -> list[str]:
    terminals = [descriptor for descriptor in (0, 1, 2) if os.isatty(descriptor)]
    columns = int(os.environ.get("COLUMNS") or (terminals and os.get_terminal_size(terminals[0]).columns) or 80)
    is_plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") in ("dumb", "unknown")
    styled = 1 in terminals and 2 in terminals and not is_plain
    return [f'"columns":{columns}', f'"styled":{str(styled).lower()}']


def _post(address: Address, topic: str, fields: list[str]) -> bytes:
    body = "{" + ",".join(fields) + "}"
    ok, answer = address.post(f"/api/{topic}?indent", body.encode(), PATIENCE_SECONDS)
    if not ok or not answer.endswith(b"\n}"):
        raise ValueError("The daemon gave no whole answer.")
    return answer
