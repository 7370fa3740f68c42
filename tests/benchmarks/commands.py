"""Reading 10 MB of a command's output, beside 1 MB of the same."""

from functools import partial
from pathlib import Path

from tests.benchmarks.measuring import compare, medians, scratch
from vagus.bus.topics.incidents import ReportCommand
from vagus.plugins.check.command_output.reports import reports_of

SAMPLES = Path(__file__).parents[1] / "data/commands"
TEXTS = {name: (SAMPLES / f"{name}.txt").read_text("utf-8") for name in ("pytest", "vitest", "tsc", "node-crash")}
TEXTS["every sample in turn"] = "".join(file.read_text("utf-8") for file in sorted(SAMPLES.iterdir()))
TEXTS["one long line"] = "error at (x"


def read(output, root):
    return reports_of(ReportCommand("make test", True, output), root)


with scratch() as folder:
    for name, text in TEXTS.items():
        outputs = [(text * (size // len(text) + 1))[:size] for size in (10**7, 10**6)]
        large, small = medians(*(partial(read, output, folder) for output in outputs), rounds=3)
        compare(f"10 MB of {name}", large, "1 MB", small, "s")
