"""The project's commits, searched by their messages. No I/O."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping

from vagus.plugins.toolkit.repository.git import Commit
from vagus.plugins.toolkit.repository.own_code import role_of
from vagus.plugins.toolkit.search.ranking import Bm25, tokenize

#: A commit to more files is a sweep, and says nothing of any one of them.
LARGEST_COMMIT = 15
MESSAGE_CHARS = 600
SEARCHED_TERMS = 60
SIMILAR_COMMITS = 20
#: A file that changes often is in some similar commits by chance. Each counts as changed this many times more.
USUAL_CHANGES = 5
#: How many commits back a change counts half as much.
RECENT_HALF_LIFE = 30


class History:
    def __init__(self, newest_first: Iterable[Commit]) -> None:
        self._commits = [commit for commit in newest_first if len(commit.files) <= LARGEST_COMMIT]
        self._messages = Bm25({at: tokenize(one.message[:MESSAGE_CHARS]) for at, one in enumerate(self._commits)})
        self.recent: dict[str, float] = {}
        for age, commit in enumerate(self._commits):
            for path in commit.files:
                self.recent.setdefault(path, 0.5 ** (age / RECENT_HALF_LIFE))
        self._changes = Counter(path for commit in self._commits for path in commit.files)
        self._sources = {path for path in self.recent if role_of(path) == "source"}

    def similar(self, terms: Mapping[str, float]) -> dict[str, tuple[float, Commit]]:
        """The source files of the commits that match these weighted terms best, each with its best commit."""
        found: dict[str, tuple[float, Commit]] = {}
        for at, score in self._messages.rank(terms, SEARCHED_TERMS)[:SIMILAR_COMMITS]:
            commit = self._commits[at]
            files = self._sources.intersection(commit.files)
            for path in files:
                before, best = found.get(path, (0.0, commit))
                found[path] = (before + score**2 / len(files), best)
        return {
            path: (math.sqrt(total / math.sqrt(self._changes[path] + USUAL_CHANGES)), commit)
            for path, (total, commit) in found.items()
        }
