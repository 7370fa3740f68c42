"""Which lines of the changed files Go's tests ran. It blocks."""

import functools
import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from vagus.bus.topics.probes import Coverage
from vagus.plugins.check.project_checks.checks import Check, Place
from vagus.plugins.check.project_checks.line_ranges import merged
from vagus.plugins.check.project_checks.tools.compiled import go
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, joined, relative
from vagus.plugins.toolkit.source.files import read_source

_BLOCK = re.compile(r"(?m)^(.+):(\d+)\.\d+,(\d+)\.\d+ \d+ (\d+)$")
_MODULE = re.compile(r"""(?m)^\s*module\s+"?([^\s"]+)""")
_CONSTRAINT = re.compile(r"(?m)^//go:build ")
_FUNCTION = re.compile(r"\bfunc\b.*\{")


class Watcher:
    def __init__(self, changed: Sequence[str], check: Check, place: Place, profile: Path) -> None:
        self._changed = [path for path in changed if path.endswith(".go") and is_inside(path, check.folder)]
        self._folder, self._root, self._profile = check.folder, place.root, profile

    def options(self) -> list[str]:
        """Only the changed packages are instrumented, and those must be compiled anew anyway."""
        sources = [path for path in self._texts if not path.endswith("_test.go")]
        packages = sorted({posixpath.dirname(self._name_of(path)) for path in sources})
        return [f"-coverpkg={','.join(packages)}", f"-coverprofile={self._profile}"] if packages else []

    def coverage_of(self, target: str) -> tuple[Coverage, ...]:
        """Of a file whose tests passed, like all that ran with them. What is outside functions counts as run."""
        ran, skipped = self._lines
        found = []
        for path, text in self._texts.items():
            name = self._name_of(path)
            is_its_own = posixpath.dirname(path) == posixpath.dirname(target)
            is_reached = is_its_own or any(posixpath.dirname(one) == posixpath.dirname(name) for one in ran)
            if name in ran or name in skipped:
                counts = is_reached
            elif path.endswith("_test.go"):
                is_a_helper = is_its_own and not _CONSTRAINT.search(text) and not go.tests_in(self._root / path)
                counts = path == target or is_a_helper
            else:
                counts = is_reached and not _CONSTRAINT.search(text) and not _FUNCTION.search(text)
            lines = set(range(1, text.count("\n") + 2)) - (skipped.get(name, set()) - ran.get(name, set()))
            if counts and lines:
                found.append(Coverage(path, ran=merged((line, line) for line in lines)))
        return tuple(found)

    @functools.cached_property
    def _module(self) -> str:
        named = _MODULE.search(read_source(self._root / self._folder / "go.mod") or "")
        return named[1] if named else ""

    @functools.cached_property
    def _texts(self) -> dict[str, str]:
        return {path: text for path in self._changed if (text := read_source(self._root / path))}

    @functools.cached_property
    def _lines(self) -> tuple[dict[str, set[int]], dict[str, set[int]]]:
        """Those of the blocks that ran, and of those that did not, by each file's name in the profile."""
        ran: dict[str, set[int]] = defaultdict(set)
        skipped: dict[str, set[int]] = defaultdict(set)
        profile = self._profile.read_text(encoding="utf-8") if self._profile.exists() else ""
        for name, first, last, count in _BLOCK.findall(profile):
            (ran if int(count) else skipped)[name].update(range(int(first), int(last) + 1))
        return dict(ran), dict(skipped)

    def _name_of(self, path: str) -> str:
        return joined(self._module, relative(path, self._folder))
