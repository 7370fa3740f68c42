"""Seeing which files differ from what we knew. Every call blocks.

A file's digest is the id that git would give it. So the text of a committed version is git's to keep, not ours.
"""

import hashlib
import os
import time
import zlib
from collections.abc import Collection, Iterable, Iterator, Mapping
from pathlib import Path

from vagus import Value
from vagus.plugins.toolkit.repository.project_files import (
    ProjectFile,
    ignored_paths,
    list_files,
    refuse_home_folder,
    stat_files,
)
from vagus.plugins.toolkit.source.files import decode_source, is_credentials_file, mask_source, read_bytes
from vagus.plugins.tree.change_tracker import in_git
from vagus.plugins.tree.change_tracker.history import ABSENT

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
    #: Until the first look is over: the digest in git's index of each file in `times` that was not known.
    staged: dict[str, str]


def look_at_all(root: Path, known: Mapping[str, FileState]) -> Differences:
    files = list_files(root)
    touched = [file for file in files if not _is_unchanged(file, known.get(file.path))]
    added = sum(file.path not in known for file in touched)
    are_all_there = len(files) - added == len(known)
    gone = set() if are_all_there else known.keys() - {file.path for file in files}
    return _compare(root, known, touched, gone)


def first_look(root: Path, known: Mapping[str, FileState], since: float) -> Differences:
    """Learn how things are. Of the files that are not known, only those written from `since` on count as changed."""
    files = list_files(root)
    gone = known.keys() - {file.path for file in files}
    unknown = [file for file in files if file.path not in known]
    digests = in_git.unmodified(root, [file for file in unknown if _is_readable(file)])
    found = _compare(root, known, [file for file in files if file.path not in digests], gone)
    now = time.time_ns()
    for file in unknown:
        if file.path in digests:
            found.states[file.path] = _state_of(file, digests[file.path])
            written = file.mtime_ns / 1e9
        else:
            written = found.times.pop(file.path)  # taken after the file was read, so no write slips in between
        if written >= since and file.mtime_ns <= now:  # a time in the future says nothing
            found.times[file.path] = _last_written(root, file.path)
    found.staged.update(in_git.staged(root, [path for path in found.times if path not in known]))
    return found


def look_at(root: Path, known: Mapping[str, FileState], paths: Collection[str]) -> Differences:
    """A path may also be a folder that was removed."""
    refuse_home_folder(root)
    files = {file.path: file for file in stat_files(root, paths)}
    missing = [path for path in paths if path not in files]
    gone = [path for path in missing if path in known]
    if folders := tuple(f"{path}/" for path in missing if path not in known and not os.path.lexists(root / path)):
        gone += [path for path in known if path.startswith(folders)]
    new = [path for path in files if path not in known]
    ignored = ignored_paths(root, new) if new else set()
    return _compare(root, known, [file for path, file in files.items() if path not in ignored], gone)


def look_early_at(root: Path, known: Mapping[str, FileState], paths: Collection[str]) -> Differences:
    """`look_at`, before the first look is over. Only git can say how a file was, or that a missing one existed."""
    found = look_at(root, known, paths)
    found.staged.update(in_git.staged(root, [path for path in paths if path not in known]))
    for path in found.staged:
        if not os.path.lexists(root / path):
            found.states[path], found.times[path] = None, _last_written(root, path)
    return found


def written_at(file: Path | str) -> float:
    """Moving or copying a file can keep its modification time, but not the time of its change of status."""
    status = os.lstat(file)
    return max(status.st_ctime, min(status.st_mtime, time.time()))


def lines_of(root: Path, digests: Collection[str], kept: Mapping[str, bytes]) -> dict[str, list[str]]:
    """The masked lines of each version whose text is in our own copies, or in git."""
    texts: dict[str, str | None] = {digest: zlib.decompress(copy).decode() for digest, copy in kept.items()}
    for digest, data in in_git.contents(root, [digest for digest in digests if digest not in kept]).items():
        texts[digest] = _masked(data)
    lines = {digest: text.removesuffix("\n").split("\n") for digest, text in texts.items() if text is not None}
    return lines | {ABSENT: []}


def is_text(root: Path, path: str) -> bool:
    """Whether a file, as it is now, is of the kind whose texts are kept."""
    data = next((_read(root, file) for file in stat_files(root, [path])), None)
    return data is not None and decode_source(data) is not None


def digest_of(data: bytes) -> str:
    return hashlib.sha1(b"blob %d\0%s" % (len(data), data), usedforsecurity=False).hexdigest()


def digest_of_unread(file: ProjectFile) -> str:
    """For a file that is too large to read, or holds credentials."""
    return digest_of(f"unread {file.size} {file.mtime_ns}".encode())


def _is_unchanged(file: ProjectFile, state: FileState | None) -> bool:
    return state is not None and state.settled and (state.size, state.mtime_ns) == (file.size, file.mtime_ns)


def _compare(root: Path, known: Mapping[str, FileState], files: list[ProjectFile], gone: Iterable[str]) -> Differences:
    found = Differences(dict.fromkeys(gone), {}, {}, {})
    found.times.update({path: _last_written(root, path) for path in found.states})
    are_few = len(files) <= FEW_FILES
    contents: dict[str, bytes] = {}
    changed: dict[str, str] = {}
    for file in files:
        data = _read(root, file)
        digest = digest_of_unread(file) if data is None else digest_of(data)
        found.states[file.path] = _state_of(file, digest)
        is_changed = file.path not in known or known[file.path].digest != digest
        if is_changed:
            found.times[file.path] = _last_written(root, file.path)
        if data is None:
            continue
        if are_few:
            contents[digest] = data  # even if unchanged, as a look at many files may have had no room for it
        elif is_changed:
            changed[digest] = file.path
    found.texts.update(_texts(contents.items() if are_few else _not_in_git(root, changed)))
    return found


def _state_of(file: ProjectFile, digest: str) -> FileState:
    return FileState(file.size, file.mtime_ns, digest, time.time_ns() - file.mtime_ns > UNSETTLED_NS)


def _is_readable(file: ProjectFile) -> bool:
    return file.size <= MAX_TEXT_BYTES and not is_credentials_file(file.path)


def _read(root: Path, file: ProjectFile) -> bytes | None:
    return read_bytes(root / file.path, MAX_TEXT_BYTES) if _is_readable(file) else None


def _last_written(root: Path, path: str) -> float:
    """Removing a file sets the time of its folder."""
    for place in (Path(path), *Path(path).parents):
        try:
            return written_at(root / place)
        except OSError:
            continue
    return time.time()


def _not_in_git(root: Path, paths: Mapping[str, str]) -> Iterator[tuple[str, bytes]]:
    held = in_git.sizes(root, paths)
    for digest, path in paths.items():
        data = None if digest in held else read_bytes(root / path, MAX_TEXT_BYTES)
        if data is not None and digest_of(data) == digest:  # it may have been written again since
            yield digest, data


def _texts(contents: Iterable[tuple[str, bytes]]) -> Iterator[tuple[str, bytes]]:
    room = MAX_KEPT_BYTES
    for digest, data in contents:
        if (text := _masked(data)) is not None:
            room -= len(data)
            yield digest, zlib.compress(text.encode(errors="replace"), 1)
        if room <= 0:
            return


def _masked(data: bytes) -> str | None:
    text = decode_source(data) if len(data) <= MAX_TEXT_BYTES else None
    return None if text is None else mask_source(text)


EMPTY = digest_of(b"")
