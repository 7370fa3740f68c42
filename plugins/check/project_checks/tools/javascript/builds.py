"""Workspace packages that others import from a build, which may not be that of the code under test. It blocks."""

import os
from pathlib import Path

from vagus import Value
from vagus.bus.topics.sentences import say
from vagus.plugins.check.project_checks.checks import Check, Place
from vagus.plugins.check.project_checks.processes import CannotRun
from vagus.plugins.check.project_checks.tools.tree_paths import is_inside, joined
from vagus.plugins.toolkit.source.files import read_source

_OUTPUTS = ("dist", "build", "lib", "out")


class Build(Value):
    """Two folders, from the root."""

    output: str
    source: str

    def obstacle(self) -> CannotRun:
        return CannotRun(
            say(
                "tool.stale_build",
                "failed, but it reads {0}, which was not built from what is in {1}",
                self.output,
                self.source,
            )
        )


def outdated_builds(check: Check, place: Place) -> list[Build]:
    """A copy has the project's builds, so there any difference in their sources makes them outdated."""
    found = []
    for folder in check.depends_on:
        manifest = read_source(place.project / folder / "package.json") or ""
        for name in _OUTPUTS:
            build = Build(joined(folder, name), joined(folder, "src"))
            is_exported = f'"./{name}/' in manifest or f'"{name}/' in manifest
            if is_exported and _is_outdated(build, place):
                found.append(build)
    return found


def _is_outdated(build: Build, place: Place) -> bool:
    built_at = last_change_in(place.project / build.output)
    if not built_at:
        return False
    differs = any(is_inside(path, build.source) for path in place.differences)
    return differs or last_change_in(place.project / build.source) > built_at


def last_change_in(folder: Path) -> int:
    """Of the files in a folder, at any depth. 0 if it has none."""
    return max((changed_at(Path(top, name)) for top, _, names in os.walk(folder) for name in names), default=0)


def changed_at(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0
