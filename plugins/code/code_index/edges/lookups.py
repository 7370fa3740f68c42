"""What the linker may ask about the project, and its memory of the answers that it has worked out."""

from collections.abc import Callable, Hashable
from typing import NamedTuple, Protocol, TypeVar, cast

from vagus.bus.topics.syntax import Definition, Interface
from vagus.plugins.code.shared.imports import Thing

Answer = TypeVar("Answer")
#: What a chain leads to (None if unknown), and whether a guess was made on the way.
Found = tuple[Thing | None, bool]
NOT_FOUND: Found = (None, False)

#: Lookups inside lookups. Real code needs a dozen; this keeps a chain of a thousand aliases off Python's stack.
DEEPEST_LOOKUP = 60


class Named(NamedTuple):
    """A definition, as found by its short name."""

    path: str
    key: str
    kind: str
    package: str
    role: str


class Catalogue(Protocol):
    def interface(self, path: str) -> Interface: ...
    def named(self, name: str) -> list[Named]: ...
    def hints(self, variable: str) -> list[tuple[str, str]]:
        """(path, chain) from each file that gives a type to a parameter of this name."""

    def extending(self, name: str) -> list[str]:
        """The files that derive from a type of this name, or give it a trait."""


class LostName(NamedTuple):
    """A name that the file at ``path`` takes from an import that leads nowhere."""

    path: str
    specifier: str
    name: str


NONE_LOST: frozenset[LostName] = frozenset()


class Memo:
    """An answer that is used again brings along the needs and the lost names that were met on the way to it."""

    def __init__(self) -> None:
        self.needs: set[str] = set()
        self.lost = NONE_LOST
        self._known: dict[Hashable, tuple[object, set[str], frozenset[LostName]]] = {}
        self._depth = 0

    def once(self, question: Hashable, fallback: Answer, work: Callable[[], Answer]) -> Answer:
        """Work out an answer one time only. A question that leads back to itself gets the fallback."""
        known = self._known.get(question)
        if known is None:
            if self._depth > DEEPEST_LOOKUP:
                return fallback
            outer = self.needs, self.lost
            self.needs, self.lost = set(), NONE_LOST
            self._known[question] = (fallback, self.needs, NONE_LOST)
            self._depth += 1
            known = self._known[question] = (work(), self.needs, self.lost)
            self._depth -= 1
            self.needs, self.lost = outer
        self.needs |= known[1]
        if known[2]:
            self.lost |= known[2]
        return cast(Answer, known[0])


def definition_of(catalogue: Catalogue, thing: Thing) -> Definition:
    found = catalogue.interface(thing.path).definitions.get(thing.key)
    return found or Definition(thing.key, "namespace", 0, 0)
