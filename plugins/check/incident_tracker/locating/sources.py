"""The project's own files, as stacks and source maps name them.

Every call may block, and reads only inside the root.
"""

import contextlib
import functools
import hashlib
import os
import re
import time
from collections.abc import Sequence
from pathlib import Path

from vagus import Refused, Value
from vagus.plugins.toolkit.repository.project_files import ignored_paths, list_files, relative_path
from vagus.plugins.toolkit.source.files import mask_source, read_source

#: A served file is taken for one on disk if they have this share of their lines in common. They differ after an edit.
SAME_FILE_SHARE = 0.5
#: A name that is not in the list of files may be new, but a storm of errors must not list the project again each time.
RELIST_SECONDS = 1.0
MAX_CANDIDATES = 200
MAX_CODE = 200

_LIBRARY = re.compile(r"(?:^|[/\\])(?:node_modules|bower_components|site-packages|dist-packages)[/\\]")
_ABSOLUTE = re.compile(r"/|[A-Za-z]:[/\\]")
_SEGMENT = re.compile(r"[^/\\]+")


class SourceFile(Value):
    """A file's text, line by line, and when it last changed."""

    path: str
    lines: tuple[str, ...]
    digest: str
    changed_at: float


def is_library(path: str) -> bool:
    """Whether a path or URL lies among installed packages."""
    return bool(_LIBRARY.search(path))


def is_absolute(path: str) -> bool:
    """Whether a path is absolute on any system."""
    return bool(_ABSOLUTE.match(path))


def split_lines(text: str) -> tuple[str, ...]:
    """Lines as editors count them. ``splitlines`` also breaks at form feeds, which would shift the numbers."""
    if "PRIVATE KEY" in text:  # a line of a key, quoted alone, would not be recognised as a secret
        text = mask_source(text)
    return tuple(text.removeprefix("\ufeff").replace("\r\n", "\n").removesuffix("\n").split("\n"))


def digest_of(lines: Sequence[str]) -> str:
    """A short name for a text."""
    return hashlib.blake2b("\n".join(lines).encode(errors="replace"), digest_size=8).hexdigest()


def code_of(line: str) -> str:
    """What identifies a line when it moves or is indented anew."""
    return line.strip()[:MAX_CODE]


def lines_with(lines: Sequence[str], code: str) -> list[int]:
    """The numbers of the lines that read ``code``."""
    return [number for number, line in enumerate(lines, 1) if code in line and code_of(line) == code]


def follow_line(lines: Sequence[str], code: str, ordinal: int) -> int | None:
    """Where a line is now, given its text and how many like it came before. None if it is gone."""
    found = lines_with(lines, code) if code else []
    return found[min(ordinal, len(found) - 1)] if found else None


class Sources:
    """Finds and reads the files under one root."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self._by_name: dict[str, list[str]] = {}
        self._listed_at: float | None = None
        self._read = functools.lru_cache(maxsize=128)(self._read_version)

    def inside(self, path: str) -> str | None:
        """``path`` relative to the root, or None if it leads out of it."""
        try:
            return relative_path(self.root, path) or None
        except (Refused, OSError, ValueError):
            return None

    def read(self, path: str) -> SourceFile | None:
        """A text file of the project, as it is now. Never an ignored or credentials file: anyone can post a stack."""
        if (inside := self.inside(path)) is None:
            return None
        try:
            status = os.stat(self.root / inside)
        except (OSError, ValueError):
            return None
        # A file moved into place keeps its old mtime, but not its ctime.
        return self._read(inside, max(status.st_mtime, status.st_ctime), status.st_size)

    def _read_version(self, path: str, changed_at: float, size: int) -> SourceFile | None:
        if ignored_paths(self.root, [path]) or (text := read_source(self.root / path)) is None:
            return None
        lines = split_lines(text)
        return SourceFile(path, lines, digest_of(lines), changed_at)

    def paths(self) -> list[str]:
        """Every file of the project."""
        self._list()
        return [path for paths in self._by_name.values() for path in paths]

    def ending_with(self, hint: str) -> list[str]:
        """The files whose path ends with the whole of ``hint``."""
        tail = "/" + "/".join(_segments(hint))
        return [path for path in self._named(hint) if f"/{path}".endswith(tail)]

    def resembling(self, hint: str, lines: Sequence[str]) -> list[str]:
        """The files that ``hint``, served with these lines, most probably is. More than one only for a tie.

        A URL says nothing of the folder that the app is served from, so in a monorepo only the text can tell.
        """
        if (direct := self.read("/".join(_segments(hint)))) and direct.lines == tuple(lines):
            return [direct.path]
        wanted = {code_of(line) for line in lines} - {""}
        nearest = sorted(self._named(hint), key=lambda path: -_common_tail(path, hint))[:MAX_CANDIDATES]
        scores = {}
        for file in filter(None, map(self.read, nearest)):
            found = {code_of(line) for line in file.lines} - {""}
            share = len(wanted & found) / max(1, min(len(wanted), len(found)))
            if share >= SAME_FILE_SHARE:
                overlap = len(wanted & found) / len(wanted | found)
                scores[file.path] = (file.lines == tuple(lines), _common_tail(file.path, hint), overlap)
        return [path for path, score in scores.items() if score == max(scores.values())]

    def with_line(self, hint: str, line: int, code: str) -> list[str]:
        """The files named like ``hint`` that have ``code`` at ``line``: how a container's paths are recognised."""
        files = filter(None, map(self.read, self._named(hint)[:MAX_CANDIDATES]))
        return [file.path for file in files if 0 < line <= len(file.lines) and code_of(file.lines[line - 1]) == code]

    def expect_new_files(self) -> None:
        """Files changed, so list them again at the next need."""
        self._listed_at = None

    def _named(self, hint: str) -> list[str]:
        name = "".join(_segments(hint)[-1:])
        if self._listed_at is None or name not in self._by_name:
            self._list()
        return self._by_name.get(name, [])

    def _list(self) -> None:
        if self._listed_at is not None and time.monotonic() - self._listed_at < RELIST_SECONDS:
            return
        by_name: dict[str, list[str]] = {}
        with contextlib.suppress(Refused):  # a home folder, or too many files
            for file in list_files(self.root):
                if not is_library(file.path):
                    by_name.setdefault(file.path.rpartition("/")[2], []).append(file.path)
        self._by_name, self._listed_at = by_name, time.monotonic()


def _segments(path: str) -> list[str]:
    return [segment for segment in _SEGMENT.findall(path) if segment not in (".", "..")]


def _common_tail(one: str, other: str) -> int:
    pairs = list(zip(reversed(_segments(one)), reversed(_segments(other)), strict=False))
    return next((count for count, (mine, theirs) in enumerate(pairs) if mine != theirs), len(pairs))
