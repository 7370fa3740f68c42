"""`locate` in the daemon, beside `rg`. Arguments: a repository, and any files that each hold a long bug report."""

import sys
from functools import partial
from pathlib import Path

from tests.benchmarks.measuring import clone, compare, medians, poster, quietly, scratch, serving

REPORT_CHARS = 10_000
FRAME = "    at handle{n} (/home/ann/app/{path}:{n}:7)\n"


def made_up_report(root):
    """Half is the project's own prose, so that nearly every word matches; the rest is code and a trace of its files."""
    prose = "".join(file.read_text(errors="replace") for file in sorted(root.glob("*.md"), reverse=True))
    sources = [file for file in root.glob("**/src/**/*") if file.suffix in (".ts", ".js", ".py") and file.is_file()]
    sources.sort(key=lambda file: -file.stat().st_size)
    frames = "".join(FRAME.format(n=n, path=file.relative_to(root)) for n, file in enumerate(sources[:20], 40))
    start = f"{prose[: REPORT_CHARS // 2]}\n```\nTypeError: Cannot read properties of undefined\n{frames}"
    return start + sources[0].read_text(errors="replace")


with scratch() as folder:
    root = clone(sys.argv[1], folder / "repository")
    reports = {Path(name).name: Path(name).read_text() for name in sys.argv[2:]} or {"a report": made_up_report(root)}
    with serving(root) as daemon:
        daemon.ask("index.manage", action="build")
        post = poster(daemon.port, daemon.bearer)
        for name, text in reports.items():
            report = text[:REPORT_CHARS]
            locate = partial(post, "/api/code.locate", {"error": report})
            assert locate()["candidates"]
            ours, theirs = medians(locate, quietly("rg", "createServer", ".", cwd=root), rounds=15)
            compare(f"{name} of {len(report)} characters", ours, "rg", theirs)
