"""What the benchmarks share. Each is a script, run from the repository's top: `python -m tests.benchmarks.NAME`."""

import http.client
import json
import os
import statistics
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.support.project import Project


@contextmanager
def scratch():
    """A folder that is also HOME, so that nothing of the user's is read or written."""
    os.environ.setdefault("HF_HOME", str(Path.home() / ".cache/huggingface"))
    with tempfile.TemporaryDirectory(prefix="vagus-benchmark-") as folder:
        for name in ("CLAUDE_CONFIG_DIR", "CODEX_HOME", "DSH_HOME", "XDG_CONFIG_HOME", "USER_PROJECT_ROOT"):
            os.environ.pop(name, None)
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed copy has its bytecode
        os.environ.update(HOME=folder, VAGUS_HOME=f"{folder}/vagus", VAGUS_PORT="0")
        yield Path(folder)


@contextmanager
def serving(root):
    project = Project(Path(root))
    try:
        yield project.serve()
    finally:
        project.kill()


def clone(repository, folder):
    subprocess.run(["git", "clone", "-q", "--shared", repository, folder], check=True)
    return folder


def seconds(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def medians(*works, rounds=7):
    """The median time of each, with their runs interleaved."""
    return [
        statistics.median(times)
        for times in zip(*[[seconds(work) for work in works] for _ in range(rounds)], strict=True)
    ]


def quietly(*command, **options):
    return lambda: subprocess.run(
        list(map(str, command)), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options
    )


def cpu(pid):
    return sum(psutil.Process(pid).cpu_times()[:2])


def family_of(pid):
    return [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]


def cpu_of(processes):
    """With that of their children that have ended."""
    total = 0
    for process in processes:
        with suppress(psutil.Error):
            total += sum(process.cpu_times()[:4])
    return total


def megabytes(pid):
    return psutil.Process(pid).memory_info().rss / 1e6


def poster(port, headers=None):
    """A light client on one connection: `post(path, value)` gives the reply's value."""
    connection = http.client.HTTPConnection("localhost", port)

    def post(path, value):
        connection.request(
            "POST", path, json.dumps(value).encode(), {"Content-Type": "application/json", **(headers or {})}
        )
        reply = connection.getresponse()
        body = reply.read()
        assert reply.status == 200, body
        return json.loads(body or b"null")

    return post


def compare(what, ours, peer, theirs, unit="ms"):
    scale = {"s": 1, "ms": 1e3, "µs": 1e6}[unit]
    ratio = f"{theirs / ours:.1f} times less" if ours < theirs else f"{ours / theirs:.2f} times as much"
    print(f"{what}: {ours * scale:.2f} {unit}; {peer}: {theirs * scale:.2f} {unit}; {ratio}", flush=True)
