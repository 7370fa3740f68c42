"""Joins the script's modules into the one small file that pages load.

This stands in for a build step, so the modules stay the only copy of the code. It knows just the JavaScript that they
use: named imports without `as`, `export` before a declaration, semicolons written out, and top-level names that are
unique across modules.
"""

import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import tree_sitter_javascript
from tree_sitter import Language, Node, Parser

MODULES = Path(__file__).with_name("script")

_SCOPES = {"program", "arrow_function", "function_expression", "function_declaration", "method_definition"}
_SHORTHANDS = {"shorthand_property_identifier", "shorthand_property_identifier_pattern"}
_SHORTER = {"const": "let", "true": "!0", "false": "!1"}
_VERBATIM = {"string", "regex", "string_fragment", "escape_sequence"}
#: The field in which each kind of node declares names.
_DECLARING_FIELD = {
    "variable_declarator": "name",
    "for_in_statement": "left",
    "catch_clause": "parameter",
    "arrow_function": "parameter",
}
#: The commonest in English first. Those are kept for local names, which are most of the names.
_LETTERS = "etnrsoialcdupmhfgvbywxkjqzETNRSOIALCDUPMHFGVBYWXKJQZ"
_LOCAL_LETTERS = 10
_RESERVED = {"do", "if", "in", "of", "as"}


def bundle(entry: Path = MODULES / "main.js") -> str:
    """The entry module and all that it imports, without comments or spaces and with short names."""
    parser = Parser(Language(tree_sitter_javascript.language()))
    source = "\n".join(_statements(parser, entry, set()))
    program = parser.parse(source.encode()).root_node
    text = "".join(_spaced(list(_tokens(program, {}))))
    return f'(()=>{{"use strict";{text}}})();\n'


def _statements(parser: Parser, module: Path, seen: set[Path]) -> Iterator[str]:
    """A module's statements, after those of the modules that it imports."""
    if module in seen:
        return
    seen.add(module)
    root = parser.parse(module.read_bytes()).root_node
    if root.has_error:
        raise ValueError(f"{module.name} is not valid JavaScript")
    for statement in root.children:
        if imported := statement.child_by_field_name("source"):
            yield from _statements(parser, module.parent / _text(imported)[1:-1], seen)
        else:
            yield _text(statement.child_by_field_name("declaration") or statement)


def _tokens(node: Node, names: dict[str, str]) -> Iterator[str]:
    if node.type in _SCOPES:
        names = _with_own_names(node, names)
    if node.type == "identifier":
        yield names.get(_text(node), _text(node))
    elif node.type in _SHORTHANDS:
        yield f"{_text(node)}:{names.get(_text(node), _text(node))}"
    elif node.type == "template_string":
        yield "".join("".join(_spaced(list(_tokens(part, names)))) for part in node.children)
    elif node.type == "comment" or _constant(node):
        return
    elif node.type == "formal_parameters" and _needs_no_brackets(node):
        yield from _tokens(next(part for part in node.children if part.type == "identifier"), names)
    elif node.type == "parenthesized_expression" and _is_cast(node):
        yield from _tokens(node.children[1], names)
    elif node.type in _VERBATIM or not node.children:
        yield _SHORTER.get(node.type) or _text(node)
    else:
        joined: list[str] = []
        previous = ""
        for child in node.children:
            if tokens := list(_tokens(child, names)):
                if previous == child.type == "lexical_declaration":  # `let a; let b` becomes `let a, b`
                    joined[-1], tokens = ",", tokens[1:]
                joined += tokens
                previous = child.type
        yield from joined


def _with_own_names(scope: Node, outer: dict[str, str]) -> dict[str, str]:
    """Give what a function declares the first short names that hide nothing it uses. Repeats compress well."""
    constants = dict(filter(None, map(_constant, scope.children)))
    own = dict.fromkeys(name for name in _declared(scope) if name not in constants)
    taken = _RESERVED | {outer.get(name, name) for name in _mentioned(scope) if name not in own}
    if scope.type == "program":
        taken |= set(_LETTERS[:_LOCAL_LETTERS])
    free = (name for name in _short_names() if name not in taken)
    return outer | constants | dict(zip(own, free, strict=False))


def _constant(statement: Node) -> tuple[str, str] | None:
    """The name and value of a top-level number, which is shorter written in place."""
    is_top = statement.type == "lexical_declaration" and statement.parent and statement.parent.type == "program"
    found = re.fullmatch(r"const (\w+) = (\d+);", _text(statement)) if is_top else None
    return (found[1], found[2]) if found else None


def _is_cast(brackets: Node) -> bool:
    """JSDoc needs brackets around what it casts. JavaScript does not, if that is one name."""
    in_statement = brackets.parent is not None and brackets.parent.type.endswith("_statement")
    return not in_statement and [part.type for part in brackets.named_children] == ["identifier"]


def _needs_no_brackets(parameters: Node) -> bool:
    kinds = [part.type for part in parameters.named_children if part.type != "comment"]
    return kinds == ["identifier"] and parameters.parent is not None and parameters.parent.type == "arrow_function"


def _declared(node: Node) -> Iterator[str]:
    if node.type == "formal_parameters":
        yield from _bound(node)
    elif (field := _DECLARING_FIELD.get(node.type)) and (pattern := node.child_by_field_name(field)):
        yield from _bound(pattern)
    for child in node.children:
        if child.type not in _SCOPES:
            yield from _declared(child)


def _bound(pattern: Node) -> Iterator[str]:
    if pattern.type == "identifier" or pattern.type in _SHORTHANDS:
        yield _text(pattern)
    elif target := pattern.child_by_field_name("left"):  # the other side is a default value
        yield from _bound(target)
    else:
        for child in pattern.children:
            yield from _bound(child)


def _mentioned(node: Node) -> Iterator[str]:
    if node.type == "identifier" or node.type in _SHORTHANDS:
        yield _text(node)
    for child in node.children:
        yield from _mentioned(child)


def _short_names() -> Iterator[str]:
    for length in itertools.count(1):
        yield from map("".join, itertools.product(_LETTERS, repeat=length))


def _spaced(tokens: list[str]) -> Iterator[str]:
    """The tokens, with a space only where two would fuse, and no separator that a closing bracket makes needless."""
    for token, following in itertools.pairwise([*tokens, ""]):
        if (token in {",", ";"} and following == "}") or (token == "," and following in {")", "]"}):
            continue
        yield token
        last, first = token[-1], following[:1]
        if (_is_word(last) and _is_word(first)) or (last in "+-/" and first == last):
            yield " "


def _is_word(character: str) -> bool:
    return character.isalnum() or character in {"_", "$"}


def _text(node: Node) -> str:
    return (node.text or b"").decode()
