"""The CPU from a one-file edit to the verdict of a project's own checks, beside its full commands with warm caches.

Without arguments it generates a Python and a TypeScript library, edits a function in each of several modules, and also
times the silent hook. A real project is edited in place, by a declaration at the end of each file, and then restored.
Runs in the background are off while CPU is counted, since no verdict waits for them.
"""

import argparse
import itertools
import json
import os
import resource
import statistics
import subprocess
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

from tests.benchmarks.hooks import CALLS, is_idle, silent_hook
from tests.benchmarks.libraries import EDITED, generate_python, generate_typescript
from tests.benchmarks.measuring import compare, cpu_of, family_of, medians, scratch, seconds
from tests.support.project import PROGRAMS, Project, eventually

#: Only the project's checks are tried, and each verdict is waited for.
SETTINGS = {
    "VAGUS_APP_CHECK__BUDGET_SECONDS": "300",
    "VAGUS_APP_CHECK__IDLE_SECONDS": "0",
    "VAGUS_APP_CHECK__LATE_SECONDS": "0",
    **{f"VAGUS_{name}__ENABLED": "false" for name in ("APP_SERVERS", "BROWSER_PROBE", "REQUEST_PROBE")},
}
DECLARATIONS = {
    ".py": "BENCHMARK_{0} = {0}",
    ".go": "const Benchmark{0} = {0}",
    ".rs": "pub const BENCHMARK_{0}: u8 = 0;",
}
SCRIPT_DECLARATION = "export const BENCHMARK_{0} = {0};"
#: Toolchains that are found through HOME, which the benchmark replaces.
TOOLCHAINS = {"CARGO_HOME": ".cargo", "RUSTUP_HOME": ".rustup", "GOPATH": "go"}
TEST_COMMAND = {"before a run of the tests": ("PreToolUse", "Bash", {"command": ".venv/bin/pytest -q"})}
_serial = itertools.count()


@dataclass
class Cost:
    """Seconds of CPU, but for `wait`."""

    verdict: float
    own: float
    wait: float
    full: float


def in_a_function(file):
    file.write_text(file.read_text().replace(EDITED, f"{EDITED} * 1"))


def at_the_end(file):
    declaration = DECLARATIONS.get(file.suffix, SCRIPT_DECLARATION).format(next(_serial))
    file.write_bytes(file.read_bytes() + f"\n{declaration}\n".encode())


@contextmanager
def trusted_daemon(root, **settings):
    project, settings = Project(root), SETTINGS | settings
    with ExitStack() as cleanup:
        if not (root / "vagus.toml").exists():
            (root / "vagus.toml").touch()
            cleanup.callback((root / "vagus.toml").unlink)
        project.run("trust", "--yes", env=settings)
        cleanup.callback(project.kill)
        yield project.serve(env=settings)


def own_cpu(pid):
    """Of the daemon, and of the helpers that it keeps. Tools are known by their lower priority."""
    priority = psutil.Process(pid).nice()
    return sum(sum(one.cpu_times()[:2]) for one in family_of(pid) if one.nice() == priority)


def edit_and_stop(project, file, edit):
    """One conversation, through the real hook."""
    conversation = f"conversation {next(_serial)}"

    def hook(event, **fields):
        given = {"hook_event_name": event, "session_id": conversation, "cwd": str(project.root), **fields}
        command = [PROGRAMS / "vagus-hook", "claude"]
        return json.loads(subprocess.check_output(command, input=json.dumps(given), text=True) or "{}")

    hook("UserPromptSubmit", prompt="Go on")
    project.ask("check.await")
    before, own = cpu_of(family_of(project.pid)), own_cpu(project.pid)
    edit(file)
    hook("PostToolUse", tool_name="Edit", tool_input={"file_path": str(file)}, tool_use_id=conversation)
    answer = {}
    wait = seconds(lambda: answer.update(hook("Stop", stop_hook_active=False)))
    spent = cpu_of(family_of(project.pid)) - before, own_cpu(project.pid) - own, wait
    assert "reason" not in answer, f"the edit of {file} was not harmless: {answer}"
    return spent


