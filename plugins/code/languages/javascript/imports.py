"""Finds the file that a JavaScript or TypeScript import names, as Node and TypeScript would."""

import json
import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path
from typing import Any

from vagus.plugins.code.shared.imports import LOST, OUTSIDE, Imports, Thing, folders_upward, join, nearest
from vagus.plugins.toolkit.formats.bundler_aliases import aliases_in
from vagus.plugins.toolkit.source.files import read_source

#: No published package has such a name, so it is the project's own code behind a bundler's alias.
_ALIAS = re.compile(r"[.~#$/]|@/")
#: In the order in which TypeScript tries them.
_ENDINGS = (".ts", ".tsx", ".js", ".jsx", ".mts", ".cts", ".mjs", ".cjs", ".d.ts", ".vue")
#: What SvelteKit, Vite and Nuxt projects mean by these, in configuration that is code or is generated.
_USUAL_ALIASES = [("$lib", ["src/lib"]), ("$lib/*", ["src/lib/*"]), ("@/*", ["src/*", "*"]), ("~/*", ["src/*", "*"])]
_VITE_SETTINGS = [f"{tool}.config.{end}" for tool in ("vitest", "vite") for end in ("ts", "js", "mts", "mjs")]
_COMPILED = re.compile(r"(?:\.d)?\.[cm]?[jt]sx?$")
_OUTPUT_FOLDER = re.compile(r"^(?:\./)?(?:dist|build|lib|out)/(?:(?:esm|cjs|types)/)?")
_STRING = r'("(?:[^"\\\n]|\\.)*"?)'
_COMMENT = re.compile(_STRING + r"|//[^\n]*|/\*.*?(?:\*/|\Z)", re.DOTALL)
_LAST_COMMA = re.compile(_STRING + r"|,(?=\s*[}\]])")

#: (pattern, what it may stand for)
Aliases = list[tuple[str, list[str]]]


class NodeImports(Imports):
    """Configuration is read once, and only from among the project's files."""

    configuration = ("tsconfig*.json", "jsconfig*.json", "package.json", *_VITE_SETTINGS)
    unbound = "global"
    has_exports = True

    def __init__(self, root: Path, paths: set[str], code: set[str]) -> None:
        super().__init__(root, paths, code)
        self._documents: dict[str, dict[str, Any]] = {}
        self._aliases: dict[str, Aliases] = {}
        self._vite_aliases = cache(self._read_vite_aliases)

    def find(self, origin: str, specifier: str, needs: set[str]) -> Thing:
        for candidate in self._candidates(origin, specifier):
            needs.add("/" + candidate.rpartition("/")[2].partition(".")[0])
            if found := self._file(candidate):
                return Thing("module", found)
        return LOST if _ALIAS.match(specifier) else OUTSIDE

    def _candidates(self, origin: str, specifier: str) -> Iterator[str]:
        """Where the import may point, best first, with the ending still open."""
        folder = origin.rpartition("/")[0]
        specifier = specifier.partition("?")[0]
        if specifier.startswith("."):
            yield join(folder, specifier)
            return
        yield from _expand(self._aliases_in(folder), specifier)
        for up in folders_upward(origin):
            yield from map(join, _expand(self._vite_aliases(up), specifier))
        package = next((up for up in folders_upward(origin) if join(up, "package.json") in self.paths), "")
        if specifier.startswith("#"):
            yield from self._through(package, self._document(join(package, "package.json")).get("imports"), specifier)
        elif specifier.startswith("/"):  # a dev server's root
            yield join(package, specifier[1:])
        else:
            yield from self._in_workspace(origin, specifier)
            yield from (join(package, path) for path in _expand(_USUAL_ALIASES, specifier))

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

    def _aliases_in(self, folder: str) -> Aliases:
        if folder not in self._aliases:
            named = (join(folder, name) for name in ("tsconfig.json", "jsconfig.json", "tsconfig.base.json"))
            if config := next((path for path in named if path in self.paths), None):
                references = self._document(config).get("references")
                others = [_table(one).get("path") for one in references] if isinstance(references, list) else []
                configs = [config, *(join(folder, other) for other in others if isinstance(other, str))]
                self._aliases[folder] = [alias for one in configs for alias in self._aliases_of(one)]
            else:
                self._aliases[folder] = self._aliases_in(folder.rpartition("/")[0]) if folder else []
        return self._aliases[folder]

    def _read_vite_aliases(self, folder: str) -> Aliases:
        configs = [path for name in _VITE_SETTINGS if (path := join(folder, name)) in self.paths]
        pairs = [pair for path in configs for pair in aliases_in(read_source(self.root / path) or "", folder)]
        return [(alias + rest, [target + rest]) for alias, target in pairs for rest in ("", "/*")]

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

    def _in_workspace(self, origin: str, specifier: str) -> Iterator[str]:
        parts = specifier.split("/")
        length = 2 if specifier.startswith("@") else 1
        if not (manifests := self._packages.get("/".join(parts[:length]))):
            return
        manifest, inner = nearest(manifests, origin), "/".join(parts[length:])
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
