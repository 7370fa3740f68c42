"""Works out the value of an expression in a tool's configuration from its syntax tree. Nothing is run.

A value is a string, a list, a dict, a pattern, a function, an `External`, or None for what cannot be known.
"""

from __future__ import annotations

import posixpath
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

from vagus.plugins.code.languages.javascript.static_library import (
    ROOT,
    External,
    call_external,
    call_method,
    pattern_of,
)
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

#: For one setting. They end a value that doubles at each step.
MOST_STEPS = 20_000
LONGEST_VALUE = 2_000

_FUNCTIONS = ("arrow_function", "function_expression", "function_declaration", "method_definition")
_WRAPPERS = (
    *("parenthesized_expression", "as_expression", "satisfies_expression", "non_null_expression"),
    *("await_expression", "template_substitution", "computed_property_name", "spread_element"),
)
_ESCAPE = re.compile(r"\\(?:u(?![dD][89a-fA-F])([0-9a-fA-F]{4})|(.))")


class Script(NamedTuple):
    path: str
    root: Node


class Place(NamedTuple):
    """Where an expression is evaluated: its file, and the arguments of the calls under way, by the function's id."""

    script: Script
    arguments: dict[int, list[Any]]


class Evaluator:
    def __init__(self, cwd: str, load: Callable[[str, str], Script | None]) -> None:
        """``load`` gives the project's file that a file imports by a specifier."""
        self._cwd = posixpath.join(ROOT, cwd)
        self._load = load
        self._steps = 0
        #: An expression that leads back to itself has no value.
        self._under_way: set[int] = set()

    def evaluate(self, script: Script, node: Node | None) -> Any:
        self._steps, self._under_way = 0, set()
        try:
            return self._value(node, Place(script, {}))
        except RecursionError:
            return None

    def _value(self, node: Node | None, place: Place) -> Any:
        self._steps += 1
        if node is None or node.id in self._under_way or self._steps > MOST_STEPS:
            return None
        if node.type in _WRAPPERS:
            return self._value(next(iter(parts_of(node)), None), place)
        if node.type in _FUNCTIONS:
            return partial(self._apply, node, place)
        handler = getattr(self, f"_on_{node.type}", None)
        self._under_way.add(node.id)
        value = handler(node, place) if handler else None
        self._under_way.remove(node.id)
        return None if isinstance(value, str | list) and len(value) > LONGEST_VALUE else value

    def _field(self, node: Node, name: str, place: Place) -> Any:
        return self._value(node.child_by_field_name(name), place)

    def _on_string(self, node: Node, place: Place) -> str | None:
        pieces = [
            self._value(part, place) if part.type == "template_substitution" else _unescaped(text_of(part))
            for part in node.named_children
        ]
        return "".join(pieces) if all(isinstance(piece, str) for piece in pieces) else None

    _on_template_string = _on_string

    def _on_regex(self, node: Node, place: Place) -> re.Pattern[str] | None:
        return pattern_of(text_of(node.child_by_field_name("pattern")), text_of(node.child_by_field_name("flags")))

    def _on_array(self, node: Node, place: Place) -> list[Any]:
        items = []
        for part in parts_of(node):
            value = self._value(part, place)
            items += value if part.type == "spread_element" and isinstance(value, list) else [value]
        return items

    _on_arguments = _on_array

    def _on_object(self, node: Node, place: Place) -> dict[str, Any]:
        table: dict[str, Any] = {}
        for part in parts_of(node):
            value = self._value(part.child_by_field_name("value") or part, place)
            if part.type == "spread_element":
                table |= value if isinstance(value, dict) else {}
            elif isinstance(key := self._key(part, place), str):
                table[key] = value
        return table

    def _key(self, member: Node, place: Place) -> Any:
        key = member.child_by_field_name("key") or member.child_by_field_name("name") or member
        return text_of(key) if key.type.endswith(("identifier", "identifier_pattern")) else self._value(key, place)

    def _on_binary_expression(self, node: Node, place: Place) -> Any:
        left, right = self._field(node, "left", place), self._field(node, "right", place)
        operator = text_of(node.child_by_field_name("operator"))
        if operator == "+":
            return left + right if isinstance(left, str) and isinstance(right, str) else None
        if operator in ("||", "??"):
            return right if left is None or isinstance(left, External) else left
        return right if operator == "&&" else None

    def _on_ternary_expression(self, node: Node, place: Place) -> Any:
        """The condition is seldom known, so both branches count where they can."""
        first, second = self._field(node, "consequence", place), self._field(node, "alternative", place)
        if isinstance(first, dict) and isinstance(second, dict):
            return second | first
        return first + second if isinstance(first, list) and isinstance(second, list) else first or second

    def _on_member_expression(self, node: Node, place: Place) -> Any:
        name = text_of(node.child_by_field_name("property")) or self._field(node, "index", place)
        return _member(self._field(node, "object", place), name)

    _on_subscript_expression = _on_member_expression

    def _on_meta_property(self, node: Node, place: Place) -> dict[str, str]:
        file = posixpath.join(ROOT, place.script.path)
        return {"url": file, "filename": file, **dict.fromkeys(("dirname", "dir"), posixpath.dirname(file))}

    def _on_call_expression(self, node: Node, place: Place) -> Any:
        callee = node.child_by_field_name("function") or node.child_by_field_name("constructor")
        arguments = self._field(node, "arguments", place)
        if callee is None or not isinstance(arguments, list):
            return None
        if text_of(callee) in ("require", "import") and arguments and isinstance(arguments[0], str):
            return self._imported(place, arguments[0], "*")
        if text_of(callee) == "require.resolve" and arguments and isinstance(arguments[0], str):
            is_relative = arguments[0].startswith(".")
            return (
                posixpath.join(ROOT, posixpath.dirname(place.script.path), arguments[0])
                if is_relative
                else arguments[0]
            )
        if callee.type == "member_expression":
            holder, name = self._field(callee, "object", place), text_of(callee.child_by_field_name("property"))
            if isinstance(holder, str | list):
                return call_method(holder, name, arguments)
            function = _member(holder, name)
        else:
            function = self._value(callee, place)
        if isinstance(function, External):
            return call_external(function, arguments, self._cwd)
        return function(*arguments) if callable(function) else None

    _on_new_expression = _on_call_expression

    def _apply(self, function: Node, place: Place, *arguments: Any) -> Any:
        body = function.child_by_field_name("body")
        if body is not None and body.type == "statement_block":
            returned = (
                part
                for statement in parts_of(body)
                if statement.type == "return_statement"
                for part in parts_of(statement)
            )
            body = next(returned, None)
        return self._value(body, Place(place.script, {**place.arguments, function.id: list(arguments)}))

    def _on_identifier(self, node: Node, place: Place) -> Any:
        name, scope = text_of(node), node.parent
        if name in ("__dirname", "__filename"):
            return self._on_meta_property(node, place)[name.lstrip("_")]
        while scope is not None:
            for value in self._bound(scope, name, place):
                return value
            scope = scope.parent
        return External(name)

    _on_shorthand_property_identifier = _on_identifier

    def _bound(self, scope: Node, name: str, place: Place) -> Iterator[Any]:
        """The value that a function or a block gives to a name, if it binds it."""
        if scope.type in _FUNCTIONS:
            parameters = scope.child_by_field_name("parameters") or scope.child_by_field_name("parameter")
            if parameters is not None:
                yield from self._share(parameters, name, lambda: place.arguments.get(scope.id), place)
        for statement in scope.named_children if scope.type in ("program", "statement_block") else ():
            declaration = statement.child_by_field_name("declaration") or statement
            if name not in text_of(declaration):
                continue
            if declaration.type == "function_declaration" and text_of(declaration.child_by_field_name("name")) == name:
                yield self._value(declaration, place)
            elif declaration.type == "import_statement":
                yield from self._import_of(declaration, name, place)
            elif declaration.type in ("lexical_declaration", "variable_declaration"):
                for one in parts_of(declaration):
                    pattern = one.child_by_field_name("name") or one
                    yield from self._share(pattern, name, partial(self._field, one, "value", place), place)

    def _share(self, pattern: Node, name: str, whole: Callable[[], Any], place: Place) -> Iterator[Any]:
        """What a pattern gives to a name. The whole is worked out only if the name is in it."""
        if pattern.type in ("identifier", "shorthand_property_identifier_pattern"):
            if text_of(pattern) == name:
                # An arrow function's lone parameter stands for the list of them.
                is_lone = pattern.parent is not None and pattern.parent.type == "arrow_function"
                yield _item(whole, 0) if is_lone else whole()
        elif pattern.type == "rest_pattern":
            for part in parts_of(pattern):
                yield from self._share(part, name, whole, place)
        elif inner := pattern.child_by_field_name("pattern") or pattern.child_by_field_name("left"):
            default = pattern.child_by_field_name("value") or pattern.child_by_field_name("right")
            for value in self._share(inner, name, whole, place):
                yield self._value(default, place) if value is None else value
        elif pattern.type == "object_pattern":
            for part in parts_of(pattern):
                key = self._key(part.child_by_field_name("left") or part, place)
                member = partial(lambda key: _member(whole(), key), key)
                yield from self._share(part.child_by_field_name("value") or part, name, member, place)
        elif pattern.type in ("array_pattern", "formal_parameters"):
            for at, part in enumerate(parts_of(pattern)):
                index = slice(at, None) if text_of(part).startswith("...") else at
                yield from self._share(part, name, partial(_item, whole, index), place)

    def _import_of(self, statement: Node, name: str, place: Place) -> Iterator[Any]:
        specifier = self._field(statement, "source", place) or ""
        for part in (
            part for clause in parts_of(statement) if clause.type == "import_clause" for part in parts_of(clause)
        ):
            if part.type == "named_imports":
                for one in parts_of(part):
                    imported = one.child_by_field_name("name")
                    if text_of(one.child_by_field_name("alias") or imported) == name:
                        yield self._imported(place, specifier, text_of(imported))
            elif text_of(part).split()[-1:] == [name]:
                yield self._imported(place, specifier, "default" if part.type == "identifier" else "*")

    def _imported(self, place: Place, specifier: str, name: str) -> Any:
        script = self._load(place.script.path, specifier)
        if script is None:
            return External(name)
        inside, exports = Place(script, {}), dict(_exports(script.root))
        if name in exports:
            return self._value(exports[name], inside)
        if "module.exports" in exports:
            whole = self._value(exports["module.exports"], inside)
            return whole if name in ("*", "default") else _member(whole, name)
        return {key: self._value(node, inside) for key, node in exports.items()} if name in ("*", "default") else None


