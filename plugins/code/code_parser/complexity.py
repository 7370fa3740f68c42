"""Cyclomatic complexity from a syntax tree: 1 for each function, and 1 for each decision."""

from collections import Counter

from tree_sitter import Node

from vagus.bus.topics.code import FunctionComplexity
from vagus.bus.topics.syntax import Outline
from vagus.languages import Language
from vagus.plugins.code.code_parser.nodes import Nodes, around, in_order
from vagus.plugins.code.shared.syntax import text_of
from vagus.text import mask_secrets

ANONYMOUS = "(anonymous)"
#: Room for a qualified name or a test's title, and still one line of a briefing.
LONGEST_NAME = 80


def measure(language: Language, nodes: Nodes) -> Outline:
    """The sum of the functions' complexities and the decisions outside them. A file without functions counts as one."""
    decisions = list(filter(language.is_decision, nodes["decisions"]))
    functions = [node for node in nodes["functions"] if node.child_by_field_name("body")]
    counts = Counter(holders[-1].id for holders in around(decisions, functions) if holders)
    measured = []
    for node, holders in zip(functions, around(functions, in_order(functions + nodes["classes"])), strict=True):
        name = _name(language, node, holders[-1] if holders else None)[:LONGEST_NAME]
        measured.append(FunctionComplexity(name, node.start_point.row + 1, node.end_point.row + 1, 1 + counts[node.id]))
    return Outline(max(len(functions), 1) + len(decisions), tuple(measured))


def _name(language: Language, function: Node, outer: Node | None) -> str:
    if own := text_of(function.child_by_field_name("name")):
        return _owner(language, function, outer) + (own if own.isidentifier() else mask_secrets(own))
    holder = function.parent
    while holder is not None and holder.type in language.wrappers + language.casts:
        holder = holder.parent
    if holder is None:
        return ANONYMOUS
    for namers in (language.declarations, language.assignments, language.properties):
        if holder.type in namers:
            given = text_of(holder.child_by_field_name(namers[holder.type][0]))
            return _owner(language, function, outer) + mask_secrets("".join(given.split()).strip("'\""))
    if (call := holder.parent) and call.child_by_field_name("arguments") == holder:
        callee = call.child_by_field_name("function") or call.child_by_field_name("constructor")
        if callee is not None and callee.type in language.members:
            callee = callee.child_by_field_name(language.members[callee.type][1])
        if callee is not None and callee.child_count == 0:
            return f"({text_of(callee)} callback)"
    return "default" if holder.type == "export_statement" else ANONYMOUS


def _owner(language: Language, function: Node, outer: Node | None) -> str:
    """``"Cart."`` for a method of Cart, else nothing."""
    name = ""
    if receiver := function.child_by_field_name("receiver"):  # as in `func (c *Cart[T]) Total()`
        name = text_of(receiver).partition("[")[0].strip("()").replace("*", " ").rpartition(" ")[2]
    elif outer is not None and outer.type in language.classes:
        holder = function.parent and function.parent.parent
        if holder is None or holder.type not in language.calls:  # as in `new Runnable() { void run() {} }`
            name = text_of(outer.child_by_field_name("name") or outer.child_by_field_name("type")).partition("<")[0]
    return name and f"{name}."
