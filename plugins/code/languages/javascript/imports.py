"""Finds the file that a JavaScript or TypeScript import names, as Node, TypeScript and the bundlers would."""

import fnmatch
import json
import os
import re
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

from vagus.plugins.code.languages.javascript import specifiers
from vagus.plugins.code.languages.javascript.bundlers import CONFIGURATIONS, Resolution, read_resolution
from vagus.plugins.code.languages.javascript.static_library import ROOT
from vagus.plugins.code.languages.javascript.static_values import Script
from vagus.plugins.code.shared.imports import LOST, OUTSIDE, Imports, Thing, folders_upward, join, nearest
from vagus.plugins.code.shared.syntax import TooDeep, parse
from vagus.plugins.toolkit.source.files import read_source

#: In the order in which TypeScript tries them.
_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".d.ts", ".vue")
#: What SvelteKit, Vite and Nuxt projects mean by these, in configuration that is code or is generated.
_USUAL_ALIASES = [("$lib", ["src/lib"]), ("$lib/*", ["src/lib/*"]), ("@/*", ["src/*", "*"]), ("~/*", ["src/*", "*"])]
#: A configuration in such a folder is for the folder above.
_TOOL_FOLDERS = ("build", "config", "configs", ".config", "scripts", "tools", "webpack", "internals")
_DEPENDENCIES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_LOCK_FILES = ("package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock")
#: At the start of a line: npm's ``"node_modules/a/node_modules/name"``, and the others' ``name@1.0`` or ``"name":``.
_LOCKED_PACKAGE = re.compile(
    r"""^ {0,4}["']?(?:\S*node_modules/|/)?((?:@[\w.-]+/)?[\w.-]+)(?:@|": [{\[])""", re.MULTILINE
)
#: An alias may lead to another.
MOST_REWRITES = 3
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_OUTPUT_FOLDER = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|types)/)?")
_STRING = r'("(?:[^"\\\n]|\\.)*"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")

#: (pattern, what it may stand for)
Aliases = list[tuple[str, list[str]]]


