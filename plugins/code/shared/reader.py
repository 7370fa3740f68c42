"""The part of reading that all languages share: definitions, calls, and turning expressions into chains.

A language adds a method ``on_TYPE`` for each type of node that it cares about. Such a method visits the node's
children itself, and returns the node's value if it can tell. Names are looked up only when the whole file is read,
since code may use a name above the line that binds it.
"""

from __future__ import annotations

import contextlib
import functools
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, Any, ClassVar, TypeAlias

from vagus.bus.topics.syntax import Definition, Interface, Links, Site
from vagus.languages import Language
from vagus.plugins.code.shared.chains import CALL, FORWARDS, FUNCTIONS, MAY_FORWARD, MODULE, SUPER
from vagus.plugins.code.shared.expressions import LITERAL, UNKNOWN, Expression, Scope, own, step
from vagus.plugins.code.shared.syntax import text_of
from vagus.plugins.code.shared.wrappers import is_function, unwrap

if TYPE_CHECKING:
    from tree_sitter import Node

Handler: TypeAlias = "Callable[[Any, Node], Expression | None]"

#: How many variables a value is followed through. It also ends cycles such as ``a = b; b = a``.
LONGEST_ALIAS = 6
#: A local variable is used within a few hundred lines.
CALLED_WITHIN_BYTES = 20_000

_REFERENCE = re.compile(r"[\w$#.:]{1,200}")


