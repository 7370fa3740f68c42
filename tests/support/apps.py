"""Copy a fixture app from tests/apps/ to a folder of the test's own, and serve it with the real Vite or Next.js."""

import os
import shutil
import socket
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support.project import eventually

APPS = Path(__file__).parents[1] / "apps"
NODE_MODULES = Path(__file__).parents[1] / "node" / "node_modules"
DOCUMENTED_SCRIPT_URL = "http://localhost:4100/vagus.js"
START_SECONDS = 90
# Turbopack refuses a package that is a link out of the project, so these are put there file by file.
NEXT_RUNTIME = ("next", "react", "react-dom", "scheduler", "styled-jsx", "client-only", "@swc")


def node_program():
    """The path of `node`; skips the test unless it and the test packages are installed."""
    node = shutil.which("node")
    if node is None or not NODE_MODULES.is_dir():
        pytest.skip("needs Node.js, and `npm install` in tests/node")
    return node


def copy_app(name, folder, script_url=DOCUMENTED_SCRIPT_URL):
    """Copy tests/apps/NAME into `folder`, with its packages, and point its script tag at `script_url`."""
    shutil.copytree(APPS / name, folder, dirs_exist_ok=True)
    point_at(folder, script_url)
    link_packages(folder, whole=NEXT_RUNTIME if (folder / "next.config.mjs").exists() else ())
    return folder


def point_at(folder, script_url):
    """Replace the documented script URL in an app's files. The URL may carry `?project=NAME`."""
    for file in folder.rglob("*"):
        if file.is_file() and "node_modules" not in file.relative_to(folder).parts:
            content = file.read_bytes()
            if DOCUMENTED_SCRIPT_URL.encode() in content:
                file.write_bytes(content.replace(DOCUMENTED_SCRIPT_URL.encode(), script_url.encode()))


def link_packages(folder, whole=()):
    """Give `folder` a node_modules of its own, so that parallel tests share no cache."""
    node_program()
    (folder / "node_modules").mkdir(exist_ok=True)
    for package in NODE_MODULES.iterdir():
        link = folder / "node_modules" / package.name
        if package.name in whole:
            shutil.copytree(package, link, copy_function=_link_or_copy)
        elif not package.name.startswith("."):
            link.symlink_to(package, target_is_directory=True)


def _link_or_copy(source, destination):
    try:
        os.link(source, destination)
    except OSError:
        shutil.copy(source, destination)


def vite_dev(folder):
    """A context manager that yields the URL of Vite's dev server."""
    return _serve(folder, "vite/bin/vite.js", "--strictPort", "--host", "127.0.0.1")


def vite_build(folder):
    """Build minified, with source maps. Returns a context manager that yields the URL of the preview server."""
    command = [node_program(), "node_modules/vite/bin/vite.js", "build", "--sourcemap"]
    built = subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=START_SECONDS)
    assert built.returncode == 0, built.stdout + built.stderr
    return _serve(folder, "vite/bin/vite.js", "preview", "--strictPort", "--host", "127.0.0.1")


def next_dev(folder, *flags):
    """A context manager that yields the URL of `next dev`."""
    return _serve(folder, "next/dist/bin/next", "dev", "--hostname", "127.0.0.1", *flags)


@contextmanager
def _serve(folder, program, *arguments):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    environment = {**os.environ, "NEXT_TELEMETRY_DISABLED": "1", "NO_COLOR": "1"}
    command = [node_program(), f"node_modules/{program}", *arguments, "--port", str(port)]
    with tempfile.NamedTemporaryFile() as log:
        server = subprocess.Popen(command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log)
        try:
            eventually(lambda: server.poll() is not None or is_announced(port, Path(log.name)), START_SECONDS)
            assert server.poll() is None, Path(log.name).read_text()
            yield f"http://localhost:{port}"
        finally:
            server.terminate()
            try:
                server.communicate(timeout=10)
            except subprocess.TimeoutExpired:
                server.kill()
                server.communicate()


def is_announced(port, log):
    """An open port is no sign that a dev server is ready: Vite opens and closes it once, to see whether it is free."""
    return str(port).encode() in log.read_bytes()
