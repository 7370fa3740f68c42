"""A programming language, as a plugin's `vagus_languages` hook describes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from tree_sitter import Node

#: For each type of node, the names of two of its fields.
Fields = Mapping[str, tuple[str, str]]


@dataclass(frozen=True, eq=False, kw_only=True)
class Language:
    """A tree-sitter grammar, and what its types of node mean. Search, calls, complexity and patterns all read this."""

    name: str
    #: With the dot.
    suffixes: tuple[str, ...]
    #: The `language` function of the grammar's package.
    grammar: Callable[[], object]
    #: The name of the language whose files this one imports, and whose conventions it shares.
    family: str = ""
    #: As people write it, if that is not the name with a capital.
    title: str = ""
    #: What a capital at the start of a function's name says, if it is not a matter of style.
    capital_means: Literal["", "exported", "component"] = ""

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
    #: A name that is no variable calls that function, with no brackets.
    has_bare_calls: bool = False
    #: Methods that call the function that they are called on, such as ``apply``.
    call_methods: tuple[str, ...] = ()
    #: ``a.b``: the fields of `a` and of `b`.
    members: Fields = field(default_factory=dict)
    names: tuple[str, ...] = ("identifier",)
    #: The fields of the target and of the value: where a variable is introduced, where it is set again, where it gets
    #: only part of its value (a loop, ``+=``), and where an object or class gets a member.
    declarations: Fields = field(default_factory=dict)
    assignments: Fields = field(default_factory=dict)
    updates: Fields = field(default_factory=dict)
    properties: Fields = field(default_factory=dict)

    #: Nodes that have the value of the expression inside them.
    wrappers: tuple[str, ...] = ("parenthesized_expression",)
    awaits: tuple[str, ...] = ()
    casts: tuple[str, ...] = ()
    #: Nodes that drop the value of an expression inside them; a block keeps that of its last.
    statements: tuple[str, ...] = ("expression_statement",)
    blocks: tuple[str, ...] = ()
    #: Nodes that test a value, read from it, close it afterwards, or let it out of the function.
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
    #: For code inside other text: gives what to parse, with everything still on its line.
    extract: Callable[[str], str] | None = None

    def __post_init__(self) -> None:
        for one in fields(self):
            value = getattr(self, one.name)
            if (one.name == "suffixes" or isinstance(one.default, tuple)) and not isinstance(value, tuple):
                raise TypeError(f'`{one.name}` of the language {self.name} must be a tuple, such as ("a",)')
        if not all(suffix.rfind(".") == 0 for suffix in self.suffixes):
            raise ValueError(f'Each suffix of the language {self.name} needs one dot, at its start, as in ".rb"')
