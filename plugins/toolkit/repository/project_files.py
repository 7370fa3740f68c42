"""Which files make up a project, with or without git. Every call blocks, so make it in a thread."""

import os
import re
import time
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, starmap
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vagus import Refused, Value
from vagus.bus.topics.sentences import say
from vagus.files import is_home_folder
from vagus.plugins.toolkit.repository.git import GitError, NoRepository, run_git
from vagus.plugins.toolkit.repository.stamps import stamps_of
from vagus.plugins.toolkit.source.files import read_bytes, read_source

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

#: Never the project's own work, and often huge. Skipped even where no .gitignore says so, unless git tracks them.
SKIPPED_FOLDERS = frozenset(
    {".git", ".hg", ".svn", "node_modules", "site-packages", "__pycache__", ".venv", ".tox", ".nox"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache", ".agent-aware"}
)

#: More than all but the largest repositories hold. `VAGUS_MAX_FILES` gives another limit.
MAX_FILES = 100_000

_SUBMODULE_ENTRY = re.compile(r"\x00160000 [0-9a-f]{40,} \d\t([^\x00]*)")
_INDEX_ENTRY = re.compile(r"\x00\d{6} [0-9a-f]{40,} \d\t")

_IgnoreRules = tuple[tuple[str, "GitIgnoreSpec"], ...]


class ProjectFile(Value):
    """A regular file of the project. Its path is relative to the root, with forward slashes."""

    path: str
    size: int
    mtime_ns: int


def list_files(root: Path) -> list[ProjectFile]:
    """Every file that is tracked, or new and not ignored, by path, including those of submodules.

    Symbolic links, deleted files and nested work trees are left out, so no file is listed twice or from outside.
    Raises `Refused` for a home folder, past `MAX_FILES`, and if git fails in its repository.
    """
    refuse_home_folder(root)
    given = os.environ.get("VAGUS_MAX_FILES", str(MAX_FILES)).strip()
    if not given.isdecimal():
        raise Refused(say("files.bad_limit", "VAGUS_MAX_FILES must be a whole number, not {0}.", repr(given)))
    try:
        paths = list(islice(_list(root, ""), int(given) + 1))
    except GitError as error:
        # Walking the folders instead would miss tracked files that .gitignore matches, as if they had been deleted.
        raise Refused(
            say(
                "files.unlisted",
                "git could not list the files of {0} ({1}). Run `git status` there.",
                str(root),
                str(error),
            )
        ) from error
    if len(paths) > int(given):
        raise Refused(
            say(
                "files.too_many",
                "{0} holds more than {1} files, so its code is not read. "
                "Work in one project's folder, list the rest in .gitignore, or set VAGUS_MAX_FILES higher.",
                str(root),
                f"{int(given):,}",
            )
        )
    return list(stat_files(root, sorted(paths)))


def submodules_of(root: Path) -> list[str]:
    """The submodules that are checked out, at any depth. Each path ends in a slash. Raises `GitError`."""
    names = _git_names(root) if os.path.exists(root / ".gitmodules") else ()
    folders = [name for name in names if name.endswith("/") and _is_nested_repository(root / name)]
    return [folder + inner for folder in folders for inner in ["", *submodules_of(root / folder)]]


def refuse_home_folder(root: Path) -> None:
    """A command typed there by accident must not read all that the user has."""
    if is_home_folder(root):
        raise Refused(
            say(
                "files.home",
                "{0} is your home folder or holds it, so its files are not read. Work in a project's folder.",
                str(root),
            )
        )


def stat_files(root: Path, paths: Iterable[str]) -> Iterator[ProjectFile]:
    """Those of ``paths`` that are regular files, reached through no symbolic link."""
    return starmap(ProjectFile, stamps_of(str(root), list(paths)))


def is_settled(file: ProjectFile) -> bool:
    """False for a file so young that it could be written again with no change to its time stamp."""
    return abs(time.time_ns() - file.mtime_ns) >= 2_000_000_000  # compared with the disk's clock, so the real one


def ignored_paths(root: Path, paths: Iterable[str]) -> set[str]:
    """Those of ``paths`` that `list_files` would leave out because of where they are. They need not exist."""
    asked = list(paths)
    ignored = {path for path in asked if not SKIPPED_FOLDERS.isdisjoint(path.split("/"))}
    by_repository: dict[str, list[str]] = {}
    for path in asked:
        if path in ignored:
            continue
        nested = [folder for folder in _folders_above(path)[1:] if os.path.lexists(root / folder / ".git")]
        if any(_is_linked_work_tree(root / folder) for folder in nested):
            ignored.add(path)
            continue
        # Each repository on the way down judges the part of the path that lies in it.
        for outer, inner in zip(["", *nested], [*nested, path], strict=True):
            by_repository.setdefault(outer, []).append(inner[len(outer) :].rstrip("/"))
    refused = {outer + name for outer, names in by_repository.items() for name in _ignored_in(root / outer, names)}
    return ignored | {p for p in asked if p in refused or any(f[:-1] in refused for f in _folders_above(p))}


def relative_path(root: Path, given: str) -> str:
    """A path as a user typed it, made relative to the root with forward slashes ("" for the root itself)."""
    if "\0" in given:
        raise Refused("A path cannot hold a NUL character.")
    if "\\" in given and not os.path.lexists(root / given):
        given = given.replace("\\", "/")
    real = Path(os.path.realpath(root / given))
    try:
        inside = real.relative_to(os.path.realpath(root)).as_posix()
    except ValueError:
        raise Refused(f"{given} is outside the project, {root}.") from None
    return "" if inside == "." else inside


def existing_path(root: Path, given: str) -> str:
    """`relative_path`, of a file or folder that must be there."""
    path = relative_path(root, given)
    if not (root / path).exists():
        raise Refused(say("files.missing", "There is no file or folder {0} in {1}.", path, str(root)))
    return path


def is_under(path: str, folder: str) -> bool:
    """Whether ``path`` is ``folder`` or lies in it. Both are as `relative_path` gives them."""
    return not folder or path == folder or path.startswith(folder + "/")


def _list(folder: Path, prefix: str) -> Iterator[str]:
    names = _git_names(folder)
    if not names:  # no git, or a folder that some repository above it ignores
        yield from _walk(folder, prefix, "", ())
    for name in names:
        if not name.endswith("/"):
            yield prefix + name
        elif _is_nested_repository(folder / name):
            yield from _list(folder / name, f"{prefix}{name.rstrip('/')}/")


def _git_names(folder: Path) -> tuple[str, ...]:
    """The name of a nested repository ends in a slash."""
    skipped = [f"--exclude={name}/" for name in sorted(SKIPPED_FOLDERS)]
    try:
        output = run_git(folder, "ls-files", "-z", "--stage", "--others", "--exclude-standard", *skipped)
    except NoRepository:
        return ()
    return _names_in(output)


@lru_cache(maxsize=1)  # from one look to the next, the listing is usually the same
def _names_in(output: bytes) -> tuple[str, ...]:
    listing = _SUBMODULE_ENTRY.sub("\0\\1/", "\0" + os.fsdecode(output))
    names = _INDEX_ENTRY.sub("\0", listing).split("\0")
    # A file in conflict is listed for each side.
    return tuple(name for name in dict.fromkeys(names) if name.strip("./"))


def _walk(top: Path, prefix: str, inner: str, rules: _IgnoreRules) -> Iterator[str]:
    rules = _with_ignore_file(top, inner, rules)
    try:
        with os.scandir(top / inner) as scan:
            entries = [entry for entry in scan if entry.name not in SKIPPED_FOLDERS]
    except OSError:
        return
    for entry in entries:
        name, here = inner + entry.name, Path(entry.path)
        if not entry.is_dir(follow_symlinks=False):
            if not _is_ignored(name, rules):
                yield prefix + name
        elif _is_ignored(name + "/", rules) or os.path.exists(here / "pyvenv.cfg") or _is_linked_work_tree(here):
            continue
        elif _is_nested_repository(here):
            yield from _list(here, f"{prefix}{name}/")
        else:
            yield from _walk(top, prefix, name + "/", rules)


def _ignored_in(folder: Path, names: list[str]) -> set[str]:
    try:
        asked = os.fsencode("".join(f"./{name}\0" for name in [".", *names]))
        output = os.fsdecode(run_git(folder, "check-ignore", "-z", "--stdin", stdin=asked, ok=(0, 1)))
        ignored = {name.removeprefix("./") for name in output.split("\0") if name}
        if "." not in ignored:
            return ignored
    except GitError:
        pass
    rules_in: dict[str, _IgnoreRules] = {}
    ignored = set()
    for name in names:
        rules: _IgnoreRules = ()
        for inner in _folders_above(name):
            if inner and (_is_ignored(inner, rules) or os.path.exists(folder / inner / "pyvenv.cfg")):
                ignored.add(name)
            if inner not in rules_in:
                rules_in[inner] = _with_ignore_file(folder, inner, rules)
            rules = rules_in[inner]
        if _is_ignored(name, rules):
            ignored.add(name)
    return ignored


def _with_ignore_file(top: Path, inner: str, rules: _IgnoreRules) -> _IgnoreRules:
    text = read_source(top / inner / ".gitignore")
    if not text:
        return rules
    from pathspec import GitIgnoreSpec

    patterns: list[Any] = []
    for line in text.split("\n"):
        try:
            patterns += GitIgnoreSpec.from_lines([line]).patterns
        except ValueError:
            continue  # git passes over a malformed line too
    return ((inner, GitIgnoreSpec(patterns)), *rules)


def _is_ignored(name: str, rules: _IgnoreRules) -> bool:
    """The nearest .gitignore that mentions the name decides."""
    for inner, spec in rules:
        verdict = spec.check_file(name[len(inner) :]).include
        if verdict is not None:
            return verdict
    return False


def _folders_above(path: str) -> list[str]:
    """For ``a/b/c``: ``""``, ``"a/"`` and ``"a/b/"``."""
    return ["", *(path[: at + 1] for at, character in enumerate(path) if character == "/")]


def _is_nested_repository(folder: Path) -> bool:
    return os.path.lexists(folder / ".git") and not os.path.islink(folder) and not _is_linked_work_tree(folder)


def _is_linked_work_tree(folder: Path) -> bool:
    """A second checkout of a repository. Like a submodule it has a .git file, but that points into worktrees/."""
    pointer = (read_bytes(folder / ".git", 4096) or b"").strip().replace(b"\\", b"/")
    return pointer.startswith(b"gitdir:") and pointer.split(b"/")[-2:-1] == [b"worktrees"]
