"""The library apps of tests/apps/, one for each stack: their API, and the commands that serve them."""

import http.server
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import psutil

from tests.support.apps import APPS, START_SECONDS, copy_app, is_announced, node_program
from tests.support.project import PROGRAMS, eventually

STACKS = ("react", "vue", "svelte", "next", "webpack", "flask")
BOOKS = [
    {"id": 1, "title": "Tides", "author": {"name": "Ada Marsh"}, "fee": {"amount": 1.5, "currency": "EUR"}},
    {"id": 2, "title": "Orchards", "author": {"name": "Ben Field"}, "fee": {"amount": 2, "currency": "EUR"}},
]


class _Api(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        known = {"/api/books": BOOKS} | {f"/api/books/{book['id']}": book for book in BOOKS}
        self.reply(200 if self.path in known else 404, known.get(self.path, {}))

    def do_OPTIONS(self):
        self.reply(200, {})

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.reply(200, {"reservation": {"days": 14}})

    def reply(self, status, value):
        self.server.requests.append(f"{self.command} {self.path}")
        self.server.headers += str(self.headers)
        self.send_response(status)
        self.send_header("Access-Control-Allow-Origin", "*")
        self.send_header("Access-Control-Allow-Headers", "authorization")
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        with suppress(ConnectionError):
            self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_):
        pass


@contextmanager
def library_api(host="127.0.0.1"):
    """Yields a server with its `url`, and the `requests` that it got, such as ``GET /api/books``, and `headers`."""
    with http.server.ThreadingHTTPServer((host, 0), _Api) as server:
        server.requests, server.headers, server.url = [], "", f"http://{host}:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


def copy_library(stack, folder):
    if stack == "flask":
        return shutil.copytree(APPS / "flask-library", folder, dirs_exist_ok=True)
    return copy_app(f"{stack}-library", folder)


def dev_command(stack, port):
    if stack == "flask":
        return [sys.executable, "-m", "flask", "run", "--debug", "--port", str(port)]
    program = {
        "next": "next/dist/bin/next dev --hostname 127.0.0.1",
        "webpack": "webpack/bin/webpack.js serve --host 127.0.0.1",
    }.get(stack, "vite/bin/vite.js --strictPort --host 127.0.0.1")
    return [node_program(), *f"node_modules/{program}".split(), "--port", str(port)]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def serve_library(stack, folder, api_url, log, before=()):
    """Serves the app and yields its URL. `before` may be ``("run", "--")``, to start it through vagus."""
    port = free_port()
    command = [*([PROGRAMS / "vagus", *before] if before else []), *dev_command(stack, port)]
    with serving(command, folder, port, log, API_URL=api_url, NEXT_TELEMETRY_DISABLED="1") as url:
        eventually(lambda: is_announced(port, log), START_SECONDS)
        yield url


@contextmanager
def serving(command, folder, port, log, **variables):
    environment = os.environ | variables
    with open(log, "ab") as output:
        server = psutil.Popen(command, cwd=folder, env=environment, stdin=subprocess.PIPE, stdout=output, stderr=output)
    try:
        eventually(lambda: server.poll() is not None or is_listening(port), START_SECONDS)
        assert server.poll() is None, log.read_text()
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(psutil.Error):
            for process in [server, *server.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
        server.communicate()


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0
