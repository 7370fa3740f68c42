"""Follows chains through imports, re-exports, classes and annotated types to the definition that they name.

While it does, it notes every name that it looked up: the file's **needs**. When another file changes what one of those
names means, this file is linked again, and otherwise it is not.
"""

import functools
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from vagus.bus.topics.syntax import Definition, Site
from vagus.plugins.code.code_index.edges.common_names import GLOBAL_NAMES, METHOD_NAMES
from vagus.plugins.code.code_index.edges.inheritance import Inheritance
from vagus.plugins.code.code_index.edges.lookups import (
    NONE_LOST,
    NOT_FOUND,
    Catalogue,
    Found,
    LostName,
    Memo,
    Named,
    definition_of,
)
from vagus.plugins.code.code_index.edges.members import Members
from vagus.plugins.code.code_index.edges.modules import stem, unresolved
from vagus.plugins.code.shared.chains import CALL, FORWARDS, FUNCTIONS, MAY_FORWARD, SUPER, TYPES, short_name
from vagus.plugins.code.shared.imports import OUTSIDE, Imports, Thing, nearest
from vagus.plugins.code.shared.languages import Languages

#: A variable's name hints at a type if this many files, and this share of those that say, give it that type.
HINT_FILES = 2
HINT_SHARE = 0.6
_HOLDERS = frozenset({"variable", "field", "property"})
_CALLABLE = FUNCTIONS | {"class", "component"}
#: TypeScript drops an import of nothing but these.
_ERASED = ("interface", "type")


class Edge(NamedTuple):
    """A site, and the definition that it reaches."""

    site: Site
    path: str
    key: str
    guess: bool


class Links(NamedTuple):
    edges: list[Edge]
    needs: set[str]
    #: The sites that have no sure edge, each with a name on its way that comes from an unresolved import.
    lost: list[tuple[Site, LostName]]


