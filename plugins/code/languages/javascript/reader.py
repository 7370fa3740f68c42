"""JavaScript, TypeScript and TSX, with ES modules and CommonJS."""

from __future__ import annotations

from typing import TYPE_CHECKING

from vagus.plugins.code.shared.chains import CALL, MODULE
from vagus.plugins.code.shared.expressions import LITERAL, UNKNOWN, Expression, own, step
from vagus.plugins.code.shared.reader import Reader
from vagus.plugins.code.shared.syntax import text_of
from vagus.plugins.code.shared.wrappers import unwrap
from vagus.text import mask_secrets

if TYPE_CHECKING:
    from tree_sitter import Node

_FUNCTION_VALUES = frozenset({"arrow_function", "function_expression", "generator_function"})
#: Generic types whose members are, for our purposes, those of their first argument.
_SEE_THROUGH = frozenset({"Promise", "PromiseLike", "Awaited", "Readonly", "Partial", "Required", "NonNullable"})
_NAMES = frozenset({"identifier", "shorthand_property_identifier_pattern"})


def _unquoted(node: Node | None) -> str:
    text = text_of(node)
    return text if text.isidentifier() else mask_secrets(text.strip("'\"`").replace("\t", " "))


def _module(specifier: Node | None) -> Expression:
    return (None, f"@{_unquoted(specifier)}", "")


def _is_for_types(statement: Node) -> bool:
    return any(child.type == "type" for child in statement.children)


