"""How soon `vagus mcp` lists its tools while the daemon runs, beside a Python that does nothing."""

import json
import statistics
import subprocess
import sys
import time

from tests.benchmarks.measuring import compare, quietly, scratch, seconds, serving
from tests.support.project import PROGRAMS

ROUNDS = 31
HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmark", "version": "1"}}


def time_to_list(root):
    began = time.perf_counter()
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([PROGRAMS / "vagus", "mcp"], cwd=root, text=True, **pipes) as server:

        def send(**message):
            print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

        send(id=1, method="initialize", params=HELLO)
        server.stdout.readline()
        send(method="notifications/initialized")
        send(id=2, method="tools/list")
        assert json.loads(server.stdout.readline())["result"]["tools"]
        return time.perf_counter() - began


with scratch() as folder, serving(folder / "project") as daemon:
    pairs = [(time_to_list(daemon.root), seconds(quietly(sys.executable, "-c", "pass"))) for _ in range(ROUNDS)]
    ours, theirs = map(statistics.median, zip(*pairs, strict=True))
    compare("from starting `vagus mcp` to its list of tools", ours, "python -c pass", theirs)
