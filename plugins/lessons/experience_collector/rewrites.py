"""Writes the lessons' files, and remembers what they held, so that an acceptance can be taken back. It blocks."""

import os
from pathlib import Path

from vagus import Refused, Value
from vagus.bus.topics.lessons import CandidateStatus
from vagus.bus.topics.sentences import say
from vagus.files import own_path, read_file, write_file
from vagus.plugins.lessons.experience_collector.markdown import rewritten

MAX_FILE_BYTES = 64 * 1024 * 1024


class Rewrite(Value):
    #: As `os.fsencode` gives it, so that any path can be stored.
    root: bytes
    path: str
    #: None if the file was new.
    before: bytes | None
    after: bytes


class Undo(Value):
    """What a single acceptance changed."""

    status_before: CandidateStatus
    rewrites: list[Rewrite]


def rewrite(root: Path, path: str, text: str) -> Rewrite:
    before = read_file(root, path, MAX_FILE_BYTES)
    after = rewritten(before or b"", text)
    write_file(root, path, after)
    return Rewrite(os.fsencode(root), path, before, after)


def take_back(rewrites: list[Rewrite]) -> None:
    """Put every file back as it was, or none if one has changed since."""
    files = [(Path(os.fsdecode(one.root)), one) for one in rewrites]
    for root, one in files:
        if read_file(root, one.path, MAX_FILE_BYTES) != one.after:
            raise Refused(
                say(
                    "lessons.changed_since",
                    "{0} has changed since, so the acceptance stays. Edit the files by hand.",
                    one.path,
                )
            )
    for root, one in files:
        if one.before is None:
            own_path(root, one.path).unlink()
        else:
            write_file(root, one.path, one.before)
