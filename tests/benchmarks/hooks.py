"""The silent hook, on a small tree and one of 15,000 files, beside a Python that does nothing."""

import itertools
import json
import os
import subprocess
import sys
import time

from tests.benchmarks.measuring import compare, cpu, medians, scratch, serving
from tests.support.project import PROGRAMS, commit, eventually

ROUNDS = 150
CALLS = {
    "after a read": ("PostToolUse", "Read", {"file_path": "src/0/0.js"}),
    "before a command": ("PreToolUse", "Bash", {"command": "npm run build"}),
    "after a command": ("PostToolUse", "Bash", {"command": "npm run build"}),
}
_serial = itertools.count()


def silent_hook(root, event, tool, arguments):
    def run():
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call{next(_serial)}"}
        given = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(root), **call}).encode()
        environment = os.environ | {"VAGUS_HOOK_DEBUG": "1"}
        done = subprocess.run([PROGRAMS / "vagus-hook", "claude"], input=given, capture_output=True, env=environment)
        assert done.stdout + done.stderr == b"", done

    return run


def bare_python():
    subprocess.run([sys.executable, "-c", "pass"], input=b"", capture_output=True)


def is_idle(pid):
    before = cpu(pid)
    time.sleep(2)
    return cpu(pid) - before < 0.1


def measure(root, files):
    sources = {f"src/{n // 100}/{n}.js": f"export const value{n} = {n};\n" for n in range(files)}
    commit(root, sources | {"vagus.toml": ""})
    with serving(root) as daemon:
        silent_hook(root, *CALLS["after a command"])()
        eventually(lambda: is_idle(daemon.pid), 600)
        for name, call in CALLS.items():
            python, ours = medians(bare_python, silent_hook(root, *call), rounds=ROUNDS)
            compare(f"{files:,} files, {name}", ours, "python -c pass", python)


def main():
    with scratch() as folder:
        for files in (100, 15_000):
            measure(folder / str(files), files)


if __name__ == "__main__":
    main()
