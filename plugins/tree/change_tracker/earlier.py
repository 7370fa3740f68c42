"""The exact bytes of files' earlier versions. Every call blocks."""

import zlib
from collections.abc import Collection, Iterator, Mapping
from itertools import chain
from pathlib import Path

from vagus.bus.topics.changes import EarlierFiles
from vagus.plugins.toolkit.source.files import read_bytes
from vagus.plugins.tree.change_tracker import disk, in_git, unmasking
from vagus.plugins.tree.change_tracker.history import ABSENT


def read(root: Path, digests: Mapping[str, str], kept: Mapping[str, bytes]) -> EarlierFiles:
    """`digests` are by path, and `kept` has the stored texts by digest."""
    absent = tuple(path for path, digest in digests.items() if digest == ABSENT)
    wanted = {path: digest for path, digest in digests.items() if digest != ABSENT}
    held = in_git.contents(root, set(wanted.values()))
    found = {path: held[digest] for path, digest in wanted.items() if digest in held}

    def missing() -> dict[str, str]:
        return {path: digest for path, digest in wanted.items() if path not in found}

    if missing():
        found |= _rebuilt(root, missing(), kept, absent)
    if missing():
        found |= _unread(root, missing())
    return EarlierFiles(found, absent, tuple(missing()))


def _rebuilt(
    root: Path, digests: Mapping[str, str], kept: Mapping[str, bytes], added: Collection[str]
) -> dict[str, bytes]:
    """From the stored texts and the files' other versions. Only a guess that has the right digest counts."""
    in_repository = [in_git.staged(root, digests), in_git.committed(root, digests, "HEAD")]
    held = in_git.contents(root, {digest for of_path in in_repository for digest in of_path.values()})
    # Code may have moved to a new file, and taken its secrets along.
    moved = unmasking.Secrets(_present(root, added))
    found = {}
    for path, digest in digests.items():
        of_git = [held[of_path[path]] for of_path in in_repository if of_path.get(path) in held]
        text = zlib.decompress(kept[digest]).decode() if digest in kept else None
        from_text = () if text is None else unmasking.guesses(text, [*_present(root, [path]), *of_git], moved)
        checked_out = (data.replace(b"\n", b"\r\n") for data in of_git)  # as with core.autocrlf
        for guess in chain(checked_out, from_text):
            if disk.digest_of(guess) == digest:
                found[path] = guess
                break
    return found


def _present(root: Path, paths: Collection[str]) -> Iterator[bytes]:
    return filter(None, (read_bytes(root / path, disk.MAX_TEXT_BYTES) for path in paths))


def _unread(root: Path, digests: Mapping[str, str]) -> dict[str, bytes]:
    """A file that we know only by its size and time is the one in git's index, if that has the same."""
    staged = {file: blob for file, blob in in_git.as_staged(root).items() if file.path in digests}
    same = {file: blob for file, blob in staged.items() if disk.digest_of_unread(file) == digests[file.path]}
    held = in_git.contents(root, set(same.values()))
    return {file.path: held[blob] for file, blob in same.items() if blob in held and len(held[blob]) == file.size}
