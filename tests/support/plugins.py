"""Third-party plugins, laid out as an installer would leave them."""

import subprocess
import sys

import pytest

from tests.support.project import write_files

HEAD = """
import trio
from vagus import *
from vagus.bus.topics.alerts import AlertRaised
"""
TAIL = """
@hookimpl
def vagus_actors():
    return [Main]
"""


def install(folder, name, code, manifest="", api=1):
    """Put `folder` on PYTHONPATH to use it. The code defines an actor called Main."""
    files = {
        f"{name}/__init__.py": HEAD + code + TAIL,
        f"{name}/vagus-plugin.toml": f'name = "{name}"\napi = {api}\nentry = "{name}"\n{manifest}',
        f"{name}-1.dist-info/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1\n",
        f"{name}-1.dist-info/entry_points.txt": f"[vagus]\n{name} = {name}\n",
    }
    write_files(folder, files)


def pip_install(package, folder):
    """Build and install it with no network."""
    pytest.importorskip("hatchling")
    flags = ["--quiet", "--no-deps", "--no-index", "--no-build-isolation", "--no-compile", "--target", folder]
    subprocess.run([sys.executable, "-m", "pip", "install", *flags, package], check=True, capture_output=True)
