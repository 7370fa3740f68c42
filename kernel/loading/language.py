"""A programming language, as a plugin's `vagus_languages` hook describes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tree_sitter import Node

#: For each type of node, the names of two of its fields.
Fields = Mapping[str, tuple[str, str]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Language:
    """A tree-sitter grammar, and what its types of node mean. Search, calls, complexity and patterns all read this."""

    name: str
    #: In lower case, with the dot.
    suffixes: tuple[str, ...]
    #: The `language` function of the grammar's package.
    grammar: Callable[[], object]
    #: As people write it. Languages of one family import each other's files, and share conventions.
    family: str = ""

    #: Their fields are `name`, `parameters` and `body`.
    functions: tuple[str, ...] = ()
    #: Functions whose decisions count for the function around them.
    lambdas: tuple[str, ...] = ()
    #: Their fields are `name` and `body`.
    classes: tuple[str, ...] = ()
    #: Nodes or tokens that add 1 to complexity, each time that `is_decision` agrees.
    decisions: tuple[str, ...] = ()
    is_decision: "Callable[[Node], bool] | None" = None
    #: Their fields are `function` and `arguments`. A call that holds its own receiver and name is also in `members`.
    calls: tuple[str, ...] = ()
    #: ``a.b``: the fields of `a` and of `b`.
    members: Fields = field(default_factory=dict)
    names: tuple[str, ...] = ("identifier",)
    #: The fields of the target and of the value: where a variable is introduced, where it is set again, and where it
    #: gets only part of its value, as in a loop or ``+=``.
    declarations: Fields = field(default_factory=dict)
    assignments: Fields = field(default_factory=dict)
    updates: Fields = field(default_factory=dict)

    #: What patterns need, to tell what becomes of a call's result. A node around it may give the same value...
    wrappers: tuple[str, ...] = ()
    awaits: tuple[str, ...] = ()
    #: ...throw it away, or do so unless it comes last...
    statements: tuple[str, ...] = ()
    blocks: tuple[str, ...] = ()
    #: ...test it, read from it, close it afterwards, or let it out of the function.
    tests: tuple[str, ...] = ()
    reads: tuple[str, ...] = ()
    resources: tuple[str, ...] = ()
    exits: tuple[str, ...] = ()
    #: Literals that stand for no result, and statements that may catch the errors of their `body`.
    absences: tuple[str, ...] = ()
    tries: tuple[str, ...] = ()

    #: Subclasses of the toolkit's `Reader` and `Imports`. Without them, calls between files are matched by name.
    reader: type[Any] | None = None
    imports: type[Any] | None = None
    #: For code inside other text: gives what to parse, with everything on its own line and column.
    extract: Callable[[str], str] | None = None
