"""Finds the file of a failure whose heading `tail` or `grep` cut away, by a text that the output still quotes."""

from pathlib import Path

from msgspec.structs import replace

from vagus.bus.topics.problems import Problem
from vagus.plugins.toolkit.repository.git import GitError, run_git

#: A shorter text is as likely to match by chance.
LEAST_CHARS = 8
#: Each is a search of the whole tree.
MOST_SEARCHES = 5


def with_files_found(problems: list[Problem], folder: Path) -> list[Problem]:
    """Places the problems that have only `code`, and perhaps its line, if exactly one file holds it there."""
    lost = [one for one in problems if one.code and not one.file and not one.frames][:MOST_SEARCHES]
    return [_found(one, folder) if one in lost else one for one in problems]


def _found(problem: Problem, folder: Path) -> Problem:
    places = [(file, line) for file, line in _places_of(problem.code, folder) if problem.line in (None, line)]
    file, line = places[0] if len(places) == 1 else ("", None)
    return replace(problem, file=file, line=line, code="")


def _places_of(text: str, folder: Path) -> list[tuple[str, int]]:
    if len(text) < LEAST_CHARS or "\0" in text:
        return []
    try:
        found = run_git(folder, "grep", "--untracked", "--no-column", "--no-full-name", "-nIzF", "-e", text, ok=(0, 1))
    except GitError:
        return []
    rows = (row.split("\0") for row in found.decode(errors="replace").split("\n"))
    return [(row[0], int(row[1])) for row in rows if len(row) > 2]
