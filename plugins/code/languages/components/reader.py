"""Reads a component as a definition named for its file, which makes the calls of its markup."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vagus.bus.topics.syntax import Definition
from vagus.languages import Language
from vagus.plugins.code.languages.javascript.reader import JavaScriptReader
from vagus.plugins.code.shared.chains import MODULE
from vagus.plugins.code.shared.expressions import Expression, Scope, own
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node


class ComponentReader(JavaScriptReader):
    def __init__(self, language: Language, path: str) -> None:
        super().__init__(language, path)
        self._component = "_".join(path.rpartition("/")[2].rpartition(".")[0].replace(".", " ").split()) or "_"
        self.definitions[self._component] = Definition(self._component, "component", 1, 1)
        self.exports["default"] = own(self._component)

    def define(self, name: str, kind: str, node: Node, *, inside: str | None = None, bind: bool = True) -> str:
        if name == "default" and self.owner == MODULE:  # Vue's options, whose methods become the component's
            return self._component
        return super().define(name, kind, node, inside=inside, bind=bind)

    def this(self) -> Expression | None:
        return super().this() or own(self._component, "\t{}")

    def unbound(self, scope: Scope, name: str) -> str:
        keys = (f"{self._component}.{name}", f"{self._component}.setup.{name}")
        return next((f"#{key}" for key in keys if key in self.definitions), f"={name}")

    def on_unary_expression(self, node: Node) -> None:
        outer = self.owner
        if outer == MODULE and text_of(node.child(0)) == "void":
            self.owner = self._component
        self.field(node, "argument")
        self.owner = outer
