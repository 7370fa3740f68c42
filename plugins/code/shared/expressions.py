"""What a reader knows of a value while it reads a file, and the scopes in which its name is later looked up."""

from __future__ import annotations

from typing import TypeAlias

#: A chain whose head is still a name to look up in a scope: (scope, head, steps). With no scope the head is final.
Expression: TypeAlias = "tuple[Scope | None, str, str]"

LITERAL: Expression = (None, "!", "")
UNKNOWN: Expression = (None, "?", "")
#: In characters. A builder with hundreds of steps would otherwise take quadratic time and space.
LONGEST_CHAIN = 400


class Scope:
    """The names of a file, class or function. Blocks share their function's scope."""

    __slots__ = ("key", "names", "parent", "this")

    def __init__(self, parent: Scope | None, key: str = "") -> None:
        self.parent = parent
        #: The definition whose body this is. Empty for an anonymous function.
        self.key = key
        #: The key of the class that ``this`` is an instance of.
        self.this: str = parent.this if parent else ""
        self.names: dict[str, Expression | None] = {}

    def binding(self, name: str) -> Scope | None:
        """The nearest scope that binds the name."""
        scope: Scope | None = self
        while scope is not None and name not in scope.names:
            scope = scope.parent
        return scope


def step(value: Expression | None, steps: str) -> Expression:
    """A value, taken further by ``steps``, each of which starts with a tab."""
    if value is None or len(value[2]) > LONGEST_CHAIN:
        return (None, "?", steps)
    return (value[0], value[1], value[2] + steps)


def own(key: str, steps: str = "") -> Expression:
    """A definition in this file."""
    return (None, f"#{key}", steps)
