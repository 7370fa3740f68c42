"""Waits until a change is being served. A request made at once gets the old code from most dev servers."""

import contextlib
import itertools
import time
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath

import psutil
import trio

from vagus.plugins.check.browser_probe.edits import Edit
from vagus.plugins.check.browser_probe.servers import BUNDLERS
from vagus.plugins.check.shared.guard import client
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.toolkit.web.listeners import Listener

#: Time for a file watcher to fire, where nothing shows that it has.
WATCHER_SECONDS = 0.3
#: The longest wait for a script to change. A change of types or of a style block never changes it.
REBUILD_SECONDS = 2.0
#: Reloaders poll once a second, and then start Python or Node again.
RESTART_SECONDS = 5.0
COMEBACK_SECONDS = 10.0
#: For a restarted server whose first page is in `skip`.
UNASKED_SECONDS = 1.0
POLL_SECONDS = 0.04

_RUNTIMES = {
    ".py": ("python", "flask", "uvicorn", "gunicorn", "django", "fastapi"),
    ".js": ("node", "bun", "deno", "tsx"),
}
_RUNTIMES |= dict.fromkeys((".mjs", ".cjs", ".ts", ".mts"), _RUNTIMES[".js"])


async def await_scripts(guard: Guard, origin: str, edits: Sequence[Edit], etags: Mapping[str, tuple[str, str]]) -> None:
    """`etags` has, for a file, the path of the script that holds it and that script's last ETag."""
    for edit in edits:
        path, etag = etags.get(edit.path, ("", ""))
        limit = REBUILD_SECONDS if path else WATCHER_SECONDS
        while 0 <= time.time() - edit.time < limit:
            reply = await _get(guard, Request(origin + path, kind="file")) if path else None
            if reply and reply.headers.get("etag") != etag:
                break
            await trio.sleep(POLL_SECONDS)


async def await_restarts(guard: Guard, edits: Sequence[Edit], listeners: Sequence[Listener]) -> list[str]:
    """Wait for the servers that load code only as they start. Returns the files that none has loaded."""
    unserved, restarted = [], set()
    for edit in edits:
        servers = [one for one in listeners if _loads_at_start(one, edit.path)]
        if not servers:
            continue
        parents = await trio.to_thread.run_sync(_supervisors, servers)
        while not await trio.to_thread.run_sync(_has_started_since, parents, edit.time):
            if not 0 <= time.time() - edit.time < RESTART_SECONDS:
                unserved.append(edit.path)
                break
            await trio.sleep(2 * POLL_SECONDS)
        else:
            restarted |= {f"{one.hosts[0]}:{one.port}" for one in servers}
    for address in restarted:
        await _await_answer(guard, address)
    return unserved


async def _await_answer(guard: Guard, address: str) -> None:
    requests = [Request(f"{scheme}://{address}/", kind="page") for scheme in ("http", "https")]
    if guard.against(requests[0]):
        await trio.sleep(UNASKED_SECONDS)
        return
    with trio.move_on_after(COMEBACK_SECONDS):
        for request in itertools.cycle(requests):
            if await _get(guard, request):
                return
            await trio.sleep(POLL_SECONDS)


async def _get(guard: Guard, request: Request) -> client.Reply | None:
    return await trio.to_thread.run_sync(client.get, guard, request, COMEBACK_SECONDS, abandon_on_cancel=True)


def _loads_at_start(listener: Listener, path: str) -> bool:
    command = " ".join(listener.command).lower()
    program = PurePosixPath(listener.command[0].replace("\\", "/")).name.lower() if listener.command else ""
    is_its_language = program.startswith(_RUNTIMES.get(PurePosixPath(path).suffix, ()))
    return (
        is_its_language and not (BUNDLERS.search(command) and not path.endswith(".py")) and "http.server" not in command
    )


def _supervisors(listeners: Sequence[Listener]) -> list[psutil.Process]:
    """Each listener, or the reloader above it, which outlives it."""
    found = []
    for listener in listeners:
        with contextlib.suppress(psutil.Error):
            process = psutil.Process(listener.pid)
            found.append(process)
            found += [
                one for one in process.parents()[:2] if (one.name(), one.cwd()) == (process.name(), process.cwd())
            ]
    return found


def _has_started_since(processes: Sequence[psutil.Process], moment: float) -> bool:
    # Linux gives start times from a boot time that is cut to whole seconds.
    uptime = time.clock_gettime(time.CLOCK_BOOTTIME) if hasattr(time, "CLOCK_BOOTTIME") else None
    skew = time.time() - uptime - psutil.boot_time() if uptime else 0
    for process in processes:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            if any(one.create_time() + skew > moment for one in family if one.name() == process.name()):
                return True
    return False
