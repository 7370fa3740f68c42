"""From the lines that Python reported to the whole statements that ran."""

import functools
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from vagus.bus.topics.probes import LineRange
from vagus.plugins.check.project_checks.line_ranges import merged
from vagus.plugins.check.shared import syntax
from vagus.plugins.toolkit.source.files import read_source

if TYPE_CHECKING:
    from tree_sitter import Node

#: Python reports no line for these, though it passes them.
_SILENT_CLAUSES = ("else_clause", "finally_clause", "try_statement")
_SILENT_STATEMENTS = ("global_statement", "nonlocal_statement")


class Statements:
    """Of one file. It is not parsed by `ast`, since the project's Python may be newer than vagus's."""

    def __init__(self, file: Path) -> None:
        self._file = file

    def around(self, lines: Iterable[int]) -> tuple[LineRange, ...]:
        """It blocks."""
        return merged(span for line in lines for span in self._spans.get(line, [(line, line)]))

    @functools.cached_property
    def _spans(self) -> dict[int, list[LineRange]]:
        """For each line, what has run if it has."""
        spans: dict[int, list[LineRange]] = {}
        for witness, span in _spans_in(syntax.parse("module.py", read_source(self._file) or "")):
            for line in range(witness[0], witness[1] + 1):
                spans.setdefault(line, []).append(span)
        return spans


def _spans_in(module: "Node") -> Iterator[tuple[LineRange, LineRange]]:
    """Pairs of lines of which one must be reported, and the lines that then count."""
    waiting = list(module.named_children)
    while waiting:
        node = waiting.pop()
        if node.type == "comment":
            continue
        head = _head_of(node)
        yield head, head
        block = _block_of(node)
        if block is None:
            continue
        body = [one for one in block.named_children if one.type != "comment"]
        inner = (syntax.first_line(body[0]), syntax.last_line(block)) if body else head
        if node.type in _SILENT_CLAUSES:
            yield inner, head
        yield from ((inner, _head_of(one)) for one in body if _is_silent(one))
        waiting += body
        waiting += [one for one in _defined(node).named_children if one.type.endswith("_clause") and _block_of(one)]


def _defined(node: "Node") -> "Node":
    return (node.child_by_field_name("definition") if node.type == "decorated_definition" else None) or node


def _block_of(node: "Node") -> "Node | None":
    return next((one for one in _defined(node).children if one.type == "block"), None)


def _head_of(node: "Node") -> LineRange:
    """A simple statement, or a compound one from its decorators to its colon."""
    colon = next((one for one in _defined(node).children if one.type == ":"), None) if _block_of(node) else None
    return syntax.first_line(node), syntax.last_line(colon or node)


def _is_silent(statement: "Node") -> bool:
    first = statement.named_children[0] if statement.named_children else statement
    is_annotation = first.type == "assignment" and first.child_by_field_name("right") is None
    return is_annotation or statement.type in _SILENT_STATEMENTS
