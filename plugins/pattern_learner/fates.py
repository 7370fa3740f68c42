"""Follows a call's result through the syntax tree, to the first thing that happens to it."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from vagus.plugins.pattern_learner.facts import Fate
from vagus.plugins.toolkit.source.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

#: Node types of all the grammars together; no name means two things.
MEMBERS = ("attribute", "member_expression", "selector_expression", "field_expression", "field_access")
_READS = (*MEMBERS, "subscript", "subscript_expression", "index_expression", "method_invocation")
_AWAITS = ("await", "await_expression")
_TRANSPARENT = ("parenthesized_expression", "expression_list", *_AWAITS)
_TESTS = ("not_operator", "assert_statement", "if_clause", "match_expression", "let_condition", "try_expression")
#: To compare a result with anything else is just to use it.
_ABSENCES = ("none", "null", "null_literal", "nil", "undefined", "false")
_LOGIC = ("&&", "||", "??", "and", "or")
#: An assignment's type, and the field that holds its target.
ASSIGNMENTS = {
    **dict.fromkeys(("assignment", "assignment_expression", "assignment_statement", "short_var_declaration"), "left"),
    **dict.fromkeys(("variable_declarator", "named_expression"), "name"),
    "let_declaration": "pattern",
}
_EXITS = ("return_statement", "return_expression", "yield", "yield_expression", "pair", "block", "literal_element")
_UNPACKING = ("object_pattern", "array_pattern", "pattern_list", "tuple_pattern")
_PROMISE_METHODS = ("then", "catch", "finally", "add_done_callback")
_CHECKING_METHODS = ("is_", "isPresent", "isEmpty", "ifPresent", "orElse", "unwrap_or", "ok", "map_", "and_then")
_CHECKING_CALLS = ("assert", "invariant", "Boolean", "bool", "Array.isArray", "errors.", "require")


class Outcome(NamedTuple):
    fate: Fate
    awaited: bool = False
    variable: str = ""
    #: A ``.catch()`` is chained to it.
    chained_catch: bool = False
    is_handed_on: bool = False


def follow(call: "Node", mentions: Mapping[str, Sequence["Node"]], scope_end: int) -> Outcome:
    """What becomes of a call's result. ``mentions`` holds the file's identifiers by name, in order."""
    value, holder, awaited = _climb(call)
    if holder is None:
        return Outcome("dropped", awaited)
    if holder.type in MEMBERS and member_name(holder) in _PROMISE_METHODS:
        return Outcome("passed", awaited, chained_catch=_chain_catches(holder))
    target = holder.child_by_field_name(ASSIGNMENTS[holder.type]) if holder.type in ASSIGNMENTS else None
    if target is None or target == value:
        return Outcome(_use(value, holder), awaited)
    if target.type in _UNPACKING:
        return Outcome("used", awaited)
    targets = target.named_children if target.type == "expression_list" else [target]
    if not targets:
        return Outcome("passed", awaited)
    variable, last = text_of(targets[0]), text_of(targets[-1])  # Go's last result is the error
    if last == "_":
        return Outcome("dropped" if len(targets) > 1 else "passed", awaited, variable)
    if holder.child_by_field_name("alternative") or _use(*_climb(holder)[:2]) == "checked":
        return Outcome("checked", awaited, variable)
    later = mentions.get(last, ())
    first = bisect_left(later, holder.end_byte, key=lambda node: node.start_byte)
    uses = [_climb(node) for node in later[first : first + 8] if node.start_byte < scope_end]
    if uses and _use(*uses[0][:2]) == "entered":
        return Outcome("entered", awaited, variable)
    # Python's `a if a else b` runs its test before the text to the left of it.
    first_line = [_use(use, parent) for use, parent, _ in uses if use.start_point[0] == uses[0][0].start_point[0]]
    fate: Fate = "checked" if "checked" in first_line else "used" if first_line[:1] == ["used"] else "passed"
    leaves = not variable.isidentifier() or any(_hands_on(use, parent) for use, parent, _ in uses)
    return Outcome(fate, awaited or any(was_awaited for _, _, was_awaited in uses), variable, is_handed_on=leaves)


def member_name(member: "Node") -> str:
    """``b`` for ``a.b``."""
    if member.type == "method_invocation":
        return text_of(member.child_by_field_name("name"))
    return text_of(member.child(member.child_count - 1))


def _climb(node: "Node") -> tuple["Node", "Node | None", bool]:
    """The expression with any brackets and ``await`` around it, what holds that, and whether it was awaited."""
    awaited = False
    parent = node.parent
    while parent is not None and parent.type in _TRANSPARENT:
        if parent.type == "expression_list" and parent.named_child_count > 1:
            break
        awaited = awaited or parent.type in _AWAITS
        node, parent = parent, parent.parent
    return node, parent, awaited


def _use(value: "Node", holder: "Node | None") -> Fate:
    if holder is None or holder.type in ("expression_statement", "defer_statement"):
        return "dropped"
    kind = holder.type
    if kind in _TESTS or (holder.child_by_field_name("condition") == value and "switch" not in kind):
        return "checked"
    if kind in ("comparison_operator", "binary_expression") and any(part.type in _ABSENCES for part in holder.children):
        return "checked"
    if kind == "conditional_expression":
        return "checked" if holder.named_child(1) == value else "passed"
    if kind in ("binary_expression", "boolean_operator", "unary_expression"):
        operator = text_of(holder.child_by_field_name("operator") or holder.child(0))
        if operator in _LOGIC and holder.child_by_field_name("right") == value:
            return "checked" if _use(*_climb(holder)[:2]) == "checked" else "passed"
        return "checked" if operator in (*_LOGIC, "!", "typeof") else "passed"
    if kind in ("with_item", "as_pattern", "resource"):
        return "entered"
    if kind in _READS and holder.child(0) == value:
        return _read(holder)
    if kind in ("arguments", "argument_list") and holder.parent is not None:
        callee = holder.parent.child_by_field_name("function") or holder.parent.child_by_field_name("name")
        return "checked" if text_of(callee).startswith(_CHECKING_CALLS) else "passed"
    return "passed"


def _hands_on(value: "Node", holder: "Node | None") -> bool:
    if holder is None:
        return False
    return holder.type in _EXITS or (holder.type in ASSIGNMENTS and holder.child_by_field_name("right") == value)


def _read(access: "Node") -> Fate:
    name = member_name(access)
    if access.child_by_field_name("optional_chain") or name.startswith(_CHECKING_METHODS):
        return "checked"
    if access.type == "field_expression":  # Rust's compiler lets nothing but these skip the check
        return "used" if name == "unwrap" else "passed"
    return "passed" if name in _PROMISE_METHODS else "used"


def _chain_catches(member: "Node | None") -> bool:
    while member is not None and member.type in MEMBERS:
        if member_name(member) == "catch":
            return True
        member = member.parent.parent if member.parent else None
    return False
