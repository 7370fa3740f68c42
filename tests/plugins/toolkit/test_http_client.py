import base64
import gzip
import socket
import ssl
import subprocess
import sys
import threading
from contextlib import contextmanager, suppress
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import pytest
import trustme

from vagus.plugins.toolkit.web import http_client

get = partial(http_client.send, "GET", seconds=60, max_bytes=1000)


class Site(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self)
        self.send_response(302 if self.path == "/moved" else 200)
        self.send_header("Location", "/new")
        if self.path == "/packed":
            self.send_header("Content-Encoding", "gzip")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(gzip.compress(b"x" * 1_000_000) if self.path == "/packed" else b"hello")
            while self.path == "/endless":
                self.wfile.write(b"x")

    def log_message(self, *arguments):
        pass


@contextmanager
def serving(tls=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), Site) as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        server.requests, server.url = [], f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def site():
    with serving() as server:
        yield server


@pytest.fixture
def proxy(monkeypatch):
    with serving() as server:
        monkeypatch.setenv("http_proxy", server.url)
        monkeypatch.setenv("no_proxy", "intranet.invalid")
        yield server


def test_a_redirect_is_followed_only_if_that_is_asked_for(site):
    assert get(f"{site.url}/moved").status == 302
    assert get(f"{site.url}/moved", follow_redirects=True).status == 200
    assert [request.path for request in site.requests] == ["/moved", "/moved", "/new"]


@pytest.mark.parametrize("path", ["/endless", "/packed"])
def test_a_body_over_the_limit_is_cut(site, path):
    reply = get(site.url + path)
    assert (len(reply.body), reply.is_whole) == (1000, False)


def test_a_body_that_keeps_coming_is_cut_at_the_deadline(site, monkeypatch):
    class Clock:
        monotonic = partial(next, iter(range(0, 6000, 30)))

    monkeypatch.setattr(http_client, "time", Clock)
    assert not get(f"{site.url}/endless", max_bytes=2**40).is_whole


def test_this_machine_is_never_reached_through_the_proxy(site, proxy):
    assert get(site.url, use_proxy=True).body == b"hello"
    assert (len(site.requests), proxy.requests) == (1, [])


@pytest.mark.parametrize("host", ["localhost", "shop.localhost", "127.0.0.2", "[::1]", "0.0.0.0", "intranet.invalid"])
def test_no_proxy_is_chosen_for_this_machine_or_an_exempt_host(proxy, host):
    assert http_client._proxy_for(httpx2.URL(f"http://{host}:8000/")) is None


def test_another_host_gets_the_proxy_whatever_all_proxy_says(proxy, monkeypatch):
    monkeypatch.setenv("all_proxy", proxy.url.replace("http", "socks"))
    assert http_client._proxy_for(httpx2.URL("http://prices.invalid/")) == proxy.url


def test_the_environments_certificates_are_trusted(tmp_path, monkeypatch):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    with serving(tls) as site:
        with pytest.raises(http_client.NoReply, match="CERTIFICATE_VERIFY_FAILED"):
            get(site.url)
        assert get(site.url, verify=False).is_success
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
        assert get(site.url).is_success


def test_credentials_in_the_url_are_sent_and_not_logged(site, caplog):
    with caplog.at_level("INFO"):
        get(site.url.replace("//", "//ann:open%40sesame@"))
    assert site.requests[0].headers["Authorization"] == "Basic " + base64.b64encode(b"ann:open@sesame").decode()
    assert "sesame" not in caplog.text


def test_a_header_that_is_not_valid_is_not_quoted(site):
    with pytest.raises(http_client.NoReply) as caught:
        get(site.url, headers={"Authorization": "Bearer sesame\nx"})
    assert "sesame" not in str(caught.value)


def test_a_target_is_sent_as_it_is(site):
    get(site.url, target=b"/a/../b?c#d")
    assert site.requests[0].path == "/a/../b?c#d"


def test_a_closed_port_is_told_from_other_failures():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(http_client.NotConnected):
            get(f"http://127.0.0.1:{unused.getsockname()[1]}/")


def test_loading_every_plugin_does_not_import_httpx2():
    program = """
import sys
import vagus.kernel.cli.main
from vagus.kernel.loading import discovery, loader
for found in discovery.find_built_in():
    for hook in ("vagus_actors", "vagus_commands"):
        loader.Loader().call(found.manifest, hook)
print("httpx2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
