"""What the functions that configurations build their paths with would return. See `static_values`."""

import posixpath
import re
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

#: The absolute path of the project's root, as a configuration sees it here. File URLs are kept as their paths.
ROOT = "/<project>"

_GROUP = re.compile(r"[$\\](\d)|\$&")


class External(NamedTuple):
    """Something of Node's or of a package's, known only by its last name: ``join`` for ``path.posix.join``."""

    name: str


def pattern_of(source: str, flags: str = "") -> re.Pattern[str] | None:
    """None for one that Python does not read as JavaScript does."""
    if "[[" in source:
        return None
    try:
        return re.compile(re.sub(r"\(\?<(?=\w)", "(?P<", source), re.IGNORECASE if "i" in flags else 0)
    except (re.error, OverflowError):
        return None


def substituted(found: re.Match[str], replacement: str) -> str:
    """The matched text with a replacement in which ``$1``, or Babel's ``\\1``, stands for a group."""

    def group(reference: re.Match[str]) -> str:
        number = int(reference[1] or 0)
        return (found[number] or "") if number <= found.re.groups else reference[0]

    return found.string[: found.start()] + _GROUP.sub(group, replacement) + found.string[found.end() :]


def _resolve(*parts: Any) -> str | None:
    return posixpath.normpath(posixpath.join(*parts)) if all(isinstance(part, str) for part in parts) else None


def _url(relative: str, base: str = "") -> str:
    """A URL keeps the slash at its end, which those of ``.`` and ``..`` have too."""
    path = posixpath.normpath(posixpath.join(posixpath.dirname(base), relative.removeprefix("file://")))
    return f"{path}/" if relative.rpartition("/")[2] in ("", ".", "..") else path


def _join(*parts: str) -> str:
    joined = "/".join(filter(None, parts))
    return posixpath.normpath(joined) + "/" * joined.endswith("/")


_SAME = ("fileURLToPath", "pathToFileURL", "normalize", "normalizePath", "slash", "realpathSync", "String")
_OF_STRINGS: dict[str, Callable[..., Any]] = {
    **dict.fromkeys(_SAME, lambda path, *_: path),
    "join": _join,
    "dirname": lambda path, *_: posixpath.dirname(path.rstrip("/")),
    "URL": lambda *given: _url(*given[:2]),
    "RegExp": lambda *given: pattern_of(*given[:2]),
    "createResolver": lambda file, *_: {"resolve": partial(_resolve, posixpath.dirname(file))},  # Nuxt's
}


def call_external(function: External, arguments: list[Any], cwd: str) -> Any:
    match function.name, arguments:
        case "resolve" | "cwd", _:
            return _resolve(cwd, *arguments)
        case "freeze" | "defineConfig", [value]:
            return value
        case "assign", _:
            return {key: value for table in arguments if isinstance(table, dict) for key, value in table.items()}
        case "keys", [dict(table)]:
            return list(table)
        case "entries", [dict(table)]:
            return [list(entry) for entry in table.items()]
        case "fromEntries", [list(entries)]:
            pairs = [entry for entry in entries if isinstance(entry, list) and len(entry) == 2]
            return {key: value for key, value in pairs if isinstance(key, str)}
        case name, [_, *_] if name in _OF_STRINGS and all(isinstance(one, str) for one in arguments):
            return _OF_STRINGS[name](*arguments)
    return None


def call_method(holder: str | list[Any], name: str, arguments: list[Any]) -> Any:
    match holder, name, arguments:
        case str(), "toString", []:
            return holder
        case str(text), "replace", [str(old), str(new)]:
            return text.replace(old, new, 1)
        case str(text), "replace", [re.Pattern() as old, str(new)]:
            return substituted(found, new) if (found := old.search(text)) else text
        case list(items), "map", [function] if callable(function):
            return [function(item) for item in items]
        case list(items), "reduce", [function, result] if callable(function):
            for item in items:
                result = function(result, item)
            return result
        case list(items), "concat", _:
            return items + [item for one in arguments for item in (one if isinstance(one, list) else [one])]
        case list(), "filter", [External("Boolean")]:
            return holder
    return None
