"""Which of a person's processes keep vagus from starting a server."""

import json
import subprocess
import sys

import psutil
import pytest

from tests.support.project import write_files
from vagus.plugins.check.app_servers.starting.rivals import Rivals


@pytest.mark.parametrize(("script", "is_a_rival"), [("vite", True), ("rollup -c -w", False), ("tsc -w", False)])
def test_a_dev_script_that_only_builds_is_no_server(tmp_path, monkeypatch, script, is_a_rival):
    write_files(tmp_path, {"web/package.json": json.dumps({"scripts": {"dev": script}}), "web/npm": "print(); input()"})
    monkeypatch.setattr(psutil.Process, "parents", lambda self: [])  # or it would be taken for one of vagus's own
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "npm", "run", "dev"], cwd=tmp_path / "web", **pipes) as theirs:
        theirs.stdout.readline()
        rival = Rivals(tmp_path.resolve()).among_all([("manage.py", "runserver")])
        theirs.kill()
    assert (rival is not None) == is_a_rival
