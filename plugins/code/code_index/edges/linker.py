"""Follows chains through imports, re-exports, classes and annotated types to the definition that they name.

While it does, it notes every name that it looked up: the file's **needs**. When another file changes what one of those
names means, this file is linked again, and otherwise it is not.
"""

import functools
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple, Protocol, TypeVar, cast

from vagus.bus.topics.syntax import Definition, Interface, Site
from vagus.plugins.code.code_index.edges.common_names import GLOBAL_NAMES, METHOD_NAMES
from vagus.plugins.code.code_index.edges.modules import unresolved
from vagus.plugins.code.shared.chains import CALL, FORWARDS, FUNCTIONS, MAY_FORWARD, TYPES, short_name
from vagus.plugins.code.shared.imports import OUTSIDE, Imports, Thing, nearest
from vagus.plugins.code.shared.languages import Languages

Answer = TypeVar("Answer")
#: What a chain leads to (None if unknown), and whether a guess was made on the way.
Found = tuple[Thing | None, bool]

#: Lookups inside lookups. Real code needs a dozen; this keeps a chain of a thousand aliases off Python's stack.
DEEPEST_LOOKUP = 60
#: A variable's name hints at a type if this many files, and this share of those that say, give it that type.
HINT_FILES = 2
HINT_SHARE = 0.6
_HOLDERS = frozenset({"variable", "field", "property"})
_CALLABLE = FUNCTIONS | {"class", "component"}
#: TypeScript drops an import of nothing but these.
_ERASED = ("interface", "type")
_UNKNOWN: Found = (None, False)


class Named(NamedTuple):
    """A definition, as found by its short name."""

    path: str
    key: str
    kind: str
    package: str
    role: str


class Catalogue(Protocol):
    """What the linker may ask about the project."""

    def interface(self, path: str) -> Interface: ...
    def named(self, name: str) -> list[Named]: ...
    def hints(self, variable: str) -> list[tuple[str, str]]:
        """(path, chain) from each file that gives a type to a parameter of this name."""


class Edge(NamedTuple):
    """A site, and the definition that it reaches."""

    site: Site
    path: str
    key: str
    guess: bool


