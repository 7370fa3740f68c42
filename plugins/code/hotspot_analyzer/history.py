"""What git remembers: how often each file changed, and what changed with it."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from vagus.bus.topics.code import CoupledFile
from vagus.bus.topics.sentences import Sentence, Wording, as_sentences, say
from vagus.plugins.toolkit.repository.git import (
    Commit,
    GitError,
    Repository,
    describe_repository,
    last_commit,
    read_commits,
)
from vagus.plugins.toolkit.repository.project_files import submodules_of
from vagus.text import plain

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
        self, repositories: dict[str, Repository], commits: list[Commit], since: float, problem: Wording = ""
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

    def warnings(self, now: float, days: int) -> list[Wording]:
        """Why the frequencies may be too low, and what to do about it."""
        if not self.repositories:
            return [
                say("history.none", "{0} Every frequency is 0, so files are in order of complexity.", self._problem)
            ]
        if self.repositories[""].head is None:
            return [
                say(
                    "history.no_commits",
                    "The repository has no commits yet, so every frequency is 0. Commit your work to start a history.",
                )
            ]
        found: list[Wording] = []
        if self.repositories[""].shallow_commits:
            found.append(
                say(
                    "history.shallow",
                    "This is a shallow clone, so older commits are not counted. Run `git fetch --unshallow`.",
                )
            )
        found += [
            say(
                "history.shallow_submodule",
                "The submodule {0} is a shallow clone. Run `git fetch --unshallow` in it.",
                plain(prefix[:-1]),
            )
            for prefix, repository in self.repositories.items()
            if prefix and repository.shallow_commits
        ]
        if not self.window(now - days * DAY):
            span = say("history.day", "1 day") if days == 1 else say("history.days", "{0} days", f"{days:,}")
            said = [say("history.quiet", "No commits in the last {0}, so every frequency is 0.", span)]
            if self.commits:
                age = int((now - max(commit.time for commit in self.commits)) // DAY)
                said.append(say("history.newest", "The newest is {0} days old: try `--days {1}`.", age, age + 30))
            elif not found:
                said.append(
                    say("history.not_here", "Git has none for this folder: commit its files, or try a larger `--days`.")
                )
            found.append(as_sentences(said))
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


def _explain(error: str) -> Sentence:
    if "not a git repository" in error:
        return say(
            "history.no_repository",
            "This folder is not a git repository: run `git init` and commit, or work in a clone.",
        )
    if "not installed" in error:
        return say("history.no_git", "git is not installed: install it, and put it on the PATH.")
    return say(
        "history.unreadable", "git could not read the history ({0}): run `git log` here to see how to mend that.", error
    )
