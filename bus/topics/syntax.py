"""What the code parser reads from a source file. It parses each version once, whoever asks and for whichever part."""

from typing import Literal

import msgspec

from vagus.bus.messages import Query, Value
from vagus.bus.topics.code import FunctionComplexity
from vagus.bus.topics.index import BUILD_SECONDS
from vagus.bus.topics.sentences import Wording

#: What first happens to a call's result. ``used``: a member is read with no check. ``last``: it ends a block, so it may
#: be returned or dropped. ``passed``: it goes elsewhere, or is dropped on purpose (``void f()``, ``let _ = f()``).
ResultUse = Literal["dropped", "checked", "used", "entered", "last", "passed"]


class Outline(Value):
    """A file's complexity, and its functions in source order."""

    complexity: int = 1
    functions: tuple[FunctionComplexity, ...] = ()

    def function_at(self, line: int) -> FunctionComplexity | None:
        """The innermost function around a line, preferring one with a name."""
        around = [function for function in self.functions if function.line <= line <= function.end_line]
        return max(around, key=lambda function: (not function.name.startswith("("), function.line), default=None)


class TextOutline(Outline):
    """A text that was not parsed has no language, functions or digest."""

    language: str | None = None
    #: Of its tokens and how they nest. Two texts that differ only in comments or spacing have the same one.
    digest: str = ""


class OutlineText(Query[TextOutline]):
    """The functions of a text that need not be on disk, such as an earlier version of the file at ``path``."""

    topic = "syntax.outline"
    private = True

    path: str
    text: str


class Definition(msgspec.Struct, array_like=True, gc=False):
    """Something with a name. ``key`` is unique in its file: ``Cart.total``, and ``Cart.total~2`` for a second one."""

    key: str
    kind: str
    line: int
    end_line: int
    #: The chain (see the toolkit's `chains`) of a variable's value, or of what a function returns. Empty if unknown.
    value: str = ""
    #: Of a variable: the classes that it is put together from, as in ``const Base = Timed(Model)``.
    bases: tuple[str, ...] = ()
    parameters: int = 0
    #: The chain of the function that a variable renames or wraps.
    forwards: str = ""


class Interface(msgspec.Struct, array_like=True, gc=False):
    """All that other files can see of this one."""

    definitions: dict[str, Definition]
    #: The chain of each name that can be imported, and of members such as ``api.get`` that are defined elsewhere.
    names: dict[str, str]
    #: Chains of the modules whose every name this one takes over.
    stars: list[str]
    package: str = ""
    #: The chain of the type that the file gives to parameters of each name.
    hints: dict[str, str] = {}
    #: The chain of each module or name that it imports, and whether loading the file always does so.
    imports: dict[str, bool] = {}
    #: The chains of a type and of a trait that this file implements for it.
    traits: list[tuple[str, str]] = []


class Site(msgspec.Struct, array_like=True, gc=False):
    """A call or a mention, inside the definition ``owner``."""

    chain: str
    owner: str
    line: int
    #: How many arguments a call has; -1 for a mention.
    arguments: int = -1
    #: Of a call: the byte column of the called name. -1 for an implied edge, as from a class to its constructor.
    column: int = 0


class Links(Value):
    """What a file defines, and what it calls and mentions."""

    interface: Interface
    sites: list[Site]


class Call(Value, array_like=True, gc=False):
    """One call, and what the code around it does with it."""

    name: str
    #: ``self.lock`` in ``self.lock.acquire()``. Empty for a plain call, and ``?`` for one on a long expression.
    receiver: str
    line: int
    #: Byte offsets: where the call ends, and the span of the innermost and of the outermost function around it.
    end: int
    scope: tuple[int, int]
    outer_scope: tuple[int, int]
    #: The name of the innermost function around it.
    within: str
    use: ResultUse
    awaited: bool
    #: The result leaves the function: it is returned, or stored in an object.
    is_handed_on: bool
    #: Whether its errors are caught here; None in a `try` that may be there for other calls.
    caught: bool | None
    #: The variable that gets the result, and the first argument if that is a variable.
    variable: str
    argument: str
    arguments: int


class Name(Value, array_like=True, gc=False):
    """A name that the project chose."""

    kind: Literal["function", "class", "variable", "file"]
    name: str
    line: int
    #: For a class, what it extends. For a method, what its class extends.
    parent_class: str = ""


class Usage(Value):
    """A file's calls, in the order in which they end, and its names. Tests and examples have none."""

    family: str
    calls: tuple[Call, ...] = ()
    names: tuple[Name, ...] = ()


class ParsedFile(Value):
    """A text file, with the part that was asked for. One that was not parsed has no part."""

    #: SHA-1 of its bytes.
    digest: bytes = b""
    outline: Outline | None = None
    links: Links | None = None
    usage: Usage | None = None
    #: Why it was not parsed, though it is code.
    problem: Wording = ""


class ParseFiles(Query[dict[str, ParsedFile]]):
    """One part of what is known about each of some root-relative paths. Binary and missing files are left out."""

    topic = "syntax.parse"
    time_limit = BUILD_SECONDS

    paths: tuple[str, ...]
    part: Literal["outline", "links", "usage"]
    #: What to call the work, if its progress is to be shown.
    label: str = ""
