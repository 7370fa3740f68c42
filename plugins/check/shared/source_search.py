"""Where the project's own code declares or uses a name."""

import re
from collections.abc import Callable, Collection
from pathlib import Path

from vagus import Value
from vagus.plugins.check.shared.files import kind_of
from vagus.plugins.toolkit.repository.git import NoRepository, run_git

MOST_NAMES, MOST_USES = 3, 12
#: Of one search. A command line may be as short as 32,000 characters.
MOST_TEXTS = 100

_USE = re.compile(r"^([^\0\n]+)\0(\d+)\0", re.MULTILINE)
_LINE = re.compile(r"^([^\0\n]+)\0(\d+)\0(.*)", re.MULTILINE)
_LEFT_OUT = (":!*.min.*", ":!*.map", ":!*.svg", ":!*lock*", ":(exclude,glob)**/node_modules/**")


class Line(Value):
    path: str
    number: int
    text: str


#: Gives the lines of the project's own files that hold any of some texts.
Search = Callable[[Collection[str]], list[Line]]


def lines_with(root: Path, texts: Collection[str]) -> list[Line]:
    """This blocks."""
    patterns = [part for text in sorted(texts)[:MOST_TEXTS] if text.isprintable() and text for part in ("-e", text)]
    found = (
        _search(root, "--no-index", "--exclude-standard", "-n", "-F", *patterns, "--", *_LEFT_OUT) if patterns else ""
    )
    lines = [Line(path, int(number), text) for path, number, text in _LINE.findall(found)]
    return [line for line in lines if kind_of(line.path) != "inert"]


def declares(root: Path, name: str) -> bool:
    """Whether the project's own code declares or imports a name, now or in its last commit. This blocks."""
    declared = (
        rf"(function|class|const|let|var|import|export)([^=(]*[^A-Za-z0-9_$=(])? *{re.escape(name)}([^A-Za-z0-9_$]|$)"
    )
    return _is_found(root, "--untracked", "-e", declared) or _is_found(root, "-e", declared, "HEAD")


def _is_found(root: Path, *search: str) -> bool:
    return any(kind_of(path) == "code" for path in _search(root, "-l", "-E", *search).split("\0"))


def lines_that_use(root: Path, names: Collection[str], beside: str) -> dict[str, tuple[int, ...]]:
    """By file, the lines of code with one of some names. A name that is everywhere says nothing. This blocks."""
    using: dict[str, tuple[int, ...]] = {}
    for name in sorted(names, key=len, reverse=True)[:MOST_NAMES]:
        found = _search(root, "--untracked", "-n", "-w", "-F", "-e", name)
        uses = [(path, int(line)) for path, line in _USE.findall(found) if kind_of(path) == "code" and path != beside]
        for path, line in uses if len(uses) <= MOST_USES else ():
            using[path] = (*using.get(path, ()), line)
    return using


def _search(root: Path, *search: str) -> str:
    try:
        return run_git(root, "grep", "-z", "-I", *search, ok=(0, 1)).decode(errors="replace")
    except NoRepository:
        return ""
