"""Which rollups a report covers: a range of days, and perhaps one project's or one agent's sessions."""

import os
from pathlib import Path, PurePath
from sqlite3 import Connection

from vagus import Refused, Value
from vagus.plugins.usage.analytics_collector.days import Span


class Filter(Value):
    """As the user typed it."""

    project: str | None = None
    agent: str | None = None


class Selection(Value):
    span: Span
    #: None for all.
    sessions: tuple[int, ...] | None = None

    @property
    def of_sessions(self) -> str:
        """An SQL condition."""
        return "1" if self.sessions is None else f"session IN ({', '.join(map(str, self.sessions))})"

    @property
    def where(self) -> str:
        """An SQL condition on the rollups."""
        first, end = self.span.slots
        return f"slot >= {first} AND slot < {end} AND {self.of_sessions}"


def select(db: Connection, span: Span, wanted: Filter, root: Path, *, by_project: bool = False) -> Selection:
    if not (wanted.project or wanted.agent):
        return Selection(span)
    sessions = db.execute("SELECT id, agent, project FROM sessions").fetchall()
    if wanted.agent:
        sessions = [session for session in sessions if session[1].lower() == wanted.agent.strip().lower()]
    if wanted.project:
        projects = _projects(wanted.project.strip(), {session[2] for session in sessions}, root, several=by_project)
        sessions = [session for session in sessions if session[2] in projects]
    return Selection(span, tuple(session[0] for session in sessions))


def _projects(name: str, known: set[str], root: Path, *, several: bool) -> set[str]:
    """A path means that folder and those inside it. A name is the end of one project's path."""
    if name.startswith(("~", "./", "../", "/")) or name in (".", "..") or os.path.isabs(name):
        folder = _parts(os.path.normpath(root / os.path.expanduser(name)))
        return {project for project in known if _parts(project)[: len(folder)] == folder}
    ending = _parts(name)
    found = {project for project in known if _parts(project or "unknown")[-len(ending) :] == ending}
    if len(found) > 1 and not several:
        raise Refused(f"{len(found)} projects are called {name}: {', '.join(sorted(found))}. Give more of the path.")
    return found


def _parts(path: str) -> tuple[str, ...]:
    """Logs may come from another system, so either slash parts a path, and letter case does not count."""
    return PurePath(path.replace("\\", "/").casefold()).parts


def short_names(projects: set[str]) -> dict[str, str]:
    """For each path, as much of its end as tells it from the others."""
    parts = {project: project.replace("\\", "/").rstrip("/").split("/") for project in projects}
    names = {}
    for project, own in parts.items():
        rivals = [other for path, other in parts.items() if other[-1] == own[-1] and path != project]
        length = next((n for n in range(1, len(own)) if all(other[-n:] != own[-n:] for other in rivals)), len(own))
        names[project] = "/".join(own[-length:])
    return names
