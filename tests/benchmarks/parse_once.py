"""CPU time of a cold index, hotspots and patterns together. Arguments: a repository, and another `vagus` program."""

import os
import shutil
import statistics
import sys

from tests.benchmarks.measuring import clone, compare, quietly, scratch
from tests.support.project import PROGRAMS

ROUNDS = 5
COMMANDS = (["index"], ["hotspots"], ["patterns", "check"])


def cpu_seconds(program, root):
    """Of each command, with the git processes that it starts."""
    shutil.rmtree(os.environ["VAGUS_HOME"], ignore_errors=True)
    taken = []
    for command in COMMANDS:
        before = os.times()
        quietly(program, *command, cwd=root, check=True)()
        after = os.times()
        taken.append(after.children_user + after.children_system - before.children_user - before.children_system)
    return taken


with scratch() as folder:
    os.environ["PYTHONPYCACHEPREFIX"] = str(folder / "bytecode")
    root, programs = clone(sys.argv[1], folder / "repository"), (PROGRAMS / "vagus", sys.argv[2])
    _, *rounds = [[cpu_seconds(program, root) for program in programs] for _ in range(1 + ROUNDS)]  # the first compiles
    ours, theirs = zip(*rounds, strict=True)
    for at, command in enumerate(COMMANDS):
        medians = [statistics.median(run[at] for run in runs) for runs in (ours, theirs)]
        compare(" ".join(command), medians[0], "the other", medians[1], "s")
    share = statistics.median(sum(one) / sum(other) for one, other in rounds)
    print(f"together: {statistics.median(map(sum, ours)):.2f} s, {share:.0%} of the other's CPU")
