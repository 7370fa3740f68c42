"""Java."""

from __future__ import annotations

from typing import TYPE_CHECKING

import tree_sitter_java

from vagus.languages import Language
from vagus.plugins.code.shared.expressions import LITERAL, Expression, Scope, step
from vagus.plugins.code.shared.imports import Imports, Thing
from vagus.plugins.code.shared.reader import Reader
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_KINDS = {"interface_declaration": "interface", "enum_declaration": "enum", "annotation_type_declaration": "interface"}
_HERITAGE = frozenset({"superclass", "super_interfaces", "extends_interfaces"})


class JavaReader(Reader):
    literals = frozenset({"string_literal", "decimal_integer_literal", "line_comment", "block_comment", "void_type"})
    wrappers = frozenset({"generic_type"})

    def unbound(self, scope: Scope, name: str) -> str:
        """It may be a member of an enclosing class, or of one of their bases."""
        return f"={name} {scope.this}"

    def on_package_declaration(self, node: Node) -> None:
        self.package = text_of(node.named_children[-1])

    def on_import_declaration(self, node: Node) -> None:
        parts = text_of(next((one for one in node.named_children if not one.is_extra), None)).split(".")
        first_type = next((at for at, part in enumerate(parts) if part[:1].isupper()), len(parts))
        value = (None, "@" + ".".join(parts[:first_type]), "".join(f"\t{part}" for part in parts[first_type:]))
        if any(child.type == "asterisk" for child in node.children):
            self.stars.append(value)
        else:
            self.scope.names[parts[-1]] = value

    def on_class_declaration(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        key = self.define(text_of(name), _KINDS.get(node.type, "class"), node)
        outer = self.enter(key)
        self.bases[key] = []
        for part in node.named_children:
            if part.type in _HERITAGE:
                listed = part.named_children[-1]
                self.bases[key] += self.visit_all(listed.named_children if listed.type == "type_list" else [listed])
        # A base's name is not looked up among the class's own members, which are not known until its bases are.
        self.scope = Scope(self.scope, key)
        self.scope.this = key
        for part in node.named_children:
            if part.type in _HERITAGE:
                continue
            if part.type == "formal_parameters":  # a record's components
                for component in part.named_children:
                    if accessor := component.child_by_field_name("name"):
                        self.variable(accessor, component, component.child_by_field_name("type"), None, "field")
            elif part != name:
                self.visit(part)
        self.leave(outer)

    on_interface_declaration = on_enum_declaration = on_record_declaration = on_class_declaration
    on_annotation_type_declaration = on_class_declaration

    def on_method_declaration(self, node: Node) -> None:
        key = self.define(text_of(node.child_by_field_name("name")), "method", node, bind=False)
        outer = self.enter(key)
        self._parameters(node.child_by_field_name("parameters"))
        self.holds(key, self.instance(node.child_by_field_name("type")))
        self.field(node, "body")
        self.leave(outer)
        if node.type != "method_declaration":
            self.constructs(self.owner, key)

    on_constructor_declaration = on_compact_constructor_declaration = on_method_declaration

    def _parameters(self, parameters: Node | None) -> None:
        nodes = [] if parameters is None else parameters.named_children or [parameters]
        for position, node in enumerate(one for one in nodes if not one.is_extra):
            rest = node.type == "spread_parameter"
            name = (node.named_children[-1] if rest else node).child_by_field_name("name") or node
            if name.type == "identifier":
                self.parameter(name, position, self.instance(node.child_by_field_name("type")))

    def on_lambda_expression(self, node: Node) -> None:
        outer = self.enter()
        self._parameters(node.child_by_field_name("parameters"))
        self.field(node, "body")
        self.leave(outer)

    def on_field_declaration(self, node: Node) -> None:
        for declarator in node.children_by_field_name("declarator"):
            name, source = declarator.child_by_field_name("name") or node, declarator.child_by_field_name("value")
            self.variable(name, node, node.child_by_field_name("type"), source, "field")

    on_constant_declaration = on_field_declaration

    def on_enum_constant(self, node: Node) -> None:
        self.holds(self.define(text_of(node.child_by_field_name("name")), "field", node, bind=False), self.this())
        self.field(node, "arguments")
        self.field(node, "body")

    def on_local_variable_declaration(self, node: Node) -> None:
        annotation = node.child_by_field_name("type")
        annotated = None if text_of(annotation) == "var" else self.instance(annotation)
        for declarator in node.children_by_field_name("declarator") or [node]:
            if name := declarator.child_by_field_name("name"):
                self.local(name, declarator.child_by_field_name("value"), annotated)
            else:
                self.field(declarator, "value")
        self.field(node, "body")

    on_enhanced_for_statement = on_resource = on_catch_formal_parameter = on_local_variable_declaration

    def on_assignment_expression(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        value = self.visit(right)
        if left is not None and left.type == "identifier":
            self.assign(left, value, declares=False)
        else:
            self.visit(left)

    on_type_identifier = Reader.on_identifier

    def on_this(self, node: Node) -> Expression | None:
        return self.this()

    def on_super(self, node: Node) -> Expression | None:
        return self.bases_of_this()

    def on_scoped_type_identifier(self, node: Node) -> Expression | None:
        return self.member(self.visit(node.named_children[0]), node.children[-1])

    on_method_reference = on_scoped_type_identifier

    def on_method_invocation(self, node: Node) -> Expression | None:
        receiver, name = node.child_by_field_name("object"), text_of(node.child_by_field_name("name"))
        # Methods have names of their own: a variable never hides one. Only a static import binds one here.
        if receiver is not None:
            callee = step(self.visit(receiver), f"\t{name}")
        else:
            callee = self.top.names.get(name) or (None, self.unbound(self.scope, name), "")
        return self.call(node, callee, node.child_by_field_name("arguments"))

    def on_object_creation_expression(self, node: Node) -> Expression | None:
        made = self.call(node, self.field(node, "type"), node.child_by_field_name("arguments"))
        self.visit_all(child for child in node.named_children if child.type == "class_body")
        return made

    def on_explicit_constructor_invocation(self, node: Node) -> None:
        parent = text_of(node.child_by_field_name("constructor")) == "super"
        self.call(node, self.on_super(node) if parent else None, node.child_by_field_name("arguments"))

    def on_cast_expression(self, node: Node) -> Expression | None:
        self.field(node, "value")
        return self.instance(node.child_by_field_name("type"))

    def on_array_type(self, node: Node) -> Expression:
        self.field(node, "element")
        return LITERAL


class JavaImports(Imports):
    unbound = "package"
    has_overloads = True

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        return Thing("package", specifier)


JAVA = Language(
    name="java",
    suffixes=(".java",),
    grammar=tree_sitter_java.language,
    functions=("method_declaration", "constructor_declaration", "compact_constructor_declaration"),
    lambdas=("lambda_expression",),
    classes=("class_declaration", "interface_declaration", "enum_declaration", "record_declaration"),
    decisions=(
        *("if_statement", "ternary_expression", "catch_clause", "guard", "case", "&&", "||"),
        *("for_statement", "enhanced_for_statement", "while_statement", "do_statement"),
    ),
    calls=("method_invocation", "object_creation_expression"),
    call_methods=("apply", "accept", "run", "call", "get", "test", "compare"),
    members={"field_access": ("object", "field"), "method_invocation": ("object", "name")},
    declarations={"variable_declarator": ("name", "value")},
    assignments={"assignment_expression": ("left", "right")},
    updates={"enhanced_for_statement": ("name", "value")},
    tests=("assert_statement",),
    resources=("resource",),
    exits=("return_statement",),
    absences=("null_literal", "false"),
    tries=("try_statement", "try_with_resources_statement"),
    reader=JavaReader,
    imports=JavaImports,
)
