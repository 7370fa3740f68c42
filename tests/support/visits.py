"""The browser's process with no daemon around it, and a site whose pages a test writes."""

import http.server
import os
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress

import msgspec
import psutil
import pytest

from tests.support.chromium import find_chromium
from vagus.plugins.check.browser_probe.programs import can_have_a_sandbox
from vagus.plugins.check.browser_probe.visits import Launch, Outcome, Visit
from vagus.plugins.check.shared.guard.rules import Guard
from vagus.plugins.check.shared.guard.urls import endpoint_of
from vagus.plugins.page.page_script.bundle import bundle


def launch_in(folder):
    program = find_chromium() or pytest.skip("needs Chromium on PATH")
    return Launch((program,), sandbox=can_have_a_sandbox(), page_script=bundle(), folder=str(folder))


def visit_to(url, **fields):
    own = frozenset([endpoint_of(url)])
    return Visit(url, **{"guard": Guard(own=own, writable=own)} | fields)


class Browser:
    """One visit at a time, and so all in one tab."""

    def __init__(self, process):
        self._process, self.pid = process, process.pid

    def send(self, message):
        self._process.stdin.write(msgspec.json.encode(message) + b"\n")
        self._process.stdin.flush()

    def outcome(self):
        return msgspec.json.decode(self._process.stdout.readline(), type=Outcome)

    def visit(self, url, **fields):
        self.send(visit_to(url, **fields))
        outcome = self.outcome()
        assert not outcome.failure
        return outcome

    def renderers(self):
        return renderers_below(self._process)


def renderers_below(process):
    found = []
    for child in process.children(recursive=True):
        with suppress(psutil.Error):
            if "--type=renderer" in " ".join(child.cmdline()):
                found.append(child)
    return found


@contextmanager
def open_browser(home):
    folder = home / "browser"
    folder.mkdir()
    launch = launch_in(folder)
    command = [sys.executable, "-P", "-m", "vagus.plugins.check.browser_probe.browser"]
    environment = os.environ | {"HOME": str(home), "TMPDIR": str(folder)}
    with psutil.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment) as process:
        browser = Browser(process)
        browser.send(launch)
        yield browser


def step_named(outcome, name):
    return next(control.action for control in outcome.view.controls if control.action.name == name)


class _Pages(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        page = self.server.pages.get(self.path.partition("?")[0])
        with suppress(ConnectionError):
            if callable(page):
                page(self)
            else:
                self.reply(page or "", 404 if page is None else 200)

    def do_POST(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.do_GET()

    def reply(self, text, status=200, **headers):
        types = {"js": "text/javascript", "json": "application/json", "map": "application/json", "css": "text/css"}
        content_type = types.get(self.path.partition("?")[0].rpartition(".")[2], "text/html")
        self.send_response(status)
        for name, value in ({"Content_Type": f"{content_type}; charset=utf-8"} | self.server.headers | headers).items():
            self.send_header(name.replace("_", "-"), value)
        self.end_headers()
        self.wfile.write(text.encode())

    def never_reply(self):
        self.server.closing.wait()

    def log_message(self, *_):
        pass


@contextmanager
def open_site():
    """Yields a server with its `url`. Its `pages` are texts, or functions that get the request's handler, by path."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Pages) as server:
        server.pages, server.headers, server.asked, server.closing = {}, {}, [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()
