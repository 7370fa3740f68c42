"""The package that `vagus plugins new` writes."""

import keyword
import re
import sys
from importlib.util import find_spec
from pathlib import Path
from string import Template

from vagus.bus.errors import Refused
from vagus.kernel.loading import discovery
from vagus.kernel.loading.manifest import API_VERSION

_FILES = {
    "pyproject.toml": """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "vagus-$dashed"
version = "0.1.0"
requires-python = ">=3.11"
dependencies = ["vagus"]
optional-dependencies.test = ["pytest", "pytest-trio"]

[project.entry-points.vagus]
$package = "$package"

[tool.hatch.build.targets.wheel]
packages = ["src/$package"]

[tool.pytest.ini_options]
trio_mode = true
pythonpath = ["src"]
""",
    "src/$package/vagus-plugin.toml": """\
name = "$package"
api = $api
entry = "$package"
description = "Counts alerts, and says when there are many"

# The kernel holds the plugin to these lists.
subscribes = ["alerts.raised"]
publishes = ["$package.limit_reached"]
answers = ["$package.count"]
asks = []
""",
    "src/$package/__init__.py": '''\
"""Counts alerts, and says when there are many."""

from vagus import Actor, Event, ProjectSafe, Query, Value, answers, hookimpl, on
from vagus.bus.topics.alerts import AlertRaised


class Settings(Value):
    """The table [$package] of vagus.toml."""

    limit: ProjectSafe[int] = 3


class LimitReached(Event):
    """There have been as many alerts as the limit."""

    topic = "$package.limit_reached"

    alerts: int


class Count(Value):
    alerts: int


class GetCount(Query[Count]):
    """Say how many alerts there have been."""

    topic = "$package.count"
    agent_tool = "${package}_count"  # leave this out to keep it from agents
    side_effects = "none"  # so an agent may call it without asking the user


class $actor(Actor):
    settings: Settings

    async def start(self) -> None:
        self.alerts = 0

    @on(AlertRaised)
    def count(self, alert: AlertRaised) -> None:
        self.alerts += 1
        if self.alerts == self.settings.limit:
            self.publish(LimitReached(self.alerts))

    @answers(GetCount)
    def report(self, query: GetCount) -> Count:
        return Count(self.alerts)


@hookimpl
def vagus_actors() -> list[type[Actor]]:
    return [$actor]
''',
    "tests/test_$package.py": """\
from pathlib import Path

from vagus.bus.topics.alerts import AlertRaised
from vagus.testing import open_test_kernel

import $package

MANIFEST = Path($package.__file__).with_name("vagus-plugin.toml")


async def test_it_says_when_the_limit_is_reached(mock_clock):
    async with open_test_kernel(MANIFEST, settings={"$package": {"limit": 2}}) as kernel:
        kernel.publish(AlertRaised(severity="warning", summary="one"))
        kernel.publish(AlertRaised(severity="warning", summary="two"))
        await kernel.settle()

        assert kernel.published($package.LimitReached) == [$package.LimitReached(alerts=2)]
        assert (await kernel.ask($package.GetCount())).alerts == 2
""",
}


def write_plugin(parent: Path, name: str) -> str:
    """Write ``parent/name``, and return the name of its Python package."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9]*([_-][A-Za-z0-9]+)*", name) or len(name) > 50:
        raise Refused(f"{name!r} cannot name a plugin. Use letters, digits, - and _, as in slow_tools.")
    package = name.lower().replace("-", "_")
    folder = parent / name
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise Refused(f"{folder} exists already. Choose another name, or move it away.")
    installed = (spec := find_spec(package)) is not None and spec.origin is not None
    taken = {"kernel", *sys.stdlib_module_names, *keyword.kwlist, *(found.name for found in discovery.find_all())}
    if installed or package in taken:
        raise Refused(f"A plugin or a Python module is called {package} already. Choose another name.")
    words = {
        "package": package,
        "dashed": package.replace("_", "-"),
        "actor": package.title().replace("_", "") + "Actor",
        "api": API_VERSION,
    }
    try:
        for path, text in _FILES.items():
            target = folder / Template(path).substitute(words)
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_text(Template(text).substitute(words), "utf-8")
    except OSError as error:
        raise Refused(f"{folder} cannot be written: {error.strerror}.") from None
    return package
