"""A small project with real tools, and a copy of it as it was."""

import os
import shutil
import site
import sys
import sysconfig
import venv
from pathlib import Path

import trio

from vagus.plugins.check.project_checks.checks import Order, Place
from vagus.plugins.check.project_checks.processes import Processes
from vagus.plugins.check.shared.packages import Packages


class Tree:
    def __init__(self, folder, files):
        self.folder, self.root = folder, folder / "项目 one"
        self.differences = []
        self.write({".gitignore": ".venv\n", **files})

    def write(self, files):
        for path, text in files.items():
            (self.root / path).parent.mkdir(parents=True, exist_ok=True)
            (self.root / path).write_text(text)

    def install(self, *programs, editable=()):
        """A virtual environment that borrows the packages of the one that runs these tests."""
        venv.create(self.root / ".venv", symlinks=True)
        self.site_packages = Path(sysconfig.get_path("purelib", "venv", {"base": str(self.root / ".venv")}))
        paths = [*site.getsitepackages(), *(str(self.root / one) for one in editable)]
        (self.site_packages / "borrowed.pth").write_text("\n".join(paths))
        for program in programs:
            installed, script = Path(sys.executable).with_name(program), self.root / ".venv/bin" / program
            if program == "ruff":
                script.symlink_to(installed)
            else:
                script.write_text(f'#!/bin/sh\nexec "$(dirname "$0")/python" "{installed}" "$@"\n')
                script.chmod(0o755)
        return self

    def edit(self, files):
        """Keeps a copy of what was there."""
        shutil.copytree(self.root, self.folder / "copy", ignore=shutil.ignore_patterns(".venv"))
        self.write(files)
        self.differences = list(files)

    def stamps(self):
        paths = (Path(folder, name) for folder, inner, names in os.walk(self.root) for name in [*inner, *names])
        return {path: path.lstat().st_mtime_ns for path in paths}

    def run(self, tool, *, in_copy=False, targets=None, **order):
        """Also checks that nothing in the tree is written."""
        packages = Packages(self.root)
        [check] = tool.find(packages)
        assert not check.obstacle
        place = Place(self.root, self.root, self.folder / "cache")
        if in_copy:
            copy, cache = self.folder / "copy", self.folder / "cache of the copy"
            place = Place(self.root, copy, cache, tuple(self.differences), place.cache)
        order = Order(tuple(targets or tool.targets(check, packages)), **order)

        async def run():
            processes = Processes(150)
            try:
                return await tool.run(check, order, place, processes)
            finally:
                await processes.aclose()

        before = self.stamps()
        results = trio.run(run)
        assert self.stamps() == before
        assert set(results) == set(order.targets)
        return results
