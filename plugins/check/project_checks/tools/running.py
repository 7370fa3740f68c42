"""Steps that the tools of Python, Go and Rust share when they run."""

import contextlib
import tempfile
from collections.abc import Iterator
from pathlib import Path

from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Place
from vagus.plugins.check.project_checks.processes import Call, CannotRun, Finished, Processes

#: It may have been skipped for what a copy lacks, such as a repository, so it is not known to have passed.
SKIPPED_THERE = say("tool.skipped_before", "a test was skipped on the earlier code")


async def run_for_output(call: Call, processes: Processes) -> Finished:
    """For a tool whose verdict is in what it prints."""
    finished = await processes.run(call)
    if finished.is_cut:
        raise CannotRun(say("tool.too_much", "printed more than can be read"))
    return finished


@contextlib.contextmanager
def scratch_folder(place: Place) -> Iterator[Path]:
    """For the files of one run."""
    place.cache.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=place.cache, prefix="run-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def read_live_code(path: str) -> CannotRun:
    return CannotRun(say("tool.read_the_project", "read {0} from the project, and not from its copy", path))
