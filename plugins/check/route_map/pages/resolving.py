"""The files that a reference means, with the aliases that the project's settings give. No setting is run."""

import fnmatch
import functools
import json
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from vagus.plugins.check.route_map.pages.bundler_aliases import aliases_in
from vagus.plugins.check.route_map.pages.references import Reference
from vagus.plugins.check.route_map.pages.sources import STYLES, Sources
from vagus.plugins.check.route_map.reach.modules import upwards
from vagus.plugins.check.shared.syntax import JAVASCRIPT

#: An edit to one of these may change what any reference means.
SETTINGS = re.compile(
    r"(?:^|/)(?:[jt]sconfig[\w.-]*\.json|package\.json|(?:vite|webpack|svelte|nuxt|vue|craco|rspack)\.[\w.]*[jt]s)$"
)

_ENDINGS = ("", *(f"{stem}{suffix}" for stem in ("", "/index") for suffix in (*JAVASCRIPT, ".json", *STYLES)))
_USUAL_ALIASES = [("$lib", "src/lib"), *((sign, folder) for sign in "@~" for folder in ("src", "app", "")), ("~~", "")]
_JSON_EXTRAS = re.compile(r'("(?:[^"\\\n]|\\.)*")|//[^\n]*|/\*.*?\*/|,(?=\s*[}\]])', re.S)


class Resolver:
    """For one set of files and settings."""

    def __init__(self, sources: Sources) -> None:
        self._sources = sources
        self._by_name: dict[str, list[str]] = defaultdict(list)
        self._settings: dict[str, list[str]] = defaultdict(list)
        for path in sources.files:
            folder, _, name = path.rpartition("/")
            self._by_name[name].append(path)
            if SETTINGS.search(name):
                self._settings[folder].append(path)
        self._find = functools.cache(self._search)
        self._aliases_in = functools.cache(self._read_aliases)

    def files_meant(self, reference: Reference, user: str) -> list[str]:
        specifier = reference.specifier.partition("?")[0]
        return self._find(specifier, posixpath.dirname(user), reference.how == "names" or user.endswith(STYLES))

    def _search(self, specifier: str, folder: str, is_loose: bool) -> list[str]:
        places = [posixpath.normpath(place) for place in self._places(specifier, folder, is_loose=is_loose)]
        if "*" in specifier:
            return self._matching(specifier, places)
        for place in places:
            # TypeScript imports a file by the name that it will have once compiled, and Sass leaves out a partial's _.
            for stem in (place, re.sub(r"\.[cm]?jsx?$", "", place), re.sub(r"([^/]+)$", r"_\1", place)):
                if found := next((stem + end for end in _ENDINGS if stem + end in self._sources.files), None):
                    return [found]
        return self._ending_in(specifier, folder) if is_loose or specifier.startswith("/") else []

    def _places(self, specifier: str, folder: str, *, is_loose: bool) -> Iterator[str]:
        if specifier.startswith(".") or (is_loose and not specifier.startswith("/")):
            yield posixpath.join(folder, specifier)
        if specifier.startswith("/"):
            yield from (posixpath.join(above, specifier[1:]) for above in upwards(folder))
        elif not specifier.startswith("."):
            for alias, target in (pair for above in upwards(folder) for pair in self._aliases_in(above)):
                if not alias or specifier == alias or specifier.startswith(f"{alias}/"):
                    yield posixpath.join(target, specifier.removeprefix(alias).lstrip("/"))

    def _matching(self, specifier: str, places: list[str]) -> list[str]:
        """Of a glob, or of a string with holes. It must name a folder or part of a name, or it would fit any file."""
        tail = specifier.lstrip("*./")
        ending = [f"*/{tail}"] if "/" in tail and not specifier.startswith(".") else []
        is_vague = not specifier.startswith(".") and "/" not in tail
        for pattern in [] if is_vague else [*places, *ending]:
            if found := fnmatch.filter(self._sources.files, pattern.replace("**/", "*").replace("[", "[[]")):
                return found
        return []

    def _ending_in(self, specifier: str, folder: str) -> list[str]:
        """A folder may be served at any prefix, so the files that share the longest end are meant, the nearest."""
        wanted = specifier.split("/")[::-1]
        ranked = []
        for path in self._by_name.get(wanted[0], ()):
            shared = len(posixpath.commonprefix([wanted, path.split("/")[::-1]]))
            ranked.append(((shared, len(posixpath.commonprefix([path, folder]))), path))
        is_elsewhere = specifier.startswith("//") or "node_modules" in wanted
        return [] if is_elsewhere else [path for rank, path in ranked if rank == max(ranked)[0]]

    def _read_aliases(self, folder: str) -> list[tuple[str, str]]:
        """Each with the place that it stands for. An empty one fits every import."""
        aliases: list[tuple[str, str]] = []
        for path in self._settings.get(folder, ()):
            if path.endswith("package.json"):
                aliases += _table_of_aliases(self._json(path).get("imports"), folder)
            elif path.endswith(".json"):
                aliases += self._of_typescript(path)
            else:
                aliases += aliases_in(self._sources[path].text, folder)
        aliases.sort(key=lambda pair: -len(pair[0]))
        if folder in self._settings or not folder:
            aliases += [(alias, posixpath.join(folder, target)) for alias, target in _USUAL_ALIASES]
        return aliases if folder else [*aliases, *self._of_the_workspace()]

    def _of_typescript(self, path: str, depth: int = 0) -> list[tuple[str, str]]:
        folder, settings = posixpath.dirname(path), self._json(path)
        options = settings.get("compilerOptions")
        options = options if isinstance(options, dict) else {}
        base = posixpath.join(folder, str(options.get("baseUrl", "")))
        aliases = _table_of_aliases(options.get("paths"), base) + ([("", base)] if "baseUrl" in options else [])
        if isinstance(parent := settings.get("extends"), str) and depth < 5:
            above = posixpath.normpath(posixpath.join(folder, parent.removesuffix(".json") + ".json"))
            aliases += self._of_typescript(above, depth + 1)
        return aliases

    def _of_the_workspace(self) -> Iterator[tuple[str, str]]:
        for path in self._by_name.get("package.json", ()):
            folder, manifest = posixpath.dirname(path), self._json(path)
            if folder and isinstance(name := manifest.get("name"), str):
                exported = _table_of_aliases(manifest.get("exports"), folder)
                yield from ((name + alias[1:], target) for alias, target in exported if alias.startswith("."))
                yield from ((name, f"{folder}/src"), (name, folder))

    def _json(self, path: str) -> dict[str, Any]:
        try:
            found = json.loads(_JSON_EXTRAS.sub(r"\1", _JSON_EXTRAS.sub(r"\1", self._sources[path].text)))
        except (ValueError, RecursionError):
            return {}
        return found if isinstance(found, dict) else {}


def _table_of_aliases(table: object, folder: str) -> list[tuple[str, str]]:
    aliases = []
    for alias, targets in table.items() if isinstance(table, dict) else ():
        for target in targets if isinstance(targets, list) else [targets]:
            if isinstance(target, str):
                aliases.append((alias.rstrip("/*"), posixpath.join(folder, target.partition("*")[0])))
    return aliases
