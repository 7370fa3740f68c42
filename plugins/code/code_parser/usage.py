"""What conventions are learned from: a file's calls, and the names that it chose."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from vagus.bus.topics.syntax import Call, Name, Usage
from vagus.languages import Language
from vagus.plugins.code.code_parser.nodes import Nodes, around, in_order
from vagus.plugins.code.code_parser.results import Outcome, Results
from vagus.plugins.code.shared.syntax import text_of

#: A `try` of more statements than this shows nothing about any one call in it.
LONGEST_TELLING_TRY = 4

_PLAIN_RECEIVER = re.compile(r"[\w$#.:]{1,80}")
_LAST_NAME = re.compile(r"[\w$]+(?=[^\w$.]|$)")
#: The author has already told a linter that this line is meant.
_EXCUSED = re.compile(r"noqa|nolint|pylint: ?disable|eslint-disable|biome-ignore|#\[allow|@SuppressWarnings")
_BOUND_ELSEWHERE = re.compile(r"@[Oo]verride|\boverride\s|\bnative\s|\bextern\s")


def read_usage(language: Language, text: str, root: Node, nodes: Nodes) -> Usage:
    """Lines that switch a linter off are left out."""
    excused = _excused_lines(text)
    functions = in_order(nodes["functions"] + nodes["lambdas"])
    calls = [call for call in _calls(language, root, nodes, functions) if call.line not in excused]
    names = [name for name in _names(language, nodes, functions) if name.line not in excused]
    return Usage(language.family or language.name, tuple(sorted(calls, key=lambda call: call.end)), tuple(names))


def _excused_lines(text: str) -> set[int]:
    if not _EXCUSED.search(text):
        return set()
    lines = enumerate(text.split("\n"), 1)
    # A mark on a line of its own is about the next line.
    return {number + line.lstrip().startswith(("/", "#", "@")) for number, line in lines if _EXCUSED.search(line)}


def _calls(language: Language, root: Node, nodes: Nodes, functions: list[Node]) -> Iterator[Call]:
    calls, results = nodes["calls"], Results(language, nodes["names"])
    protected = [body for node in nodes["tries"] if _catches(node) and (body := node.child_by_field_name("body"))]
    described = {node.id: (node.byte_range, _function_name(language, node)) for node in [root, *functions]}
    for call, scopes, tries in zip(calls, around(calls, functions), around(calls, protected), strict=True):
        name, receiver = _callee(language, call)
        if not name or call.has_error:
            continue
        scope, within = described[(scopes[-1] if scopes else root).id]
        outcome = results.follow(call, scope[1])
        arguments = call.child_by_field_name("arguments")
        first = arguments.named_child(0) if arguments and arguments.named_child_count else None
        yield Call(
            name=name,
            receiver=receiver,
            line=call.start_point[0] + 1,
            end=call.end_byte,
            scope=scope,
            outer_scope=described[scopes[0].id][0] if scopes else scope,
            within=within,
            use=outcome.use,
            awaited=outcome.awaited,
            is_handed_on=outcome.is_handed_on or (outcome.use in ("passed", "last") and not outcome.variable),
            caught=_is_caught(call, outcome, tries[-1] if tries else None, scope[0]),
            variable=outcome.variable,
            argument=text_of(first) if first and first.type == "identifier" else "",
            arguments=arguments.named_child_count if arguments else 0,
        )


def _is_caught(call: Node, outcome: Outcome, protected: Node | None, scope_start: int) -> bool | None:
    if outcome.chained_catch:
        return True
    if protected is not None:
        is_for_it = protected.start_byte >= scope_start and protected.named_child_count <= LONGEST_TELLING_TRY
        return True if is_for_it and outcome.use != "entered" else None
    return False


def _catches(statement: Node) -> bool:
    if statement.type == "with_statement":
        return any("suppress(" in text_of(part) for part in statement.children if part.type == "with_clause")
    return any(part.type.startswith(("except", "catch", "rescue")) for part in statement.children)


def _callee(language: Language, call: Node) -> tuple[str, str]:
    """The name called, and what it is called on."""
    callee = call if call.type in language.members else call.child_by_field_name("function")
    if callee is None or callee.type not in language.members:
        return text_of(callee) if callee and callee.type in language.names else "", ""
    receiver, member = map(callee.child_by_field_name, language.members[callee.type])
    name = text_of(member)
    if receiver is None:
        return name, ""
    text = text_of(receiver) if receiver.end_byte - receiver.start_byte <= 80 else ""
    return name, text if _PLAIN_RECEIVER.fullmatch(text) else "?"


def _function_name(language: Language, function: Node) -> str:
    name = function.child_by_field_name("name")
    if name is None and (holder := function.parent) and holder.type in language.declarations:
        name = holder.child_by_field_name(language.declarations[holder.type][0])
    return text_of(name)


def _names(language: Language, nodes: Nodes, functions: list[Node]) -> Iterator[Name]:
    classes, variables = nodes["classes"], nodes["declarations"]
    for node in classes:
        if name := node.child_by_field_name("name"):
            yield Name("class", text_of(name), name.start_point[0] + 1, _parent_class(node))
    for node, owners in zip(functions, around(functions, classes), strict=True):
        if "constructor" not in node.type and (text := _function_name(language, node)) and _is_freely_named(node):
            line = (node.child_by_field_name("name") or node).start_point[0] + 1
            yield Name("function", text, line, _parent_class(owners[-1]) if owners else "")
    seen = set()
    for node, scopes, owners in zip(variables, around(variables, functions), around(variables, classes), strict=True):
        target, value = map(node.child_by_field_name, language.declarations[node.type])
        if target is not None and target.type in language.wrappers:
            target = target.named_child(0)
        if target is None or target.type != "identifier" or (value and value.type in language.functions):
            continue
        text = text_of(target)
        mirrors = value is not None and text in text_of(value)[:200]  # as in `user_id = row.user_id`
        is_field = bool(owners) and not scopes  # often named by a foreign record's format
        if not mirrors and not is_field and (key := (text, scopes[-1].id if scopes else 0)) not in seen:
            seen.add(key)
            yield Name("variable", text, target.start_point[0] + 1)


def _is_freely_named(function: Node) -> bool:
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


def _parent_class(node: Node) -> str:
    """``Error`` for ``class Late extends errors.Error<T>``."""
    for part in node.children:
        if part.type in ("argument_list", "class_heritage", "superclass"):
            listed = text_of(part).removeprefix("extends").removeprefix("implements").lstrip("(<")
            found = _LAST_NAME.search(listed[:200])
            return found[0] if found and "=" not in listed[: found.end() + 1] else ""
    return ""
