"""Hotspots, the index and hooks on a large repository. Arguments: its path, and how many copies to make of it."""

import json
import os
import shutil
import subprocess
import sys
import threading
import time
from functools import partial

from tests.benchmarks.measuring import clone, compare, medians, megabytes, poster, quietly, scratch, seconds, serving
from tests.support.project import PROGRAMS, commit
from tests.support.records import error
from vagus.plugins.code.languages import vagus_languages
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.code.shared.syntax import parse
from vagus.plugins.toolkit.repository.project_files import list_files

HOOK = b'{"hook_event_name": "PostToolUse", "session_id": "s", "tool_name": "Read", "tool_input": {}}'


def cold(root, *arguments):
    def run():
        shutil.rmtree(os.environ["VAGUS_HOME"], ignore_errors=True)
        quietly(PROGRAMS / "vagus", *arguments, cwd=root, check=True)()

    return run


def hotspots(root):
    ours, theirs = medians(cold(root, "hotspots", "--days", 365), quietly(PROGRAMS / "lizard", ".", cwd=root), rounds=3)
    compare("cold hotspots over a year", ours, "lizard", theirs, "s")
    with serving(root) as daemon:
        daemon.ask("index.manage", action="build")
        log = quietly("git", "log", "--since=365.days", "--no-merges", "--name-only", "--format=", cwd=root)
        ours, theirs = medians(lambda: daemon.ask("code.hotspots", days=365), log)
        compare("hotspots again in the daemon", ours, "git log", theirs)


def while_indexing(daemon, work):
    times = []
    building = threading.Thread(target=daemon.ask, args=("index.manage",), kwargs={"action": "build"})
    daemon.ask("index.manage", action="clear")
    building.start()
    while building.is_alive():
        times.append((seconds(work), megabytes(daemon.pid)))
        time.sleep(0.02)
    ordered = sorted(taken for taken, _ in times)
    return (
        f"p99 {ordered[len(ordered) * 99 // 100] * 1000:.0f} ms, worst {ordered[-1] * 1000:.0f} ms of {len(times)}",
        max(size for _, size in times),
    )


def index(root):
    language_of = Languages(vagus_languages()).of
    sources = [file.path for file in list_files(root) if language_of(file.path)]

    def bare_parse():
        for path in sources:
            parse(language_of(path), (root / path).read_text(errors="replace"))

    ours, theirs = medians(cold(root, "index"), bare_parse, rounds=3 if len(sources) < 5000 else 1)
    compare(f"cold index of {len(sources)} source files", ours, "a bare parse", theirs, "s")
    with serving(root) as daemon:
        daemon.http.timeout = 900
        before, post = megabytes(daemon.pid), poster(daemon.port, daemon.bearer)
        hook = quietly(PROGRAMS / "vagus-hook", "claude", input=HOOK, cwd=root)
        posts, peak = while_indexing(daemon, lambda: post("/errors", {"errors": [error()]}))
        print(f"posts while it indexes: {posts}; memory grew by {peak - before:.0f} MB")
        print(f"hooks while it indexes: {while_indexing(daemon, hook)[0]}")
        ours, theirs = medians(hook, quietly(sys.executable, "-c", "pass"), rounds=41)
        compare("a hook with nothing to say", ours, "python -c pass", theirs)
        post = poster(daemon.port, daemon.bearer)
        for topic, query in (
            ("index.search", {"query": "resolve the server config"}),
            ("index.graph", {"query": "createServer"}),
            ("index.calls", {"symbol": "createServer"}),
        ):
            post(f"/api/{topic}", query)
            time.sleep(1)
            ours, theirs = medians(
                partial(post, f"/api/{topic}", query), quietly("rg", "createServer", ".", cwd=root), rounds=15
            )
            compare(topic, ours, "rg", theirs)
        delays, file = [], root / max(sources, key=lambda path: "server/index" in path)
        with daemon.http.stream("GET", "/api/events?topic=files.changed", headers=daemon.bearer) as stream:
            changes = (json.loads(line[5:])["data"] for line in stream.iter_lines() if "files.changed" in line)
            for word in ("aardvark", "bandicoot", "capybara", "dugong", "echidna"):
                time.sleep(1)
                with file.open("a") as out:
                    out.write(f"\nexport function {word}() {{}}\n")
                noticed = next(changes)["at"]
                assert post("/api/index.search", {"query": word})["candidates"]
                delays.append(time.time() - noticed)
        print(f"from the watcher's event to the reply of a search that finds it: {sorted(delays)[2] * 1000:.0f} ms")


with scratch() as folder:
    root, copies = clone(sys.argv[1], folder / "repository"), int(sys.argv[2])
    if copies == 1:
        hotspots(root)
    else:
        for number in range(copies):
            shutil.copytree(root, folder / f"copies/copy{number}", symlinks=True, ignore=shutil.ignore_patterns(".git"))
        commit(root := folder / "copies", {})
        subprocess.run(["sync"])
    index(root)
