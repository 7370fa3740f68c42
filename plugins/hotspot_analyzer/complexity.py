"""Cyclomatic complexity from a syntax tree: 1 for each function, and 1 for each decision."""

from typing import TYPE_CHECKING

from vagus import Value
from vagus.bus.topics.code import FunctionComplexity
from vagus.plugins.toolkit.source.syntax import compile_query, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

#: Part of every cache key. Raise it when the counting changes.
RULES_VERSION = 1
ANONYMOUS = "(anonymous)"
#: Room for a qualified name or a test's title, and still one line of a briefing.
LONGEST_NAME = 80

# A node captured as @maybe is settled by `_is_decision`.
_JAVASCRIPT = """
[(function_declaration) (function_expression) (generator_function) (generator_function_declaration)
 (arrow_function) (method_definition)] @function
[(if_statement) (for_statement) (for_in_statement) (while_statement) (do_statement) (switch_case) (catch_clause)
 (ternary_expression) "&&" "||" "??" "&&=" "||=" "??="] @decision
"""
_QUERIES = {
    "python": """
        (function_definition) @function
        [(if_statement) (elif_clause) (for_statement) (while_statement) (except_clause) (conditional_expression)
         (boolean_operator) (for_in_clause) (if_clause)] @decision
        (case_clause) @maybe
    """,
    "javascript": _JAVASCRIPT,
    "typescript": _JAVASCRIPT,
    "tsx": _JAVASCRIPT,
    "go": """
        [(function_declaration) (method_declaration) (func_literal)] @function
        [(if_statement) (for_statement) (expression_case) (type_case) (communication_case) "&&" "||"] @decision
    """,
    "rust": """
        (function_item) @function
        [(if_expression) (while_expression) (for_expression) (try_expression)] @decision
        [(match_arm) "if" "else" "&&" "||"] @maybe
    """,
    "java": """
        [(method_declaration) (constructor_declaration) (compact_constructor_declaration)] @function
        [(if_statement) (for_statement) (enhanced_for_statement) (while_statement) (do_statement) (catch_clause)
         (ternary_expression) (guard) "case" "&&" "||"] @decision
    """,
}
#: For tokens that also have another use, such as Rust's ``||`` for a closure: the parents in which they branch.
_BRANCHES_IN = {
    "if": ("match_pattern",),
    "else": ("let_declaration",),
    "&&": ("binary_expression", "let_chain"),
    "||": ("binary_expression",),
}
#: What names a function that has no name of its own, and in which field.
_NAMED_BY = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "pair": "key",
    "field_definition": "property",
    "public_field_definition": "name",
    "var_spec": "name",
    "short_var_declaration": "left",
    "assignment_statement": "left",
}
_CLASSES = ("class", "abstract_class", "interface", "enum", "record", "impl", "trait")
_CLASS_BODIES = ("class_body", "block", "declaration_list", "interface_body", "enum_body", "enum_body_declarations")
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "expression_list")


class Measure(Value, array_like=True):
    """A file's complexity, and its functions in source order."""

    complexity: int = 1
    functions: tuple[FunctionComplexity, ...] = ()

    def worst_function(self) -> FunctionComplexity | None:
        return max(self.functions, key=lambda function: function.complexity, default=None)

    def function_at(self, line: int) -> FunctionComplexity | None:
        """The innermost function around a line, preferring one with a name."""
        around = [function for function in self.functions if function.line <= line <= function.end_line]
        return max(around, key=lambda function: (not function.name.startswith("("), function.line), default=None)


def measure(text: str, language: str) -> Measure:
    """The sum of the functions' complexities and the decisions outside them. A file without functions counts as one."""
    from tree_sitter import QueryCursor

    tree = parse(text.encode(), language)
    found = QueryCursor(compile_query(language, _QUERIES[language])).captures(tree.root_node)
    decisions = [*found.get("decision", ()), *filter(_is_decision, found.get("maybe", ()))]
    functions = [node for node in found.get("function", ()) if node.child_by_field_name("body")]
    functions.sort(key=lambda node: (node.start_byte, -node.end_byte))
    counts = _count_by_function(functions, decisions)
    return Measure(
        complexity=max(len(functions), 1) + len(decisions),
        functions=tuple(
            FunctionComplexity(_name(node)[:LONGEST_NAME], node.start_point[0] + 1, node.end_point[0] + 1, 1 + count)
            for node, count in zip(functions, counts, strict=True)
        ),
    )


def _count_by_function(functions: list["Node"], decisions: list["Node"]) -> list[int]:
    """Give each decision to the innermost function around it, in one sweep through the file."""
    counts = [0] * len(functions)
    spans = [node.byte_range for node in functions]
    entered: list[int] = []
    upcoming = 0
    for position in sorted(node.start_byte for node in decisions):
        while upcoming < len(spans) and spans[upcoming][0] < position:
            entered.append(upcoming)
            upcoming += 1
        while entered and spans[entered[-1]][1] <= position:
            entered.pop()
        if entered:
            counts[entered[-1]] += 1
    return counts


def _is_decision(node: "Node") -> bool:
    if node.type == "case_clause":  # `case _` is Python's `default`
        return text_of(node.named_child(0)) != "_"
    if node.type == "match_arm":  # a match is exhaustive, so its last arm is the `default`
        following = node.next_named_sibling
        while following is not None and following.type != "match_arm":
            following = following.next_named_sibling
        return following is not None
    return node.parent is not None and node.parent.type in _BRANCHES_IN[node.type]


def _name(function: "Node") -> str:
    holder = function.parent
    while holder is not None and holder.type in _WRAPPERS:
        holder = holder.parent
    if holder is None:
        return ANONYMOUS
    if own := text_of(function.child_by_field_name("name")):
        return _owner(function, holder) + own
    if holder.type in _NAMED_BY:
        given = text_of(holder.child_by_field_name(_NAMED_BY[holder.type]))
        return _owner(holder, holder.parent) + "".join(given.split()).strip("'\"")
    if holder.type in ("arguments", "argument_list") and (call := holder.parent):
        callee = call.child_by_field_name("function") or call.child_by_field_name("constructor")
        if callee is not None:
            callee = callee.child_by_field_name("property") or callee.child_by_field_name("field") or callee
            if callee.child_count == 0:
                return f"({text_of(callee)} callback)"
    return "default" if holder.type == "export_statement" else ANONYMOUS


def _owner(member: "Node", body: "Node | None") -> str:
    """``"Cart."`` for a method of Cart, else nothing."""
    if receiver := member.child_by_field_name("receiver"):
        return "".join(text_of(receiver).partition("[")[0].strip("()").replace("*", " ").split()[-1:]) + "."
    if body is not None and body.type == "decorated_definition":
        body = body.parent
    while body is not None and body.type in _CLASS_BODIES:
        body = body.parent
        if body is not None and body.type.startswith(_CLASSES):
            name = text_of(body.child_by_field_name("name") or body.child_by_field_name("type"))
            if name:
                return name.partition("<")[0] + "."
    return ""