class Reader:
    """Reads one file."""

    #: Node types that are values with nothing inside to visit.
    literals: ClassVar[frozenset[str]] = frozenset()
    #: Besides the language's wrappers: node types whose value or type is that of their first named child.
    wrappers: ClassVar[frozenset[str]] = frozenset()

    @classmethod
    def handlers_for(cls, language: Language) -> dict[str, Handler]:
        return {
            **dict.fromkeys(cls.literals, cls._literal),
            **dict.fromkeys([*language.wrappers, *language.awaits, *language.casts, *cls.wrappers], cls._wrapper),
            **dict.fromkeys(language.names, cls.on_identifier),
            **dict.fromkeys(language.members, cls._member),
            **{name.removeprefix("on_"): getattr(cls, name) for name in dir(cls) if name.startswith("on_")},
        }

    def __init__(self, language: Language, path: str) -> None:
        self.language = language
        self._handlers = _handlers(type(self), language)  # type: ignore[arg-type]  # a class is hashable
        self.path = path
        self.package = ""
        self.top = self.scope = Scope(None, MODULE)
        self.owner = MODULE
        self.definitions: dict[str, Definition] = {}
        #: The callee, the node of its name, how many arguments, and the definition that calls it.
        self.calls: list[tuple[Expression, Node, int, str]] = []
        self.mentions: list[tuple[Expression, Node, str]] = []
        self.exports: dict[str, Expression | None] = {}
        self.stars: list[Expression] = []
        #: See `Interface.imports`.
        self.imports: dict[str, bool] = {}
        self.values: dict[str, Expression] = {}
        self.bases: dict[str, list[Expression]] = {}
        self.traits: list[tuple[Expression, Expression]] = []
        self.hints: dict[str, Expression] = {}
        self.typed_parameters: set[tuple[Scope | None, str]] = set()
        #: Edges that no expression spells out, such as from a class to its constructor.
        self.implied: list[Site] = []
        self._bodiless: set[str] = set()
        self._repeats: dict[str, int] = {}
        self._forwards: dict[str, Expression] = {}
        #: The expression that first gave each local variable its value.
        self._sources: dict[tuple[Scope | None, str], Node] = {}
        self._code = b""

    def read(self, root: Node) -> Links:
        self._code = (root.text or b"").rjust(root.end_byte)  # the root starts at the first token
        self.definitions[MODULE] = Definition(MODULE, "module", 1, root.end_point[0] + 1)
        for statement in root.named_children:
            with contextlib.suppress(RecursionError):  # Nesting too deep costs only the rest of that statement.
                self.visit(statement)
            self.scope, self.owner = self.top, MODULE
        return Links(self._interface(), self._sites())

    def visit(self, node: Node | None) -> Expression | None:
        if node is None:
            return None
        handlers = self._handlers
        if handler := handlers.get(node.type):
            return handler(self, node)
        waiting = node.named_children[::-1]
        while waiting:
            node = waiting.pop()
            if handler := handlers.get(node.type):
                handler(self, node)
            else:
                waiting += node.named_children[::-1]
        return None

    def visit_all(self, nodes: Iterable[Node]) -> list[Expression]:
        return [value for node in nodes if (value := self.visit(node))]

    def field(self, node: Node, name: str) -> Expression | None:
        child = node.child_by_field_name(name)
        return None if child is None else self.visit(child)

    def _literal(self, node: Node) -> Expression:
        return LITERAL

    def _wrapper(self, node: Node) -> Expression | None:
        values = [self.visit(child) for child in node.named_children if not child.is_extra]
        return values[0] if values else None

    def _member(self, node: Node) -> Expression | None:
        holder, name = self.language.members[node.type]
        return self.member(self.field(node, holder), node.child_by_field_name(name))

    def on_identifier(self, node: Node) -> Expression | None:
        value = (self.scope, text_of(node), "")
        self.mentions.append((value, node, self.owner))
        return value

    def member(self, value: Expression | None, name: Node | None) -> Expression | None:
        """``value.name``, which is a mention if it leads straight to a definition."""
        if name is None:
            return None
        found = step(value, f"\t{text_of(name)}")
        if value is not None and not value[2].endswith(")"):
            self.mentions.append((found, name, self.owner))
        return found

    def call(self, node: Node, callee: Expression | None, arguments: Node | None) -> Expression:
        """Record a call. Use it right after visiting the callee, whose mention it replaces."""
        if callee is not None:
            if self.mentions and self.mentions[-1][0] is callee:
                name = self.mentions.pop()[1]
            else:
                name = self.called_name(node)
            if not callee[2].endswith(")"):
                self.calls.append((callee, name, arguments.named_child_count if arguments else 0, self.owner))
        self.visit(arguments)
        return step(callee, CALL)

    def note_import(self, imported: Expression, *, is_sure: bool = True) -> None:
        """Record a module, or a name of one. An import inside a function may never be run."""
        chain = self.chain(imported)
        self.imports[chain] = self.imports.get(chain) or (is_sure and self.scope is self.top)

    def called_name(self, call: Node) -> Node:
        """The last name before a call's arguments."""
        node = call.child_by_field_name("name") or call.child_by_field_name("function") or call
        return node.named_children[-1] if node is not call and node.named_child_count else node

    def this(self) -> Expression | None:
        return own(self.scope.this, "\t{}") if self.scope.this else None

    def bases_of_this(self) -> Expression | None:
        return own(self.scope.this, f"\t{SUPER}") if self.scope.this else None

    def reference(self, node: Node | None) -> Expression | None:
        """A name such as ``a.b.c``, which is not recorded as a mention."""
        if node is not None and node.type in self.language.members:
            holder, name = map(node.child_by_field_name, self.language.members[node.type])
            start = self.reference(holder)
            return start and step(start, f"\t{text_of(name)}")
        return (self.scope, text_of(node), "") if node is not None and node.type in self.language.names else None

    def define(self, name: str, kind: str, node: Node, *, inside: str | None = None, bind: bool = True) -> str:
        """Add a definition inside the current one, or ``inside`` another, and give its key."""
        inside = self.owner if inside is None else inside
        name = "_".join(name.replace(".", " ").replace("~", " ").split())[:200] or "_"
        key = name if inside == MODULE else f"{inside}.{name}"
        if key in self._bodiless:
            self._bodiless.remove(key)
            self.values.pop(key, None)
            self._forwards.pop(key, None)
        elif key in self.definitions:
            self._repeats[key] = self._repeats.get(key, 1) + 1
            key = f"{key}~{self._repeats[key]}"
        self.definitions[key] = Definition(key, kind, node.start_point[0] + 1, node.end_point[0] + 1)
        if bind and self.scope.names.get(name) is None:
            self.scope.names[name] = own(key)
        if kind in FUNCTIONS and inside in self.definitions and self.definitions[inside].kind in FUNCTIONS:
            self.implied.append(Site(f"#{key}", inside, node.start_point[0] + 1, column=-1))
        return key

    def declare_only(self, key: str) -> None:
        """Mark a signature, which the next definition of the same name replaces."""
        self._bodiless.add(key)

    def constructs(self, owner: str, constructor: str) -> None:
        """Calls go to a class, and the class calls its constructor."""
        self.implied.append(Site(f"#{constructor}", owner, self.definitions[constructor].line, 0, -1))

    def inherits_constructor(self, owner: str, name: str) -> None:
        """A class that declares none calls that of its bases."""
        if self.bases[owner] and f"{owner}.{name}" not in self.definitions:
            self.implied.append(Site(f"#{owner}\t{SUPER}\t{name}", owner, self.definitions[owner].line, 0, -1))

    def enter(self, key: str = "") -> tuple[Scope, str]:
        """Open the scope of a function or class. Give the result to `leave`."""
        outer = self.scope, self.owner
        self.scope = Scope(self.scope, key)
        self.owner = key or self.owner
        return outer

    def leave(self, outer: tuple[Scope, str]) -> None:
        self.scope, self.owner = outer

    def holds(self, key: str, value: Expression | None) -> None:
        """Say what a variable holds or a function returns. The first thing known stays."""
        if key and value is not None and self.values.get(key, LITERAL) is LITERAL:
            self.values[key] = value

    def returns(self, node: Node | None) -> None:
        self.holds(self.scope.key, self.visit(node))

    def on_return_statement(self, node: Node) -> Expression | None:
        self.returns(node.named_child(0) if node.named_child_count else None)
        return None

    def instance(self, annotation: Node | None) -> Expression | None:
        """A value of the type that a node names."""
        named = self.visit(annotation)
        return named if named is None or named is LITERAL else step(named, CALL)

    def parameter(self, name: Node, position: int, value: Expression | None) -> None:
        word = text_of(name)
        if self.scope.key:
            self.definitions[self.scope.key].parameters = position + 1
        self.scope.names[word] = value
        if value is not None:
            self.hints.setdefault(word, value)
            self.typed_parameters.add((self.scope, word))

    def assign(self, name: Node, value: Expression | None, *, declares: bool = True) -> None:
        """Bind a variable, or give a value to one that is bound already."""
        word = text_of(name)
        scope = self.scope if declares else self.scope.binding(word) or self.scope
        if scope.names.get(word) in (None, LITERAL) and (declares or word in scope.names):
            scope.names[word] = value

    def variable(self, name: Node, node: Node, annotation: Node | None, source: Node | None, kind: str) -> str:
        """Define a field or a top-level variable. What its value calls, it calls."""
        key = self.define(text_of(name), kind, node, bind=kind != "field")
        outer, self.owner = self.owner, key
        self.holds(key, self.instance(annotation))
        self.fill(key, source)
        self.owner = outer
        return key

    def fill(self, key: str, source: Node | None) -> Expression | None:
        """Give a variable or field its value, which may be a function, or rename or wrap one."""
        definition, outer = self.definitions[key], self.owner
        wrapped = unwrap(self.language, source) if definition.kind in ("variable", "field") else None
        holds_function = wrapped is not None and is_function(self.language, wrapped.node)
        if wrapped and holds_function and wrapped.is_sure:
            definition.kind = "method" if definition.kind == "field" else "function"
            self.values.pop(key, None)
            self.owner = key
        elif forwarded := self._forwarded(source):
            self._forwards.setdefault(key, forwarded)
        value = self.visit(source)
        self.owner = outer
        if definition.kind not in FUNCTIONS:
            self.holds(key, value)
        return value

    def local(self, name: Node, source: Node | None, annotated: Expression | None = None) -> Expression | None:
        """Bind a local variable. One that is given a function, wrapped or not, becomes a definition."""
        word = text_of(name)
        wrapped = unwrap(self.language, source)
        if (
            source
            and wrapped
            and is_function(self.language, wrapped.node)
            and (wrapped.is_sure or self._is_called(word, source))
        ):
            key = self.define(word, "function", source)
            self._visit_wrapped(source, wrapped.node, key)
            return own(key)
        value = self.visit(source)
        if source is not None and word not in self.scope.names:
            self._sources[self.scope, word] = source
        self.assign(name, annotated or value)
        return value

    def _visit_wrapped(self, source: Node, function: Node, key: str) -> None:
        """The function's calls are those of ``key``, but the calls that wrap it are made here."""
        outer, self.owner, first = self.owner, key, len(self.calls)
        self.visit(source)
        self.owner = outer
        for at, (callee, name, arguments, owner) in enumerate(self.calls[first:], first):
            if owner == key and not function.start_byte <= name.start_byte < function.end_byte:
                self.calls[at] = (callee, name, arguments, outer)

    def _is_called(self, name: str, source: Node) -> bool:
        """Whether the code soon after a variable's value calls it, or uses it as a component."""
        following = self._code[source.end_byte : source.end_byte + CALLED_WITHIN_BYTES]
        before_calls = following.split(f"{name}(".encode())[:-1]
        is_called = any(not before[-1:].isalnum() and before[-1:] not in b"._" for before in before_calls)
        return is_called or (name[0].isupper() and f"<{name}".encode() in following)

    def _forwarded(self, source: Node | None) -> Expression | None:
        """The named function that an expression may rename or wrap."""
        wrapped = unwrap(self.language, source)
        if wrapped is None or not _REFERENCE.fullmatch(text_of(wrapped.node)):
            return None
        mentions = len(self.mentions)
        value = self.visit(wrapped.node)
        del self.mentions[mentions:]
        return None if value in (None, LITERAL) else step(value, f"\t{FORWARDS if wrapped.is_sure else MAY_FORWARD}")

    def _forwarded_by_local(self, callee: Expression) -> Expression | None:
        scope, name, steps = callee
        holder = scope.binding(name) if scope and (not steps or steps[1:] in self.language.call_methods) else None
        if holder is None or (holder, name) not in self._sources:
            return None
        self.scope = holder
        return self._forwarded(self._sources[holder, name])

    def unbound(self, scope: Scope, name: str) -> str:
        """The head for a name that the file does not bind."""
        return f"={name}"

    def chain(self, value: Expression | None) -> str:
        """An expression with its head looked up."""
        scope, head, steps = value or UNKNOWN
        for _ in range(LONGEST_ALIAS):
            if scope is None:
                return head + steps
            holder = scope.binding(head)
            if holder is None:
                return self.unbound(scope, head) + steps
            bound = holder.names[head]
            if bound is None:
                break
            if bound[2].endswith(")") or (bound[0] is not None and holder is not self.top):
                steps = f"\t?{head}{steps}"
            scope, head, steps = bound[0], bound[1], bound[2] + steps
        return f"?{head}{steps}"

    def importable(self) -> dict[str, Expression | None]:
        """The names that other files can reach."""
        return self.top.names | self.exports

    def _interface(self) -> Interface:
        for key, value in self.values.items():
            self.definitions[key].value = self.chain(value)
        for key, value in self._forwards.items():
            self.definitions[key].forwards = self.chain(value)
        for key, bases in self.bases.items():
            self.definitions[key].bases = tuple(map(self.chain, bases))
        return Interface(
            self.definitions,
            {name: self.chain(value) for name, value in self.importable().items()},
            [self.chain(star) for star in self.stars],
            self.package,
            {name: self.chain(value) for name, value in self.hints.items()},
            self.imports,
            [(self.chain(subject), self.chain(trait)) for subject, trait in self.traits],
        )

    def _sites(self) -> list[Site]:
        """Every call that may reach the project's code, and each definition's first mention of each thing."""
        sites = list(self.implied)
        variables = {name for _, name in self._sources}
        for callee, name, arguments, owner in self.calls:
            forwarded = self._forwarded_by_local(callee) if callee[1] in variables else None
            for chain in [self.chain(forwarded), self.chain(callee)] if forwarded else [self.chain(callee)]:
                if chain[0] != "!" and (chain[0] != "?" or "\t" in chain):
                    row, column = name.start_point
                    sites.append(Site(chain, owner, row + 1, arguments, column))
        seen = set()
        for value, node, owner in self.mentions:
            if (value, owner) not in seen:
                seen.add((value, owner))
                chain = self.chain(value)
                if chain[0] != "!" and "?" not in chain and CALL not in chain:
                    sites.append(Site(chain, owner, node.start_point[0] + 1))
        return sites


@functools.cache
def _handlers(reader: type[Reader], language: Language) -> dict[str, Handler]:
    return reader.handlers_for(language)
