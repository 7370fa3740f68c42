"""What a tsconfig.json says of its files, its references and its outputs. It blocks."""

import json
import os
import posixpath
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from vagus import Value
from vagus.plugins.check.project_checks.tools.javascript.installed import package_folder
from vagus.plugins.check.project_checks.tools.javascript.workspace import is_matched
from vagus.plugins.check.project_checks.tools.tree_paths import below, joined
from vagus.plugins.toolkit.formats.json_comments import as_strict_json
from vagus.plugins.toolkit.source.files import read_source

TYPESCRIPT = (".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte")
JAVASCRIPT = (".js", ".jsx", ".mjs", ".cjs")
_OWN_FOLDER = "${configDir}"


class Config(Value):
    """With what it inherits. Paths and patterns are from the root."""

    path: str
    #: It names no files, and so has all in its folder.
    is_unbounded: bool
    include: list[str]
    exclude: list[str]
    files: list[str]
    references: list[str]
    #: Where its import aliases lead.
    aliased: list[str]
    #: Where its declarations are written, if not beside the sources.
    output: str | None
    allows_javascript: bool

    def sources_among(self, paths: Iterable[str]) -> set[str]:
        endings = TYPESCRIPT + JAVASCRIPT if self.allows_javascript else TYPESCRIPT
        included = (path for path in paths if path.endswith(endings) and is_matched(path, self.include))
        return {path for path in included if not is_matched(path, self.exclude)} | set(self.files)


def config_path(root: Path, folder: str, given: str) -> str:
    """A project is named by its file or by its folder."""
    path = joined(folder, given)
    return joined(path, "tsconfig.json") if os.path.isdir(root / path) else path


def with_references(root: Path, path: str) -> list[Config]:
    """A config and all that it leads to, if they exist inside the root."""
    paths, found = [path], []
    for one in paths:
        if os.path.isfile(root / one) and not one.startswith(("../", "/")):
            found.append(read_config(root, one))
            paths += [reference for reference in dict.fromkeys(found[-1].references) if reference not in paths]
    return found


def read_config(root: Path, path: str) -> Config:
    folder = posixpath.dirname(path)
    settings = _settings(root, path, ())

    def paths(name: str) -> list[str]:
        value, home = settings.get(name, (None, ""))
        return [joined(folder if _OWN_FOLDER in one else home, one.replace(_OWN_FOLDER, ".")) for one in _texts(value)]

    is_unbounded = "include" not in settings and "files" not in settings
    references = _document(root / path).get("references")
    named = [_table(one).get("path") for one in references] if isinstance(references, list) else []
    aliases, home = settings.get("paths", (None, ""))
    base = next(iter(paths("baseUrl")), home)
    outputs = paths("declarationDir") + paths("outDir")
    switched_on = {name for name, (value, _) in settings.items() if value is True}
    return Config(
        path=path,
        is_unbounded=is_unbounded,
        include=[folder] if is_unbounded else paths("include"),
        exclude=paths("exclude") if "exclude" in settings else outputs,
        files=paths("files"),
        references=[config_path(root, folder, one) for one in _texts(named)],
        aliased=[joined(base, one) for targets in _table(aliases).values() for one in _texts(targets)],
        output=next(iter(outputs), None),
        allows_javascript=path.endswith("jsconfig.json") or not switched_on.isdisjoint(("allowJs", "checkJs")),
    )


def _settings(root: Path, path: str, children: tuple[str, ...]) -> dict[str, tuple[Any, str]]:
    """Each setting and compiler option, with the folder of the file that sets it."""
    if path in children:
        return {}
    folder, document = posixpath.dirname(path), _document(root / path)
    found: dict[str, tuple[Any, str]] = {}
    for parent in _texts(document.get("extends")):
        found |= _settings(root, _extended(root, folder, parent), (*children, path))
    own = document | _table(document.get("compilerOptions"))
    return found | {name: (value, folder) for name, value in own.items()}


def _extended(root: Path, folder: str, name: str) -> str:
    path = joined(folder, name)
    if not name.startswith("."):
        parts = name.split("/")
        length = 2 if name.startswith("@") else 1
        if package := package_folder(root / folder, "/".join(parts[:length])):
            path = below(package.joinpath(*parts[length:]), root)
    return f"{path}.json" if os.path.isfile(root / f"{path}.json") else config_path(root, "", path)


def _document(file: Path) -> dict[str, Any]:
    try:
        return _table(json.loads(as_strict_json(read_source(file) or "")))
    except (ValueError, RecursionError):
        return {}


def _table(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _texts(value: object) -> list[str]:
    return [one for one in (value if isinstance(value, list) else [value]) if isinstance(one, str) and "\0" not in one]
