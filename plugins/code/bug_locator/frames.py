"""Finds a report's frames and named files in the project."""

from pathlib import Path

import trio

from vagus import Actor
from vagus.bus.topics.index import FindSymbols, Symbol, Symbols
from vagus.plugins.code.bug_locator import paths
from vagus.plugins.code.bug_locator.evidence import Frame
from vagus.plugins.code.bug_locator.paths import ProjectPaths
from vagus.plugins.code.bug_locator.report import Report
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.repository.project_files import SKIPPED_FOLDERS, stat_files
from vagus.plugins.toolkit.source.stacks import StackFrame

MOST_TRACES = 10
#: Of each trace, the innermost distinct frames that are looked for, and the most that are kept.
SOUGHT_FRAMES, KEPT_FRAMES = 100, 8


async def known_paths(actor: Actor, report: Report) -> ProjectPaths:
    """The index finds files by name. Without it, only a path that ends in one of the project's is found."""
    urls = [frame.url for stack in _stacks(report) for frame in stack]
    given = list(dict.fromkeys(map(paths.clean, (*urls, *report.files))))
    names = {spelt.rpartition("/")[2] for path in given for spelt in paths.spellings(path)}
    if needs_packages := any(map(paths.installed_package, given)):
        names.update(paths.MANIFESTS)
    found = await actor.try_ask(FindSymbols(paths=tuple(names)))
    files = found.paths if found else await trio.to_thread.run_sync(_on_disk, actor.project.root, given)
    manifests = [path for path in files if needs_packages and path.rpartition("/")[2] in paths.MANIFESTS]
    packages = await trio.to_thread.run_sync(paths.read_packages, actor.project.root, manifests) if manifests else {}
    return ProjectPaths(files, packages)


async def find_frames(actor: Actor, report: Report, known: ProjectPaths) -> list[Frame]:
    """Of each trace, the innermost frames that are the project's."""
    stacks = [
        [frame for frame in stack if known.meant(frame.url)[0] or known.own_folder(frame.url) is not None][:KEPT_FRAMES]
        for stack in _stacks(report)
    ]
    names: dict[str, None] = {}
    positions = []
    for frame in (frame for stack in stacks for frame in stack):
        files, _ = known.meant(frame.url)
        positions += [(path, frame.line) for path in files]
        if name := _short_name(frame):
            names |= dict.fromkeys([f"{path}::{name}" for path in files] or [name])
    query = FindSymbols(tuple(names), tuple(positions), wait=False)
    found = (await actor.try_ask(query) if names or positions else None) or Symbols()
    return [frame for stack in stacks for frame in _placed(stack, known, found.symbols)]


def _stacks(report: Report) -> list[list[StackFrame]]:
    return [list(dict.fromkeys(trace.all_frames))[:SOUGHT_FRAMES] for trace in report.traces[:MOST_TRACES]]


def _on_disk(root: Path, given: list[str]) -> tuple[str, ...]:
    ends = [end for path in given for end in paths.endings(path) if SKIPPED_FOLDERS.isdisjoint(end.split("/"))]
    return tuple(file.path for file in stat_files(root, ends))


def _short_name(frame: StackFrame) -> str:
    """Empty for ``<module>``, ``Object.<anonymous>`` and the like."""
    name = (frame.function or "").removeprefix("new ").replace("::", ".").rpartition(".")[2]
    return name if name.replace("$", "_").isidentifier() else ""


def _placed(stack: list[StackFrame], known: ProjectPaths, symbols: tuple[Symbol, ...]) -> list[Frame]:
    placed: list[Frame] = []
    for frame in stack:
        files, is_sure = known.meant(frame.url)
        name = _short_name(frame)
        defining = {one.path for one in symbols if one.name.rpartition(".")[2] == name and one.role == "source"}
        if not files:  # a bundle of the project's own code
            files = sorted(path for path in defining if path.startswith(known.own_folder(frame.url) or ""))
        elif defining.intersection(files) or (frame.function and not is_sure):
            files = sorted(defining.intersection(files))
        # A test that fails is seldom at fault, so the innermost frame is the innermost one in source.
        depth = len({one.depth for one in placed if role_of(one.path) == "source"})
        for path in files:
            if all(one.path != path for one in placed):
                symbol = _function_of(frame, [one for one in symbols if one.path == path])
                placed.append(Frame(path, frame.line, frame.function, symbol, depth, 1 / len(files)))
    return placed


def _function_of(frame: StackFrame, symbols: list[Symbol]) -> Symbol | None:
    """The reporter may run another version, so a frame's name counts for more than its line."""
    named = [one for one in symbols if one.name.rpartition(".")[2] == _short_name(frame)]
    around = [one for one in named or symbols if one.line <= frame.line <= one.end_line]
    if around:
        return min(around, key=lambda one: one.end_line - one.line)
    return min(named, key=lambda one: abs(one.line - frame.line), default=None)