class Linker:
    """Links files against one state of the project, and remembers its lookups from file to file."""

    def __init__(self, catalogue: Catalogue, languages: Languages, imports: Mapping[str, Imports]) -> None:
        """``imports`` has one for each family of languages."""
        self._catalogue = catalogue
        self._family_of = functools.cache(languages.family_of)
        self._families = languages.families
        self._imports = imports
        self._memo = Memo()
        self._once = self._memo.once
        self._inheritance = Inheritance(catalogue, self._memo, self._imports_of, self._follow, self._held)
        self._members = Members(
            catalogue,
            self._memo,
            self._inheritance,
            self._imports_of,
            self._follow,
            named=lambda name, path: self._named(name, self._family_of(path)),
        )

    def close(self) -> None:
        """Its parts refer back to it, so all that it remembers would otherwise wait for the cycle collector."""
        del self._inheritance, self._members

    def link(self, path: str, sites: Iterable[Site]) -> Links:
        links = Links([], set(), [])
        self._memo.needs = links.needs
        found: dict[str, tuple[Thing | None, bool, frozenset[LostName]]] = {}
        for site in sites:
            if site.chain not in found:
                self._memo.lost = NONE_LOST
                found[site.chain] = (*self._target(path, site.chain), self._memo.lost)
            thing, guess, lost = found[site.chain]
            if thing is not None:
                links.edges.extend(self._edges(path, site, thing, guess))
            if lost and (guess or thing is None):
                links.lost.extend((site, name) for name in lost)
            if site.arguments >= 0 and site.column >= 0 and site.chain[0] == "#":
                siblings = self._members.in_subclasses(path, site.chain, thing)
                links.edges.extend(Edge(site, sibling.path, sibling.key, True) for sibling in siblings)
        return links

    def _target(self, path: str, chain: str) -> Found:
        """The definition that a site names."""
        thing, guess = self._follow(path, chain)
        if thing is not None and thing.kind == "super":  # a constructor's call of its base's
            thing = next((base for base in self._inheritance.above(thing) if base.kind == "definition"), None)
        elif thing is not None and thing.kind == "lost" and self._imports_of(path).has_exports:
            thing, guess = self._guess_import(thing, "default")
        return (thing, guess) if thing is not None and thing.kind == "definition" else NOT_FOUND

    def _edges(self, path: str, site: Site, thing: Thing, guess: bool) -> Iterator[Edge]:
        if site.arguments < 0:
            if not (guess or self._definition(thing).kind == "field" or thing[1:3] == (path, site.owner)):
                yield Edge(site, thing.path, thing.key, guess)
            return
        if site.column >= 0 and self._imports_of(path).has_overloads:
            thing, ambiguous = self._members.overload(thing, site.arguments)
            guess = guess or ambiguous
        behind, guessed = self._forwarded(thing)
        if behind and behind != thing:
            yield Edge(site, behind.path, behind.key, guess or guessed)
        if not (behind and thing.key == "default"):  # which is no name of anything
            yield Edge(site, thing.path, thing.key, guess)

    def imported(self, path: str) -> tuple[dict[str, bool], set[str]]:
        """The modules that a file imports (see `modules`), whether it always loads each, and the needs of that."""
        self._memo.needs = set()
        interface = self._catalogue.interface(path)
        sees_its_package = self._imports_of(path).unbound == "package"
        modules = {interface.package: True} if sees_its_package else {}
        for chain, is_sure in interface.imports.items():
            for module, is_loaded in self._modules_of(path, chain):
                modules[module] = modules.get(module) or (is_sure and is_loaded)
        return modules, self._memo.needs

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

    def _imports_of(self, path: str) -> Imports:
        return self._imports[self._family_of(path)]

    def _definition(self, thing: Thing) -> Definition:
        return definition_of(self._catalogue, thing)

    def _follow(self, path: str, chain: str) -> Found:
        head, *steps = chain.split("\t")
        thing: Thing | None = None
        guess = False
        if head[0] == "#":
            thing = Thing("definition", path, head[1:])
        elif head[0] == "@":
            thing = self._module(path, head[1:])
        elif head[0] == "=":
            thing, guess = self._once((path, head), NOT_FOUND, lambda: self._unbound(path, head[1:]))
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
            found = imports.find(path, specifier, self._memo.needs)
            return found._replace(key=family) if found.kind in ("package", "folder", "lost") else found

        where = path if imports.depends_on_file else path.rpartition("/")[0]
        module = self._once((family, where, "@", specifier), OUTSIDE, work)
        return module._replace(path=f"{path}\t{specifier}") if module.kind == "lost" else module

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
            return NOT_FOUND if step in ("()", "{}") or step.startswith(SUPER) else self._guess_member(path, step)
        if step == "{}":
            return Thing("instance", thing.path, thing.key), False
        found = self._once((thing, step), NOT_FOUND, lambda: self._known_step(thing, step))
        return self._step(path, None, step) if found[0] is None else found

    def _forwarded(self, thing: Thing) -> Found:
        """The function that a variable renames or wraps."""
        definition = self._definition(thing)
        if definition.kind not in _HOLDERS:
            return NOT_FOUND

        def work() -> Found:
            self._memo.needs.add(short_name(thing.key))
            chain = definition.forwards
            found = self._follow(thing.path, chain) if chain else NOT_FOUND
            return found if found[0] is not OUTSIDE else NOT_FOUND

        return self._once((thing, FORWARDS), NOT_FOUND, work)

    def _function_behind(self, thing: Thing | None, *, is_sure: bool = True) -> Found:
        if thing is None or thing.kind != "definition":
            return NOT_FOUND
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
        elif step.startswith(SUPER):
            found = Thing("super", held.path, held.key, after=step.removeprefix(SUPER)), False
        else:
            found = self._member(held, step)
        return found[0], guess or found[1]

    def _value(self, thing: Thing) -> Found:
        """What a variable holds, or a function returns."""

        def work() -> Found:
            self._memo.needs.add(short_name(thing.key))
            chain = self._definition(thing).value
            found, guess = self._follow(thing.path, chain) if chain else NOT_FOUND
            held, guessed = self._held(found)
            return held, guess or guessed

        return self._once((thing, "value"), NOT_FOUND, work)

    def _held(self, thing: Thing | None) -> Found:
        if thing is not None and thing.kind == "definition" and self._definition(thing).kind in _HOLDERS:
            return self._value(thing)
        return thing, False

    def _result(self, thing: Thing) -> Found:
        if thing.kind == "module":  # CommonJS: the module is the function
            default = self._exported(thing, "default")[0]
            return self._step(thing.path, default, "()") if default else NOT_FOUND
        if thing.kind == "lost" and self._imports[thing.key].has_exports:
            default = self._guess_import(thing, "default")[0]
            return (self._result(default)[0], True) if default else NOT_FOUND
        if thing.kind != "definition":
            return NOT_FOUND
        definition = self._definition(thing)
        self._memo.needs.add(short_name(thing.key))
        if definition.kind in TYPES and not definition.value:
            return Thing("instance", thing.path, thing.key), False
        return self._value(thing)

    def _member(self, thing: Thing, name: str) -> Found:
        self._memo.needs.add(name)
        if thing.kind == "lost":
            return self._guess_import(thing, name)
        if thing.kind == "super":
            return self._members.of_super(thing, name)
        if thing.kind == "package":
            return self._in_package(thing.key, thing.path, name) or OUTSIDE, False
        if thing.kind in ("module", "folder"):
            found = self._exported(thing, name)
            return found if found[0] else (self._submodule(thing, name) or OUTSIDE, False)
        if (found := self._members.find(thing, name))[0]:
            return found
        definition = self._definition(thing)
        # A mapped or conditional type, or an object that was spread together, has members that we cannot see.
        return NOT_FOUND if thing.kind == "instance" and definition.kind not in ("class", "enum") else (OUTSIDE, False)

    def _exported(self, module: Thing, name: str) -> Found:
        def work() -> Found:
            self._memo.needs.add(name)
            interface = self._catalogue.interface(module.path)
            if name in interface.names:
                found = self._follow(module.path, interface.names[name])
                return found if found[0] is not OUTSIDE else (self._submodule(module, name) or OUTSIDE, False)
            if name == "default" and self._imports_of(module.path).has_exports:
                return module, False
            return self._through_stars(module.path, name)

        return self._once((module, "export", name), NOT_FOUND, work) if module.kind == "module" else NOT_FOUND

    def _through_stars(self, path: str, name: str) -> Found:
        self._memo.needs.add(f"*{path}")
        for star in self._catalogue.interface(path).stars:
            source = self._follow(path, star)[0]
            if source is not None and source is not OUTSIDE:
                found = self._once((source, name), NOT_FOUND, lambda: self._known_step(source, name))  # noqa: B023
                if found[0] is not None and found[0] is not OUTSIDE:
                    return found
        return NOT_FOUND

    def _submodule(self, package: Thing, name: str) -> Thing | None:
        family = package.key or self._family_of(package.path)
        found = self._imports[family].submodule(package, name, self._memo.needs)
        return found._replace(key=family) if found and found.kind == "folder" else found

    def _named(self, name: str, family: str) -> list[Named]:
        self._memo.needs.add(name)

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
            if (member := self._members.find(Thing("definition", path, enclosing), name))[0]:
                return member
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
            return (Thing("definition", found[0].path, found[0].key), True) if is_clear else NOT_FOUND
        return self._guess_global(name, family) if imports.unbound == "global" else (OUTSIDE, False)

    def _guess_import(self, module: Thing, name: str) -> Found:
        """What a name from a lost module may be. A default export is taken to be named as its file."""
        path, _, specifier = module.path.partition("\t")
        if self._imports[module.key].is_source(path, specifier):
            self._memo.lost |= {LostName(path, specifier, name)}
        elif name == "default":
            return OUTSIDE, False
        return self._guess_global(stem(specifier) if name == "default" else name, module.key)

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
            return (Thing("definition", found[0].path, found[0].key), True) if len(found) == 1 else NOT_FOUND

        return NOT_FOUND if name.lower() in METHOD_NAMES else self._once((path, "guess", name), NOT_FOUND, work)

    def _hinted(self, path: str, variable: str, otherwise: Thing | None) -> Found:
        """An instance of the type that the project gives to variables of this name, or that the name spells."""
        family = self._family_of(path)

        def candidates() -> list[tuple[str, str]]:
            self._memo.needs.add(f"?{variable}")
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
