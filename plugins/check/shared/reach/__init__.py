"""Which requests would run a changed line on the server, going by the source alone.

A line that is wrongly called reached passes unchecked, so where the source leaves doubt, nothing is claimed.
"""

import threading
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from vagus import Value
from vagus.bus.topics.changes import Change
from vagus.plugins.check.shared.guard.source import AppSource
from vagus.plugins.check.shared.reach.graph import Graph
from vagus.plugins.check.shared.reach.modules import Modules, Outlines
from vagus.plugins.check.shared.reach.outline import Block
from vagus.plugins.check.shared.reach.places import SIGNS
from vagus.plugins.check.shared.syntax import COMPONENTS, JAVASCRIPT, PYTHON
from vagus.plugins.toolkit.repository.project_files import ProjectFile

UNNAMED_FUNCTION = "(anonymous)"


class ServerCode(Value):
    """Some changed lines of one file that run together."""

    lines: tuple[int, ...]
    #: The function, class or template that holds them. Empty at a module's top level.
    function: str = ""
    #: Regexes. One that fullmatches ``METHOD /path``, with no query, is a request whose handler reaches them.
    requests: tuple[str, ...] = ()
    #: Such as ``POST /books/*``, for the person.
    example: str = ""
    #: They run when the server loads the app, and the file is shown to be part of it.
    at_start: bool = False
    #: They hand code to the framework.
    declares_a_route: bool = False


class Reach:
    def __init__(self, root: Path, source: AppSource) -> None:
        self._source, self._outlines = source, Outlines(root, source)
        self._files: Sequence[ProjectFile] = ()
        self._last: tuple[Modules, Graph] | None = None
        self._reading = threading.Lock()

    def of(self, changes: Sequence[Change], files: Sequence[ProjectFile]) -> dict[str, list[ServerCode]]:
        """For each change's path, its lines in groups. `files` are all of the tree's. This blocks."""
        if not any(change.lines for change in changes):
            return {change.path: [] for change in changes}
        with self._reading:
            modules, graph = self._read(files)
            return {change.path: _groups(change, modules, graph) for change in changes}

    def _read(self, files: Sequence[ProjectFile]) -> tuple[Modules, Graph]:
        sources, templates = self._source.code_among(files), self._source.templates_among(files)
        signs = [file for file in files if SIGNS.search(file.path)]
        if self._last is None or self._files != [*sources, *templates, *signs]:
            modules = Modules(self._outlines, sources, templates, [file.path for file in signs])
            self._last, self._files = (modules, Graph(modules)), [*sources, *templates, *signs]
        return self._last


def _groups(change: Change, modules: Modules, graph: Graph) -> list[ServerCode]:
    module = modules.outline(change.path).module
    is_a_template = change.path in modules.templates or change.path.endswith(COMPONENTS)
    holders = {line: block for block in _outermost_first(module) for line in range(block.first, block.last + 1)}
    groups: dict[ServerCode, list[int]] = defaultdict(list)
    for line in dict.fromkeys(change.lines):
        block = holders.get(line, module)
        name = _name_of(block) or (change.path.rpartition("/")[2] if is_a_template else "")
        requests = graph.requests_to(block)
        if not name and all(one.gate.methods for one in block.outwards()):
            loading = graph.requests_loading(module)
            requests = loading if loading.regexes else requests
        kind = ServerCode(
            lines=(),
            function=name,
            requests=requests.regexes,
            example=requests.example,
            at_start=_runs_at_start(block, graph),
            declares_a_route=block.kind == "registration",
        )
        groups[kind].append(line)
    return [replace(kind, lines=tuple(lines)) for kind, lines in groups.items()]


def _outermost_first(module: Block) -> list[Block]:
    """A line that several blocks share goes to the last. A function keeps its line against the call that it is in."""
    blocks = list(module.inwards())
    return sorted(blocks, key=lambda block: block.first - block.last)


def _runs_at_start(block: Block, graph: Graph) -> bool:
    """A class's body runs then too, but a field shows its faults only once it is used."""
    if block.path.endswith(".php"):  # it is read for each request
        return False
    if block.kind == "registration" and not block.path.endswith(PYTHON + JAVASCRIPT):  # it may hold its handler
        return False
    return block in graph.started and block.scope.kind != "class"


def _name_of(block: Block) -> str:
    around = list(block.outwards())
    if all(one.kind not in ("function", "class", "callback") for one in around):
        return ""
    named = [one for one in around if one.kind in ("function", "class")]
    named = named or [one for one in around if one.kind == "value"]
    return ".".join(one.name for one in reversed(named)) or UNNAMED_FUNCTION
