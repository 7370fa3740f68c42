"""Errors in a bundle, traced through each kind of source map that a real server hands out."""

import base64
import json
import sys
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.support.library import free_port, serving
from tests.support.project import eventually
from tests.support.records import error
from tests.support.servers import FORWARDER

SOURCE = "export function total(cart) {\n  return cart.items[0].price;\n}\n"
BUNDLE = "function t(c){return c.items[0].price}"
#: Column 0 of the bundle is 1:1 of the source, and column 14 is 2:3.
MAP = {"version": 3, "sources": ["../src/cart.js"], "sourcesContent": [SOURCE], "names": [], "mappings": "AAAA,cACE"}
INDEX_MAP = {"version": 3, "sections": [{"offset": {"line": 0, "column": 0}, "map": MAP}]}
INLINE = "data:application/json;base64," + base64.b64encode(json.dumps(MAP).encode()).decode()


@pytest.fixture
def site():
    """A server with `files` to fill, and a count of the `requests` for each."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests[self.path] += 1
            self.send_response(200 if self.path in server.files else 404)
            self.end_headers()
            self.wfile.write(server.files.get(self.path, "").encode())

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, Counter()
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


def throw(daemon, site, reference, content, times=1):
    daemon.write({"src/cart.js": SOURCE})
    site.files = {"/assets/app.js": f"{BUNDLE}\n//# sourceMappingURL={reference}", "/assets/app.js.map": content}
    stack = f"TypeError: no price\n    at t (http://127.0.0.1:{site.server_port}/assets/app.js:1:33)"
    for sent in range(0, times, 100):
        daemon.http.post("/errors", json={"errors": [error("no price", stack) for _ in range(min(100, times - sent))]})
    [incident] = eventually(lambda: [one for one in daemon.incidents() if one["count"] == times])
    return incident["location"] and (incident["location"]["file"], incident["location"]["line"])


@pytest.mark.parametrize(
    ("reference", "content", "place"),
    [
        (INLINE, "", ("src/cart.js", 2)),
        ("app.js.map", json.dumps(INDEX_MAP), ("src/cart.js", 2)),
        ("app.js.map", "<!doctype html>", None),
    ],
    ids=["inline", "index", "broken"],
)
def test_a_map_gives_the_line_and_a_broken_one_no_guess(daemon, site, reference, content, place):
    assert throw(daemon, site, reference, content) == place


def test_10000_repeats_load_the_map_once(daemon, site):
    assert throw(daemon, site, "app.js.map", json.dumps(MAP), times=10_000) == ("src/cart.js", 2)
    assert site.requests["/assets/app.js.map"] == 1


def test_a_script_in_skip_or_behind_a_forwarded_port_and_a_page_that_may_act_are_not_fetched(project, site, tmp_path):
    project.write({"vagus.toml": '[app_check]\nenabled = false\nskip = ["/costly*"]\n'})
    project.serve()
    near, port = free_port(), site.server_port
    with serving([sys.executable, "-c", FORWARDER, str(near), str(port)], project.root, near, tmp_path / "log"):
        places = [f"{near}/forwarded.js", f"{port}/orders/3/rimborsa", f"{port}/costly.html", f"{port}/app.js"]
        stack = "".join(f"\n    at t (http://127.0.0.1:{place}:1:33)" for place in places)
        project.http.post("/errors", json={"errors": [error("no price", f"TypeError: no price{stack}")]})
        eventually(project.incidents)
    assert set(site.requests) == {"/app.js"}
