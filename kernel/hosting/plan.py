"""What an engine is to run: for which project, with which plugins and settings."""

import os
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vagus.bus.errors import Refused
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import data_home, find_root, make_private_folder
from vagus.kernel.hosting.gateway import Door
from vagus.kernel.hosting.project import Project
from vagus.kernel.loading import discovery
from vagus.kernel.loading.selection import Entry, PluginChoice, choose, enrol
from vagus.kernel.loading.settings import Settings, load_settings

Folder = str | os.PathLike[str]


@dataclass(frozen=True)
class Plan:
    project: Project
    settings: Settings
    entries: list[Entry]
    #: Start a plugin only when something is asked of it or published to it, as a single command does.
    on_demand: bool = False
    now: Callable[[], float] = time.time
    door: Door | None = None


def plan_command(root: Path, state: Path | None, *, snapshot: bool = False) -> Plan:
    """Every plugin, each started only when it is needed."""
    settings = load_settings(root)
    entries = enrol(discovery.find_all())
    own = settings.for_project(entry.name for entry in entries)
    project = Project(root, own, state, Path(data_home()) if state else None, snapshot=snapshot, _layers=settings)
    return Plan(project, settings, entries, on_demand=True)


@contextmanager
def plan_embedding(
    root: Folder | None,
    plugins: Iterable[PluginChoice],
    given: Mapping[str, Any] | None,
    state: Folder | None,
    *,
    ambient: bool = True,
) -> Iterator[Plan]:
    """The plan of an embedded kernel. Its state folder is locked for as long as the block lasts."""
    real_root = Path(find_root(None if root is None else os.fspath(root))[0])
    if not real_root.is_dir():
        raise Refused(f"The project root {real_root} is not a folder.")
    entries = choose(plugins)
    settings = load_settings(real_root, given, ambient=ambient)
    names = [*(entry.name for entry in entries), *discovery.built_in_names()]
    folder = None if state is None else Path(state).absolute()
    project = Project(real_root, settings.for_project(names), folder, folder, _layers=settings)
    plan = Plan(project, settings, entries)
    if folder is None:
        yield plan
        return
    lock = Lock(str(folder))
    try:
        make_private_folder(str(folder))
        taken = lock.acquire()
    except OSError as error:
        raise Refused(f"The state folder {folder} cannot be used: {error.strerror}.") from None
    if not taken:
        raise Refused(f"Another kernel keeps its state in {folder}. Give each its own folder.")
    try:
        yield plan
    finally:
        lock.release()
