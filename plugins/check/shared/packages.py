"""A tree's package.json files, and the scripts in them that a command runs. It blocks."""

import functools
import posixpath
import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from vagus import Refused, Value
from vagus.codec import loads
from vagus.plugins.toolkit.formats.launchers import program_name
from vagus.plugins.toolkit.repository.project_files import list_files
from vagus.plugins.toolkit.source.files import read_source

#: These run scripts by name, and the last of them in the workspace's other packages.
_TASK_RUNNERS = {"turbo", "lerna", "nx", "wireit"}
_RUNNERS = {"npm", "pnpm", "yarn", "bun", "nr", "npm-run-all", "npm-run-all2", "run-p", "run-s", "concurrently"}
_RUNNERS |= {"conc", "--run", "$npm_execpath", *_TASK_RUNNERS}
_ELSEWHERE = {"cd", "workspace", "workspaces", "--workspace", "--workspaces", "-w", "-ws", "--filter", "-F", "-r"}
_ELSEWHERE |= {"--recursive", "--prefix", "-C", "--dir", "--cwd", *_TASK_RUNNERS}
_WORD = re.compile(r"""[^\s"'\\;&|()=]+""")
#: How concurrently names a script.
_SHORTHAND = re.compile(r"^(?:npm|pnpm|yarn|bun|node):")


class Package(Value):
    name: str = ""
    scripts: dict[str, str] = {}
    dependencies: frozenset[str] = frozenset()
    #: Such as ``pnpm``, if it names one.
    manager: str = ""
    #: All of its fields' names. Some hold a tool's settings, such as ``jest``.
    fields: frozenset[str] = frozenset()


class Script(Value):
    folder: str
    name: str
    text: str

    @property
    def label(self) -> str:
        return f"{posixpath.join(self.folder, 'package.json')}: {self.name}"


class Packages:
    """Reads each file once, so make a new one for each question."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._read: dict[str, Package] = {}

    @functools.cached_property
    def files(self) -> list[str]:
        """All of the tree's."""
        try:
            return [one.path for one in list_files(self.root)]
        except Refused:
            return []

    @functools.cached_property
    def folders(self) -> list[str]:
        return [posixpath.dirname(path) for path in self.files if posixpath.basename(path) == "package.json"]

    def at(self, folder: str) -> Package:
        if folder not in self._read:
            self._read[folder] = _parse(read_source(self.root / folder / "package.json") or "{}")
        return self._read[folder]

    def scripts_run_by(self, text: str, folder: str) -> list[Script]:
        """With their pre and post scripts, and those that they call. In doubt, a script is counted."""
        found: list[Script] = []
        waiting = list(self._named_in(text, self._nearest(folder)))
        for script in waiting:
            if script not in found:
                found.append(script)
                waiting += self._named_in(script.text, script.folder)
        return found

    def _nearest(self, folder: str) -> str:
        """A package manager looks upward for its package.json."""
        return next((one for one in upward(folder) if (self.root / one / "package.json").is_file()), "")

    def _named_in(self, text: str, folder: str) -> Iterator[Script]:
        words = _WORD.findall(text)
        if not _RUNNERS & set(map(program_name, words)):
            return
        patterns = [_SHORTHAND.sub("", word).rpartition("#")[2] for word in words]
        patterns += ["test"] if "t" in words else []
        for place in self._places_in(words, folder):
            scripts = self.at(place).scripts
            named = [name for name in scripts if any(name == one or fnmatchcase(name, one) for one in patterns)]
            names = [one for name in named for one in (f"pre{name}", name, f"post{name}")]
            yield from (Script(place, name, scripts[name]) for name in names if name in scripts)

    def _places_in(self, words: Sequence[str], folder: str) -> list[str]:
        """Its own package, and the others that it names. If it reaches out and names none, it means all."""
        if not _ELSEWHERE & set(words):
            return [folder]
        paths = {posixpath.normpath(posixpath.join(folder, word)) for word in words}
        others = [one for one in self.folders if one != folder]
        named = [one for one in others if (one or ".") in paths or self.at(one).name in words]
        has_a_pattern = any("*" in word or "..." in word for word in words)
        return [folder, *(named if named and not has_a_pattern else others)]


def upward(folder: str) -> list[str]:
    """For ``a/b``: itself, ``a`` and the root."""
    parts = folder.split("/") if folder else []
    return ["/".join(parts[:depth]) for depth in range(len(parts), -1, -1)]


def _parse(text: str) -> Package:
    """Field by field, since one odd value must not hide the scripts that a package manager would still run."""
    try:
        data = loads(text.encode())
    except Refused:
        return Package()

    def table(name: str) -> dict[str, Any]:
        return data[name] if isinstance(data.get(name), dict) else {}

    if not isinstance(data, dict):
        return Package()
    return Package(
        name=str(data.get("name", "")),
        scripts={name: script for name, script in table("scripts").items() if isinstance(script, str)},
        dependencies=frozenset([*table("dependencies"), *table("devDependencies")]),
        manager=str(data.get("packageManager", "")).partition("@")[0],
        fields=frozenset(data),
    )
