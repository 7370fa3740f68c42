"""The order in which a class's bases are searched for a member, and the classes that derive from it.

A base that is not the project's keeps its place in the order, as an ``outside`` thing whose key is its chain.
"""

from collections.abc import Callable, Iterator

from vagus.bus.topics.syntax import Interface
from vagus.plugins.code.code_index.edges.lookups import Catalogue, Found, Memo, definition_of
from vagus.plugins.code.shared.chains import last_name, short_name
from vagus.plugins.code.shared.imports import Imports, Thing
from vagus.plugins.toolkit.repository.own_code import role_of

#: Subclasses that are looked at for one class, the nearest first. The root of a large library has thousands.
MOST_SUBCLASSES = 60
#: Python's bases that add no method to a class.
_EMPTY_BASES = frozenset({"object", "Generic", "Protocol", "ABC"})


class Inheritance:
    def __init__(
        self,
        catalogue: Catalogue,
        memo: Memo,
        imports_of: Callable[[str], Imports],
        follow: Callable[[str, str], Found],
        held: Callable[[Thing], Found],
    ) -> None:
        """``follow`` takes a path and a chain, and ``held`` gives a variable's value."""
        self._catalogue = catalogue
        self._memo = memo
        self._imports_of = imports_of
        self._follow = follow
        self._held = held

    def ancestors(self, thing: Thing) -> list[Thing]:
        """Where an object looks for a member that its class does not declare."""
        return self._memo.once((thing.path, thing.key, "ancestors"), [], lambda: self._order(thing, self._bases(thing)))

    def above(self, thing: Thing) -> list[Thing]:
        """Where ``super`` looks, which is not in the interfaces that the class itself implements."""
        classes = [base for base in self._bases(thing) if not self._is_interface(base)]
        return self.ancestors(thing) if classes == self._bases(thing) else self._order(thing, classes)

    def subclass_orders(self, thing: Thing) -> list[list[Thing]]:
        """Each subclass, followed by its ancestors."""

        def work() -> list[list[Thing]]:
            found = [thing]
            for parent in found:
                if len(found) > MOST_SUBCLASSES:
                    break
                found += [child for child in self._children(parent) if child not in found]
            return [[child, *self.ancestors(child)] for child in found[1 : MOST_SUBCLASSES + 1]]

        return self._memo.once((thing, "subclasses"), [], work)

    def _children(self, parent: Thing) -> list[Thing]:
        def work() -> list[Thing]:
            names = {short_name(parent.key), parent.key.partition(".")[0]}  # a mixin goes by the function that makes it
            files = sorted({path for name in names for path in self._extending(name)})
            if role_of(parent.path) != "test":
                files = [path for path in files if role_of(path) != "test"]
            candidates = (
                Thing("definition", path, one.key)
                for path in files
                for one in self._catalogue.interface(path).definitions.values()
                if one.bases and not names.isdisjoint(map(last_name, one.bases))
            )
            return [child for child in candidates if parent in self._bases(child)]

        return self._memo.once((parent, "children"), [], work)

    def _extending(self, name: str) -> list[str]:
        self._memo.needs.add(f"^{name}")
        return self._catalogue.extending(name)

    def _bases(self, thing: Thing) -> list[Thing]:
        def work() -> list[Thing]:
            self._memo.needs.add(short_name(thing.key))
            chains = [(thing.path, chain) for chain in definition_of(self._catalogue, thing).bases]
            if chains and chains[-1][1].startswith("?"):  # a mixin's parameter, whose place a subclass fills
                chains.pop()
            if self._imports_of(thing.path).has_traits:
                chains += self._traits(thing)
            return list(dict.fromkeys(base for path, chain in chains for base in self._meant_by(path, chain)))

        return self._memo.once((thing.path, thing.key, "bases"), [], work)

    def _traits(self, thing: Thing) -> Iterator[tuple[str, str]]:
        for path in self._extending(short_name(thing.key)):
            for subject, trait in self._catalogue.interface(path).traits:
                named = self._follow(path, subject)[0]
                if named is not None and named[1:3] == thing[1:3]:
                    yield path, trait

    def _meant_by(self, path: str, chain: str) -> list[Thing]:
        named = self._follow(path, chain)[0]
        if named is not None and named.kind == "definition":
            self._memo.needs.add(short_name(named.key))
            definition = definition_of(self._catalogue, named)
            if definition.kind == "variable" and definition.bases:
                return self._bases(named)
            named = self._held(named)[0]
        if named is not None and named.kind == "definition":
            return [named]
        return [] if chain == "!" or last_name(chain) in _EMPTY_BASES else [Thing("outside", key=chain)]

    def _order(self, thing: Thing, bases: list[Thing]) -> list[Thing]:
        if self._imports_of(thing.path).base_order == "shallowest":
            order = list(bases)
            for base in order:
                order += [one for one in self._bases(base) if one not in order] if base.kind == "definition" else []
            return order
        lines = [[base, *self.ancestors(base)] if base.kind == "definition" else [base] for base in bases]
        order = lines[0] if len(lines) == 1 else _merged([*lines, bases])
        order = [base for base in order if base[1:3] != thing[1:3]]  # a cycle leads back to it
        return sorted(order, key=self._is_interface)  # a class's method comes before any default method

    def _is_interface(self, thing: Thing) -> bool:
        return thing.kind == "definition" and definition_of(self._catalogue, thing).kind == "interface"


def _merged(lines: list[list[Thing]]) -> list[Thing]:
    """C3, as in Python. Java allows bases in an order that C3 refuses: then only the last line, theirs, gives way."""
    order: list[Thing] = []
    while any(lines):
        heads = [line[0] for line in lines if line]
        free = (head for among in (lines, lines[:-1]) for head in heads if not any(head in one[1:] for one in among))
        order.append(next(free, heads[0]))
        lines = [[one for one in line if one != order[-1]] for line in lines]
    return order


def extended_names(interface: Interface) -> set[tuple[str, str, object]]:
    """The name of each type that a file derives from or gives a trait, with what it says of it."""
    derived = {(last_name(base), one.key, one.bases) for one in interface.definitions.values() for base in one.bases}
    return {*derived, *((last_name(subject), subject, trait) for subject, trait in interface.traits)}