class Linker:
    """Links files against one state of the project, and remembers its lookups from file to file."""

    def __init__(self, catalogue: Catalogue, languages: Languages, imports: Mapping[str, Imports]) -> None:
        """``imports`` has one for each family of languages."""
        self._catalogue = catalogue
        self._family_of = functools.cache(languages.family_of)
        self._families = languages.families
        self._imports = imports
        self._needs: set[str] = set()
        self._known: dict[Hashable, tuple[object, set[str]]] = {}
        self._depth = 0

    def link(self, path: str, sites: Iterable[Site]) -> tuple[list[Edge], set[str]]:
        """A file's edges and needs."""
        self._needs = set()
        has_overloads = self._imports_of(path).has_overloads
        found: dict[str, Found] = {}
        edges = []
        for site in sites:
            if site.chain not in found:
                found[site.chain] = self._follow(path, site.chain)
            thing, guess = found[site.chain]
            if thing is None or thing.kind != "definition":
                continue
            if site.arguments < 0:
                if guess or self._definition(thing).kind == "field" or thing[1:] == (path, site.owner):
                    continue
            elif has_overloads and site.column >= 0:
                thing, ambiguous = self._overload(thing, site.arguments)
                guess = guess or ambiguous
            behind, guessed = self._forwarded(thing) if site.arguments >= 0 else _UNKNOWN
            if behind and behind != thing:
                edges.append(Edge(site, behind.path, behind.key, guess or guessed))
            if not (behind and thing.key == "default"):  # which is no name of anything
                edges.append(Edge(site, thing.path, thing.key, guess))
        return edges, self._needs

    def imported(self, path: str) -> tuple[dict[str, bool], set[str]]:
        """The modules that a file imports (see `modules`), whether it always loads each, and the needs of that."""
        self._needs = set()
        interface = self._catalogue.interface(path)
        sees_its_package = self._imports_of(path).unbound == "package"
        modules = {interface.package: True} if sees_its_package else {}
        for chain, is_sure in interface.imports.items():
            for module, is_loaded in self._modules_of(path, chain):
                modules[module] = modules.get(module) or (is_sure and is_loaded)
        return modules, self._needs

    def _modules_of(self, path: str, chain: str) -> Iterator[tuple[str, bool]]:
        specifier, _, name = chain[1:].partition("\t")
        module = self._module(path, specifier)
        if module.kind in ("lost", "outside"):
            has_dots = not self._imports_of(path).has_exports and "/" not in specifier
            yield (
                unresolved(specifier.rpartition(".")[2] if has_dots else specifier, is_ours=module.kind == "lost"),
                False,
            )
            return
        named = self._follow(path, chain)[0] if name else module
        is_a_type = named is not None and named.kind == "definition" and self._definition(named).kind in _ERASED
        if module.kind != "folder":
            yield module.path, not is_a_type
        if named is None or named is OUTSIDE:  # it may be a submodule that is gone
            yield unresolved(name, is_ours=False), False
        elif named.kind == "module":
            yield named.path, True

    def _once(self, question: Hashable, fallback: Answer, work: Callable[[], Answer]) -> Answer:
        """Work out an answer one time only. A question that leads back to itself gets the fallback."""
        known = self._known.get(question)
        if known is None:
            if self._depth > DEEPEST_LOOKUP:
                return fallback
            outer, self._needs = self._needs, set()
            self._known[question] = (fallback, self._needs)
            self._depth += 1
            known = self._known[question] = (work(), self._needs)
            self._depth -= 1
            self._needs = outer
        self._needs |= known[1]
        return cast(Answer, known[0])

    def _imports_of(self, path: str) -> Imports:
        return self._imports[self._family_of(path)]

    def _definition(self, thing: Thing) -> Definition:
        found = self._catalogue.interface(thing.path).definitions.get(thing.key)
        return found or Definition(thing.key, "namespace", 0, 0)

    def _follow(self, path: str, chain: str) -> Found:
        head, *steps = chain.split("\t")
        thing: Thing | None = None
        guess = False
        if head[0] == "#":
            thing = Thing("definition", path, head[1:])
        elif head[0] == "@":
            thing = self._module(path, head[1:])
        elif head[0] == "=":
            thing, guess = self._once((path, head), _UNKNOWN, lambda: self._unbound(path, head[1:]))
        elif head == "!":
            thing = OUTSIDE
        elif steps:
            steps.insert(0, head)
        for step in steps:
            if thing is OUTSIDE:
                break
            thing, guessed = self._step(path, thing, step)
            guess = guess or guessed
        return thing, guess

    def _module(self, path: str, specifier: str) -> Thing:
        family, imports = self._family_of(path), self._imports_of(path)

        def work() -> Thing:
            found = imports.find(path, specifier, self._needs)
            return found._replace(key=family) if found.kind in ("package", "folder", "lost") else found

        where = path if imports.depends_on_file else path.rpartition("/")[0]
        return self._once((family, where, "@", specifier), OUTSIDE, work)

    def _step(self, path: str, thing: Thing | None, step: str) -> Found:
        if step[:1] == "?":
            return (thing, False) if self._held(thing)[0] else self._hinted(path, step[1:], thing)
        if step in (FORWARDS, MAY_FORWARD):
            return self._function_behind(thing, is_sure=step == FORWARDS)
        if step in self._families[self._family_of(path)].call_methods:
            behind = self._function_behind(thing)[0]
            if behind and self._definition(behind).kind in FUNCTIONS:
                return thing, False
        if thing is None:
            return _UNKNOWN if step in ("()", "{}", "^") else self._guess_member(path, step)
        if step == "{}":
            return Thing("instance", thing.path, thing.key), False
        found = self._once((thing, step), _UNKNOWN, lambda: self._known_step(thing, step))
        return self._step(path, None, step) if found[0] is None else found

    def _forwarded(self, thing: Thing) -> Found:
        """The function that a variable renames or wraps."""
        definition = self._definition(thing)
        if definition.kind not in _HOLDERS:
            return _UNKNOWN

        def work() -> Found:
            self._needs.add(short_name(thing.key))
            chain = definition.forwards
            found = self._follow(thing.path, chain) if chain else _UNKNOWN
            return found if found[0] is not OUTSIDE else _UNKNOWN

        return self._once((thing, FORWARDS), _UNKNOWN, work)

    def _function_behind(self, thing: Thing | None, *, is_sure: bool = True) -> Found:
        if thing is None or thing.kind != "definition":
            return _UNKNOWN
        if self._definition(thing).kind in _CALLABLE:
            return thing, not is_sure
        behind, guess = self._forwarded(thing)
        return behind, guess or not is_sure

    def _known_step(self, thing: Thing, step: str) -> Found:
        held, guess = self._held(thing)
        if held is None or held is OUTSIDE:
            return held, guess
        if step == "()":
            found = self._result(held)
        elif step == "^":
            found = next(iter(self._bases(held)), OUTSIDE), False
        else:
            found = self._member(held, step)
        return found[0], guess or found[1]

    def _value(self, thing: Thing) -> Found:
        """What a variable holds, or a function returns."""

        def work() -> Found:
            self._needs.add(short_name(thing.key))
            chain = self._definition(thing).value
            found, guess = self._follow(thing.path, chain) if chain else _UNKNOWN
            held, guessed = self._held(found)
            return held, guess or guessed

        return self._once((thing, "value"), _UNKNOWN, work)

    def _held(self, thing: Thing | None) -> Found:
        if thing is not None and thing.kind == "definition" and self._definition(thing).kind in _HOLDERS:
            return self._value(thing)
        return thing, False

    def _result(self, thing: Thing) -> Found:
        if thing.kind == "module":  # CommonJS: the module is the function
            default = self._exported(thing, "default")[0]
            return self._step(thing.path, default, "()") if default else _UNKNOWN
        if thing.kind != "definition":
            return _UNKNOWN
        definition = self._definition(thing)
        self._needs.add(short_name(thing.key))
        if definition.kind in TYPES and not definition.value:
            return Thing("instance", thing.path, thing.key), False
        return self._value(thing)

    def _bases(self, thing: Thing) -> list[Thing]:
        def work() -> list[Thing]:
            self._needs.add(short_name(thing.key))
            found = (self._held(self._follow(thing.path, base)[0])[0] for base in self._definition(thing).bases)
            return [base for base in found if base is not None and base.kind == "definition"]

        return self._once((thing.path, thing.key, "bases"), [], work)

    def _member(self, thing: Thing, name: str) -> Found:
        self._needs.add(name)
        if thing.kind == "lost":
            return self._guess_global(name, thing.key)
        if thing.kind == "package":
            return self._in_package(thing.key, thing.path, name) or OUTSIDE, False
        if thing.kind in ("module", "folder"):
            found = self._exported(thing, name)
            return found if found[0] else (self._submodule(thing, name) or OUTSIDE, False)
        if member := self._own_member(thing, name):
            return member, False
        definition = self._definition(thing)
        # A mapped or conditional type, or an object that was spread together, has members that we cannot see.
        return _UNKNOWN if thing.kind == "instance" and definition.kind not in ("class", "enum") else (OUTSIDE, False)

    def _own_member(self, thing: Thing, name: str) -> Thing | None:
        def work() -> Thing | None:
            self._needs.add(name)
            interface, key = self._catalogue.interface(thing.path), f"{thing.key}.{name}"
            if key in interface.definitions:
                return Thing("definition", thing.path, key)
            if key in interface.names:
                return self._follow(thing.path, interface.names[key])[0]
            if self._imports_of(thing.path).has_methods_apart:
                apart = [one.path for one in self._named(name, self._family_of(thing.path)) if one.key == key]
                apart = [path for path in apart if self._catalogue.interface(path).package == interface.package]
                if apart:
                    return Thing("definition", nearest(apart, thing.path), key)
            return next(filter(None, (self._own_member(base, name) for base in self._bases(thing))), None)

        return self._once((thing.path, thing.key, ".", name), None, work)

    def _exported(self, module: Thing, name: str) -> Found:
        def work() -> Found:
            self._needs.add(name)
            interface = self._catalogue.interface(module.path)
            if name in interface.names:
                found = self._follow(module.path, interface.names[name])
                return found if found[0] is not OUTSIDE else (self._submodule(module, name) or OUTSIDE, False)
            if name == "default" and self._imports_of(module.path).has_exports:
                return module, False
            return self._through_stars(module.path, name)

        return self._once((module, "export", name), _UNKNOWN, work) if module.kind == "module" else _UNKNOWN

    def _through_stars(self, path: str, name: str) -> Found:
        self._needs.add(f"*{path}")
        for star in self._catalogue.interface(path).stars:
            source = self._follow(path, star)[0]
            if source is not None and source is not OUTSIDE:
                found = self._once((source, name), _UNKNOWN, lambda: self._known_step(source, name))  # noqa: B023
                if found[0] is not None and found[0] is not OUTSIDE:
                    return found
        return _UNKNOWN

    def _submodule(self, package: Thing, name: str) -> Thing | None:
        family = package.key or self._family_of(package.path)
        found = self._imports[family].submodule(package, name, self._needs)
        return found._replace(key=family) if found and found.kind == "folder" else found

    def _named(self, name: str, family: str) -> list[Named]:
        self._needs.add(name)

        def work() -> list[Named]:
            return [one for one in self._catalogue.named(name) if self._family_of(one.path) == family]

        return self._once((family, "named", name), [], work)

    def _in_package(self, family: str, package: str, name: str) -> Thing | None:
        found = next((one for one in self._named(name, family) if one.key == name and one.package == package), None)
        return Thing("definition", found.path, name) if found else None

    def _unbound(self, path: str, head: str) -> Found:
        name, _, enclosing = head.partition(" ")
        family, imports = self._family_of(path), self._imports_of(path)
        while enclosing:
            if member := self._own_member(Thing("definition", path, enclosing), name):
                return member, False
            enclosing = enclosing.rpartition(".")[0]
        package = self._catalogue.interface(path).package
        if imports.unbound == "package" and (near := self._in_package(family, package, name)):
            return near, False
        if not imports.has_exports and (starred := self._through_stars(path, name))[0]:
            return starred
        if imports.unbound == "module":
            return self._module(path, name), False
        if imports.unbound == "anywhere":
            found = [one for one in self._named(name, family) if one.role != "test" or one.path == path]
            is_clear = len(found) == 1 and (found[0].key == name or name.lower() not in METHOD_NAMES)
            return (Thing("definition", found[0].path, found[0].key), True) if is_clear else _UNKNOWN
        return self._guess_global(name, family) if imports.unbound == "global" else (OUTSIDE, False)

    def _overload(self, thing: Thing, arguments: int) -> tuple[Thing, bool]:
        """The method that takes so many arguments, and whether several do."""
        definitions = self._catalogue.interface(thing.path).definitions
        keys = [thing.key]
        while (key := f"{thing.key}~{len(keys) + 1}") in definitions:
            keys.append(key)
        fitting = [key for key in keys if key in definitions and definitions[key].parameters == arguments] or keys
        return thing._replace(key=fitting[0]), len(fitting) > 1

    def _guess_global(self, name: str, family: str) -> Found:
        """The one top-level definition of a name that no import explains."""
        if name in GLOBAL_NAMES:
            return OUTSIDE, False
        found = [one for one in self._named(name, family) if one.key == name and one.role != "test"]
        return (Thing("definition", found[0].path, name), True) if len(found) == 1 else (OUTSIDE, False)

    def _guess_member(self, path: str, name: str) -> Found:
        """The one method of that name, for an object of unknown type."""

        def work() -> Found:
            found = [
                one for one in self._named(name, self._family_of(path)) if one.kind in ("method", "field", "property")
            ]
            found = [one for one in found if one.role != "test" or one.path == path]
            found = [one for one in found if one.path == path] or found
            return (Thing("definition", found[0].path, found[0].key), True) if len(found) == 1 else _UNKNOWN

        return _UNKNOWN if name.lower() in METHOD_NAMES else self._once((path, "guess", name), _UNKNOWN, work)

    def _hinted(self, path: str, variable: str, otherwise: Thing | None) -> Found:
        """An instance of the type that the project gives to variables of this name, or that the name spells."""
        family = self._family_of(path)

        def candidates() -> list[tuple[str, str]]:
            self._needs.add(f"?{variable}")
            hints = [hint for hint in self._catalogue.hints(variable) if self._family_of(hint[0]) == family]
            types = [chain.removesuffix(CALL).rpartition("\t")[2].lstrip("#=") for _, chain in hints]
            winner, votes = next(iter(Counter(sorted(types)).most_common(1)), ("", 0))
            if votes >= HINT_FILES and votes >= HINT_SHARE * len(types):
                return sorted(hint for hint, named in zip(hints, types, strict=True) if named == winner)
            spelt = "".join(part[:1].upper() + part[1:] for part in variable.split("_"))
            classes = [one for one in self._named(spelt, family) if one.kind == "class" and one.role != "test"]
            return sorted((one.path, f"#{one.key}{CALL}") for one in classes if spelt not in GLOBAL_NAMES)

        none: list[tuple[str, str]] = []
        hints = self._once((family, "?", variable), none, candidates) if variable else none
        if not hints:
            return otherwise, False
        at = bisect_left(hints, (path, ""))
        neighbours = dict(hints[max(at - 1, 0) : at + 1])
        file = nearest(list(neighbours), path)
        chain = neighbours[file]
        return self._once((file, "hint", chain), None, lambda: self._held(self._follow(file, chain)[0])[0]), True
