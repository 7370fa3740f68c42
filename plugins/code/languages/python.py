"""Python."""

from __future__ import annotations

import re
import sys
from functools import cached_property
from typing import TYPE_CHECKING

import tree_sitter_python

from vagus.bus.topics.syntax import Links
from vagus.languages import Language
from vagus.plugins.code.shared.chains import SUPER, last_name, short_name
from vagus.plugins.code.shared.expressions import LITERAL, Expression, Scope, own, step
from vagus.plugins.code.shared.imports import LOST, OUTSIDE, Imports, Thing, folders_upward, join, nearest
from vagus.plugins.code.shared.reader import Reader
from vagus.plugins.code.shared.syntax import text_of
from vagus.plugins.toolkit.source.files import read_source

if TYPE_CHECKING:
    from tree_sitter import Node

#: Generic types whose members are, for our purposes, those of their first argument.
_SEE_THROUGH = frozenset({"Optional", "Union", "Annotated", "Final", "ClassVar", "Awaitable"})
_QUOTED_TYPE = re.compile(r"""["']([^\W\d][\w.]*)(?:\[.*\])?(?: \| None)?["']""")
_MANIFEST = re.compile(r"(?:pyproject\.toml|setup\.(?:cfg|py)|Pipfile|environment\.ya?ml|requirements.*\.(?:txt|in))$")
_SITE_PACKAGES = ("*env/lib/*/site-packages", "*env/Lib/site-packages")
_PATTERNS = frozenset({"pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "tuple", "list"})


class PythonReader(Reader):
    literals = frozenset({"integer", "float", "true", "false", "comment"})
    wrappers = frozenset({"conditional_expression", "boolean_operator"})

    def read(self, root: Node) -> Links:
        self.note_import((None, "@.." if self.path.endswith("__init__.py") else "@.", ""))  # its package comes first
        return super().read(root)

    def unbound(self, scope: Scope, name: str) -> str:
        """A class's body sees its methods, as in ``total = amount``, though their bodies do not."""
        key = f"{scope.key}.{name}"
        return f"#{key}" if scope.key == scope.this and key in self.definitions else f"={name}"

    def _imported(self, node: Node) -> list[tuple[str, str]]:
        names = node.children_by_field_name("name")
        return [
            (text_of(one.child_by_field_name("name") or one), text_of(one.child_by_field_name("alias")))
            for one in names
        ]

    def on_import_statement(self, node: Node) -> None:
        for name, alias in self._imported(node):
            module = name if alias else name.partition(".")[0]
            self.scope.names.setdefault(alias or module, (None, f"@{module}", ""))
            self.note_import((None, f"@{name}", ""), is_sure=_is_unconditional(node))

    def on_import_from_statement(self, node: Node) -> None:
        module: Expression = (None, "@" + "".join(text_of(node.child_by_field_name("module_name")).split()), "")
        for name, alias in self._imported(node):
            self.scope.names.setdefault(alias or name, step(module, f"\t{name}"))
            self.note_import(step(module, f"\t{name}"), is_sure=_is_unconditional(node))
        if node.children[-1].type == "wildcard_import":
            self.stars.append(module)
            self.note_import(module, is_sure=_is_unconditional(node))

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
            key = self._function(definition, {text_of(one).lstrip("@").rpartition(".")[2] for one in decorators})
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
        name, method = text_of(node.child_by_field_name("name")), self._in_class()
        accessor = bool(decorators & {"property", "cached_property", "setter"})
        key = self.define(name, "property" if accessor else "method" if method else "function", node, bind=not method)
        outer = self.enter(key)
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
            annotated = self.instance(node.child_by_field_name("type"))
            self.field(node, "value")
            if position < 0:
                self.scope.names[text_of(name)] = self.this()
            else:
                self.parameter(name, position, LITERAL if rest else annotated)
            position += 1

    def on_lambda(self, node: Node) -> None:
        outer = self.enter()
        self._parameters(node)
        self.returns(node.child_by_field_name("body"))
        self.leave(outer)

    def on_class_definition(self, node: Node) -> None:
        self._class(node)

    def _class(self, node: Node) -> str:
        key = self.define(text_of(node.child_by_field_name("name")), "class", node)
        outer = self.enter(key)
        self.scope.this = key
        bases = node.child_by_field_name("superclasses")
        self.bases[key] = [base for part in (bases.named_children if bases else ()) for base in self._bases(part)]
        self.field(node, "body")
        self.leave(outer)
        self.inherits_constructor(key, "__init__")
        return key

    def _bases(self, node: Node) -> list[Expression]:
        value = self._annotation(node)
        arguments = node.child_by_field_name("arguments")
        if arguments and text_of(node.child_by_field_name("function")).endswith("with_metaclass"):
            return list(filter(None, map(self.reference, arguments.named_children[1:])))
        return [value] if value else []

    def on_assignment(self, node: Node) -> Expression | None:
        left, right = node.child_by_field_name("left") or node, node.child_by_field_name("right")
        annotation = node.child_by_field_name("type")
        if left.type == "identifier" and self._in_class():
            self.variable(left, node, annotation, right, "field")
            return None
        if left.type == "identifier" and self.scope is self.top and text_of(left) not in self.top.names:
            key = self.variable(left, node, annotation, right, "variable")
            if right and right.type == "subscript" and (generic := self.reference(right.child_by_field_name("value"))):
                self.bases[key] = [generic]
            return own(key)
        annotated = self.instance(annotation)
        if left.type == "identifier":
            return self.local(left, right, annotated)
        holder, _, name = text_of(left).partition(".")
        if left.type == "attribute" and holder == "self" and name.isidentifier() and self.scope.this:
            key = f"{self.scope.this}.{name}"
            if key not in self.definitions:
                self.declare_only(self.define(name, "field", node, inside=self.scope.this, bind=False))
            if self.definitions[key].kind == "field":
                self.holds(key, annotated)
                return self.fill(key, right)
            return self.visit(right)
        value = self.visit(right)
        self._bind(left, annotated or value)
        return value

    on_augmented_assignment = on_assignment

    def _bind(self, target: Node | None, value: Expression | None) -> None:
        if target is None:
            return
        if target.type == "identifier":
            self.assign(target, value)
        elif target.type in _PATTERNS:
            for part in target.named_children:
                self._bind(part, None)
        else:
            self.visit(target)

    def on_for_statement(self, node: Node) -> None:
        left = node.child_by_field_name("left")
        self._bind(left, None)
        self.visit_all(child for child in node.named_children if child != left)

    on_for_in_clause = on_for_statement

    def on_named_expression(self, node: Node) -> Expression | None:
        value = self.field(node, "value")
        self._bind(node.child_by_field_name("name"), value)
        return value

    def on_as_pattern(self, node: Node) -> None:
        source, alias = node.named_children[0], node.child_by_field_name("alias")
        value = self.visit(source)
        if alias is not None and alias.named_child_count:
            # Most context managers give themselves; one made by a plain function gives who knows what.
            self._bind(alias.named_children[0], value if source.type == "call" else None)

    def on_call(self, node: Node) -> Expression | None:
        function = node.child_by_field_name("function")
        arguments = node.child_by_field_name("arguments")
        if function is not None and function.child_count == 0 and function.text == b"super":
            return self._super(arguments.named_children[0] if arguments and arguments.named_child_count else None)
        return self.call(node, self.visit(function), arguments)

    def _super(self, first_argument: Node | None) -> Expression | None:
        named = self.reference(first_argument)
        if not self.scope.this:
            return step(named, f"\t{SUPER}")
        after = last_name(self.chain(named)) if named else ""
        is_own_class = after in ("", "__class__", short_name(self.scope.this))
        return self.bases_of_this() if is_own_class else own(self.scope.this, f"\t{SUPER}{after}")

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
        if node.type == "string" and (quoted := _QUOTED_TYPE.fullmatch(text_of(node))):
            head, *members = quoted[1].split(".")
            return (self.scope, head, "".join(f"\t{member}" for member in members))
        if node.type in ("binary_operator", "union_type"):
            return next(filter(None, [self._annotation(part) for part in parts]), None)
        if node.type in ("generic_type", "subscript") and len(parts) > 1:
            arguments = parts[1].named_children if parts[1].type == "type_parameter" else parts[1:]
            inner = [self._annotation(argument) for argument in arguments]
            if text_of(parts[0]).rpartition(".")[2] in _SEE_THROUGH:
                return next(filter(None, inner), None)
            return self.visit(parts[0])
        if node.type == "identifier" and node.text in (b"Self", b"Any", b"object"):
            return own(self.scope.this) if node.text == b"Self" and self.scope.this else None
        return self.visit(node)


def _is_unconditional(statement: Node) -> bool:
    return statement.parent is not None and statement.parent.type == "module"


class PythonImports(Imports):
    unbound = "global"
    has_mixins = True

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        needs.update(f"/{part}" for part in [*specifier.split("."), "__init__"] if part)
        parts = specifier.lstrip(".").split(".")
        if dots := len(specifier) - len(specifier.lstrip(".")):
            return self._module_at(join(origin, *[".."] * dots, *parts)) or LOST
        if parts[0] in sys.stdlib_module_names and not {f"{parts[0]}.py", f"{parts[0]}/__init__.py"} & self.paths:
            return OUTSIDE
        near = [folder for folder in folders_upward(origin) if not (folder and self._is_package(folder))]
        near.append("src")
        elsewhere = self._packages.get(parts[0])
        roots = [*near, nearest(elsewhere, origin)] if elsewhere else near
        found = [module for root in roots if (module := self._module_at(join(root, *parts)))]
        if found:
            return min(found, key=lambda module: module.kind == "folder")
        is_in_our_package = any(self._is_package(join(root, parts[0])) for root in near)
        return LOST if is_in_our_package or self._is_off_the_path(parts) else OUTSIDE

    def _is_off_the_path(self, parts: list[str]) -> bool:
        """Whether a module is in a folder that ``sys.path`` may be given, and no library has its name."""
        if not any(self._module_at(join(folder, *parts)) for folder in self._plain_folders.get(parts[0], ())):
            return False
        installed = (path for folder in _SITE_PACKAGES for path in self.root.glob(f"{folder}/{parts[0]}"))
        return parts[0].lower() not in self._requirements and not any(installed)

    def submodule(self, package: Thing, name: str, needs: set[str]) -> Thing | None:
        folder, _, file = package.path.rpartition("/")
        if package.kind != "folder" and not file.startswith("__init__."):
            return None
        needs.add(f"/{name}")
        return self._module_at(join(package.path if package.kind == "folder" else folder, name))

    def _module_at(self, place: str) -> Thing | None:
        """The module or package at a path that has no ending."""
        for path in (join(place, "__init__.py"), f"{place}.py", f"{place}.pyi", join(place, "__init__.pyi")):
            if path in self.paths:
                return Thing("module", path)
        return Thing("folder", place) if place in self._folders else None

    @cached_property
    def _folders(self) -> set[str]:
        return {folder for path in self.code for folder in folders_upward(path)}

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        """Outermost packages by name, wherever in the tree they are."""
        found: dict[str, list[str]] = {}
        for folder in self._folders:
            parent, _, name = folder.rpartition("/")
            if (self._is_package(folder) or parent.endswith("src")) and not (parent and self._is_package(parent)):
                found.setdefault(name, []).append(parent)
        return found

    @cached_property
    def _plain_folders(self) -> dict[str, list[str]]:
        """The folders that are in no package, by the name of each module or folder in them."""
        found: dict[str, list[str]] = {}
        for path in (*self.code, *self._folders):
            folder, _, name = path.rpartition("/")
            if not any(map(self._is_package, folders_upward(path))):
                found.setdefault(name.partition(".")[0], []).append(folder)
        return found

    @cached_property
    def _requirements(self) -> set[str]:
        """The words of the project's manifests, and what each gives as a module: ``yaml`` for ``PyYAML``."""
        manifests = list(filter(_MANIFEST.search, self.paths))
        self.consulted.update(manifests)
        text = " ".join(read_source(self.root / path) or "" for path in manifests).lower().replace("-", "_")
        return {name for word in re.findall(r"\w+", text) for name in (word, re.sub(r"^py(thon_)?", "", word))}

    def _is_package(self, folder: str) -> bool:
        return join(folder, "__init__.py") in self.paths


PYTHON = Language(
    name="python",
    suffixes=(".py", ".pyi", ".pyw"),
    grammar=tree_sitter_python.language,
    functions=("function_definition",),
    lambdas=("lambda",),
    classes=("class_definition",),
    decisions=(
        *("if_statement", "elif_clause", "conditional_expression", "boolean_operator", "case_clause", "except_clause"),
        *("for_statement", "while_statement", "for_in_clause", "if_clause"),
    ),
    is_decision=lambda node: node.type != "case_clause" or text_of(node.named_child(0)) != "_",
    calls=("call",),
    members={"attribute": ("object", "attribute")},
    declarations={"assignment": ("left", "right")},
    assignments={"named_expression": ("name", "value")},
    updates=dict.fromkeys(("augmented_assignment", "for_statement", "for_in_clause"), ("left", "right")),
    awaits=("await",),
    tests=("not_operator", "assert_statement", "if_clause"),
    reads=("subscript",),
    resources=("with_item", "as_pattern"),
    exits=("return_statement", "yield", "pair"),
    absences=("none", "false"),
    tries=("try_statement", "with_statement"),
    reader=PythonReader,
    imports=PythonImports,
)
