"""A tree's own packages, and which files and other packages belong to each."""

import functools
import os
import posixpath
import re
from collections.abc import Iterable

from vagus.plugins.check.project_checks.checks import Check
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, is_read_by, joined
from vagus.plugins.check.shared.packages import Packages, upward

_NOT_OWN = re.compile(
    r"(?:^|/)(?:node_modules|vendor|third[-_]party|testdata|\.[^/]+|template-[^/]+"
    r"|_*(?:[^/]*[-_.])?(?:fixture|example|template|sample|playground)s?_*)/"
)
_IN_TESTS = re.compile(r"(?:^|/)_*tests?_*/.")
_INSTALL_FILES = re.compile(r"package(?:-lock)?\.json|pnpm-(?:lock|workspace)\.yaml|yarn\.lock|bun\.lockb?")
_GLOB_PART = re.compile(r"\*\*/|\*\*|[?@]\(|.", re.DOTALL)
_GLOB_MEANINGS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*", "?": "[^/]"}


def own_folders(packages: Packages) -> list[str]:
    """Of the packages that are no fixture, example or template. The outer ones come first."""
    return sorted(one for one in packages.folders if not _NOT_OWN.search(f"{one}/") and not _IN_TESTS.search(one))


def own_files(packages: Packages, folder: str) -> list[str]:
    """Those in a folder, at any depth, but for those of packages that are not the project's own."""
    others = tuple(f"{one}/" for one in set(packages.folders) - set(own_folders(packages)))
    return [path for path in packages.files if is_inside(path, folder) and not path.startswith(others)]


def nearest(path: str, folders: Iterable[str]) -> str | None:
    """The innermost of the folders that holds a path."""
    return max((folder for folder in folders if is_inside(path, folder)), key=len, default=None)


def file_named(packages: Packages, folder: str, names: Iterable[str]) -> str:
    """The first of these that a folder has, from the root."""
    return next((joined(folder, name) for name in names if os.path.isfile(packages.root / folder / name)), "")


def is_declared(packages: Packages, folder: str, name: str) -> bool:
    """Whether the package, or one around it, depends on another."""
    return any(name in packages.at(one).dependencies for one in upward(folder))


def used_folders(packages: Packages, folder: str) -> set[str]:
    """Of the workspace's packages that one depends on, directly or not."""
    by_name = {packages.at(one).name: one for one in own_folders(packages)}
    found = [folder]
    for one in found:
        found += {by_name[name] for name in packages.at(one).dependencies if name in by_name} - set(found)
    return set(found[1:])


def is_read_or_installs(check: Check, path: str) -> bool:
    """Whether a file is in the check's folders, or says what is installed for it."""
    if is_read_by(check, path):
        return True
    folder, name = posixpath.split(path)
    return folder in upward(check.folder) and bool(_INSTALL_FILES.fullmatch(name))


def is_matched(path: str, patterns: Iterable[str]) -> bool:
    """Whether one of some glob patterns matches a path, or a folder above it."""
    return any(_compiled(pattern).match(path) for pattern in patterns)


@functools.lru_cache(maxsize=1024)
def _compiled(pattern: str) -> re.Pattern[str]:
    closings = {"{": ("}", ")"), "@(": (")", ")"), "?(": (")", ")?")}
    waiting: list[tuple[str, str]] = []
    text = ""
    for part in _GLOB_PART.findall(pattern):
        if part in closings:
            waiting.append(closings[part])
            text += "(?:"
        elif waiting and part == waiting[-1][0]:
            text += waiting.pop()[1]
        elif waiting and part in ",|":
            text += "|"
        else:
            text += _GLOB_MEANINGS.get(part, re.escape(part))
    return re.compile(f"{text}{')' * len(waiting)}(?:/|$)" if pattern else "")
