"""Rust."""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

import tree_sitter_rust

from vagus.languages import Language
from vagus.plugins.code.shared.chains import MODULE
from vagus.plugins.code.shared.expressions import Expression, own, step
from vagus.plugins.code.shared.imports import LOST, OUTSIDE, Imports, Thing, folders_upward, join, nearest
from vagus.plugins.code.shared.reader import Reader
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

#: Generic types whose members are, for our purposes, those of their first argument, and the methods that open them.
_SEE_THROUGH = frozenset({"Result", "Option", "Box", "Rc", "Arc"})
_SAME_VALUE = frozenset({"unwrap", "expect", "clone", "as_ref", "as_mut"})
_KINDS = {"struct_item": "class", "union_item": "class", "enum_item": "enum", "trait_item": "interface"}
_CRATE_NAME = re.compile(r"""^name\s*=\s*["']([\w-]+)""", re.MULTILINE)
#: For tokens that also have another use, such as ``||`` for a closure: the parents in which they branch.
_BRANCHES_IN = {
    "if": ("match_pattern",),
    "else": ("let_declaration",),
    "&&": ("binary_expression", "let_chain"),
    "||": ("binary_expression",),
}
_LAST_NAME = re.compile(r"(\w+)\W*$")


class RustReader(Reader):
    literals = frozenset(
        {"string_literal", "raw_string_literal", "integer_literal", "float_literal", "primitive_type"}
        | {"line_comment", "block_comment", "attribute_item", "inner_attribute_item"}
    )
    wrappers = frozenset({"generic_function", "unary_expression", "abstract_type", "dynamic_type"})

    # Modules

    def on_mod_item(self, node: Node) -> None:
        name, body = text_of(node.child_by_field_name("name")), node.child_by_field_name("body")
        if body is None:
            self.scope.names[name] = (None, f"@./{name}", "")
            return
        key = self.define(name, "namespace", node)
        outer = self.enter(key)
        self.visit(body)
        self.exports.update((f"{key}.{inner}", value) for inner, value in self.scope.names.items())
        self.leave(outer)

    def on_crate(self, node: Node) -> Expression:
        return (None, "@crate", "")

    def on_super(self, node: Node) -> Expression:
        scope = self.scope
        while scope.parent is not None:
            if scope.key and self.definitions[scope.key].kind == "namespace":
                return (None, "@self", "")
            scope = scope.parent
        return (None, "@super", "")

    def on_use_declaration(self, node: Node) -> None:
        mentions = len(self.mentions)
        self._use(node.child_by_field_name("argument"), None)
        del self.mentions[mentions:]

    def _use(self, node: Node | None, prefix: Expression | None) -> None:
        if node is None or node.is_extra:
            return
        if node.type == "use_list":
            for part in node.named_children:
                self._use(part, prefix)
        elif node.type == "scoped_use_list":
            self._use(node.child_by_field_name("list"), self._path(node.child_by_field_name("path"), prefix))
        elif node.type == "use_wildcard":
            module = self._path(node.named_children[0] if node.named_child_count else None, prefix)
            self.stars += [module] if module else []
        elif value := self._path(node.child_by_field_name("path") if node.type == "use_as_clause" else node, prefix):
            name = text_of(node.child_by_field_name("alias")) or value[2].rpartition("\t")[2] or value[1]
            if value[1] != name:  # `use log::log` must not make the crate's name stand for itself
                self.scope.names[name] = value

    def _path(self, node: Node | None, prefix: Expression | None) -> Expression | None:
        if node is None or (prefix and node.type == "self"):
            return prefix
        if node.type == "scoped_identifier":
            start = self._path(node.child_by_field_name("path"), prefix)
            return step(start, "\t" + text_of(node.child_by_field_name("name")))
        if prefix is not None:
            return step(prefix, f"\t{text_of(node)}")
        return (None, "@self", "") if node.type == "self" else self.visit(node)

    # Definitions

    def on_struct_item(self, node: Node) -> None:
        key = self.define(text_of(node.child_by_field_name("name")), _KINDS.get(node.type, "type"), node)
        outer = self.enter(key)
        self.scope.this = key
        self.holds(key, self.instance(node.child_by_field_name("type")))
        if supertraits := node.child_by_field_name("bounds"):
            self.bases[key] = self.visit_all(one for one in supertraits.named_children if one.type != "lifetime")
        self.field(node, "body")
        self.leave(outer)

    on_enum_item = on_union_item = on_trait_item = on_type_item = on_struct_item

    def on_field_declaration(self, node: Node) -> None:
        self.variable(node.child_by_field_name("name") or node, node, node.child_by_field_name("type"), None, "field")

    def on_enum_variant(self, node: Node) -> None:
        self.field(node, "body")

    def on_impl_item(self, node: Node) -> None:
        named = _LAST_NAME.search(text_of(node.child_by_field_name("type")).partition("<")[0])
        name = named[1] if named else "impl"
        key = name if self.owner == MODULE else f"{self.owner}.{name}"
        trait = self.field(node, "trait")
        if trait:
            subject = node.child_by_field_name("type")
            has_a_path = "::" in text_of(subject).partition("<")[0]
            implementer = self.visit(subject) if has_a_path else None
            self.traits.append((implementer or (self.scope, name, ""), trait))
        outer = self.enter()
        self.scope.this = key
        self.scope.names["Self"] = (outer[0], name, "")
        self.field(node, "body")
        self.leave(outer)

    def on_function_item(self, node: Node) -> None:
        method = bool(self.scope.this) and self.scope.key in ("", self.scope.this)
        name = text_of(node.child_by_field_name("name"))
        inside = self.scope.this if method else None
        self._function(
            node, self.define(name, "method" if method else "function", node, inside=inside, bind=not method)
        )

    on_function_signature_item = on_function_item

    def _function(self, node: Node, key: str = "") -> None:
        outer = self.enter(key)
        parameters = node.child_by_field_name("parameters")
        given = [one for one in (parameters.named_children if parameters else ()) if not one.is_extra]
        for position, parameter in enumerate(one for one in given if one.type != "self_parameter"):
            value = self.instance(parameter.child_by_field_name("type"))
            names = _bound_names(parameter.child_by_field_name("pattern") or parameter)
            for name in names:
                self.parameter(name, position, value if len(names) == 1 else None)
        self.holds(key, self.instance(node.child_by_field_name("return_type")))
        self.field(node, "body")
        self.leave(outer)

    on_closure_expression = _function
    on_return_expression = Reader.on_return_statement

    def on_const_item(self, node: Node) -> None:
        name, annotation = node.child_by_field_name("name") or node, node.child_by_field_name("type")
        self.variable(name, node, annotation, node.child_by_field_name("value"), "variable")

    on_static_item = on_const_item

    def on_macro_definition(self, node: Node) -> None:
        self.define(text_of(node.child_by_field_name("name")), "function", node)

    def on_let_declaration(self, node: Node) -> None:
        pattern, source = node.child_by_field_name("pattern"), node.child_by_field_name("value")
        annotated = self.instance(node.child_by_field_name("type"))
        if node.type == "let_declaration" and pattern is not None and pattern.type == "identifier":
            self.local(pattern, source, annotated)
            return
        value = self.visit(source)
        whole = node.type.startswith("let") and (
            text_of(pattern).isidentifier() or text_of(pattern)[:3] in ("Som", "Ok(")
        )
        for name in _bound_names(pattern) if pattern else ():
            self.assign(name, (annotated or value) if whole else None)
        self.field(node, "body")
        self.field(node, "alternative")

    on_let_condition = on_for_expression = on_match_arm = on_let_declaration

    def on_assignment_expression(self, node: Node) -> None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        value = self.visit(right)
        self.visit(left)
        if left is not None and left.type == "identifier":
            self.assign(left, value, declares=False)

    on_compound_assignment_expr = on_assignment_expression

    # Expressions and types

    on_type_identifier = Reader.on_identifier

    def on_self(self, node: Node) -> Expression | None:
        if self.scope.binding("Self"):
            return (self.scope, "Self", "\t{}")
        return own(self.scope.this, "\t{}") if self.scope.this else (None, "@self", "")

    def on_scoped_type_identifier(self, node: Node) -> Expression | None:
        return self.member(self.field(node, "path"), node.child_by_field_name("name"))

    def on_bracketed_type(self, node: Node) -> Expression | None:
        """``<Fern as Thirsty>::water`` is Fern's own method, or else the trait's."""
        inner = node.named_children[0]
        self.field(inner, "alias")
        return self.field(inner, "type") if inner.type == "qualified_type" else self.visit(inner)

    def on_reference_type(self, node: Node) -> Expression | None:
        return self.visit(node.named_children[-1])

    on_reference_expression = on_reference_type

    def on_generic_type(self, node: Node) -> Expression | None:
        name, arguments = node.child_by_field_name("type"), node.child_by_field_name("type_arguments")
        inner = self.visit_all(one for one in (arguments.named_children if arguments else ()) if one.type != "lifetime")
        return next(iter(inner), None) if text_of(name).rpartition(":")[2] in _SEE_THROUGH else self.visit(name)

    def on_struct_expression(self, node: Node) -> Expression | None:
        self.field(node, "body")
        return self.instance(node.child_by_field_name("name"))

    def on_call_expression(self, node: Node) -> Expression | None:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if function is not None and text_of(function.child_by_field_name("field")) in _SAME_VALUE:
            self.visit(arguments)
            return self.field(function, "value")
        return self.call(node, self.visit(function), arguments)

    def on_macro_invocation(self, node: Node) -> None:
        self.call(node, self.field(node, "macro"), None)
        self.visit(node.named_children[-1])

    def on_token_tree(self, node: Node) -> None:
        """A macro's arguments are not parsed, but ``a::b.c(...)`` among them is nearly always what it seems."""
        value: Expression | None = None
        previous = node
        for token in node.children:
            if token.type == "identifier" and previous.type in (".", "::"):
                value = self.member(value, token)
            elif token.type == "token_tree" and previous.type == "identifier" and token.children[0].type == "(":
                value = self.call(previous, value, token)
            elif token.type not in (".", "::"):
                value = self.visit(token)
            previous = token


