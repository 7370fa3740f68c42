"""What git remembers: how often each file changed, and what changed with it."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from vagus.bus.topics.code import CoupledFile
from vagus.plugins.toolkit.repository.git import (
    Commit,
    GitError,
    Repository,
    describe_repository,
    last_commit,
    read_commits,
)
from vagus.plugins.toolkit.repository.project_files import submodules_of
from vagus.text import counted, plain

DAY = 86_400
#: A month is too little to show a habit, so coupling and ties look at this many commits, whatever the window.
LONGER_HISTORY = 1000
#: A commit to more files than this is a sweep (formatting, a version bump), and says nothing of what belongs together.
LARGEST_RELATED_COMMIT = 30
#: "Usually" is at least half of the time, and more often than chance would manage.
LEAST_SHARE = 0.5
LEAST_COMMITS_TOGETHER = 3
MOST_COUPLED_FILES = 5


class History:
    """Commits, newest first: all since ``since``, and at least the last `LONGER_HISTORY` of each repository."""

    def __init__(
        self, repositories: dict[str, Repository], commits: list[Commit], since: float, problem: str = ""
    ) -> None:
        #: By the prefix of their paths: the project's is "", and a submodule's ends in a slash.
        self.repositories = repositories
        self.commits = commits
        self.since = since
        self._problem = problem
        self._by_file: dict[str, list[Commit]] = {}
        for commit in commits:
            for file in commit.files:
                self._by_file.setdefault(file, []).append(commit)

    def window(self, since: float) -> list[Commit]:
        return [commit for commit in self.commits if commit.time >= since]

    def count(self, path: str) -> int:
        return len(self._by_file.get(path, ()))

    def last_commit(self, root: Path, path: str) -> Commit | None:
        """It blocks, for a file that last changed before the commits held."""
        if path in self._by_file:
            return self._by_file[path][0]
        prefix = max(filter(path.startswith, self.repositories), key=len, default=None)
        try:
            return (
                None if prefix is None else last_commit(root / prefix, self.repositories[prefix], path[len(prefix) :])
            )
        except GitError:
            return None

    def coupled(self, path: str, wanted: Callable[[str], bool]) -> tuple[CoupledFile, ...]:
        """The ``wanted`` files that usually change when ``path`` does."""
        commits = [commit for commit in self._by_file.get(path, ()) if len(commit.files) <= LARGEST_RELATED_COMMIT]
        together = Counter(file for commit in commits for file in commit.files if file != path)
        least = max(LEAST_COMMITS_TOGETHER, LEAST_SHARE * len(commits))
        often = sorted((-count, file) for file, count in together.items() if count >= least and wanted(file))
        return tuple(CoupledFile(file, -n, round(-n / len(commits), 2)) for n, file in often[:MOST_COUPLED_FILES])

    def warnings(self, now: float, days: int) -> list[str]:
        """Why the frequencies may be too low, and what to do about it."""
        if not self.repositories:
            return [f"{self._problem} Every frequency is 0, so files are in order of complexity."]
        if self.repositories[""].head is None:
            return ["The repository has no commits yet, so every frequency is 0. Commit your work to start a history."]
        found = []
        if self.repositories[""].shallow_commits:
            found.append("This is a shallow clone, so older commits are not counted. Run `git fetch --unshallow`.")
        found += [
            f"The submodule {plain(prefix[:-1])} is a shallow clone. Run `git fetch --unshallow` in it."
            for prefix, repository in self.repositories.items()
            if prefix and repository.shallow_commits
        ]
        if not self.window(now - days * DAY):
            empty = f"No commits in the last {counted(days, 'day')}, so every frequency is 0."
            if self.commits:
                age = int((now - max(commit.time for commit in self.commits)) // DAY)
                empty += f" The newest is {age} days old: try `--days {age + 30}`."
            elif not found:
                empty += " Git has none for this folder: commit its files, or try a larger `--days`."
            found.append(empty)
        return found


def read_history(root: Path, since: float, known: History | None) -> History:
    """The history as it is now, which is ``known`` unless HEAD has moved or more is needed. It blocks."""
    try:
        repositories = {prefix: describe_repository(root / prefix) for prefix in ["", *submodules_of(root)]}
        if known is not None and known.repositories == repositories and known.since <= since:
            return known
        commits = [commit for prefix, one in repositories.items() for commit in _commits(root, prefix, one, since)]
        if len(repositories) > 1:
            commits.sort(key=lambda commit: -commit.time)
        return History(repositories, commits, since)
    except GitError as error:
        return History({}, [], since, _explain(str(error)))


def _commits(root: Path, prefix: str, repository: Repository, since: float) -> list[Commit]:
    commits = read_commits(root / prefix, repository, limit=LONGER_HISTORY)
    if not commits or commits[-1].time >= since:
        commits = max(commits, read_commits(root / prefix, repository, since=since), key=len)
    return [replace(commit, files=tuple(prefix + file for file in commit.files)) for commit in commits]


def _explain(error: str) -> str:
    if "not a git repository" in error:
        return "This folder is not a git repository: run `git init` and commit, or work in a clone."
    if "not installed" in error:
        return "git is not installed: install it, and put it on the PATH."
    return f"git could not read the history ({error}): run `git log` here to see how to mend that."
