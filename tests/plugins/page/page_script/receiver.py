"""Stands where the daemon would, so that tests see exactly what the script posts. It also serves their pages."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

PATIENCE_SECONDS = 30


class Receiver(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, script):
        super().__init__(("127.0.0.1", 0), Handler)
        self.script = script
        self.documents = {}
        self.posts = []
        self.attempts = 0
        self.status = 200
        # Two names for one server, so that the posts cross origins as they do in real use.
        self.script_url = f"http://127.0.0.1:{self.server_port}/vagus.js"
        self.site = f"http://localhost:{self.server_port}"

    def handle_error(self, request, client_address):
        """A page that closes breaks its connections off."""

    def add_page(self, body, name=None, query=""):
        path = f"/{name or len(self.documents)}"
        head = f'<!doctype html><meta charset="utf-8"><script src="{self.script_url}{query}"></script>'
        self.documents[path] = f"{head}<body>{body}"
        return self.site + path

    def records(self, route, url=None):
        """What was posted to a route, each id once, as the daemon would store it."""
        found = {}
        for _, body in list(self.posts):
            for record in body.get(route, ()):
                if url in (None, record["page"]["url"]):
                    found.setdefault(record.get("id", len(found)), record)
        return list(found.values())

    def clicks(self, url=None):
        return [record for record in self.records("behaviors", url) if record["type"].endswith("click")]


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        path = urlsplit(self.path).path
        if path == "/vagus.js":
            self.reply(200, self.server.script, "text/javascript")
        elif path in self.server.documents:
            self.reply(200, self.server.documents[path], "text/html")
        elif path.startswith("/api/"):
            time.sleep(2 if "slow" in path else 0)
            self.reply(500 if "broken" in path else 200, "{}")
        else:
            self.reply(404, "")

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.status
        if status == 200:
            self.server.posts.append((self.path, json.loads(body)))
        self.server.attempts += 1
        self.reply(status, json.dumps({"error": "This port belongs to the project blog."} if status == 409 else {}))

    def reply(self, status, text, kind="application/json"):
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Access-Control-Allow-Origin", "*")
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *_):
        pass


@contextmanager
def open_receiver(script):
    with Receiver(script) as receiver:
        threading.Thread(target=receiver.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield receiver
        finally:
            receiver.shutdown()


def eventually(page, probe):
    """The probe's first true result. Waiting through the page lets Playwright handle its events meanwhile."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (result := probe()):
        assert time.monotonic() < deadline, "it never happened"
        page.wait_for_timeout(25)
    return result
