"""What git remembers: how often each file changed, and what changed with it."""

from collections import Counter
from collections.abc import Callable
from pathlib import Path

from vagus.bus.topics.code import CoupledFile
from vagus.plugins.toolkit.repository.git import Commit, GitError, Repository, describe_repository, read_commits
from vagus.text import counted

DAY = 86_400
#: A month is too little to show a habit, so coupling looks at this many commits, whatever the window.
COUPLING_COMMITS = 1000
#: A commit to more files than this is a sweep (formatting, a version bump), and says nothing of what belongs together.
LARGEST_RELATED_COMMIT = 30
#: "Usually" is at least half of the time, and more often than chance would manage.
LEAST_SHARE = 0.5
LEAST_COMMITS_TOGETHER = 3
MOST_COUPLED_FILES = 5


class History:
    """The commits behind one HEAD, newest first: all since ``since``, and at least the last `COUPLING_COMMITS`."""

    def __init__(self, repository: Repository | None, commits: list[Commit], since: float, problem: str = "") -> None:
        self.repository = repository
        self.commits = commits
        self.since = since
        self._problem = problem
        self._by_file: dict[str, list[Commit]] = {}
        for commit in commits[:COUPLING_COMMITS]:
            for file in commit.files:
                self._by_file.setdefault(file, []).append(commit)

    def window(self, since: float) -> list[Commit]:
        return [commit for commit in self.commits if commit.time >= since]

    def last_commit(self, path: str) -> Commit | None:
        """None also for a file that last changed before the commits held."""
        return self._by_file[path][0] if path in self._by_file else None

    def coupled(self, path: str, wanted: Callable[[str], bool]) -> tuple[CoupledFile, ...]:
        """The ``wanted`` files that usually change when ``path`` does."""
        commits = [commit for commit in self._by_file.get(path, ()) if len(commit.files) <= LARGEST_RELATED_COMMIT]
        together = Counter(file for commit in commits for file in commit.files if file != path)
        least = max(LEAST_COMMITS_TOGETHER, LEAST_SHARE * len(commits))
        often = sorted((-count, file) for file, count in together.items() if count >= least and wanted(file))
        return tuple(CoupledFile(file, -n, round(-n / len(commits), 2)) for n, file in often[:MOST_COUPLED_FILES])

    def warnings(self, now: float, days: int) -> list[str]:
        """Why the frequencies may be too low, and what to do about it."""
        if self.repository is None:
            return [f"{self._problem} Every frequency is 0, so files are in order of complexity."]
        if self.repository.head is None:
            return ["The repository has no commits yet, so every frequency is 0. Commit your work to start a history."]
        found = []
        if self.repository.shallow_commits:
            found.append("This is a shallow clone, so older commits are not counted. Run `git fetch --unshallow`.")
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
        repository = describe_repository(root)
        if known is not None and known.repository == repository and known.since <= since:
            return known
        commits = read_commits(root, repository, limit=COUPLING_COMMITS)
        if not commits or commits[-1].time >= since:
            commits = max(commits, read_commits(root, repository, since=since), key=len)
        return History(repository, commits, since)
    except GitError as error:
        return History(None, [], since, _explain(str(error)))


def _explain(error: str) -> str:
    if "not a git repository" in error:
        return "This folder is not a git repository: run `git init` and commit, or work in a clone."
    if "not installed" in error:
        return "git is not installed: install it, and put it on the PATH."
    return f"git could not read the history ({error}): run `git log` here to see how to mend that."