def _bound_names(pattern: Node) -> list[Node]:
    if pattern.type in ("identifier", "shorthand_field_identifier"):
        return [] if text_of(pattern)[:1].isupper() else [pattern]
    skipped = (pattern.child_by_field_name("type"), pattern.child_by_field_name("condition"))
    parts = [] if pattern.type == "scoped_identifier" else pattern.named_children
    return [name for part in parts if part not in skipped for name in _bound_names(part)]


class RustImports(Imports):
    configuration = ("Cargo.toml",)
    unbound = "module"
    has_methods_apart = has_traits = depends_on_file = True

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        needs.update(("/lib", "/main", "/mod", "/" + specifier.removeprefix("./")))
        found = next((path for path in self._files(origin, specifier) if path in self.paths), None)
        return Thing("module", found) if found else LOST if specifier.startswith("./") else OUTSIDE

    @cached_property
    def _crates(self) -> dict[str, list[str]]:
        return {name.replace("-", "_"): found for name, found in self.declared("Cargo.toml", _CRATE_NAME).items()}

    def _files(self, origin: str, specifier: str) -> Iterator[str]:
        folder, _, name = origin.rpartition("/")
        if specifier == "self":
            yield origin
        elif specifier == "crate":
            yield from [origin] if name == "main.rs" else []
            yield from (join(up, root) for up in folders_upward(origin) for root in ("lib.rs", "main.rs"))
            yield origin
        elif specifier == "super":
            parent = folder.rpartition("/")[0] if name == "mod.rs" else folder
            yield from (f"{parent}.rs", *(join(parent, root) for root in ("mod.rs", "lib.rs", "main.rs")))
        elif specifier.startswith("./"):
            for home in (origin.removesuffix(".rs"), folder):
                yield from (join(home, f"{specifier}.rs"), join(home, specifier, "mod.rs"))
        elif folders := self._crates.get(specifier):
            yield join(nearest(folders, origin), "src/lib.rs")


