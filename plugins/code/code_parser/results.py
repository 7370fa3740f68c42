"""Follows a call's result through the syntax tree, to the first thing that happens to it."""

from bisect import bisect_left
from typing import NamedTuple

from tree_sitter import Node

from vagus.bus.topics.syntax import ResultUse
from vagus.languages import Language
from vagus.plugins.code.shared.syntax import text_of

#: How many of a variable's later mentions are looked at.
MOST_MENTIONS = 8

_LOGIC = ("&&", "||", "??", "and", "or")
_PROMISE_METHODS = ("then", "catch", "finally", "add_done_callback")
_CHECKING_METHODS = (
    "is_",
    "isPresent",
    "isEmpty",
    "ifPresent",
    "orElse",
    "unwrap_or",
    "ok",
    "map_",
    "and_then",
    "nil?",
)
_CHECKING_CALLS = ("assert", "invariant", "Boolean", "bool", "Array.isArray", "errors.", "require")


class Outcome(NamedTuple):
    use: ResultUse
    awaited: bool = False
    variable: str = ""
    #: A ``.catch()`` is chained to it.
    chained_catch: bool = False
    is_handed_on: bool = False


class Results:
    """Follows the calls of one file. ``names`` are its identifiers, in order."""

    def __init__(self, language: Language, names: list[Node]) -> None:
        self._language = language
        self._transparent = language.wrappers + language.awaits
        self._assignments = {**language.declarations, **language.assignments}
        self._mentions: dict[bytes | None, list[Node]] = {}
        for name in names:
            self._mentions.setdefault(name.text, []).append(name)

    def follow(self, call: Node, scope_end: int) -> Outcome:
        value, holder, awaited = self._climb(call)
        if holder is None:
            return Outcome("dropped", awaited)
        if self._member_name(holder) in _PROMISE_METHODS:
            return Outcome("passed", awaited, chained_catch=self._chain_catches(holder))
        fields = self._assignments.get(holder.type)
        target = holder.child_by_field_name(fields[0]) if fields else None
        if target is None or target == value:
            return Outcome(self._use(value, holder), awaited)
        if target.type.endswith(("object_pattern", "array_pattern", "tuple_pattern", "pattern_list")):  # unpacked
            return Outcome("used", awaited)
        targets = target.named_children if target.type in self._language.wrappers else [target]
        if not targets:
            return Outcome("passed", awaited)
        variable, last = text_of(targets[0]), targets[-1].text  # of several results, the last is the error
        if last == b"_":
            return Outcome("dropped" if len(targets) > 1 else "passed", awaited, variable)
        if holder.child_by_field_name("alternative") or self._use(*self._climb(holder)[:2]) == "checked":
            return Outcome("checked", awaited, variable)
        mentions = self._mentions.get(last, [])
        first = bisect_left(mentions, holder.end_byte, key=lambda node: node.start_byte)
        later = [node for node in mentions[first : first + MOST_MENTIONS] if node.start_byte < scope_end]
        return self._follow_variable(variable, later, awaited)

    def _follow_variable(self, variable: str, mentions: list[Node], awaited: bool) -> Outcome:
        places = [self._climb(node) for node in mentions]
        # Python's `a if a else b` runs its test before the text to the left of it, so the whole first line counts.
        line = places[0][0].start_point.row if places else None
        uses = [self._use(value, holder) for value, holder, _ in places if value.start_point.row == line]
        if uses[:1] == ["entered"]:
            return Outcome("entered", awaited, variable)
        use: ResultUse = "checked" if "checked" in uses else "used" if uses[:1] == ["used"] else "passed"
        leaves = not variable.isidentifier() or any(self._hands_on(value, holder) for value, holder, _ in places)
        return Outcome(use, awaited or any(was_awaited for _, _, was_awaited in places), variable, is_handed_on=leaves)

    def _member_name(self, node: Node) -> str:
        """``b`` for ``a.b``, and nothing for any other node."""
        fields = self._language.members.get(node.type)
        return text_of(node.child_by_field_name(fields[1])) if fields else ""

    def _climb(self, node: Node) -> tuple[Node, Node | None, bool]:
        """The expression with any brackets and ``await`` around it, what holds that, and whether it was awaited."""
        awaited = False
        parent = node.parent
        while parent is not None and parent.type in self._transparent:
            if parent.type.endswith("_list") and parent.named_child_count > 1:
                break
            awaited = awaited or parent.type in self._language.awaits
            node, parent = parent, parent.parent
        return node, parent, awaited

    def _use(self, value: Node, holder: Node | None) -> ResultUse:
        language = self._language
        if holder is None or (kind := holder.type) in language.statements:
            return "dropped"
        if kind in language.blocks:
            return "last" if holder.named_child(holder.named_child_count - 1) == value else "dropped"
        if kind in language.tests or (holder.child_by_field_name("condition") == value and "switch" not in kind):
            return "checked"
        if kind in language.resources:
            return "entered"
        if (kind in language.members or kind in language.reads) and holder.child(0) == value:
            return self._read(holder)
        if kind == "conditional_expression":
            return "checked" if holder.named_child(1) == value else "passed"
        if kind.startswith(("binary", "unary", "boolean_operator", "comparison_operator")):
            return self._operate(value, holder)
        if kind.startswith("argument") and holder.parent is not None:
            callee = holder.parent.child_by_field_name("function")
            name = text_of(callee) if callee else self._member_name(holder.parent)
            return "checked" if name.startswith(_CHECKING_CALLS) else "passed"
        return "passed"

    def _operate(self, value: Node, operation: Node) -> ResultUse:
        # To compare a result with anything but an absence is just to use it.
        if operation.type != "boolean_operator" and any(
            one.type in self._language.absences for one in operation.children
        ):
            return "checked"
        operator = text_of(operation.child_by_field_name("operator") or operation.child(0))
        if operator in _LOGIC and operation.child_by_field_name("right") == value:
            return "checked" if self._use(*self._climb(operation)[:2]) == "checked" else "passed"
        return "checked" if operator in (*_LOGIC, "!", "typeof") else "passed"

    def _hands_on(self, value: Node, holder: Node | None) -> bool:
        if holder is None:
            return False
        is_stored = holder.type in self._assignments and holder.child_by_field_name("right") == value
        return is_stored or holder.type in self._language.exits

    def _read(self, access: Node) -> ResultUse:
        name = self._member_name(access)
        if text_of(access.child(1)) in ("?.", "&.") or name.startswith(_CHECKING_METHODS):
            return "checked"
        if access.type == "field_expression":  # Rust's compiler lets nothing else skip the check
            return "used" if name == "unwrap" else "passed"
        return "passed" if name in _PROMISE_METHODS else "used"

    def _chain_catches(self, member: Node | None) -> bool:
        while member is not None and (name := self._member_name(member)):
            if name == "catch":
                return True
            member = member.parent.parent if member.parent else None
        return False
