"""Daemons with few plugins, which start quickly, and what stands around them."""

import socket
import subprocess
import sys
from contextlib import contextmanager

from vagus.kernel.loading.discovery import built_in_names


def run_only(monkeypatch, *plugins):
    """For every daemon and command that the test starts from here on."""
    for name in set(built_in_names()) - {"http_server", *plugins}:
        monkeypatch.setenv(f"VAGUS_{name.upper()}__ENABLED", "false")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def dev_server(folder, port=0):
    """A process that works in `folder` and listens. Gives the origin of its pages."""
    program = f"import socket; s = socket.create_server(('127.0.0.1', {port})); print(s.getsockname()[1]); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-Suc", program], cwd=folder, **pipes) as server:
        try:
            yield f"http://localhost:{int(server.stdout.readline())}"
        finally:
            server.kill()
