"""Paths as checks give them, from the root, and as tools print them."""

import os
import posixpath
import re
from pathlib import Path

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.check.project_checks.checks import Check, Place

_SAMPLES = re.compile(
    r"(?i)(?:^|/)(?:_*(?:fixtures?|examples?|samples?|templates?)_*|test[_-]?data|vendor|third[_-]party)/|\{\{"
    r"|(?:^|/)tests?/[^/]+/"
)
_END_TO_END = re.compile(r"(?i)(?<![a-z])(?:e2e|end[_-]?(?:to|2)[_-]?end|playwright|cypress|selenium)(?![a-z])")


def is_end_to_end(name: str) -> bool:
    return bool(_END_TO_END.search(name))


def is_sample(folder: str) -> bool:
    """Whether a package there is a fixture, an example, a template or somebody else's."""
    return bool(_SAMPLES.search(f"{folder}/"))


def is_inside(path: str, folder: str) -> bool:
    return folder in ("", ".", path) or path.startswith(f"{folder}/")


def is_read_by(check: Check, path: str) -> bool:
    return any(is_inside(path, folder) for folder in (check.folder, *check.depends_on))


def joined(folder: str, path: str) -> str:
    """The root itself is the empty path."""
    whole = posixpath.normpath(posixpath.join(folder, path.replace("\\", "/")))
    return "" if whole == "." else whole


def relative(path: str, folder: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{folder}")


def below(file: str | Path, *roots: Path) -> str:
    """From the first root that holds it, or else absolute. Tools give paths with their links resolved."""
    path = Path(os.path.normpath(file))
    tops = (top for root in roots for top in (root, root.resolve()))
    return next((path.relative_to(top).as_posix() for top in tops if path.is_relative_to(top)), str(path))


def from_root(printed: str, folder: str, place: Place) -> str:
    """A path that a tool printed in a folder."""
    return below(place.root / folder / printed, place.root, place.project)


def as_in_project(text: str, place: Place) -> str:
    """So that an old problem that quotes a path has the same words in a copy."""
    if not place.is_copy:
        return text
    return text.replace(str(place.root.resolve()), str(place.project)).replace(str(place.root), str(place.project))


def rooted(problem: Problem, folder: str, place: Place) -> Problem:
    return replace(
        problem,
        message=as_in_project(problem.message, place),
        file=problem.file and from_root(problem.file, folder, place),
        frames=tuple(replace(frame, file=from_root(frame.file, folder, place)) for frame in problem.frames),
    )