class NodeImports(Imports):
    """Configuration is read once, and only from among the project's files."""

    configuration = ("tsconfig*.json", "jsconfig*.json", *CONFIGURATIONS)
    unbound = "global"
    has_exports = True

    def __init__(self, root: Path, paths: set[str], code: set[str]) -> None:
        super().__init__(root, paths, code)
        self._documents: dict[str, dict[str, Any]] = {}
        self._typescript_config = cache(self._find_typescript_config)
        self._typescript_aliases = cache(self._read_typescript_aliases)
        self._resolution = cache(self._read_resolution)
        self._is_installed = cache(self._look_for_package)

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        is_a_library = False
        for candidate in self._candidates(origin, specifier.partition("?")[0], MOST_REWRITES):
            needs.add("/" + candidate.rpartition("/")[2].partition(".")[0])
            if found := self._file(candidate):
                return Thing("module", found)
            is_a_library = is_a_library or "node_modules" in candidate.split("/")
        return OUTSIDE if is_a_library else LOST

    def is_source(self, origin: str, specifier: str) -> bool:
        places = self._candidates(origin, specifier, MOST_REWRITES)
        assets = (path for place in places for path in (place, f"{place}.json") if path in self.paths)
        return specifiers.is_source(specifier) and not any(assets)

    def _candidates(self, origin: str, specifier: str, rewrites: int) -> Iterator[str]:
        """Where the import may point, best first, with the ending still open. A library's is in node_modules."""
        if specifier.startswith("."):
            yield join(origin.rpartition("/")[0], specifier)
            return
        yield from self._configured(origin, specifier, rewrites)
        package = self._package_around(origin)
        if specifier.startswith("#"):
            imports = self._document(join(package, "package.json")).get("imports")
            yield from self._through(package, imports, specifier)
            targets = _expand([(pattern, _strings(to)) for pattern, to in _table(imports).items()], specifier)
            yield from (join("node_modules", target) for target in targets if self._is_library(origin, target))
        elif specifier.startswith("/"):  # a dev server's root
            yield join(package, specifier[1:])
        else:
            yield from self._in_workspace(origin, specifier)
            yield from (join(package, path) for path in _expand(_USUAL_ALIASES, specifier))
        if self._is_library(origin, specifier):
            yield "node_modules/" + specifier

    def _configured(self, origin: str, specifier: str, rewrites: int) -> Iterator[str]:
        """By the nearest configuration first. An alias that fits hides those further up."""
        is_aliased = is_typed = False
        for folder in folders_upward(origin):
            if not is_typed and self._typescript_config(folder):
                is_typed = True
                yield from _expand(self._typescript_aliases(folder), specifier)
            if is_aliased or folder not in self._configurations:
                continue
            resolution = self._resolution(folder)
            for alias in resolution.aliases:
                targets = alias.rewrite(specifier)
                if targets is not None and not (alias.is_for_tests and self._is_library(origin, specifier)):
                    is_aliased = True
                    for target in targets:
                        yield from self._aliased(origin, resolution, target, rewrites)
            homes = [*resolution.roots, "."] if specifier.startswith("/") else resolution.modules
            yield from (join(resolution.in_project(home), specifier.lstrip("/")) for home in homes)

    def _aliased(self, origin: str, resolution: Resolution, target: str, rewrites: int) -> Iterator[str]:
        """Some tools take a relative target from their own folder, and others as if the importer had written it."""
        is_absolute = target.startswith(ROOT)
        if is_absolute or not (target.startswith("/") or self._is_library(origin, target)):
            yield resolution.in_project(target)
        if rewrites and not is_absolute:
            yield from self._candidates(origin, target, rewrites - 1)

    def _is_library(self, origin: str, specifier: str) -> bool:
        if specifiers.is_provided(specifier):
            return True
        name = specifiers.package_of(specifier)
        if specifiers.cannot_be_a_package(specifier) or name in self._packages:
            return False
        return (
            name in self._dependencies or self._is_installed(self._package_around(origin), name) or name in self._locked
        )

    def _look_for_package(self, folder: str, name: str) -> bool:
        start = self.root / folder
        return any(os.path.isdir(above / "node_modules" / name) for above in (start, *start.parents))

    def _package_around(self, path: str) -> str:
        return next((up for up in folders_upward(path) if join(up, "package.json") in self.paths), "")

    @cached_property
    def _configurations(self) -> dict[str, list[str]]:
        """The tools' files, by the folder that they are for."""
        is_named_so = re.compile("|".join(map(fnmatch.translate, CONFIGURATIONS))).match
        found: dict[str, list[str]] = {}
        for path in sorted(path for path in self.paths if is_named_so(path.rpartition("/")[2])):
            package = self._package_around(path)
            homes = (up for up in folders_upward(path) if up == package or up.rpartition("/")[2] not in _TOOL_FOLDERS)
            found.setdefault(next(homes), []).append(path)
        return found

    def _read_resolution(self, folder: str) -> Resolution:
        paths = self._configurations[folder]
        is_beside_them = any(path.rpartition("/")[0] == folder for path in paths)
        cwd = folder if is_beside_them else self._package_around(paths[0])
        read = cache(self._read_script)  # only for now, since syntax trees are large
        return read_resolution(cwd, list(filter(None, map(read, paths))), partial(self._imported_script, read))

    def _imported_script(self, read: Callable[[str], Script | None], origin: str, specifier: str) -> Script | None:
        is_relative = specifier.startswith(".")
        places = [join(origin, "..", specifier)] if is_relative else self._in_workspace(origin, specifier)
        for place in places:
            if path := place if place.endswith(".json") and place in self.paths else self._file(place):
                self.consulted.add(path)
                return read(path)
            if is_relative:  # it may yet be written
                self.consulted.update(_COMPILED.sub("", place) + ending for ending in _ENDINGS)
        return None

    def _read_script(self, path: str) -> Script | None:
        from vagus.plugins.code.languages.javascript import JAVASCRIPT, TYPESCRIPT  # which are made with this class

        text = read_source(self.root / path) or ""
        if path.endswith((".json", ".babelrc")):
            text = f"module.exports = {text}"
        try:
            return Script(path, parse(TYPESCRIPT if path.endswith("ts") else JAVASCRIPT, text))
        except TooDeep:
            return None

    def _file(self, candidate: str) -> str | None:
        """The source file that a candidate stands for."""
        if candidate in self.code and not candidate.endswith(".d.ts"):
            return candidate
        bases = [_COMPILED.sub("", candidate), join(candidate, "index")]
        main = self._document(join(candidate, "package.json")).get("main")
        if isinstance(main, str):
            bases.insert(1, _COMPILED.sub("", join(candidate, main)))
        return next((base + end for base in bases for end in _ENDINGS if base + end in self.paths), None)

    def _document(self, path: str) -> dict[str, Any]:
        """A JSON file, comments and trailing commas allowed. One that cannot be read says nothing."""
        if path not in self.paths:
            return {}
        if path not in self._documents:
            text = _LAST_COMMA.sub(r"\1", _COMMENT.sub(r"\1", read_source(self.root / path) or ""))
            try:
                self._documents[path] = _table(json.loads(text))
            except (ValueError, RecursionError):
                self._documents[path] = {}
        return self._documents[path]

    def _find_typescript_config(self, folder: str) -> str | None:
        named = (join(folder, name) for name in ("tsconfig.json", "jsconfig.json", "tsconfig.base.json"))
        return next((path for path in named if path in self.paths), None)

    def _read_typescript_aliases(self, folder: str) -> Aliases:
        if not (config := self._typescript_config(folder)):
            return []
        references = self._document(config).get("references")
        others = [_table(one).get("path") for one in references] if isinstance(references, list) else []
        configs = [config, *(join(folder, other) for other in others if isinstance(other, str))]
        return [alias for one in configs for alias in self._aliases_of(one)]

    def _aliases_of(self, config: str) -> Aliases:
        options = self._options(config, set())
        paths, home = options.get("paths", (None, ""))
        base, base_home = options.get("baseUrl", (None, ""))
        home = join(base_home, base) if isinstance(base, str) else home
        aliases = [(name, [join(home, one) for one in _strings(to)]) for name, to in _table(paths).items()]
        aliases.sort(key=lambda alias: ("*" in alias[0], -alias[0].find("*")))
        return [*aliases, ("*", [join(home, "*")])] if isinstance(base, str) else aliases

    def _options(self, config: str, seen: set[str]) -> dict[str, tuple[Any, str]]:
        """Each compiler option, with the folder of the file that sets it."""
        if config in seen or len(seen) > 20:
            return {}
        seen.add(config)
        folder, document = config.rpartition("/")[0], self._document(config)
        options: dict[str, tuple[Any, str]] = {}
        for parent in _strings(document.get("extends")):
            for path in [join(folder, parent)] if parent.startswith(".") else self._in_workspace(config, parent):
                options |= self._options(path if path in self.paths else f"{path}.json", seen)
        return options | {name: (value, folder) for name, value in _table(document.get("compilerOptions")).items()}

    @cached_property
    def _packages(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.paths:
            if path.rpartition("/")[2] == "package.json" and isinstance(name := self._document(path).get("name"), str):
                found.setdefault(name, []).append(path)
        return found

    @cached_property
    def _dependencies(self) -> set[str]:
        """Of every package, since a workspace's packages are installed side by side."""
        manifests = [self._document(path) for path in self.paths if path.rpartition("/")[2] == "package.json"]
        names = {name for manifest in manifests for kind in _DEPENDENCIES for name in _table(manifest.get(kind))}
        typed = (name.removeprefix("@types/") for name in names if name.startswith("@types/"))
        return names | {"@" + name.replace("__", "/") if "__" in name else name for name in typed}

    @cached_property
    def _locked(self) -> set[str]:
        """Code often imports a dependency's dependency, which only a lock file names."""
        locks = (read_source(self.root / path) or "" for path in self.paths if path.rpartition("/")[2] in _LOCK_FILES)
        return {name for text in locks for name in _LOCKED_PACKAGE.findall(text)}

    def _in_workspace(self, origin: str, specifier: str) -> Iterator[str]:
        name = specifiers.package_of(specifier)
        if not (manifests := self._packages.get(name)):
            return
        manifest, inner = nearest(manifests, origin), specifier[len(name) + 1 :]
        folder, document = manifest.rpartition("/")[0], self._document(manifest)
        exports = document.get("exports")
        if not any(name.startswith(".") for name in _table(exports)):
            exports = {".": [exports, *map(document.get, ("source", "module", "main", "types"))]}
        yield from self._through(folder, exports, f"./{inner}" if inner else ".")
        yield from (join(folder, inner), join(folder, "src", inner))

    def _through(self, folder: str, table: Any, name: str) -> Iterator[str]:
        """Follow ``exports`` or ``imports``. They name what is built, so try the source that it is built from."""
        for target in _expand([(pattern, _strings(to)) for pattern, to in _table(table).items()], name):
            yield from (join(folder, target), join(folder, _OUTPUT_FOLDER.sub("src/", target)))


def _expand(aliases: Aliases, specifier: str) -> Iterator[str]:
    for pattern, targets in aliases:
        before, star, after = pattern.partition("*")
        if specifier == pattern or (star and specifier.startswith(before) and specifier.endswith(after)):
            middle = specifier[len(before) : len(specifier) - len(after)]
            yield from (target.replace("*", middle) for target in targets)


def _table(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _strings(value: Any) -> list[str]:
    """Every string in a value, however it is nested."""
    if isinstance(value, dict | list):
        return [one for part in (value.values() if isinstance(value, dict) else value) for one in _strings(part)]
    return [value] if isinstance(value, str) else []
