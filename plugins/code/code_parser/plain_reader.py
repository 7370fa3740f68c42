"""Definitions and calls in a language that has no reader of its own, from its types of node alone."""

from __future__ import annotations

from tree_sitter import Node

from vagus.languages import Language
from vagus.plugins.code.shared.expressions import Expression, Scope
from vagus.plugins.code.shared.reader import Handler, Reader
from vagus.plugins.code.shared.syntax import text_of


class PlainReader(Reader):
    @classmethod
    def handlers_for(cls, language: Language) -> dict[str, Handler]:
        return (
            super().handlers_for(language)
            | dict.fromkeys(language.functions + language.lambdas + language.classes, cls._definition)
            | dict.fromkeys([*language.declarations, *language.assignments], cls._assignment)
            | dict.fromkeys(language.names[:1] if language.has_bare_calls else (), cls._bare_call)
            | dict.fromkeys(language.calls, cls._call)
        )

    def unbound(self, scope: Scope, name: str) -> str:
        return f"={name} {scope.this}"

    def _definition(self, node: Node) -> None:
        name, parameters = node.child_by_field_name("name"), node.child_by_field_name("parameters")
        kind = "class" if node.type in self.language.classes else "method" if self.scope.this else "function"
        key = self.define(text_of(name), kind, node, bind=kind != "method") if name else ""
        outer = self.enter(key)
        if kind == "class":
            self.scope.this = key
        for position, parameter in enumerate(parameters.named_children if parameters else ()):
            self.parameter(parameter.child_by_field_name("name") or parameter, position, None)
        self.visit_all(child for child in node.named_children if child not in (name, parameters))
        self.leave(outer)

    def _assignment(self, node: Node) -> None:
        fields = self.language.declarations.get(node.type) or self.language.assignments[node.type]
        target, value = map(node.child_by_field_name, fields)
        if target is not None and target.type in self.language.names:
            self.local(target, value)
        else:
            self.visit(value)

    def _bare_call(self, node: Node) -> Expression | None:
        holder = self.scope.binding(text_of(node))
        is_variable = holder is not None and (holder is not self.top or text_of(node) not in self.definitions)
        value = self.on_identifier(node)
        return value if is_variable else self.call(node, value, None)

    def _call(self, node: Node) -> Expression | None:
        receiver, name = None, node.child_by_field_name("function")
        if node.type in self.language.members:
            receiver, name = map(node.child_by_field_name, self.language.members[node.type])
        if receiver is not None:
            holder = self.this() if text_of(receiver) in ("self", "this") else self.visit(receiver)
            callee = holder if text_of(name) == "new" else self.member(holder, name)
        else:
            callee = self.on_identifier(name) if name and name.type in self.language.names else self.visit(name)
        arguments = node.child_by_field_name("arguments")
        result = self.call(node, callee, arguments)
        self.visit_all(child for child in node.named_children if child not in (receiver, name, arguments))
        return result
