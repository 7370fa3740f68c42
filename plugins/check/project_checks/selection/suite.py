"""What the tests' own texts say: their words, what they mock, and the fixtures that they take. It blocks."""

import posixpath
import re
import string
import sys
from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from vagus.plugins.check.project_checks.selection.mocks import mocked_in
from vagus.plugins.toolkit.repository.project_files import ProjectFile, stat_files
from vagus.plugins.toolkit.source.files import read_source

_SEPARATORS = (string.punctuation.replace("_", "") + string.whitespace).encode()
_TO_SPACES = bytes.maketrans(_SEPARATORS, b" " * len(_SEPARATORS))
_PARAMETERS = re.compile(r"def test\w*\(([^)]+)\)")
_SKIP = re.compile(r"\.(?:[sS]kip\w*|todo|runIf)\b|\bx(?:it|test|describe)\(|@skip|\bskip: ")
_DEFINED = re.compile(r"def (?!test)(\w+)")


class TestFile(NamedTuple):
    stamp: ProjectFile
    words: tuple[str, ...]
    mocked: frozenset[str]
    fixtures: frozenset[str]
    #: Which of its calls run is then not known.
    has_skips: bool


class Update(NamedTuple):
    """The files that were read again or are gone, and the words that came or went."""

    paths: list[str]
    words: set[str]
    #: Files came or went, or their mocks or fixtures changed.
    touches_all: bool


def words_in(text: str) -> set[str]:
    return set(text.encode(errors="replace").translate(_TO_SPACES).decode().split())


def _what_decides_reach(file: TestFile) -> object:
    return file.mocked, file.fixtures, file.has_skips


def folders_above(path: str) -> Iterator[str]:
    """For ``a/b/c``: ``a/b``, ``a`` and the root."""
    while path:
        path = path.rpartition("/")[0]
        yield path


class Suite:
    def __init__(self, root: Path) -> None:
        self.root = root
        self.files: dict[str, TestFile] = {}
        #: The files, apart from each conftest.py, and those by their folders.
        self.test_files: set[str] = set()
        self.conftests: dict[str, str] = {}
        #: For each word, the files that have it.
        self.holders: dict[str, list[str]] = defaultdict(list)
        self._tests: frozenset[str] = frozenset()
        self._paths: list[str] = []

    def update(self, tests: Collection[str]) -> Update:
        self._take(frozenset(tests))
        stamps = {stamp.path: stamp for stamp in stat_files(self.root, self._paths)}
        gone = [path for path in self.files if path not in stamps]
        written = [path for path, stamp in stamps.items() if path not in self.files or self.files[path].stamp != stamp]
        words: set[str] = set()
        touches_all = False
        for path in [*gone, *written]:
            old = self.files.pop(path, None)
            new = self._read(stamps[path]) if path in stamps else None
            words |= self._replace(path, old, new)
            touches_all |= not old or not new or _what_decides_reach(old) != _what_decides_reach(new)
        if touches_all:
            self.test_files = self.files.keys() & self._tests
            self.conftests = {posixpath.dirname(path): path for path in self.files.keys() - self.test_files}
        return Update([*gone, *written], words, touches_all)

    def mocked_for(self, path: str) -> frozenset[str]:
        """With what the conftest.py files above it mock."""
        return self.files[path].mocked.union(*(self.files[one].mocked for one in self.conftests_of(path)))

    def conftests_of(self, path: str) -> list[str]:
        folders = folders_above(path) if path.endswith(".py") else ()
        return [self.conftests[folder] for folder in folders if folder in self.conftests]

    def _take(self, tests: frozenset[str]) -> None:
        if tests != self._tests:
            folders = {folder for test in tests if test.endswith(".py") for folder in folders_above(test)}
            self._tests, self._paths = tests, sorted(tests | {posixpath.join(one, "conftest.py") for one in folders})

    def _read(self, stamp: ProjectFile) -> TestFile:
        text = read_source(self.root / stamp.path) or ""
        fixtures = words_in(" ".join(_PARAMETERS.findall(text)))
        own = _DEFINED.findall(text) if fixtures else ()
        words = words_in(text)
        kept = tuple(map(sys.intern, words)) if stamp.path in self._tests else ()
        return TestFile(
            stamp, kept, mocked_in(text, words), frozenset(fixtures.difference(own)), bool(_SKIP.search(text))
        )

    def _replace(self, path: str, old: TestFile | None, new: TestFile | None) -> set[str]:
        before, after = set(old.words if old else ()), set(new.words if new else ())
        for word in before - after:
            self.holders[word].remove(path)
        for word in after - before:
            self.holders[word].append(path)
        if new:
            self.files[path] = new
        return before ^ after