def _is_decision(node: Node) -> bool:
    if node.type == "match_arm":  # a match is exhaustive, so its last arm is the `default`
        following = node.next_named_sibling
        while following is not None and following.type != "match_arm":
            following = following.next_named_sibling
        return following is not None
    return node.is_named or (node.parent is not None and node.parent.type in _BRANCHES_IN[node.type])


RUST = Language(
    name="rust",
    suffixes=(".rs",),
    grammar=tree_sitter_rust.language,
    functions=("function_item",),
    lambdas=("closure_expression",),
    classes=("struct_item", "enum_item", "trait_item", "impl_item"),
    decisions=("if_expression", "while_expression", "for_expression", "try_expression", "match_arm", *_BRANCHES_IN),
    is_decision=_is_decision,
    calls=("call_expression",),
    members={"field_expression": ("value", "field"), "scoped_identifier": ("path", "name")},
    declarations={"let_declaration": ("pattern", "value")},
    assignments={"assignment_expression": ("left", "right"), "const_item": ("name", "value")},
    updates={
        **dict.fromkeys(("let_condition", "for_expression"), ("pattern", "value")),
        "compound_assignment_expr": ("left", "right"),
        "static_item": ("name", "value"),
    },
    awaits=("await_expression",),
    casts=("try_expression", "reference_expression"),
    blocks=("block",),
    tests=("match_expression", "let_condition", "try_expression"),
    reads=("index_expression",),
    exits=("return_expression", "block"),
    reader=RustReader,
    imports=RustImports,
)
