"""What data flow needs of a syntax tree. The seven grammars name these things differently, but shape them alike."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vagus.plugins.toolkit.source.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

FUNCTIONS = frozenset({
    "arrow_function", "closure_expression", "constructor_declaration", "func_literal", "function_declaration",
    "function_definition", "function_expression", "function_item", "generator_function",
    "generator_function_declaration", "lambda", "lambda_expression", "method_declaration", "method_definition",
})  # fmt: skip
CALLS = frozenset({"call", "call_expression", "method_invocation", "new_expression", "object_creation_expression"})
NAMES = frozenset({"identifier", "shorthand_property_identifier", "shorthand_property_identifier_pattern"})
#: Each kind of assignment, with the fields of its two sides.
_ASSIGNMENTS = {
    **dict.fromkeys(
        ("assignment", "assignment_expression", "assignment_statement", "augmented_assignment", "range_clause",
         "augmented_assignment_expression", "compound_assignment_expr", "short_var_declaration", "for_statement",
         "for_in_statement", "for_in_clause"),
        ("left", "right"),
    ),
    **dict.fromkeys(
        ("variable_declarator", "var_spec", "const_spec", "const_item", "static_item", "named_expression",
         "enhanced_for_statement"),
        ("name", "value"),
    ),
    **dict.fromkeys(("let_declaration", "let_condition", "for_expression"), ("pattern", "value")),
}  # fmt: skip
_WRAPPERS = frozenset({
    "await", "await_expression", "parenthesized_expression", "as_expression", "non_null_expression",
    "try_expression", "reference_expression",
})  # fmt: skip
_MEMBERS = frozenset({"attribute", "member_expression", "selector_expression", "field_expression", "field_access"})
_BRANCHES = ("if_", "else", "elif", "for_", "while", "case", "switch", "match", "try", "catch", "except")


def inside(scope: "Node") -> Iterator["Node"]:
    """Every node of a function or a file in source order, without those of the functions inside it."""
    waiting = scope.named_children[::-1]
    while waiting:
        yield (node := waiting.pop())
        if node.type not in FUNCTIONS:
            waiting += node.named_children[::-1]


def enclosing(node: "Node") -> "Node":
    """The function around a node, or else the file."""
    while node.parent is not None:
        node = node.parent
        if node.type in FUNCTIONS:
            break
    return node


def function_at(root: "Node", line: int, end_line: int) -> "Node | None":
    """The function that a definition spans. For a class, its constructor."""
    found = []
    waiting = [root]
    while waiting:
        node = waiting.pop()
        if node.type in FUNCTIONS and node.start_point.row >= line - 1:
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


def parameters_of(function: "Node") -> list[tuple[list[str], "Node", "Node | None"]]:
    """For each position: the names that it binds, its node, and its default. ``self`` is left out."""
    holder = function.child_by_field_name("parameters") or function.child_by_field_name("parameter")
    found: list[tuple[list[str], Node, Node | None]] = []
    for node in [] if holder is None else [holder] if holder.type in NAMES else holder.named_children:
        if "comment" in node.type or node.type.endswith("_separator") or node.type == "self_parameter":
            continue
        default = node.child_by_field_name("value") or node.child_by_field_name("right")
        parts = node.children_by_field_name("name")  # Go writes `a, b int`
        only = node.child_by_field_name("pattern") or node.child_by_field_name("left")
        for part in parts or [only or (node.named_children[0] if node.type == "typed_parameter" else node)]:
            names = names_in(part)
            if found or (names not in (["self"], ["cls"]) and text_of(part) != "this"):
                found.append((names, node, default))
    return found


def argument_for(call: "Node", position: int, names: list[str]) -> "Node | None":
    holder = call.child_by_field_name("arguments")
    given = [node for node in holder.named_children if "comment" not in node.type] if holder else []
    for node in given:
        if node.type == "keyword_argument" and text_of(node.child_by_field_name("name")) in names:
            return node.child_by_field_name("value")
    placed = [node for node in given if node.type != "keyword_argument"]
    return placed[position] if position < len(placed) else None


def call_at(root: "Node", line: int, column: int) -> "Node | None":
    node = root.named_descendant_for_point_range((line - 1, max(column, 0)), (line - 1, max(column, 0) + 1))
    while node is not None and node.type not in CALLS:
        node = node.parent
    return node


def assignments_before(scope: "Node", name: str, use: "Node") -> Iterator[tuple["Node", "Node", bool]]:
    """The assignments that may reach a use, latest first: each with its value, and whether it surely runs."""
    is_own = enclosing(use) == scope
    for node in reversed(list(inside(scope))):
        left, right = (
            map(node.child_by_field_name, _ASSIGNMENTS[node.type]) if node.type in _ASSIGNMENTS else (None, None)
        )
        if left is None or right is None or (is_own and right.end_byte > use.start_byte):
            continue
        if left.type in _MEMBERS or "subscript" in left.type or "index" in left.type or name not in names_in(left):
            continue
        if right.type == "expression_list" and left.named_child_count == right.named_child_count:
            right = right.named_children[[name in names_in(one) for one in left.named_children].index(True)]
        block = node.parent
        while block is not None and block != scope and not block.type.startswith(_BRANCHES):
            block = block.parent
        around = block is None or block == scope or (node.parent and _holds(_statement_list(node), use))
        yield node, right, bool(around) and not node.type.startswith(("augmented", "compound"))


def returned_by(function: "Node") -> list["Node"]:
    values = [
        one.named_children[0] for one in inside(function) if one.type.startswith("return_") and one.named_children
    ]
    body = function.child_by_field_name("body")
    if body is not None and body.type not in ("block", "statement_block", "constructor_body"):
        values.append(body)
    elif body is not None and function.type == "function_item":  # Rust returns its last expression
        last = body.named_children[-1:]
        values += [one for one in last if not text_of(one).endswith(";") and "comment" not in one.type]
    return values


def unwrapped(node: "Node") -> "Node":
    while node.named_children and (
        node.type in _WRAPPERS or (node.type == "expression_list" and node.child_count == 1)
    ):
        node = node.named_children[-1 if node.type == "reference_expression" else 0]
    return node


def sources_in(node: "Node") -> list["Node"]:
    """The variables and calls that an expression is computed from."""
    if node.type in NAMES or node.type in CALLS:
        return [node]
    if node.type in FUNCTIONS:
        return []
    parts = node.named_children
    parts = parts[:1] if node.type in _MEMBERS else parts[1:] if node.type == "keyword_argument" else parts
    return [source for part in parts for source in sources_in(part)]


def names_in(node: "Node") -> list[str]:
    if node.type in NAMES:
        return [text_of(node)]
    return [name for child in node.named_children for name in names_in(child)]


def _statement_list(node: "Node") -> "Node":
    while node.parent is not None and node.type not in ("block", "statement_block", "statement_list"):
        node = node.parent
    return node


def _holds(outer: "Node", inner: "Node") -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte
