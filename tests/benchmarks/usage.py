"""Importing and reporting beside ccusage. Arguments: ccusage's native program, megabytes, and how many logs."""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import time
from functools import partial

import msgspec

from tests.benchmarks.measuring import compare, medians, quietly, scratch, serving
from tests.support.logs import NOON, stamp
from tests.support.project import PROGRAMS

CODE = 'const first = cart.items[0].price; // "quoted", with\ttabs and 中文\n'


def response(name, count, chance):
    """The lines of one response and of its tools' results, less the fields that all lines share."""
    usage = {
        "input_tokens": chance.randrange(30),
        "cache_creation_input_tokens": chance.randrange(4000),
        "cache_read_input_tokens": chance.randrange(150_000),
    }
    calls = [f"toolu_{name}{number}" for number in range(1 + (count % 10 < 3))]
    tool = chance.choice(["Bash", "Read", "Edit", "Grep"])
    blocks = [{"type": "text", "text": CODE * chance.randrange(1, 12)}] * (count % 10 < 7)
    blocks += [{"type": "tool_use", "id": call, "name": tool, "input": {"text": CODE * 8}} for call in calls]
    for place, block in enumerate(blocks, 1):
        message = {"model": "claude-opus-4-6", "id": f"msg_{name}", "role": "assistant", "content": [block]}
        message["usage"] = {**usage, "output_tokens": place * 90}
        yield {"type": "assistant", "uuid": f"{name}{place}", "requestId": f"req_{name}", "message": message}
    for call in calls:
        output = CODE * min(int(chance.expovariate(1 / 68)), 2000)
        result = {"type": "tool_result", "tool_use_id": call, "content": output, "is_error": False}
        message = {"role": "user", "content": [result]}
        yield {"type": "user", "uuid": call, "message": message, "toolUseResult": {"stdout": output}}


def write_log(path, session, size, chance):
    """As measured on real logs: 18 KB for each response, in two lines, with 1.3 tool calls and their output."""
    at, count = NOON + chance.randrange(300) * 86400, 0
    shared = {"parentUuid": session, "isSidechain": False, "cwd": f"/home/ada/shop{session[0]}", "sessionId": session}
    with path.open("wb") as log:
        while log.tell() < size:
            at, count = at + chance.randrange(20), count + 1
            for line in response(f"{session[:8]}{count:016}", count, chance):
                log.write(msgspec.json.encode({**shared, "version": "2.1.39", "timestamp": stamp(at), **line}) + b"\n")


def cost(*command, cwd):
    """CPU seconds, peak megabytes, output and seconds on the clock."""
    began = time.perf_counter()
    process = subprocess.Popen(command, cwd=cwd, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    output = process.stdout.read()
    used = os.wait4(process.pid, 0)[2]
    return (
        used.ru_utime + used.ru_stime,
        used.ru_maxrss / 1000,
        json.loads(output)["totals"],
        time.perf_counter() - began,
    )


with scratch() as folder:
    ccusage, size, logs = [sys.argv[1], "daily", "--offline", "--json"], int(sys.argv[2]) * 10**6, int(sys.argv[3])
    ours, chance = [PROGRAMS / "vagus", "usage", "--format", "json"], random.Random(1)
    (folder / ".claude/projects/shop").mkdir(parents=True)
    (root := folder / "shop").mkdir()
    for _ in range(logs):
        session = f"{chance.getrandbits(128):032x}"
        write_log(folder / f".claude/projects/shop/{session}.jsonl", session, size // logs, chance)
    runs = []
    for _ in range(5 if size < 10**9 else 1):
        shutil.rmtree(folder / "vagus", ignore_errors=True)
        runs.append((cost(*ours, cwd=root), cost(*ccusage, cwd=root)))
    first, peer = (sorted(side, key=lambda run: run[0])[len(side) // 2] for side in zip(*runs, strict=True))
    assert (first[2]["output_tokens"], first[2]["cache_read_tokens"]) == (
        peer[2]["outputTokens"],
        peer[2]["cacheReadTokens"],
    )
    compare(f"CPU of the first import (peak {first[1]:.0f} MB)", first[0], "ccusage", peer[0], "s")
    walls = (statistics.median(run[3] for run in side) for side in zip(*runs, strict=True))
    compare("wall time of the first import", next(walls), "ccusage", next(walls), "s")
    with serving(root) as daemon:
        daemon.ask("index.manage", action="build")
        for form, mine, peers in (("JSON", ours, ccusage), ("table", ours[:-2], ccusage[:-1])):
            later, theirs = medians(quietly(*mine, cwd=root), quietly(*peers), rounds=5)
            compare(f"a later {form}, with the daemon", later, "ccusage", theirs, "s")
        log = folder / f".claude/projects/shop/{session}.jsonl"
        status = {"session_id": session, "transcript_path": str(log), "context_window": {"used_percentage": 40}}
        status_line, bare = (
            partial(
                subprocess.run, command, cwd=root, input=json.dumps(status).encode(), capture_output=True, check=True
            )
            for command in ([PROGRAMS / "vagus", "statusline"], [sys.executable, "-c", "pass"])
        )
        assert b"context 40%" in status_line().stdout
        line, python = medians(status_line, bare, rounds=60)
        compare("the status line", line, "python -c pass", python)
