"""Opening a kernel inside a host's trio program."""

import os
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path
from typing import Any

from vagus.bus.errors import Refused
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.places import find_root, make_private_folder
from vagus.kernel.hosting.engine import Plan, run_engine
from vagus.kernel.hosting.kernel import Kernel
from vagus.kernel.hosting.project import Project
from vagus.kernel.loading import discovery
from vagus.kernel.loading.roster import PluginChoice, choose
from vagus.kernel.loading.settings import load_settings

Folder = str | os.PathLike[str]


@asynccontextmanager
async def open_kernel(
    root: Folder | None = None,
    *,
    plugins: Iterable[PluginChoice] = (),
    settings: Mapping[str, Any] | None = None,
    state: Folder | None = None,
) -> AsyncIterator[Kernel]:
    """Run the chosen plugins for as long as the block lasts.

    `plugins` takes names, manifests' paths and actor classes. `settings` has the shape of vagus.toml, and overrides
    it. State stays in memory unless `state` names a folder.
    """
    with plan_embedding(root, plugins, settings, state) as plan:
        async with run_engine(plan) as engine:
            yield Kernel(engine)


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
    plan = Plan(Project(real_root, settings.for_project(names), folder, folder), settings, entries)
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
