"""Go."""

from __future__ import annotations

import re
from functools import cached_property
from typing import TYPE_CHECKING

import tree_sitter_go

from vagus.languages import Language
from vagus.plugins.code.shared.chains import CALL, MODULE
from vagus.plugins.code.shared.expressions import LITERAL, Expression, step
from vagus.plugins.code.shared.imports import LOST, OUTSIDE, Imports, Thing, folders_upward, join, nearest
from vagus.plugins.code.shared.reader import Reader
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_MAJOR_VERSION = re.compile(r"[/.]v\d+$")
_MODULE_NAME = re.compile(r'^module\s+"?([^\s"]+)', re.MULTILINE)
_RECEIVER_TYPE = re.compile(r"\w+")


class GoReader(Reader):
    literals = frozenset(
        {"interpreted_string_literal", "raw_string_literal", "int_literal", "float_literal", "comment"}
    )
    wrappers = frozenset({"unary_expression", "pointer_type", "generic_type"})

    on_type_identifier = on_package_identifier = Reader.on_identifier

    def on_package_clause(self, node: Node) -> None:
        self.package = self.path.rpartition("/")[0] + "/"

    def on_import_spec(self, node: Node) -> None:
        path = text_of(node.child_by_field_name("path")).strip('"`')
        name = text_of(node.child_by_field_name("name")) or _MAJOR_VERSION.sub("", path).rpartition("/")[2]
        self.note_import((None, f"@{path}", ""))
        if name == ".":
            self.stars.append((None, f"@{path}", ""))
        else:
            self.scope.names[name.removeprefix("go-")] = (None, f"@{path}", "")

    def _function(self, node: Node, key: str = "") -> None:
        outer = self.enter(key)
        for name, value in self._parameters(node.child_by_field_name("receiver")):
            self.scope.names[text_of(name)] = value
        for position, (name, value) in enumerate(self._parameters(node.child_by_field_name("parameters"))):
            self.parameter(name, position, value)
        result = node.child_by_field_name("result")
        if result is not None and result.type == "parameter_list":
            self.scope.names.update((text_of(name), value) for name, value in self._parameters(result))
            result = result.named_children[0].child_by_field_name("type") if result.named_child_count else None
        self.holds(key, self.instance(result))
        self.field(node, "body")
        self.leave(outer)

    on_func_literal = _function

    def _parameters(self, parameters: Node | None) -> list[tuple[Node, Expression | None]]:
        found = []
        for node in parameters.named_children if parameters else ():
            value = self.instance(node.child_by_field_name("type"))
            found += [(name, value) for name in node.children_by_field_name("name")]
        return found

    def on_function_declaration(self, node: Node) -> None:
        self._function(node, self.define(text_of(node.child_by_field_name("name")), "function", node))

    def on_method_declaration(self, node: Node) -> None:
        inside = None
        if (receiver := node.child_by_field_name("receiver")) and receiver.named_child_count:
            named = _RECEIVER_TYPE.search(text_of(receiver.named_children[0].child_by_field_name("type")))
            inside = named[0] if named else MODULE
        key = self.define(text_of(node.child_by_field_name("name")), "method", node, inside=inside, bind=False)
        self._function(node, key)

    on_method_elem = on_method_declaration

    def on_type_spec(self, node: Node) -> None:
        shape = node.child_by_field_name("type")
        kind = {"struct_type": "class", "interface_type": "interface"}.get(shape.type if shape else "", "type")
        key = self.define(text_of(node.child_by_field_name("name")), kind, node)
        outer = self.enter(key)
        value = self.instance(shape)
        if node.type == "type_alias":
            self.holds(key, value)
        self.leave(outer)

    on_type_alias = on_type_spec

    def on_field_declaration(self, node: Node) -> None:
        names, annotation = node.children_by_field_name("name"), node.child_by_field_name("type")
        for name in names:
            self.variable(name, node, annotation, None, "field")
        if not names and (embedded := self.visit(annotation or node.named_children[0])):
            self.bases.setdefault(self.owner, []).append(embedded)

    on_type_elem = on_field_declaration

    def on_var_spec(self, node: Node) -> None:
        names, annotation = node.children_by_field_name("name"), node.child_by_field_name("type")
        values = node.child_by_field_name("value")
        sources = values.named_children if values else []
        if self.scope is not self.top:
            self._assign(names, sources, self.instance(annotation), declares=True)
            return
        for position, name in enumerate(names):
            self.variable(name, node, annotation, sources[position] if position < len(sources) else None, "variable")

    on_const_spec = on_var_spec

    def on_short_var_declaration(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        sources = [] if right is None else [right] if node.type == "range_clause" else right.named_children
        declares = node.type != "assignment_statement"
        self._assign(left.named_children if left else [], sources, None, declares=declares)

    on_assignment_statement = on_range_clause = on_short_var_declaration

    def _assign(self, names: list[Node], sources: list[Node], annotated: Expression | None, *, declares: bool) -> None:
        ranged = bool(sources) and sources[0].parent is not None and sources[0].parent.type == "range_clause"
        if declares and not ranged and len(names) == len(sources) == 1:
            self.local(names[0], sources[0], annotated)
            return
        values = [self.visit(source) for source in sources]
        for position, name in enumerate(names):
            if name.type != "identifier":
                self.visit(name)
                continue
            value = values[position] if position < len(values) and not ranged else None
            self.assign(name, annotated or value, declares=declares)

    def on_expression_list(self, node: Node) -> Expression | None:
        return next(iter(self.visit_all(node.named_children)), None)

    def on_qualified_type(self, node: Node) -> Expression | None:
        return self.member(self.field(node, "package"), node.child_by_field_name("name"))

    def on_call_expression(self, node: Node) -> Expression | None:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if text_of(function) == "new" and arguments is not None and arguments.named_child_count:
            return self.instance(arguments.named_children[0])
        return self.call(node, self.visit(function), arguments)

    def on_composite_literal(self, node: Node) -> Expression | None:
        self.field(node, "body")
        self.field(node, "operand")
        return step(self.field(node, "type"), CALL)

    on_type_assertion_expression = on_composite_literal

    def on_keyed_element(self, node: Node) -> None:
        self.visit(node.named_children[-1])

    def on_slice_type(self, node: Node) -> Expression:
        self.visit_all(node.named_children)
        return LITERAL

    on_map_type = on_array_type = on_channel_type = on_slice_type


class GoImports(Imports):
    configuration = ("go.mod",)
    unbound = "package"
    has_methods_apart = True
    base_order = "shallowest"

    @cached_property
    def _modules(self) -> dict[str, list[str]]:
        return self.declared("go.mod", _MODULE_NAME)

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        for module in (specifier, *folders_upward(specifier)):
            if folders := self._modules.get(module):
                return Thing("package", join(nearest(folders, origin), "." + specifier[len(module) :]) + "/")
        return OUTSIDE if self._modules or "." not in specifier.partition("/")[0] else LOST


GO = Language(
    name="go",
    suffixes=(".go",),
    grammar=tree_sitter_go.language,
    capital_means="exported",
    functions=("function_declaration", "method_declaration", "func_literal"),
    classes=("type_spec",),
    decisions=("if_statement", "for_statement", "expression_case", "type_case", "communication_case", "&&", "||"),
    calls=("call_expression",),
    members={"selector_expression": ("operand", "field")},
    declarations={"short_var_declaration": ("left", "right")},
    assignments={"assignment_statement": ("left", "right"), "var_spec": ("name", "value")},
    updates={"range_clause": ("left", "right"), "const_spec": ("name", "value")},
    wrappers=("parenthesized_expression", "expression_list"),
    statements=("expression_statement", "defer_statement"),
    reads=("index_expression",),
    exits=("return_statement", "literal_element"),
    absences=("nil", "false"),
    reader=GoReader,
    imports=GoImports,
)