class JavaScriptReader(Reader):
    literals = frozenset({"string", "number", "regex", "true", "false", "predefined_type", "comment", "jsx_text"})
    wrappers = frozenset({"type_annotation", "parenthesized_type"})

    def importable(self) -> dict[str, Expression | None]:
        return self.exports

    # Modules

    def on_import_statement(self, node: Node) -> None:
        module = _module(node.child_by_field_name("source"))
        names: dict[str, Expression] = {}
        for clause in node.named_children:
            if clause.type == "import_require_clause":
                names[text_of(clause.named_child(0))] = _module(clause.child_by_field_name("source"))
            for part in clause.named_children if clause.type == "import_clause" else ():
                if part.type == "identifier":
                    names[text_of(part)] = step(module, "\tdefault")
                elif part.type == "namespace_import":
                    names[text_of(part.children[-1])] = module
                else:
                    for name, alias in self._specifiers(part):
                        names[alias] = step(module, f"\t{name}")
        self.scope.names.update(names)
        for imported in names.values() or [module]:
            self.note_import(imported, is_sure=not _is_for_types(node))

    def _specifiers(self, node: Node) -> list[tuple[str, str]]:
        pairs = [(one.child_by_field_name("name"), one.child_by_field_name("alias")) for one in node.named_children]
        return [(_unquoted(name), _unquoted(alias or name)) for name, alias in pairs if name]

    def on_export_statement(self, node: Node) -> None:
        source = node.child_by_field_name("source")
        declaration = node.child_by_field_name("declaration")
        tokens = {child.type: child for child in node.children}
        exports = self.exports if self.scope is self.top else {}
        self.visit(tokens.get("decorator"))
        if source is not None:
            self.note_import(_module(source), is_sure=not _is_for_types(node))
        if declaration is not None:
            self.visit(declaration)
            for name in self._declared(declaration):
                exports["default" if "default" in tokens else name] = (self.scope, name, "")
        elif "default" in tokens or "=" in tokens:
            self._export("default", node, node.child_by_field_name("value") or node.named_children[-1])
        elif "namespace_export" in tokens:
            exports[_unquoted(tokens["namespace_export"].children[-1])] = _module(source)
        elif "export_clause" in tokens:
            for name, alias in self._specifiers(tokens["export_clause"]):
                exports[alias] = step(_module(source), f"\t{name}") if source else (self.scope, name, "")
        elif source is not None:
            self.stars.append(_module(source))

    def _declared(self, node: Node) -> list[str]:
        if name := node.child_by_field_name("name"):
            return [text_of(leaf) for leaf, _ in self._pattern(name, None)] or [text_of(name)]
        return [name for child in node.named_children for name in self._declared(child)]

    def _export(self, name: str, node: Node, value: Node) -> None:
        if value.type in ("identifier", "member_expression") or text_of(value)[:8] == "require(":
            self.exports[name] = self.visit(value)
        else:
            wrapped = unwrap(self.language, value)
            named = wrapped.node if wrapped and wrapped.node.type in _FUNCTION_VALUES else value
            own_name = text_of(named.child_by_field_name("name"))
            self.exports[name] = own(self._named_value(own_name or name, node, value))

    # Definitions

    def _function(self, node: Node, key: str = "") -> None:
        outer = self.enter(key)
        if lone := node.child_by_field_name("parameter"):
            self.parameter(lone, 0, None)
        self.field(node, "type_parameters")
        if parameters := node.child_by_field_name("parameters"):
            for position, parameter in enumerate(one for one in parameters.named_children if not one.is_extra):
                self._parameter(parameter, position)
        self.holds(key, self.instance(node.child_by_field_name("return_type")))
        body = node.child_by_field_name("body")
        if body is not None and body.type != "statement_block":
            self.returns(body)
        else:
            self.visit(body)
        self.leave(outer)

    on_arrow_function = on_function_expression = on_generator_function = on_function_type = _function

    def _parameter(self, node: Node, position: int) -> None:
        pattern = node.child_by_field_name("pattern") or node.child_by_field_name("left") or node
        default = node.child_by_field_name("value") or node.child_by_field_name("right")
        annotated, fallback = self.instance(node.child_by_field_name("type")), self.visit(default)
        for name, value in self._pattern(pattern, annotated or fallback):
            self.parameter(name, position, value)
            if self.scope.this and node.child_count and node.children[0].type in ("accessibility_modifier", "readonly"):
                self.holds(self.define(text_of(name), "field", node, inside=self.scope.this, bind=False), value)

    def _pattern(self, node: Node, value: Expression | None) -> list[tuple[Node, Expression | None]]:
        """The names that a pattern binds, each with its share of the value."""
        if node.type in _NAMES:
            return [(node, value)]
        if left := node.child_by_field_name("left"):
            self.field(node, "right")
            return self._pattern(left, value)
        found = []
        for part in node.named_children if node.type.endswith("_pattern") else ():
            name = part.child_by_field_name("key") or part.child_by_field_name("left") or part
            share = step(value, f"\t{_unquoted(name)}") if value and node.type == "object_pattern" else None
            found += self._pattern(part.child_by_field_name("value") or part, share)
        return found

    def on_function_declaration(self, node: Node) -> None:
        key = self.define(text_of(node.child_by_field_name("name")), "function", node)
        self._function(node, key)
        if node.type == "function_signature":
            self.declare_only(key)

    on_generator_function_declaration = on_function_signature = on_function_declaration

    def on_method_definition(self, node: Node) -> None:
        name = _unquoted(node.child_by_field_name("name"))
        accessor = any(child.type in ("get", "set") for child in node.children[:3])
        key = self.define(name, "property" if accessor else "method", node, bind=False)
        self._function(node, key)
        if node.type != "method_definition":
            self.declare_only(key)
        elif name == "constructor":
            self.constructs(self.owner, key)

    on_method_signature = on_abstract_method_signature = on_method_definition

    def on_field_definition(self, node: Node) -> None:
        name = node.child_by_field_name("name") or node.child_by_field_name("property") or node
        value, annotation = node.child_by_field_name("value"), node.child_by_field_name("type")
        if value is not None and value.type in _FUNCTION_VALUES:
            self.visit(annotation)
            self._function(value, self.define(_unquoted(name), "method", node, bind=False))
        elif node.type == "property_signature" and self.scope.key != self.scope.this:
            self.visit(annotation)  # a member of a type that has no name
        else:
            self.variable(name, node, annotation, value, "field")

    on_public_field_definition = on_property_signature = on_field_definition

    def _type(self, node: Node, key: str) -> None:
        outer = self.enter(key)
        self.scope.this = key
        bases: list[Expression] = []
        for part in node.named_children:
            if part.type in ("class_heritage", "extends_type_clause"):
                for clause in part.named_children:
                    for base in clause.named_children if clause.type.endswith("_clause") else [clause]:
                        value = self.visit(base)
                        bases += self._mixed(base) or ([value] if value else [])
            elif part.type == "intersection_type":
                bases += self.visit_all(part.named_children)
            elif part != node.child_by_field_name("name"):
                aliased = self.visit(part)
                if node.type == "type_alias_declaration" and aliased:
                    self.holds(key, step(aliased, CALL))
        self.leave(outer)
        merged = self.bases.get(key, [])
        self.bases[key] = merged + bases if node.type == "interface_declaration" else bases + merged
        if self.definitions[key].kind == "class" and node.type != "interface_declaration":
            self.inherits_constructor(key, "constructor")

    def _mixed(self, node: Node | None) -> list[Expression]:
        """The classes in ``Timed(Tagged(Model))``: what each function returns, and then its arguments."""
        while node is not None and node.type in (*self.language.wrappers, *self.language.casts):
            node = node.named_child(0)
        if node is not None and (self.scope.binding(text_of(node)), text_of(node)) in self.typed_parameters:
            return [UNKNOWN]  # whatever its type says, it is the class that the mixin is given
        if node is None or node.type != "call_expression":
            return list(filter(None, [self.reference(node)]))
        arguments = node.child_by_field_name("arguments")
        made = step(self.reference(node.child_by_field_name("function")), CALL)
        return [made, *(base for one in (arguments.named_children if arguments else ()) for base in self._mixed(one))]

    def on_class_declaration(self, node: Node) -> None:
        kind = node.type.removeprefix("abstract_").partition("_")[0]
        name = text_of(node.child_by_field_name("name"))
        key = name if self.owner == MODULE else f"{self.owner}.{name}"
        earlier = self.definitions[key].kind if key in self.definitions else ""
        # A class and an interface of one name are one type, which is how mixins are often declared.
        if (earlier, kind) == ("interface", "class"):
            self.declare_only(key)
        self._type(node, key if (earlier, kind) == ("class", "interface") else self.define(name, kind, node))

    on_abstract_class_declaration = on_interface_declaration = on_class_declaration
    on_type_alias_declaration = on_enum_declaration = on_class_declaration

    def on_class(self, node: Node) -> Expression:
        key = self.define(text_of(node.child_by_field_name("name")) or "class", "class", node, bind=False)
        self._type(node, key)
        return own(key)

    def on_internal_module(self, node: Node) -> None:
        outer = self.enter(self.define(text_of(node.child_by_field_name("name")), "namespace", node))
        self.field(node, "body")
        self.leave(outer)

    def _named_value(self, name: str, node: Node, value: Node, inside: str | None = None) -> str:
        """Define a name for a function, a class or any other value."""
        kind = "function" if value.type in _FUNCTION_VALUES else "class" if value.type == "class" else "variable"
        key = self.define(name, kind, node, inside=inside, bind=False)
        if kind == "function":
            self._function(value, key)
        elif kind == "class":
            self._type(value, key)
        else:
            outer, self.owner = self.owner, key
            self.fill(key, value)
            self.owner = outer
        return key

    def on_variable_declarator(self, node: Node) -> None:
        name = node.child_by_field_name("name") or node
        value, annotation = node.child_by_field_name("value"), node.child_by_field_name("type")
        if name.type == "identifier":
            if value is not None and (value.type in _FUNCTION_VALUES or value.type == "class" or _has_methods(value)):
                self.visit(annotation)
                self.assign(name, own(self._named_value(text_of(name), node, value)))
                return
            if self.scope is self.top and not text_of(value).startswith(("require(", "await import(")):
                key = self.variable(name, node, annotation, value, "variable")
                if key[0].isupper() and len(mixed := self._mixed(value)) > 1:
                    self.bases[key] = mixed
                return
            self.local(name, value, self.instance(annotation))
            return
        annotated, held = self.instance(annotation), self.visit(value)
        for leaf, share in self._pattern(name, annotated or held):
            self.assign(leaf, share)

    def on_for_in_statement(self, node: Node) -> None:
        left = node.child_by_field_name("left") or node.child_by_field_name("parameter")
        for leaf, _ in self._pattern(left, None) if left else ():
            self.assign(leaf, None)
        self.field(node, "right")
        self.field(node, "body")

    on_catch_clause = on_for_in_statement

    def on_assignment_expression(self, node: Node) -> Expression | None:
        left, right = node.child_by_field_name("left"), node.child_by_field_name("right")
        if left is None or right is None:
            return None
        holder, _, name = text_of(left).rpartition(".") if left.type == "member_expression" else ("", "", "")
        if (holder, name) == ("module", "exports"):
            self._export("default", node, right)
            self.stars.append(self.exports["default"] or LITERAL)
        elif holder in ("exports", "module.exports"):
            self._export(name, node, right)
        elif holder == "this" and self.scope.this:
            key = f"{self.scope.this}.{name}"
            if key not in self.definitions:
                key = self.define(name, "field", node, inside=self.scope.this, bind=False)
                self.declare_only(key)  # as in `this.save = this.save.bind(this)`, above the method
            self.fill(key, right)
        elif right.type in _FUNCTION_VALUES and holder.removesuffix(".prototype") in self.definitions:
            outer, self.scope.this = self.scope.this, holder.removesuffix(".prototype")
            self._named_value(name, node, right, self.scope.this)
            self.scope.this = outer
        else:
            value = self.visit(right)
            self.visit(left)
            for leaf, share in self._pattern(left, value):
                self.assign(leaf, share, declares=False)
                if share and self.scope.binding(text_of(leaf)) is self.top and text_of(leaf) in self.definitions:
                    self.holds(text_of(leaf), share)
            return value
        return None

    on_augmented_assignment_expression = on_assignment_expression

    def on_object(self, node: Node) -> Expression | None:
        """Its functions become members of the enclosing definition, if that is its variable or returns it."""
        owner, outer = self.owner, self.scope.this
        parent = node.parent
        owned = owner != MODULE and parent is not None and parent.type not in ("pair", "array", "arguments")
        self.scope.this = owner if owned else ""
        for part in node.named_children:
            value = part.child_by_field_name("value") if part.type == "pair" else None
            if value is not None and value.type in _FUNCTION_VALUES:
                name = _unquoted(part.child_by_field_name("key"))
                self._function(value, self.define(name, "method", part, bind=False))
                continue
            if owned and value is not None and value.type == "call_expression" and self._wraps_function(value):
                self.owner = self.define(_unquoted(part.child_by_field_name("key")), "field", part, bind=False)
                self.fill(self.owner, value)
                self.owner = owner
                continue
            held = self.visit(value or part)
            if owned and held and (value or part).type.endswith("identifier"):
                self.exports[f"{owner}.{_unquoted(part.child_by_field_name('key') or part)}"] = held
        self.scope.this = outer
        return own(owner, "\t{}") if owned else None

    def _wraps_function(self, value: Node) -> bool:
        """An unknown wrapper counts only at the top of a file, where tables of handlers are."""
        wrapped = unwrap(self.language, value)
        if wrapped is None or wrapped.node.type not in (*_FUNCTION_VALUES, "identifier", "member_expression"):
            return False
        return wrapped.is_sure or self.scope is self.top

    # Expressions and types

    on_type_identifier = Reader.on_identifier

    def on_this(self, node: Node) -> Expression | None:
        return self.this()

    def on_this_type(self, node: Node) -> Expression | None:
        return own(self.scope.this) if self.scope.this else None

    def on_super(self, node: Node) -> Expression | None:
        return self.bases_of_this()

    def on_nested_type_identifier(self, node: Node) -> Expression | None:
        return self.member(self.field(node, "module"), node.child_by_field_name("name"))

    def on_call_expression(self, node: Node) -> Expression | None:
        function, arguments = node.child_by_field_name("function"), node.child_by_field_name("arguments")
        if function and arguments and function.named_child_count == 0 and function.text in (b"require", b"import"):
            specifier = arguments.named_child(0) if arguments.named_child_count else None
            if specifier is not None and specifier.type == "string":
                self.note_import(_module(specifier), is_sure=function.text == b"require")
                return _module(specifier)
        self.field(node, "type_arguments")
        return self.call(node, self.visit(function), arguments)

    def on_import(self, node: Node) -> Expression:
        return LITERAL

    def on_new_expression(self, node: Node) -> Expression | None:
        self.field(node, "type_arguments")
        return self.call(node, self.field(node, "constructor"), node.child_by_field_name("arguments"))

    def on_jsx_opening_element(self, node: Node) -> None:
        name = node.child_by_field_name("name")
        if name is not None and (name.type == "member_expression" or text_of(name)[:1].isupper()):
            self.call(node, self.visit(name), None)
        self.visit_all(node.children_by_field_name("attribute"))

    on_jsx_self_closing_element = on_jsx_opening_element

    def on_jsx_closing_element(self, node: Node) -> None:
        return None

    def on_array(self, node: Node) -> Expression:
        self.visit_all(node.named_children)
        return LITERAL

    on_array_type = on_template_string = on_array

    def on_as_expression(self, node: Node) -> Expression | None:
        value, *annotation = node.named_children
        held, named = self.visit(value), self.instance(annotation[-1] if annotation else None)
        return held if named in (None, LITERAL) else named

    def on_generic_type(self, node: Node) -> Expression | None:
        name, arguments = node.child_by_field_name("name"), node.child_by_field_name("type_arguments")
        inner = self.visit_all(arguments.named_children) if arguments else []
        return next(iter(inner), None) if text_of(name) in _SEE_THROUGH else self.visit(name)

    def on_union_type(self, node: Node) -> Expression | None:
        return next((value for value in self.visit_all(node.named_children) if value is not LITERAL), None)

    on_intersection_type = on_union_type

    def on_type_parameter(self, node: Node) -> None:
        constraint = node.child_by_field_name("constraint")
        bounds = self.visit_all(constraint.named_children) if constraint else []
        self.scope.names[text_of(node.child_by_field_name("name"))] = next(iter(bounds), None)

    def on_ternary_expression(self, node: Node) -> Expression | None:
        self.field(node, "condition")
        first, second = self.field(node, "consequence"), self.field(node, "alternative")
        return second if first in (None, LITERAL) else first

    def on_binary_expression(self, node: Node) -> Expression | None:
        if text_of(node.child_by_field_name("operator")) in ("??", "||"):
            first, second = self.field(node, "left"), self.field(node, "right")
            return second if second and second[2].endswith(")") else first
        operands = []  # A sum of a thousand strings nests a thousand deep.
        while node.type == "binary_expression" and (left := node.child_by_field_name("left")):
            operands.append(node.child_by_field_name("right"))
            node = left
        self.visit_all([node, *filter(None, reversed(operands))] if operands else [])
        return None


def _has_methods(node: Node) -> bool:
    return node.type == "object" and any(
        part.type == "method_definition" or (part.child_by_field_name("value") or part).type in _FUNCTION_VALUES
        for part in node.named_children
    )
