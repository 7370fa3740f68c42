"""What is kept of a source file, and what is learned from many."""

from typing import Literal

from vagus import Value

#: What first happens to a call's result. ``used``: a member is read with no check. ``passed``: it goes elsewhere, or
#: is let go in so many words (``void f()``, ``let _ = f()``), so this place shows nothing either way.
Fate = Literal["dropped", "checked", "used", "entered", "passed"]
NameKind = Literal["function", "class", "variable", "file"]


class Call(Value, gc=False):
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
    fate: Fate
    awaited: bool
    #: The result leaves the function: it is returned, or stored in an object.
    is_handed_on: bool
    #: Whether its errors are caught here; None in a `try` that may be there for other calls.
    caught: bool | None
    #: The variable that gets the result, and the first argument if that is a variable.
    variable: str
    argument: str
    arguments: int


class Name(Value, gc=False):
    """A name that the project chose."""

    kind: NameKind
    name: str
    line: int
    #: For a class, what it extends. For a method, what its class extends.
    parent_class: str = ""


class FileFacts(Value):
    """A file's calls, in the order in which they finish, and its names."""

    #: JavaScript, TypeScript and TSX are one family, ``javascript``.
    family: str
    calls: tuple[Call, ...]
    names: tuple[Name, ...]


class Place(Value):
    """Where a convention is kept or broken. For a break, ``fault`` says how."""

    path: str
    line: int
    fault: str = ""


class Convention(Value):
    """A rule that most places keep. ``name`` identifies it from one run to the next."""

    name: str
    type: Literal["naming", "pairing", "result"]
    description: str
    kept: tuple[Place, ...]
    broken: tuple[Place, ...]

    @property
    def confidence(self) -> float:
        return len(self.kept) / (len(self.kept) + len(self.broken))