def _exports(root: Node) -> Iterator[tuple[str, Node]]:
    """Each name that a file exports, with the expression or the identifier that has its value."""
    for statement in parts_of(root):
        inner = statement.child_by_field_name("declaration") or next(iter(parts_of(statement)), statement)
        if statement.type == "export_statement" and (value := statement.child_by_field_name("value")):
            yield "default", value
        elif statement.type == "export_statement":
            is_default = any(child.type == "default" for child in statement.children)
            for one in [inner] if inner.type == "function_declaration" else parts_of(inner):
                if name := one.child_by_field_name("name"):
                    yield "default" if is_default else text_of(one.child_by_field_name("alias") or name), name
        elif inner.type == "assignment_expression" and (value := inner.child_by_field_name("right")):
            target = text_of(inner.child_by_field_name("left"))
            if target.startswith(("module.exports", "exports.")):
                yield target.rpartition("exports.")[2], value


def parts_of(node: Node) -> list[Node]:
    return [child for child in node.named_children if not child.is_extra]


def _member(holder: Any, name: Any) -> Any:
    if not isinstance(name, str):
        return None
    if isinstance(holder, External):
        return External(name)
    if isinstance(holder, str):  # a URL is kept as its path
        return holder if name in ("pathname", "href") else None
    return holder.get(name) if isinstance(holder, dict) else None


def _item(whole: Callable[[], Any], index: int | slice) -> Any:
    items = whole()
    return items[index] if isinstance(items, list) and (isinstance(index, slice) or index < len(items)) else None


def _unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else found[2], text)
