"""Finds the nodes that a language names, in one pass over a tree."""

import functools
from collections import defaultdict
from collections.abc import Iterator

from tree_sitter import Node, Query, QueryCursor

from vagus import Refused
from vagus.languages import Language
from vagus.plugins.code.shared.syntax import grammar

#: By the name of the language's field, in source order, and outer ones first.
Nodes = dict[str, list[Node]]

_FOR_COMPLEXITY = ("functions", "classes", "decisions")
_FOR_USAGE = ("lambdas", "calls", "names", "declarations", "tries")


def find_nodes(language: Language, root: Node, *, for_usage: bool) -> Nodes:
    found = QueryCursor(_query(language, for_usage)).captures(root)
    return defaultdict(list, {role: in_order(nodes) for role, nodes in found.items()})


def in_order(nodes: list[Node]) -> list[Node]:
    return sorted(nodes, key=lambda node: (node.start_byte, -node.end_byte))


def around(inner: list[Node], outer: list[Node]) -> Iterator[list[Node]]:
    """For each of ``inner``, the others of ``outer`` that hold it, outermost first. The list is reused."""
    entered: list[Node] = []
    upcoming = 0
    for node in inner:
        start = node.start_byte
        while upcoming < len(outer) and outer[upcoming].start_byte <= start and outer[upcoming] != node:
            while entered and entered[-1].end_byte <= outer[upcoming].start_byte:
                entered.pop()
            entered.append(outer[upcoming])
            upcoming += 1
        while entered and entered[-1].end_byte <= start:
            entered.pop()
        yield entered


@functools.cache
def _query(language: Language, for_usage: bool) -> Query:
    roles = _FOR_COMPLEXITY + _FOR_USAGE if for_usage else _FOR_COMPLEXITY
    patterns = [f"{_pattern(language, kind)} @{role}" for role in roles for kind in getattr(language, role)]
    return Query(grammar(language), "\n".join(patterns))


def _pattern(language: Language, kind: str) -> str:
    if grammar(language).id_for_node_kind(kind, True):
        return f"({kind})"
    if grammar(language).id_for_node_kind(kind, False):
        return f'"{kind}"'
    raise Refused(f"the language {language.name} names the node {kind!r}, which its grammar does not have")
