"""What a run of a tool covered, as far as its arguments show. In doubt it covered nothing but its own last run."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

from vagus.plugins.check.shared.output.command import Invocation
from vagus.plugins.check.shared.output.readers.reading import Tool

#: With one of these, a tool runs only some of its tests, rules or files, or none.
_NARROWING = re.compile(
    r"-(?:[kmtgpcwFh]|run|skip|short|list|pl|Dtest|DskipTests|Dmaven\.test\.skip|[km]\S+)"
    r"|--(?:lf|last-failed|sw|stepwise|deselect|co|collect-only|list\w*|failed|stale|tags?|tests?|lib|bin|doc|no-run"
    r"|(?:extend-)?(?:ignore|exclude|select)[\w-]*|only[\w-]*|skip[\w-]*|rule|changed\w*|staged|since|shard|onlyChanged"
    r"|test-?(?:[Nn]ame|[Pp]ath)[\w-]*|grep|filter|project|package|config[\w-]*|dir|root\w*|cwd|prefix|workspace"
    r"|manifest-path|findRelatedTests|version|help|init)"
)
#: These are followed by a value that is no path to examine.
_WITH_VALUE = ("--tb", "--cov", "--cov-report", "--reporter", "--test-reporter", "--ext", "--format", "--output-format")
_NO_TARGET = re.compile(r"\d\w*|run|auto|true|false")
_GLOB = re.compile(r"(?:^|/)(?:\.\.\.|\*\*)(?:/\*(?:\.[\w{},.]+)?)?$")


def scope_of(tool: Tool, invocations: Sequence[Invocation], root: Path) -> tuple[str, ...] | None:
    """Files, folders and tests' ids from the root, or None for everything."""
    scope = tuple(path for one in invocations for path in _covered(tool, one, root))
    return None if "." in scope else scope


def from_root(path: Path, root: Path) -> str:
    """A path as incidents name it. It starts with ``..`` if it lies outside."""
    try:
        return Path(os.path.relpath(os.path.realpath(path), os.path.realpath(root))).as_posix()
    except ValueError:  # on another drive, or no path at all
        return ".."


def _covered(tool: Tool, invocation: Invocation, root: Path) -> list[str]:
    arguments = tool.arguments_in(invocation.words)
    if arguments is None:
        return []
    if tool.config_file:
        return _config_used(tool.config_file, arguments, invocation.folder, root)
    if any(_NARROWING.fullmatch(word.partition("=")[0]) for word in arguments):
        return []
    named = [word for before, word in zip(("", *arguments), arguments, strict=False) if before not in _WITH_VALUE]
    targets = {word: _target(word, invocation.folder, root) for word in named if not word.startswith("-")}
    if not all(path or _NO_TARGET.fullmatch(word) for word, path in targets.items()):
        return []  # a word that is no path selects tests by name
    return list(filter(None, targets.values())) or [from_root(invocation.folder, root)]


def _config_used(name: str, arguments: Sequence[str], folder: Path, root: Path) -> list[str]:
    named = [word for word in arguments if not word.startswith("-")]
    config = folder / (named[0] if named else name)
    config = config / name if os.path.isdir(config) else config
    is_query = any(word in ("-v", "--version", "-h", "--help", "--init", "--showConfig") for word in arguments)
    return [from_root(config, root)] if config.suffix == ".json" and not is_query else []


def _target(word: str, folder: Path, root: Path) -> str:
    path, separator, test = _GLOB.sub("", word).partition("::")
    if os.path.exists(folder / path):
        return from_root(folder / path, root) + separator + test
    names = word.split(".")[:20]  # unittest's labels: package.module.Class.method
    for count in range(len(names), 0, -1):
        module = folder.joinpath(*names[:count])
        if os.path.isfile(f"{module}.py"):
            return "::".join([from_root(module, root) + ".py", *names[count:]])
    return from_root(folder.joinpath(*names), root) if os.path.isdir(folder.joinpath(*names)) else ""
