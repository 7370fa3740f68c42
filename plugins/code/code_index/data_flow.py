"""How values reach a function's parameters: backwards through arguments, assignments, returns and callers.

It follows names, not aliases or fields, so a flow is a likely path and no proof.
"""

import sqlite3
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from vagus.bus.topics.graph import DataFlow, FlowStep
from vagus.plugins.code.code_index.flow_syntax import Syntax, argument_for
from vagus.plugins.code.code_index.store import id_range
from vagus.plugins.code.code_index.symbols import Row, at_position, neighbours
from vagus.plugins.code.shared.languages import Languages
from vagus.plugins.code.shared.syntax import parse, text_of
from vagus.plugins.toolkit.source.files import masked_lines, read_source
from vagus.text import cut

if TYPE_CHECKING:
    from tree_sitter import Node

MOST_FLOWS = 60
MOST_STEPS = 16
#: Alternatives followed at each fork, and flows kept for one argument.
MOST_BRANCHES = 4
LONGEST_TEXT = 80


class _Binding(NamedTuple):
    """We came into this function through this call's result, so its parameters are that call's arguments."""

    function: "Node"
    path: str
    call: "Node"
    outer: "_Binding | None"


#: From the parameter back to the origin.
Trail = tuple[FlowStep, ...]


class FlowTracer:
    def __init__(self, db: sqlite3.Connection, root: Path, languages: Languages) -> None:
        self._db = db
        self._root = root
        self._languages = languages
        self._texts: dict[str, str] = {}
        self._trees: dict[str, Node] = {}

    def trace(self, target: Row) -> tuple[list[DataFlow], int]:
        """The flows into a function, and how many parameters it has."""
        language = self._languages.of(target.path)
        assert language is not None  # or it would have no definitions
        self._syntax = Syntax(language)  # calls stay within a family, whose grammars agree
        function = self._syntax.function_at(self._tree(target.path), target.line, target.end_line)
        parameters = self._syntax.parameters_of(function) if function else []
        return list(islice(self._flows(target, parameters), MOST_FLOWS)), len(parameters)

    def _flows(self, target: Row, parameters: list[Any]) -> Iterator[DataFlow]:
        for path, call in self._calls_of(target):
            for position, (names, node, default) in enumerate(parameters):
                name = ", ".join(names)
                end = (FlowStep(_short(name), "parameter", target.path, node.start_point.row + 1),)
                try:
                    found = self._passed(path, call, position, names, (target.path, default), end, None)
                    trails = list(islice(found, MOST_BRANCHES))
                except RecursionError:  # an expression nested thousands deep
                    continue
                for trail in trails:
                    yield DataFlow(
                        parameter=name,
                        source=f"{trail[-1].file}:{trail[-1].line}",
                        path=f"{path}:{call.start_point.row + 1}",
                        sink=target.name,
                        arguments=_short(self._quote(path, call.child_by_field_name("arguments"))[1:-1]),
                        steps=trail[::-1],
                        cycle_detected=trail[-1] in trail[:-1],
                        truncated=len(trail) >= MOST_STEPS,
                    )

    def _calls_of(self, function: Row) -> Iterator[tuple[str, "Node"]]:
        edges = neighbours(self._db, function.id, incoming=True, calls_only=True)
        if function.key.endswith((".__init__", ".constructor")) and (owner := self._owner(function)):
            edges += neighbours(self._db, owner.id, incoming=True, calls_only=True)
        for edge in edges:
            if call := self._syntax.call_at(self._tree(edge.row.path), edge.line, edge.column):
                yield edge.row.path, call

    def _owner(self, method: Row) -> Row | None:
        return at_position(self._db, method.path, method.line - 1)

    def _passed(
        self,
        path: str,
        call: "Node",
        position: int,
        names: list[str],
        default: tuple[str, "Node | None"],
        trail: Trail,
        binding: _Binding | None,
    ) -> Iterator[Trail]:
        if argument := argument_for(call, position, names):
            yield from self._then(self._step("argument", path, argument), path, argument, trail, binding)
        elif default[1] is not None:
            yield (*trail, self._step("default", default[0], default[1]))

    def _then(
        self, step: FlowStep, path: str, value: "Node", trail: Trail, binding: _Binding | None
    ) -> Iterator[Trail]:
        """Take a step, and go on to where its value comes from."""
        longer = (*trail, step)
        further = () if step in trail or len(longer) >= MOST_STEPS else self._origins(path, value, longer, binding)
        yield from _or_else(iter(further), longer)

    def _origins(self, path: str, value: "Node", trail: Trail, binding: _Binding | None) -> Iterator[Trail]:
        value = self._syntax.unwrapped(value)
        if value.type in self._syntax.language.names:
            yield from self._variable(path, value, trail, binding)
        elif value.type in self._syntax.language.calls:
            longer = (*trail, self._step("call", path, value))
            yield from _or_else(self._result(path, value, longer, binding), longer)
        elif sources := self._syntax.sources_in(value):
            for source in sources[:MOST_BRANCHES]:
                yield from self._origins(path, source, trail, binding)
        else:
            yield (*trail, self._step("literal", path, value))

    def _variable(self, path: str, use: "Node", trail: Trail, binding: _Binding | None) -> Iterator[Trail]:
        name, scope = text_of(use), use
        while scope.parent is not None:
            scope = self._syntax.enclosing(scope)
            for node, value, is_sure in islice(self._syntax.assignments_before(scope, name, use), MOST_BRANCHES):
                yield from self._then(
                    FlowStep(_short(name), "assignment", path, node.start_point.row + 1), path, value, trail, binding
                )
                if is_sure:
                    return
            for position, (names, node, default) in enumerate(self._syntax.parameters_of(scope)):
                if name in names:
                    step = FlowStep(_short(name), "parameter", path, node.start_point.row + 1)
                    longer = (*trail, step)
                    callers = iter(()) if step in trail else self._callers(path, scope, binding)
                    found = (
                        one
                        for caller, call, outer in callers
                        for one in self._passed(caller, call, position, names, (path, default), longer, outer)
                    )
                    yield from _or_else(found, longer)
                    return

    def _callers(
        self, path: str, function: "Node", binding: _Binding | None
    ) -> Iterator[tuple[str, "Node", _Binding | None]]:
        if binding is not None and binding.function == function:
            yield binding.path, binding.call, binding.outer
            return
        row = at_position(self._db, path, function.start_point.row + 1)
        if row and self._syntax.function_at(self._tree(path), row.line, row.end_line) == function:
            yield from ((caller, call, None) for caller, call in islice(self._calls_of(row), MOST_BRANCHES))

    def _result(self, path: str, call: "Node", trail: Trail, binding: _Binding | None) -> Iterator[Trail]:
        if (callee := self._callee(path, call)) and callee.kind != "class":
            function = self._syntax.function_at(self._tree(callee.path), callee.line, callee.end_line)
            for value in self._syntax.returned_by(function)[:MOST_BRANCHES] if function else ():
                assert function is not None
                step = self._step("return", callee.path, value)
                yield from self._then(step, callee.path, value, trail, _Binding(function, path, call, binding))
            return
        # Code that we cannot see into: its result comes from its arguments, and from what it is called on.
        receiver = call.child_by_field_name("object") or call.child_by_field_name("function")
        parts = [
            call.child_by_field_name("arguments"),
            receiver if receiver and receiver.type not in self._syntax.language.names else None,
        ]
        for source in [source for part in parts if part for source in self._syntax.sources_in(part)][:MOST_BRANCHES]:
            yield from self._origins(path, source, trail, binding)

    def _callee(self, path: str, call: "Node") -> Row | None:
        line = call.start_point.row + 1
        file = self._db.execute("SELECT id FROM files WHERE path = ?", (path,)).fetchone()
        select = "SELECT id FROM symbols WHERE id BETWEEN ? AND ? AND ? BETWEEN line AND end_line"
        for (owner,) in self._db.execute(select, (*id_range(file[0]), line)).fetchall() if file else ():
            for edge in neighbours(self._db, owner, incoming=False, calls_only=True):
                if (
                    line <= edge.line <= call.end_point.row + 1
                    and self._syntax.call_at(self._tree(path), edge.line, edge.column) == call
                ):
                    return edge.row
        return None

    def _step(self, transform: Any, path: str, node: "Node") -> FlowStep:
        return FlowStep(_short(self._quote(path, node)), transform, path, node.start_point.row + 1)

    def _quote(self, path: str, node: "Node | None") -> str:
        """A password is known only by the name beside it, so the node's whole lines are masked."""
        if node is None:
            return ""
        lines = "\n".join(masked_lines(self._texts[path], node.start_point.row + 1, node.end_point.row + 1))
        return text_of(node) if text_of(node) in lines else lines.strip()

    def _tree(self, path: str) -> "Node":
        if path not in self._trees:
            language = self._languages.of(path) or self._syntax.language
            self._texts[path] = read_source(self._root / path) or ""
            self._trees[path] = parse(language, self._texts[path])
        return self._trees[path]


def _or_else(trails: Iterator[Trail], otherwise: Trail) -> Iterator[Trail]:
    yield next(trails, otherwise)
    yield from trails


def _short(text: str) -> str:
    return cut(" ".join(text[: 10 * LONGEST_TEXT].split()), LONGEST_TEXT)
