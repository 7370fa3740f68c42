"""The aliases and roots that the configuration of a bundler, a framework or a test runner gives to imports.

Settings are found by their names wherever in a file they stand, so it does not matter what wraps or merges them.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from vagus.plugins.code.languages.javascript.static_library import ROOT, pattern_of, substituted
from vagus.plugins.code.languages.javascript.static_values import Evaluator, Script, parts_of
from vagus.plugins.code.shared.imports import join
from vagus.plugins.code.shared.syntax import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_TOOLS = """
astro babel craco electron.vite esbuild farm jest metro next nuxt quasar rolldown rollup rsbuild rspack svelte
tsdown tsup vite vitest vue wxt
"""
#: Patterns for the names of the files that are read.
CONFIGURATIONS = (
    *(f"{tool}[.-]*config*.*[jt]s" for tool in _TOOLS.split()),
    *("webpack*.*[jt]s", "config-overrides.js", "gatsby-node.[jt]s", ".babelrc*", "babel.config.json"),
    *("jest.config.json", "package.json"),
)

#: How the path of a setting ends, and what it is.
_SETTINGS = {
    **dict.fromkeys(("alias", "alias.entries", "resolveAlias", "addWebpackAlias", "_moduleAliases"), "aliases"),
    "moduleNameMapper": "patterns",
    **dict.fromkeys(("resolve.modules", "modulePaths", "moduleDirectories"), "modules"),
    "root": "root",
    "srcDir": "sources",
    "files.lib": "lib",
}
_ADDING_METHODS = ("set", "merge", "push", "unshift", "add", "prepend")
#: Of the files that a configuration imports, those that may hold settings of their own.
_SHARED = re.compile(r"conf|alias|webpack|base|common|shared", re.IGNORECASE)
_NUXT_ALIASES = {"~~": ".", "@@": ".", "#shared": "./shared", "#server": "./server"}


class Alias(NamedTuple):
    pattern: re.Pattern[str]
    replacements: list[str]
    #: It may well put a mock in a library's place.
    is_for_tests: bool

    def rewrite(self, specifier: str) -> list[str] | None:
        """None if it does not apply."""
        found = self.pattern.search(specifier)
        return [substituted(found, one) for one in self.replacements] if found else None


@dataclass
class Resolution:
    """What the tools of one folder say. Paths are as they wrote them: absolute, or relative to ``cwd``."""

    cwd: str
    aliases: list[Alias] = field(default_factory=list)
    #: Folders in which a bare specifier is looked up, and those that a leading slash stands for.
    modules: list[str] = field(default_factory=list)
    roots: list[str] = field(default_factory=list)

    def in_project(self, path: str) -> str:
        """From the project's root. A path outside it matches no file."""
        return join("", "." + path.removeprefix(ROOT)) if path.startswith(ROOT) else join(self.cwd, path)


def read_resolution(cwd: str, scripts: list[Script], load: Callable[[str, str], Script | None]) -> Resolution:
    resolution, evaluator = Resolution(cwd), Evaluator(cwd, load)
    for configuration in scripts:
        tool = re.split(r"[.-]", configuration.path.rpartition("/")[2].lstrip("."))[0]
        defaults: dict[str, Any] = {**_NUXT_ALIASES, "~": ["./app", "."], "@": ["./app", "."]} if tool == "nuxt" else {}
        for script in _with_shared(configuration, load):
            for setting in _settings(script.root):
                value = evaluator.evaluate(script, setting.value)
                if setting.key is not None:
                    value = [{"find": evaluator.evaluate(script, setting.key), "replacement": value}]
                elif setting.member:
                    value = {setting.member: value}
                is_for_tests = tool in ("jest", "vitest") or not {"test", "jest"}.isdisjoint(setting.path)
                if setting.kind in ("aliases", "patterns"):
                    resolution.aliases += _aliases(
                        value, are_patterns=setting.kind == "patterns", is_for_tests=is_for_tests
                    )
                elif setting.kind == "modules" or (setting.kind == "root" and tool in ("babel", "babelrc", "package")):
                    resolution.modules += [path for path in _paths(value) if "node_modules" not in path]
                elif setting.kind == "root":
                    resolution.roots += _paths(value)
                elif setting.kind == "sources" and tool == "nuxt":  # its modules have a srcDir too, so the others stay
                    defaults |= {sign: [*_paths(value), *defaults[sign]] for sign in "~@"}
                elif setting.kind == "lib":
                    defaults["$lib"] = value
        resolution.aliases += _aliases(defaults)
    resolution.aliases.sort(key=lambda alias: alias.is_for_tests)
    return resolution


def _with_shared(configuration: Script, load: Callable[[str, str], Script | None]) -> list[Script]:
    scripts = {configuration.path: configuration}
    waiting = [configuration]
    for script in waiting:
        for specifier in re.findall(r"""(?:from|require\()\s*["']([^"'\n]+)""", text_of(script.root)):
            shared = load(script.path, specifier) if _SHARED.search(specifier) else None
            if shared and shared.path not in scripts:
                scripts[shared.path] = shared
                waiting.append(shared)
    return waiting