def run_by_hand(root, commands):
    """Their CPU, and their exit status."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    # With one cache, Go would reuse what vagus has just built.
    variables = {**os.environ, "GOCACHE": str(Path.home() / "go by hand")}
    done = subprocess.run(commands, shell=True, cwd=root, env=variables, stdin=subprocess.DEVNULL, capture_output=True)
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, done.returncode


def measure_edit(project, commands, name, edit):
    verdict, own, wait = edit_and_stop(project, project.root / name, edit)
    checks = project.ask("check.verdict")["checks"]
    assert any(one["verdict"] == "ok" for one in checks), f"no check ran: {checks}"
    full, status = run_by_hand(project.root, commands)
    print(f"  {name}: {verdict:.2f} s, {own:.2f} s of them vagus's; by hand {full:.2f} s, with status {status}")
    for one in checks:
        print(f"    {one['name']}: {one['verdict']}, {one['seconds']:.2f} s  {one['reason']}".rstrip(), flush=True)
    return Cost(verdict, own, wait, full)


def measure_cpu(what, root, commands, names, edit):
    with trusted_daemon(root) as project:
        eventually(lambda: is_idle(project.pid), 600)
        print(f"{what}, cold, which is not counted:")
        measure_edit(project, commands, names[0], edit)
        eventually(lambda: is_idle(project.pid), 600)
        print(f"{what}, warm:")
        costs = [measure_edit(project, commands, name, edit) for name in names]
    ours, theirs = statistics.median(one.verdict for one in costs), statistics.median(one.full for one in costs)
    compare(f"{what}, CPU from an edit to its verdict", ours, "the full commands", theirs, "s")
    ratios = [one.verdict / one.full for one in costs]
    print(f"  Ratio: {statistics.median(ratios):.2f} at the median, at most {max(ratios):.2f}")
    print(f"  vagus's own share: {statistics.median(one.own / one.verdict for one in costs):.1%}")
    print(f"  A stop straight after the edit waits {statistics.median(one.wait for one in costs):.2f} s", flush=True)


def measure_hooks(folder, modules, rounds):
    on, off = (generate_python(folder / name, modules).root for name in ("on", "off"))
    with trusted_daemon(on) as first, trusted_daemon(off, VAGUS_PROJECT_CHECKS__ENABLED="false") as second:
        assert first.ask("check.run")["checks"], "the plugin has nothing to do"
        second.ask("check.run")
        eventually(lambda: is_idle(first.pid) and is_idle(second.pid), 600)
        for name, call in (CALLS | TEST_COMMAND).items():
            ours, theirs = medians(*(silent_hook(root, *call) for root in (on, off)), rounds=rounds)
            compare(f"The silent hook {name}", ours, "with the plugin off", theirs)


def measure_generated(folder, options):
    for what, generate in {"Python": generate_python, "TypeScript": generate_typescript}.items():
        library = generate(folder / what, options.modules)
        spread = [library.modules[n * options.modules // options.edits] for n in range(options.edits)]
        measure_cpu(what, library.root, library.full_commands, spread, in_a_function)
    measure_hooks(folder, options.modules, options.hooks)


def measure_real(options):
    root = options.project.resolve()
    with ExitStack() as cleanup:
        for file in (root / name for name in options.edit):
            cleanup.callback(file.write_bytes, file.read_bytes())
        measure_cpu(root.name, root, options.full, options.edit, at_the_end)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--modules", type=int, default=200, help="of a generated library; it has half as many tests")
    parser.add_argument("--edits", type=int, default=7, help="in a generated library")
    parser.add_argument("--hooks", type=int, default=150, help="how often each silent hook is timed")
    parser.add_argument("--project", type=Path, metavar="PATH", help="a real one, with its tools installed")
    parser.add_argument("--full", metavar="COMMAND", help="all its checks, for a shell at its root")
    parser.add_argument("--edit", nargs="+", metavar="FILE", help="from its root")
    options = parser.parse_args()
    if len({bool(options.project), bool(options.full), bool(options.edit)}) > 1:
        parser.error("--project, --full and --edit go together")
    for variable, name in TOOLCHAINS.items():
        os.environ.setdefault(variable, str(Path.home() / name))
    with scratch() as folder:
        if options.project:
            measure_real(options)
        else:
            measure_generated(folder, options)


if __name__ == "__main__":
    main()
