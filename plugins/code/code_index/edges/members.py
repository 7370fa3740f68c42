"""Finds the member that a type declares or inherits."""

import builtins
from collections.abc import Callable, Iterator

from vagus.plugins.code.code_index.edges.common_names import METHOD_NAMES
from vagus.plugins.code.code_index.edges.inheritance import Inheritance
from vagus.plugins.code.code_index.edges.lookups import NOT_FOUND, Catalogue, Found, Memo, Named, definition_of
from vagus.plugins.code.shared.chains import SUPER, short_name
from vagus.plugins.code.shared.imports import OUTSIDE, Imports, Thing, nearest

#: A mixin's call that goes to more methods than these, by the subclass, is shown to go to the nearest.
MOST_SIBLINGS = 8


class Members:
    def __init__(
        self,
        catalogue: Catalogue,
        memo: Memo,
        inheritance: Inheritance,
        imports_of: Callable[[str], Imports],
        follow: Callable[[str, str], Found],
        named: Callable[[str, str], list[Named]],
    ) -> None:
        """``follow`` takes a path and a chain. ``named`` gives the definitions of a name in a file's language."""
        self._catalogue = catalogue
        self._memo = memo
        self._inheritance = inheritance
        self._imports_of = imports_of
        self._follow = follow
        self._named = named

    def find(self, thing: Thing, name: str) -> Found:
        """One that a type declares or inherits."""

        def work() -> Found:
            if declared := self._declared(thing, name):
                return declared, False
            ancestors = self._inheritance.ancestors(thing)
            member, is_behind_a_library = self._first_in(ancestors, name)
            imports = self._imports_of(thing.path)
            if member is None and imports.base_order == "shallowest":  # Go's `car.Engine.Start()`
                member = next((base._replace(kind="instance") for base in ancestors if base.key == name), None)
            if imports.base_order == "shallowest" or imports.has_traits:  # two of one name would not compile
                return member, False
            # A library's class is unlikely to have a name that the project made up.
            return member, is_behind_a_library and (name.startswith("__") or name.lower() in METHOD_NAMES)

        return self._memo.once((thing.path, thing.key, ".", name), NOT_FOUND, work)

    def of_super(self, thing: Thing, name: str) -> Found:
        order = self._inheritance.above(thing)
        skipped = next((at for at, base in enumerate(order, 1) if short_name(base.key) == thing.after), 0)
        member, guess = self._first_in(order[skipped:], name)
        return member or OUTSIDE, guess

    def _first_in(self, order: list[Thing], name: str) -> Found:
        """It is a guess if a library's class comes earlier, since that may have the member too."""
        guess = False
        for base in order:
            if base.kind == "definition":
                if member := self._declared(base, name):
                    return member, guess
            elif (has_it := _library_has(base, name)) is None:
                guess = True
            elif has_it:
                return OUTSIDE, False
        return NOT_FOUND

    def _declared(self, thing: Thing, name: str) -> Thing | None:
        self._memo.needs.add(name)
        interface, key = self._catalogue.interface(thing.path), f"{thing.key}.{name}"
        if key in interface.definitions:
            return Thing("definition", thing.path, key)
        if key in interface.names:
            chain = interface.names[key]
            return self._memo.once((thing.path, "name", key), None, lambda: self._follow(thing.path, chain)[0])
        if self._imports_of(thing.path).has_methods_apart:
            apart = [one.path for one in self._named(name, thing.path) if one.key == key]
            apart = [path for path in apart if self._catalogue.interface(path).package == interface.package]
            if apart:
                return Thing("definition", nearest(apart, thing.path), key)
        return None

    def in_subclasses(self, path: str, chain: str, found: Thing | None) -> list[Thing]:
        """The methods, other than ``found``, that a mixin's ``super().m()`` or ``self.m()`` reaches in a subclass."""
        parts = chain.split("\t")
        if len(parts) != 3 or not (parts[1] == SUPER or (parts[1] == "{}" and found is None)):
            return []
        mixin, name = Thing("definition", path, parts[0][1:]), parts[2]
        takes_its_base = any(base[0] == "?" for base in definition_of(self._catalogue, mixin).bases)
        if not (takes_its_base or self._imports_of(path).has_mixins):
            return []
        methods: dict[Thing, None] = {}
        for order in self._inheritance.subclass_orders(mixin):
            if mixin in order:
                method = self._first_in(order[order.index(mixin) + 1 :] if parts[1] == SUPER else order, name)[0]
                if method and method != found and method.kind == "definition":
                    methods[method] = None
        return [method for method in methods if definition_of(self._catalogue, method).kind == "method"][:MOST_SIBLINGS]

    def overload(self, thing: Thing, arguments: int) -> tuple[Thing, bool]:
        """The method that takes so many arguments, which may be inherited, and whether several do."""
        owner, _, name = thing.key.rpartition(".")
        self._memo.needs.add(name)
        for holder in self._and_its_ancestors(thing._replace(key=owner)):
            keys = self._overloads(holder.path, f"{holder.key}.{name}")
            definitions = self._catalogue.interface(holder.path).definitions
            if fitting := [key for key in keys if definitions[key].parameters == arguments]:
                return Thing("definition", holder.path, fitting[0]), len(fitting) > 1
        return thing, len(self._overloads(thing.path, thing.key)) > 1

    def _and_its_ancestors(self, thing: Thing) -> Iterator[Thing]:
        yield thing
        yield from (base for base in self._inheritance.ancestors(thing) if base.kind == "definition")

    def _overloads(self, path: str, first: str) -> list[str]:
        definitions = self._catalogue.interface(path).definitions
        keys = [first] if first in definitions else []
        while (key := f"{first}~{len(keys) + 1}") in definitions:
            keys.append(key)
        return keys


def _library_has(base: Thing, name: str) -> bool | None:
    """Whether a base that is not the project's has a member. Only of Python's built-in types is that known."""
    built_in = getattr(builtins, base.key[1:], None) if base.key.startswith("=") else None
    return name in dir(built_in) if isinstance(built_in, type) else None
