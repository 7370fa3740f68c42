"""The silent hook, on a small tree and one of 15,000 files. Argument, optional: another installation's bin folder."""

import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import ExitStack
from pathlib import Path

from tests.benchmarks.measuring import compare, cpu, medians, scratch
from tests.support.project import PROGRAMS, Project, commit, eventually

ROUNDS = 150
CALLS = {
    "after a read": ("PostToolUse", "Read", {"file_path": "src/0/0.js"}),
    "before a command": ("PreToolUse", "Bash", {"command": "npm run build"}),
    "after a command": ("PostToolUse", "Bash", {"command": "npm run build"}),
}
_serial = itertools.count()


def silent_hook(programs, root, event, tool, arguments):
    def run():
        call = {"tool_name": tool, "tool_input": arguments, "tool_use_id": f"call{next(_serial)}"}
        given = json.dumps({"hook_event_name": event, "session_id": "s", "cwd": str(root), **call}).encode()
        environment = os.environ | {"VAGUS_HOOK_DEBUG": "1"}
        done = subprocess.run([programs / "vagus-hook", "claude"], input=given, capture_output=True, env=environment)
        assert done.stdout + done.stderr == b"", done

    return run


def bare_python():
    subprocess.run([sys.executable, "-c", "pass"], input=b"", capture_output=True)


def is_idle(pid):
    before = cpu(pid)
    time.sleep(2)
    return cpu(pid) - before < 0.1


def start(programs, root, files, cleanup):
    sources = {f"src/{n // 100}/{n}.js": f"export const value{n} = {n};\n" for n in range(files)}
    commit(root, sources | {"vagus.toml": ""})
    project = Project(root)
    cleanup.callback(project.kill)
    subprocess.run([programs / "vagus", "serve", "--detach"], cwd=root, check=True, capture_output=True)
    silent_hook(programs, root, *CALLS["after a command"])()
    eventually(lambda: is_idle(project.connect().pid), 600)
    return root


def main():
    with scratch() as folder:
        for files in (100, 15_000):
            with ExitStack() as cleanup:
                installations = [PROGRAMS, *map(Path, sys.argv[1:2])]
                roots = [start(one, folder / f"{files}-{n}", files, cleanup) for n, one in enumerate(installations)]
                for name, call in CALLS.items():
                    hooks = [silent_hook(one, root, *call) for one, root in zip(installations, roots, strict=True)]
                    python, ours, *others = medians(bare_python, *hooks, rounds=ROUNDS)
                    compare(f"{files:,} files, {name}", ours, "python -c pass", python)
                    for other in others:
                        compare(f"{files:,} files, {name}", ours, "the other installation", other)


if __name__ == "__main__":
    main()
