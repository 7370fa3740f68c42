"""Turns a source file into `FileFacts`."""

import re
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING

from vagus.plugins.pattern_learner.facts import Call, FileFacts, Name
from vagus.plugins.pattern_learner.fates import ASSIGNMENTS, MEMBERS, Outcome, follow, member_name
from vagus.plugins.toolkit.source.syntax import compile_query, parse, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_JAVASCRIPT = """
(call_expression) @call (identifier) @identifier (variable_declarator) @variable (class_declaration) @class
[(function_declaration) (function_expression) (generator_function_declaration) (arrow_function) (method_definition)]
@function (try_statement) @try
"""
_TYPESCRIPT = _JAVASCRIPT + "[(abstract_class_declaration) (interface_declaration) (type_alias_declaration)] @class"
_QUERIES = {
    "python": """
        (call) @call (identifier) @identifier (assignment) @variable (class_definition) @class
        [(function_definition) (lambda)] @function [(try_statement) (with_statement)] @try
    """,
    "javascript": _JAVASCRIPT,
    "typescript": _TYPESCRIPT,
    "tsx": _TYPESCRIPT,
    "go": """
        (call_expression) @call (identifier) @identifier (short_var_declaration) @variable (type_spec) @class
        [(function_declaration) (method_declaration) (func_literal)] @function
    """,
    "rust": """
        (call_expression) @call (identifier) @identifier (let_declaration) @variable
        [(struct_item) (enum_item) (trait_item)] @class [(function_item) (closure_expression)] @function
    """,
    "java": """
        (method_invocation) @call (identifier) @identifier (variable_declarator) @variable
        [(class_declaration) (interface_declaration) (enum_declaration) (record_declaration)] @class
        [(method_declaration) (constructor_declaration) (lambda_expression)] @function
        [(try_statement) (try_with_resources_statement)] @try
    """,
}
#: A `try` of more statements than this shows nothing about any one call in it.
LONGEST_TELLING_TRY = 4

_PLAIN_RECEIVER = re.compile(r"[\w$#.:]{1,80}")
_LAST_NAME = re.compile(r"[\w$]+(?=[^\w$.]|$)")
#: The author has already told a linter that this line is meant.
_EXCUSED = re.compile(r"noqa|nolint|pylint: ?disable|eslint-disable|biome-ignore|#\[allow|@SuppressWarnings")
_BOUND_ELSEWHERE = re.compile(r"@[Oo]verride|\boverride\s|\bnative\s|\bextern\s")


def read_facts(text: str, language: str) -> FileFacts:
    """The calls and names in a file. Lines that switch a linter off are left out."""
    from tree_sitter import QueryCursor

    root = parse(text.encode(), language).root_node
    found = QueryCursor(compile_query(language, _QUERIES[language])).captures(root)
    for nodes in found.values():
        nodes.sort(key=lambda node: (node.start_byte, -node.end_byte))
    excused = _excused_lines(text)
    return FileFacts(
        family="javascript" if language in ("typescript", "tsx") else language,
        calls=tuple(sorted((c for c in _calls(root, found) if c.line not in excused), key=lambda call: call.end)),
        names=tuple(name for name in _names(found) if name.line not in excused),
    )


def _excused_lines(text: str) -> set[int]:
    if not _EXCUSED.search(text):
        return set()
    lines = enumerate(text.split("\n"), 1)
    # A mark on a line of its own is about the next line.
    return {number + line.lstrip().startswith(("/", "#", "@")) for number, line in lines if _EXCUSED.search(line)}


def _around(inner: list["Node"], outer: list["Node"]) -> Iterator[list["Node"]]:
    """For each of ``inner``, those of ``outer`` that hold it, outermost first. The list is reused."""
    entered: list[Node] = []
    upcoming = 0
    for node in inner:
        start = node.start_byte
        while upcoming < len(outer) and outer[upcoming].start_byte <= start:
            while entered and entered[-1].end_byte <= outer[upcoming].start_byte:
                entered.pop()
            entered.append(outer[upcoming])
            upcoming += 1
        while entered and entered[-1].end_byte <= start:
            entered.pop()
        yield entered


