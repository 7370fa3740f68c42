"""Start-up, idling and a soak. Arguments: a repository of about 1,500 files, and the minutes to soak."""

import statistics
import subprocess
import sys
import time

from tests.benchmarks.measuring import clone, compare, cpu, megabytes, poster, quietly, scratch, seconds, serving
from tests.support.logs import jsonl, tool_call
from tests.support.project import PROGRAMS, Project, write_files
from tests.support.records import behavior, error

#: Ten times a busy day's two million.
EVENTS_PER_SECOND = 10 * 2_000_000 / 86400


def start(root):
    """The seconds until it has acknowledged a post, and until every plugin has started."""
    project, began = Project(root), time.perf_counter()
    with subprocess.Popen(
        [PROGRAMS / "vagus", "serve"], cwd=root, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as daemon:
        daemon.stdout.readline()
        address = project.address()
        post = poster(address.port, {"Authorization": f"Bearer {address.token}"})
        post("/errors", {"errors": [error()]})
        posted = time.perf_counter()
        post("/api/kernel.status", {})
        started = time.perf_counter()
        daemon.terminate()
    return posted - began, started - began


def idle(daemon):
    daemon.ask("index.manage", action="build")
    daemon.ask("usage.report")
    time.sleep(10)
    before = cpu(daemon.pid)
    time.sleep(30)
    print(f"idle: {(cpu(daemon.pid) - before) / 30:.2%} of a core, {megabytes(daemon.pid):.0f} MB", flush=True)


def soak(daemon, minutes):
    post, sizes, sent = poster(daemon.port, daemon.bearer), [], 0
    began, before = time.monotonic(), cpu(daemon.pid)
    while (elapsed := time.monotonic() - began) < 60 * minutes:
        post("/behaviors", {"behaviors": [behavior() for _ in range(6)]})
        post("/errors", {"errors": [error(f"order {sent} failed in step {'abcdefgh'[sent % 7]}") for _ in range(2)]})
        for call in range(2):
            hook = {"hook_event_name": "PostToolUse", "tool_name": "Read", "tool_use_id": f"{sent}-{call}"}
            post("/hooks/claude", {**hook, "session_id": f"s{sent // 5000}"})
        sent += 10
        time.sleep(max(0, sent / EVENTS_PER_SECOND - elapsed))
        if elapsed // 60 > len(sizes):
            sizes.append(round(megabytes(daemon.pid)))
    dropped = sum(plugin["dropped"] for plugin in daemon.ask("kernel.status")["plugins"])
    print(
        f"soak: {sent / elapsed:.0f} events a second, {dropped} dropped, "
        f"{(cpu(daemon.pid) - before) / elapsed:.0%} of a core"
    )
    print(f"megabytes at each minute: {[*sizes, round(megabytes(daemon.pid))]}")


with scratch() as folder:
    root = clone(sys.argv[1], folder / "repository")
    write_files(folder, {f".claude/projects/p/{n}.jsonl": jsonl(*tool_call(f"t{n}")) for n in range(200)})
    rounds = [(*start(root), seconds(quietly(sys.executable, "-c", "import trio"))) for _ in range(9)]
    posted, started, peer = map(statistics.median, zip(*rounds, strict=True))
    compare("from start to the first acknowledged post", posted, "import trio", peer)
    compare("from start to all plugins", started, "import trio", peer)
    with serving(root) as daemon:
        idle(daemon)
        if minutes := float(sys.argv[2]):
            soak(daemon, minutes)
