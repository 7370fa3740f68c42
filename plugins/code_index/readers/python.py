"""Python."""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from vagus.plugins.code_index.readers.reader import LITERAL, Expression, Reader, own, step, text

if TYPE_CHECKING:
    from tree_sitter import Node

#: Generic types whose members are, for our purposes, those of their first argument.
_SEE_THROUGH = frozenset({"Optional", "Union", "Annotated", "Final", "ClassVar", "Awaitable"})
_QUOTED_TYPE = re.compile(r"""["']([^\W\d][\w.]*)(?:\[.*\])?(?: \| None)?["']""")
_PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "tuple", "list"})


class PythonReader(Reader):
    literals = frozenset({"integer", "float", "true", "false", "comment"})
    wrappers = frozenset({"parenthesized_expression", "await", "conditional_expression", "boolean_operator"})

    def _imported(self, node: Node) -> list[tuple[str, str]]:
        names = node.children_by_field_name("name")
        return [(text(one.child_by_field_name("name") or one), text(one.child_by_field_name("alias"))) for one in names]

    def on_import_statement(self, node: Node) -> None:
        for name, alias in self._imported(node):
            module = name if alias else name.partition(".")[0]
            self.scope.names.setdefault(alias or module, (None, f"@{module}", ""))

    def on_import_from_statement(self, node: Node) -> None:
        module: Expression = (None, "@" + "".join(text(node.child_by_field_name("module_name")).split()), "")
        for name, alias in self._imported(node):
            self.scope.names.setdefault(alias or name, step(module, f"\t{name}"))
        if node.children[-1].type == "wildcard_import":
            self.stars.append(module)

    def _in_class(self) -> bool:
        return bool(self.scope.this) and self.scope.key == self.scope.this

    def on_decorated_definition(self, node: Node) -> None:
        definition = node.child_by_field_name("definition")
        decorators = [child for child in node.named_children if child.type == "decorator"]
        if definition is None:
            return
        if definition.type == "class_definition":
            key = self._class(definition)
        else:
            key = self._function(definition, {text(one).lstrip("@").rpartition(".")[2] for one in decorators})
        outer, self.owner = self.owner, key
        for decorator in decorators:
            applied = decorator.named_children[0]
            value = self.visit(applied)
            if applied.type != "call":
                self.call(applied, value, None)
        self.owner = outer

    def on_function_definition(self, node: Node) -> None:
        self._function(node, set())

    def _function(self, node: Node, decorators: set[str]) -> str:
        name, method = text(node.child_by_field_name("name")), self._in_class()
        accessor = bool(decorators & {"property", "cached_property", "setter"})
        key = self.define(name, "property" if accessor else "method" if method else "function", node, bind=not method)
        outer = self.enter(node, key)
        self._parameters(node, takes_self=method and "staticmethod" not in decorators)
        if "classmethod" in decorators and self.scope.this:
            self.scope.names["cls"] = own(self.scope.this)
        self.holds(key, self.instance(node.child_by_field_name("return_type")))
        self.field(node, "body")
        self.leave(outer)
        if "overload" in decorators:
            self.declare_only(key)
        elif method and name in ("__init__", "__post_init__", "__new__"):
            self.constructs(self.owner, key)
        return key

    def _parameters(self, function: Node, *, takes_self: bool = False) -> None:
        parameters = function.child_by_field_name("parameters")
        position = -1 if takes_self else 0
        for node in parameters.named_children if parameters else ():
            name, rest = node, False
            while name.named_child_count:
                rest = rest or name.type.endswith("splat_pattern")
                name = name.named_children[0]
            if name.type != "identifier":
                continue
            default = node.child_by_field_name("value")
            annotated = self.instance(node.child_by_field_name("type"))
            self.visit(default)
            if position < 0:
                self.scope.names[text(name)] = self.this()
            else:
                self.parameter(name, position, LITERAL if rest else annotated, default, rest=rest)
            position += 1

    def on_lambda(self, node: Node) -> None:
        outer = self.enter(node)
        self._parameters(node)
        self.returns(node.child_by_field_name("body"))
        self.leave(outer)

    def on_class_definition(self, node: Node) -> None:
        self._class(node)

    def _class(self, node: Node) -> str:
        key = self.define(text(node.child_by_field_name("name")), "class", node)
        outer = self.enter(node, key)
        self.scope.this = key
        bases = node.child_by_field_name("superclasses")
        self.bases[key] = [self._annotation(base) or LITERAL for base in (bases.named_children if bases else ())]
        self.field(node, "body")
        self.leave(outer)
        return key

    def on_assignment(self, node: Node) -> Expression | None:
        left, right = node.child_by_field_name("left") or node, node.child_by_field_name("right")
        annotation = node.child_by_field_name("type")
        if left.type == "identifier" and self._in_class():
            self.variable(left, node, annotation, right, "field")
            return None
        if left.type == "identifier" and self.scope is self.top and text(left) not in self.top.names:
            return own(self.variable(left, node, annotation, right, "variable"))
        annotated, value = self.instance(annotation), self.visit(right)
        holder, _, name = text(left).partition(".")
        if left.type == "attribute" and holder == "self" and name.isidentifier() and self.scope.this:
            key = f"{self.scope.this}.{name}"
            if key not in self.definitions:
                self.declare_only(self.define(name, "field", node, inside=self.scope.this, bind=False))
            if self.definitions[key].kind == "field":
                self.holds(key, annotated or value)
        else:
            self._bind(left, annotated or value, right)
        return value

    on_augmented_assignment = on_assignment

    def _bind(self, target: Node | None, value: Expression | None, source: Node | None) -> None:
        if target is None:
            return
        if target.type == "identifier":
            self.assign(target, value, source)
        elif target.type in _PATTERNS:
            parts = target.named_children
            paired = source is not None and source.type == "expression_list" and source.named_child_count == len(parts)
            for position, part in enumerate(parts):
                self._bind(part, None, source.named_children[position] if source and paired else source)
        else:
            self.visit(target)

    def on_for_statement(self, node: Node) -> None:
        left = node.child_by_field_name("left")
        self._bind(left, None, node.child_by_field_name("right"))
        self.visit_all(child for child in node.named_children if child != left)

    on_for_in_clause = on_for_statement

    def on_named_expression(self, node: Node) -> Expression | None:
        value = self.field(node, "value")
        self._bind(node.child_by_field_name("name"), value, node.child_by_field_name("value"))
        return value

    def on_as_pattern(self, node: Node) -> None:
        source, alias = node.named_children[0], node.child_by_field_name("alias")
        value = self.visit(source)
        if alias is not None and alias.named_child_count:
            # Most context managers give themselves; one made by a plain function gives who knows what.
            self._bind(alias.named_children[0], value if source.type == "call" else None, source)

    def on_attribute(self, node: Node) -> Expression | None:
        return self.member(self.field(node, "object"), node.child_by_field_name("attribute"))

    def on_call(self, node: Node) -> Expression | None:
        function = node.child_by_field_name("function")
        if self.scope.this and function is not None and function.child_count == 0 and function.text == b"super":
            return own(self.scope.this, "\t^")
        return self.call(node, self.visit(function), node.child_by_field_name("arguments"))

    def on_keyword_argument(self, node: Node) -> None:
        self.field(node, "value")

    def on_string(self, node: Node) -> Expression:
        self.visit_all(node.named_children)
        return LITERAL

    on_list = on_dictionary = on_set = on_list_comprehension = on_dictionary_comprehension = on_string

    def on_type(self, node: Node) -> Expression | None:
        return self._annotation(node.named_children[0]) if node.named_child_count else None

    def _annotation(self, node: Node) -> Expression | None:
        parts = node.named_children
        if node.type == "string" and (quoted := _QUOTED_TYPE.fullmatch(text(node))):
            head, *members = quoted[1].split(".")
            return (self.scope, head, "".join(f"\t{member}" for member in members))
        if node.type in ("binary_operator", "union_type"):
            return next(filter(None, [self._annotation(part) for part in parts]), None)
        if node.type in ("generic_type", "subscript") and len(parts) > 1:
            arguments = parts[1].named_children if parts[1].type == "type_parameter" else parts[1:]
            inner = [self._annotation(argument) for argument in arguments]
            if text(parts[0]).rpartition(".")[2] in _SEE_THROUGH:
                return next(filter(None, inner), None)
            return self.visit(parts[0])
        if node.type == "identifier" and node.text in (b"Self", b"Any", b"object"):
            return own(self.scope.this) if node.text == b"Self" and self.scope.this else None
        return self.visit(node)
