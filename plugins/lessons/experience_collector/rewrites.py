"""Writes the lessons' files, and remembers what they held, so that an acceptance can be taken back. It blocks."""

from pathlib import Path

from vagus import Refused, Value
from vagus.files import own_path, read_file, write_file
from vagus.plugins.lessons.experience_collector.markdown import rewritten

MAX_FILE_BYTES = 64 * 1024 * 1024


class Rewrite(Value):
    root: Path
    path: str
    #: None if the file was new.
    before: bytes | None
    after: bytes


def rewrite(root: Path, path: str, text: str) -> Rewrite:
    before = read_file(root, path, MAX_FILE_BYTES)
    after = rewritten(before or b"", text)
    write_file(root, path, after)
    return Rewrite(root, path, before, after)


def take_back(rewrites: list[Rewrite]) -> None:
    """Put every file back as it was, or none if one has changed since."""
    for one in rewrites:
        if read_file(one.root, one.path, MAX_FILE_BYTES) != one.after:
            raise Refused(f"{one.path} has changed since, so the acceptance stays. Edit the files by hand.")
    for one in rewrites:
        if one.before is None:
            own_path(one.root, one.path).unlink()
        else:
            write_file(one.root, one.path, one.before)
