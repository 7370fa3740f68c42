"""The order in which `vagus run` takes a server's output and what its own probes find."""

import threading

from tests.support.project import commit, eventually
from vagus import Client
from vagus.plugins.check.dev_runner.probes import Probes
from vagus.plugins.check.dev_runner.reporter import Reporter

BROKEN = b"""\
  Local:   http://localhost:5173/
[vite] (ssr) page reload src/a.server.js
[vite] (ssr) Error when evaluating SSR module /src/a.server.js: Unexpected token
  File: src/a.server.js:2:21
[500] GET /
"""
THE_REST_OF_IT = b"""\
RolldownError: Parse failure
    at error (file:///app/node_modules/rolldown/dist/logs.mjs:192:24)
"""


def test_what_a_server_printed_before_a_retry_succeeded_is_no_new_fault(project, monkeypatch):
    commit(project.root, {"vagus.toml": "", "src/a.server.js": "export const a =\n  1 +* 2;\n"})
    project.serve()
    monkeypatch.chdir(project.root)
    reporter, retried = Reporter(Client(str(project.root)), ["vite"], writes=False), threading.Event()

    def page_loads(probes, announced, route):
        reporter.hear(2, THE_REST_OF_IT)
        retried.set()
        return True

    monkeypatch.setattr(Probes, "page_loads", page_loads)
    reporter.hear(2, BROKEN)
    reporter.start()
    eventually(retried.is_set)
    reporter.finish(0)
    eventually(lambda: project.incidents(status=["fixed"]))
    assert [(one["message"], one["status"]) for one in project.incidents()] == [("Unexpected token", "fixed")]


def test_a_server_that_logs_a_request_before_its_port_is_found_still_gets_its_url(project, monkeypatch):
    project.serve()
    monkeypatch.setattr(Probes, "listening_urls", lambda probes: ["http://localhost:8000"])
    reporter = Reporter(Client(str(project.root)), ["serve"], writes=False)
    reporter.hear(2, b'127.0.0.1 - - "GET / HTTP/1.1" 200 -\n')
    reporter.start()
    try:
        urls = eventually(lambda: [url for one in project.ask("servers.list")["servers"] for url in one["urls"]])
        assert urls == ["http://localhost:8000"]
    finally:
        reporter.finish(0)
