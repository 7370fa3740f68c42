"""Runs first in each Python of a check, 3.8 or newer, and in those that its tests start."""

import contextlib
import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

FOLDER = os.path.dirname(os.path.abspath(__file__))


def run_the_hidden_sitecustomize() -> None:
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if os.path.abspath(entry) != FOLDER])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))


if __name__ == "sitecustomize":
    try:
        # A test may pass on only a part of its environment.
        with contextlib.suppress(KeyError, OSError):
            __import__("vagus_bytecode").read_installed_bytecode()
            __import__("vagus_run").start()
    finally:
        run_the_hidden_sitecustomize()