class _Setting(NamedTuple):
    kind: str
    path: list[str]
    value: Node
    #: Where one alias is set alone, its name: as an expression, or as in ``alias.units = …``.
    key: Node | None = None
    member: str = ""


def _settings(root: Node) -> Iterator[_Setting]:
    """In the order of the file. Each node is visited with the names of the properties and calls around it."""
    waiting: list[tuple[Node, list[str]]] = [(root, [])]
    while waiting:
        node, path = waiting.pop()
        if node.type in ("pair", "shorthand_property_identifier"):
            path = [*path, text_of(node.child_by_field_name("key") or node).strip("'\"")]
            if kind := _kind_of(path):
                yield _Setting(kind, path, node.child_by_field_name("value") or node)
        elif node.type == "assignment_expression":
            yield from _assigned(node)
            path = _path_of(node.child_by_field_name("left"))[-1:]
        elif node.type == "variable_declarator":
            path = [text_of(node.child_by_field_name("name"))]
        elif node.type == "call_expression":
            yield from _added(node)
            path = _path_of(node.child_by_field_name("function"))[-1:]
        waiting += [(child, path) for child in reversed(node.named_children)]


def _assigned(assignment: Node) -> Iterator[_Setting]:
    target, value = assignment.child_by_field_name("left"), assignment.child_by_field_name("right")
    path = _path_of(target)
    if target is None or value is None:
        return
    if kind := _kind_of(path):
        yield _Setting(kind, path, value)
    elif _kind_of(path[:-1]) == "aliases":
        yield _Setting("aliases", path, value, target.child_by_field_name("index"), path[-1])


def _added(call: Node) -> Iterator[_Setting]:
    """``alias.set(a, b).set(c, d)``, ``modules.push(a)``, ``Object.assign(alias, a)`` and ``addWebpackAlias(a)``."""
    path, listed = _path_of(call.child_by_field_name("function")), call.child_by_field_name("arguments")
    arguments = parts_of(listed) if listed else []
    if path == ["Object", "assign"] and arguments:
        path, arguments = _path_of(arguments[0]), arguments[1:]
    sets_one = path[-1:] == ["set"] and len(arguments) == 2
    while path and path[-1] in _ADDING_METHODS:
        path = path[:-1]
    kind = _kind_of(path)
    if kind == "aliases" and sets_one:
        yield _Setting(kind, path, arguments[1], arguments[0])
    elif kind in ("aliases", "modules"):
        yield from (_Setting(kind, path, argument) for argument in arguments)


def _path_of(node: Node | None) -> list[str]:
    """``["a", "b", "c"]`` for ``a.b().c`` and for ``a["b"].c``."""
    names = []
    while node is not None:
        inner = node.child_by_field_name("object") or node.child_by_field_name("function")
        if node.type == "non_null_expression":
            inner = node.named_children[0]
        elif node.type != "call_expression":
            name = node.child_by_field_name("property") or node.child_by_field_name("index") or node
            names.append(text_of(name).strip("'\""))
        node = inner
    return names[::-1]


def _kind_of(path: list[str]) -> str | None:
    return _SETTINGS.get(".".join(path[-2:])) or _SETTINGS.get("".join(path[-1:]))


def _aliases(value: Any, *, are_patterns: bool = False, is_for_tests: bool = False) -> Iterator[Alias]:
    """From a table, or from a list of tables, of Rollup's entries or of webpack's."""
    for entry in value if isinstance(value, list) else [value]:
        if not isinstance(entry, dict):
            continue
        if "find" in entry and "replacement" in entry:
            pairs = [(entry["find"], entry["replacement"])]
        elif "name" in entry and "alias" in entry:
            pairs = [(entry["name"], entry["alias"])]
        else:  # of two that fit, the longer was meant: else it would not be there
            pairs = sorted(entry.items(), key=lambda pair: 0 if are_patterns else -len(pair[0]))
        for find, replacement in pairs:
            if pattern := _pattern(find, is_pattern=are_patterns):
                yield Alias(pattern, [path.replace("*", "$1") for path in _paths(replacement)], is_for_tests)


def _pattern(find: Any, *, is_pattern: bool) -> re.Pattern[str] | None:
    """What is replaced in a specifier."""
    if not isinstance(find, str) or not find:
        return find if isinstance(find, re.Pattern) else None
    if is_pattern or find.startswith("^"):  # Jest and Babel replace the whole of it
        return pattern_of(f"^.*?(?:{find}).*")
    if "*" in find:
        before, _, after = find.partition("*")
        return re.compile(f"^{re.escape(before)}(.*){re.escape(after)}$")
    if find.endswith("$") and find != "$":
        return re.compile(f"^{re.escape(find[:-1])}$")
    return re.compile(f"^{re.escape(find)}" + ("" if find.endswith("/") else "(?=/|$)"))


def _paths(value: Any) -> list[str]:
    given = value if isinstance(value, list) else [value]
    return [path.replace("<rootDir>", ".") for path in given if isinstance(path, str)]