def _calls(root: "Node", found: dict[str, list["Node"]]) -> Iterator[Call]:
    mentions: dict[str, list[Node]] = {}
    for identifier in found.get("identifier", ()):
        mentions.setdefault(text_of(identifier), []).append(identifier)
    calls, functions = found.get("call", []), found.get("function", [])
    protected = [body for node in found.get("try", ()) if _catches(node) and (body := node.child_by_field_name("body"))]
    described = {node.id: (node.byte_range, _function_name(node)) for node in [root, *functions]}
    for call, scopes, tries in zip(calls, _around(calls, functions), _around(calls, protected), strict=True):
        name, receiver = _callee(call)
        if not name or call.has_error:
            continue
        scope, within = described[(scopes[-1] if scopes else root).id]
        outcome = follow(call, mentions, scope[1])
        arguments = call.child_by_field_name("arguments")
        first = arguments.named_child(0) if arguments and arguments.named_child_count else None
        yield Call(
            name=sys.intern(name),
            receiver=sys.intern(receiver),
            line=call.start_point[0] + 1,
            end=call.end_byte,
            scope=scope,
            outer_scope=described[scopes[0].id][0] if scopes else scope,
            within=within,
            fate=outcome.fate,
            awaited=outcome.awaited,
            is_handed_on=outcome.is_handed_on or (outcome.fate == "passed" and not outcome.variable),
            caught=_is_caught(call, outcome, tries[-1] if tries else None, scope[0]),
            variable=sys.intern(outcome.variable),
            argument=sys.intern(text_of(first)) if first and first.type == "identifier" else "",
            arguments=arguments.named_child_count if arguments else 0,
        )


def _is_caught(call: "Node", outcome: Outcome, protected: "Node | None", scope_start: int) -> bool | None:
    if outcome.chained_catch:
        return True
    if protected is not None:
        is_for_it = protected.start_byte >= scope_start and protected.named_child_count <= LONGEST_TELLING_TRY
        return True if is_for_it and outcome.fate != "entered" else None
    return False


def _catches(statement: "Node") -> bool:
    if statement.type == "with_statement":
        return any("suppress(" in text_of(part) for part in statement.children if part.type == "with_clause")
    return any(part.type in ("except_clause", "catch_clause") for part in statement.children)


def _callee(call: "Node") -> tuple[str, str]:
    """The name called, and what it is called on."""
    if call.type == "method_invocation":
        name, receiver = member_name(call), call.child_by_field_name("object")
    else:
        callee = call.child_by_field_name("function")
        if callee is not None and callee.type == "identifier":
            return text_of(callee), ""
        if callee is None or callee.type not in (*MEMBERS, "scoped_identifier"):
            return "", ""
        name, receiver = member_name(callee), callee.child(0)
    if receiver is None:
        return name, ""
    text = text_of(receiver) if receiver.end_byte - receiver.start_byte <= 80 else ""
    return name, text if _PLAIN_RECEIVER.fullmatch(text) else "?"


def _function_name(function: "Node") -> str:
    name = function.child_by_field_name("name")
    if name is None and function.parent is not None and function.parent.type == "variable_declarator":
        name = function.parent.child_by_field_name("name")
    return text_of(name)


def _names(found: dict[str, list["Node"]]) -> Iterator[Name]:
    classes, functions = found.get("class", []), found.get("function", [])
    for node in classes:
        if name := node.child_by_field_name("name"):
            yield Name("class", text_of(name), name.start_point[0] + 1, _parent_class(node))
    for node, owners in zip(functions, _around(functions, classes), strict=True):
        if node.type != "constructor_declaration" and (text := _function_name(node)) and _is_freely_named(node):
            line = (node.child_by_field_name("name") or node).start_point[0] + 1
            yield Name("function", sys.intern(text), line, _parent_class(owners[-1]) if owners else "")
    variables = found.get("variable", [])
    seen = set()
    for node, scopes, owners in zip(variables, _around(variables, functions), _around(variables, classes), strict=True):
        target, value = node.child_by_field_name(ASSIGNMENTS[node.type]), node.child_by_field_name("value")
        if target is not None and target.type == "expression_list":
            target = target.named_child(0)
        if target is None or target.type != "identifier" or (value and "function" in value.type):
            continue
        text = text_of(target)
        value = value or node.child_by_field_name("right")
        mirrors = value is not None and text in text_of(value)[:200]  # as in `user_id = row.user_id`
        is_field = bool(owners) and not scopes  # often named by a foreign record's format
        if not mirrors and not is_field and (key := (text, scopes[-1].id if scopes else 0)) not in seen:
            seen.add(key)
            yield Name("variable", sys.intern(text), target.start_point[0] + 1)


def _is_freely_named(function: "Node") -> bool:
    """False where the name is somebody else's choice: an override, a stub for foreign code, a key of an object."""
    body, holder = function.child_by_field_name("body"), function.parent
    if body is None or holder is None or holder.type == "object":
        return False
    if body.end_byte - body.start_byte == 3 and text_of(body) == "...":
        return False
    if holder.parent is not None and holder.parent.child_by_field_name("trait"):
        return False
    whole = holder if holder.type == "decorated_definition" else function
    return not _BOUND_ELSEWHERE.search(
        (whole.text or b"")[: body.start_byte - whole.start_byte].decode(errors="replace")
    )


def _parent_class(node: "Node") -> str:
    """``Error`` for ``class Late extends errors.Error<T>``."""
    for part in node.children:
        if part.type in ("argument_list", "class_heritage", "superclass"):
            listed = text_of(part).removeprefix("extends").removeprefix("implements").removeprefix("(")
            found = _LAST_NAME.search(listed[:200])
            return found[0] if found and "=" not in listed[: found.end() + 1] else ""
    return ""
