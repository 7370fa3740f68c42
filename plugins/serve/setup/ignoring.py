"""What git makes of the agents' files, and the list in `.git/info/exclude` that keeps personal ones out of commits."""

import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from vagus.plugins.serve.setup.merging import block_in, with_block
from vagus.plugins.toolkit.repository.git import GitError, run_git


class Repository(NamedTuple):
    root: Path
    #: From the repository's top to the project's root, with a slash at its end.
    prefix: str
    exclude_file: str

    def tracks(self, name: str) -> bool:
        return bool(run_git(self.root, "ls-files", "--", name))

    def ignores(self, name: str) -> bool:
        return bool(run_git(self.root, "check-ignore", "--stdin", stdin=os.fsencode(name), ok=(0, 1)))

    def with_exclusions(self, added: Collection[str], removed: Collection[str], text: str, newline: str) -> str:
        """Other projects of the repository have their lines in the same block."""
        present = block_in(self.exclude_file, text).splitlines()
        patterns = {*filter(None, present), *map(self._pattern, added)} - set(map(self._pattern, removed))
        body = "".join(f"{pattern}\n" for pattern in sorted(patterns))
        return with_block(self.exclude_file, body or None, text, newline)

    def _pattern(self, name: str) -> str:
        return "/" + re.sub(r"[][*?\\]", r"\\\g<0>", self.prefix + name)


def find_repository(root: Path) -> Repository | None:
    try:
        said = run_git(root, "rev-parse", "--show-prefix", "--git-path", "info/exclude")
    except GitError:
        return None
    prefix, exclude_file = os.fsdecode(said).splitlines()
    return Repository(root, prefix, os.path.realpath(root / exclude_file))
