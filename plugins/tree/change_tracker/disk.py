"""Seeing which files differ from what we knew. Every call blocks.

A file's digest is the id that git would give it. So the text of a committed version is git's to keep, not ours.
"""

import hashlib
import os
import time
import zlib
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

from vagus import Value
from vagus.plugins.toolkit.repository.git import GitError, run_git
from vagus.plugins.toolkit.repository.project_files import ProjectFile, ignored_paths, is_under, list_files, stat_files
from vagus.plugins.toolkit.source.files import decode_source, is_credentials_file, mask_source, read_bytes
from vagus.plugins.tree.change_tracker.history import ABSENT, UNKNOWN

#: A larger file is told apart by its size and time alone, and gets no diff.
MAX_TEXT_BYTES = 1024 * 1024
#: The most text that one look keeps. It matters only where git holds none of the project.
MAX_KEPT_BYTES = 16 * 1024 * 1024
#: For so few files, keeping their text is cheaper than asking git whether it has it.
FEW_FILES = 10
#: A file that is read this soon after a write could be written again under the same time stamp.
UNSETTLED_NS = 2_000_000_000


class FileState(Value, array_like=True):
    size: int
    mtime_ns: int
    digest: str
    settled: bool


class Differences(Value):
    #: The files to remember anew; None for one that is gone.
    states: dict[str, FileState | None]
    #: When each file with other contents was written or removed.
    times: dict[str, float]
    #: Masked and compressed, by digest.
    texts: dict[str, bytes]


def look_at_all(root: Path, known: Mapping[str, FileState]) -> Differences:
    files = list_files(root)
    gone = known.keys() - {file.path for file in files}
    return _compare(root, known, [file for file in files if not _is_unchanged(file, known.get(file.path))], gone)


def look_at(root: Path, known: Mapping[str, FileState], paths: Collection[str]) -> Differences:
    """A path may also be a folder that was removed."""
    files = {file.path: file for file in stat_files(root, paths)}
    missing = [path for path in paths if path not in files]
    folders = [path for path in missing if path not in known and not os.path.lexists(root / path)]
    gone = [path for path in missing if path in known]
    gone += [path for folder in folders for path in known if is_under(path, folder)]
    new = files.keys() - known.keys()
    ignored = ignored_paths(root, new) if new else set()
    return _compare(root, known, [file for path, file in files.items() if path not in ignored], gone)


def written_at(file: Path | str) -> float:
    """Moving or copying a file can keep its modification time, but not the time of its change of status."""
    status = os.lstat(file)
    return max(status.st_ctime, min(status.st_mtime, time.time()))


def digest_in_git(root: Path, path: str) -> str:
    try:
        return run_git(root, "rev-parse", "--verify", "--quiet", f":0:./{path}").decode().strip()
    except GitError:
        return UNKNOWN


def lines_of(root: Path, digest: str, kept: bytes | None) -> list[str] | None:
    """The masked lines of one version, from our own copy or from git."""
    if digest in (ABSENT, UNKNOWN):
        return [] if digest == ABSENT else None
    try:
        text = zlib.decompress(kept).decode() if kept else _masked(run_git(root, "cat-file", "blob", digest))
    except GitError:
        return None
    return None if text is None else text.removesuffix("\n").split("\n")


def _is_unchanged(file: ProjectFile, state: FileState | None) -> bool:
    return state is not None and state.settled and (state.size, state.mtime_ns) == (file.size, file.mtime_ns)


def _compare(root: Path, known: Mapping[str, FileState], files: list[ProjectFile], gone: Iterable[str]) -> Differences:
    found = Differences(dict.fromkeys(gone), {}, {})
    found.times.update({path: _last_written(root, path) for path in found.states})
    contents: dict[str, bytes] = {}
    changed: dict[str, str] = {}
    for file in files:
        data = _read(root, file)
        digest = _digest(file, data)
        found.states[file.path] = FileState(
            file.size, file.mtime_ns, digest, time.time_ns() - file.mtime_ns > UNSETTLED_NS
        )
        if file.path not in known or known[file.path].digest != digest:
            found.times[file.path] = _last_written(root, file.path)
            if data is not None:
                changed[digest] = file.path
            if data is not None and len(files) <= FEW_FILES:
                contents[digest] = data
    found.texts.update(_texts(contents.items() if len(files) <= FEW_FILES else _not_in_git(root, changed)))
    return found


def _read(root: Path, file: ProjectFile) -> bytes | None:
    if file.size > MAX_TEXT_BYTES or is_credentials_file(file.path):
        return None
    return read_bytes(root / file.path, MAX_TEXT_BYTES)


def _digest(file: ProjectFile, data: bytes | None) -> str:
    data = f"unread {file.size} {file.mtime_ns}".encode() if data is None else data
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def _last_written(root: Path, path: str) -> float:
    """Removing a file sets the time of its folder."""
    for place in (Path(path), *Path(path).parents):
        try:
            return written_at(root / place)
        except OSError:
            continue
    return time.time()


def _not_in_git(root: Path, paths: Mapping[str, str]) -> Iterable[tuple[str, bytes]]:
    try:
        answers = run_git(root, "cat-file", "--batch-check", stdin="".join(f"{one}\n" for one in paths).encode())
        missing = [line.split()[0] for line in answers.decode().splitlines() if line.endswith(" missing")]
    except GitError:
        missing = list(paths)
    return ((digest, read_bytes(root / paths[digest], MAX_TEXT_BYTES) or b"") for digest in missing)


def _texts(contents: Iterable[tuple[str, bytes]]) -> Iterable[tuple[str, bytes]]:
    room = MAX_KEPT_BYTES
    for digest, data in contents:
        if room > 0 and (text := _masked(data)) is not None:
            room -= len(data)
            yield digest, zlib.compress(text.encode(errors="replace"), 1)


def _masked(data: bytes) -> str | None:
    text = decode_source(data) if len(data) <= MAX_TEXT_BYTES else None
    return None if text is None else mask_source(text)
