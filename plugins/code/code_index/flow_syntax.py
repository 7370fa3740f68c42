"""What data flow needs of a syntax tree. Grammars name these things differently, but shape them alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vagus.languages import Language
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_BRANCHES = ("if_", "else", "elif", "for_", "while", "case", "switch", "match", "try", "catch", "except")


class Syntax:
    def __init__(self, language: Language) -> None:
        self.language = language
        self._functions = language.functions + language.lambdas
        self._wrappers = language.wrappers + language.awaits + language.casts
        self._assignments = {**language.declarations, **language.assignments, **language.updates}

    def inside(self, scope: "Node") -> Iterator["Node"]:
        """Every node of a function or a file in source order, without those of the functions inside it."""
        waiting = scope.named_children[::-1]
        while waiting:
            yield (node := waiting.pop())
            if node.type not in self._functions:
                waiting += node.named_children[::-1]

    def enclosing(self, node: "Node") -> "Node":
        """The function around a node, or else the file."""
        while node.parent is not None:
            node = node.parent
            if node.type in self._functions:
                break
        return node

    def function_at(self, root: "Node", line: int, end_line: int) -> "Node | None":
        """The function that a definition spans. For a class, its constructor."""
        found = []
        waiting = [root]
        while waiting:
            node = waiting.pop()
            if node.type in self._functions and node.start_point.row >= line - 1:
                found.append(node)
            else:
                near = (one for one in node.named_children if one.end_point.row >= line - 1)
                waiting += reversed([one for one in near if one.start_point.row < end_line])
        makers = (
            one
            for one in found
            if one.type == "constructor_declaration"
            or text_of(one.child_by_field_name("name")) in ("__init__", "constructor")
        )
        return next(makers, found[0] if len(found) == 1 else None)

    def parameters_of(self, function: "Node") -> list[tuple[list[str], "Node", "Node | None"]]:
        """For each position: the names that it binds, its node, and its default. ``self`` is left out."""
        holder = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
        found: list[tuple[list[str], Node, Node | None]] = []
        for node in [] if holder is None else [holder] if holder.type in self.language.names else holder.named_children:
            if "comment" in node.type or node.type.endswith("_separator") or node.type == "self_parameter":
                continue
            default = node.child_by_field_name("value") or node.child_by_field_name("right")
            parts = node.children_by_field_name("name")  # Go writes `a, b int`
            only = node.child_by_field_name("pattern") or node.child_by_field_name("left")
            for part in parts or [only or (node.named_children[0] if node.type == "typed_parameter" else node)]:
                names = self.names_in(part)
                if found or (names not in (["self"], ["cls"]) and text_of(part) != "this"):
                    found.append((names, node, default))
        return found

    def call_at(self, root: "Node", line: int, column: int) -> "Node | None":
        node = root.named_descendant_for_point_range((line - 1, max(column, 0)), (line - 1, max(column, 0) + 1))
        while node is not None and node.type not in self.language.calls:
            node = node.parent
        return node

    def assignments_before(self, scope: "Node", name: str, use: "Node") -> Iterator[tuple["Node", "Node", bool]]:
        """The assignments that may reach a use, latest first: each with its value, and whether it surely runs."""
        is_own = self.enclosing(use) == scope
        for node in reversed(list(self.inside(scope))):
            if node.type not in self._assignments:
                continue
            left, right = map(node.child_by_field_name, self._assignments[node.type])
            if left is None or right is None or (is_own and right.end_byte > use.start_byte):
                continue
            if (
                left.type in self.language.members
                or "subscript" in left.type
                or "index" in left.type
                or name not in self.names_in(left)
            ):
                continue
            if right.type == "expression_list" and left.named_child_count == right.named_child_count:
                right = right.named_children[[name in self.names_in(one) for one in left.named_children].index(True)]
            block = node.parent
            while block is not None and block != scope and not block.type.startswith(_BRANCHES):
                block = block.parent
            around = block is None or block == scope or (node.parent and _holds(_statement_list(node), use))
            yield node, right, bool(around) and not node.type.startswith(("augmented", "compound"))

    def returned_by(self, function: "Node") -> list["Node"]:
        values = [
            one.named_children[0]
            for one in self.inside(function)
            if one.type.startswith("return_") and one.named_children
        ]
        body = function.child_by_field_name("body")
        if body is not None and body.type in self.language.blocks:
            last = body.named_children[-1:]
            values += [one for one in last if not text_of(one).endswith(";") and "comment" not in one.type]
        elif body is not None and not body.type.endswith(("block", "body")):
            values.append(body)
        return values

    def unwrapped(self, node: "Node") -> "Node":
        while node.named_children and node.type in self._wrappers:
            if node.type == "expression_list" and node.child_count > 1:
                break
            node = node.named_children[-1 if node.type == "reference_expression" else 0]
        return node

    def sources_in(self, node: "Node") -> list["Node"]:
        """The variables and calls that an expression is computed from."""
        if node.type in self.language.names or node.type in self.language.calls:
            return [node]
        if node.type in self._functions:
            return []
        parts = node.named_children
        parts = (
            parts[:1] if node.type in self.language.members else parts[1:] if node.type == "keyword_argument" else parts
        )
        return [source for part in parts for source in self.sources_in(part)]

    def names_in(self, node: "Node") -> list[str]:
        if node.type in self.language.names:
            return [text_of(node)]
        return [name for child in node.named_children for name in self.names_in(child)]


def argument_for(call: "Node", position: int, names: list[str]) -> "Node | None":
    holder = call.child_by_field_name("arguments")
    given = [node for node in holder.named_children if "comment" not in node.type] if holder else []
    for node in given:
        if node.type == "keyword_argument" and text_of(node.child_by_field_name("name")) in names:
            return node.child_by_field_name("value")
    placed = [node for node in given if node.type != "keyword_argument"]
    return placed[position] if position < len(placed) else None


def _statement_list(node: "Node") -> "Node":
    while node.parent is not None and node.type not in ("block", "statement_block", "statement_list"):
        node = node.parent
    return node


def _holds(outer: "Node", inner: "Node") -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
