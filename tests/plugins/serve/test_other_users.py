"""What another user of the machine gets from the daemon's port."""

import contextlib
import http.client
import json
import os
import socket
import sys

import psutil
import pytest
import trio

from tests.support import records
from tests.support.project import eventually
from vagus.plugins.serve.http_server import peers

NOBODY = 65534
DSH = "/dsh-plugin-usage-analytics/api"
#: A JVM connects in the third way.
ADDRESSES = ("127.0.0.1", "::1", "::ffff:127.0.0.1")
DATA_ROUTES = [
    *(("GET", f"/{kind}{part}", None) for kind in ("errors", "behaviors") for part in ("", "/", "/summary")),
    *(("GET", path, None) for path in ("/hotspots", "/health", f"{DSH}/overview", f"{DSH}/export")),
    ("HEAD", "/errors", None),
    ("DELETE", "/errors", None),
    ("DELETE", "/behaviors", None),
    ("POST", f"{DSH}/settings", {"collect": False}),
    ("POST", DSH, {"method": "consent.set", "params": {"mode": "off"}}),
    ("POST", "/dashboard/session", {"code": "seen in a browser's command line"}),
]

needs_root = pytest.mark.skipif(sys.platform != "linux" or os.geteuid() != 0, reason="only root can be a second user")


@contextlib.contextmanager
def acting_as(user):
    os.seteuid(user)
    try:
        yield
    finally:
        os.seteuid(0)


def connect(address, port, user=None):
    """A socket belongs to the user who made it."""
    with acting_as(user) if user else contextlib.nullcontext():
        return socket.create_connection((address, port), timeout=30)


def request(daemon, method, path, body=None, *, user=None, address="127.0.0.1", headers=None):
    with contextlib.closing(http.client.HTTPConnection("localhost", daemon.port)) as connection:
        connection.sock = connect(address, daemon.port, user)
        connection.request(method, path, body and json.dumps(body), headers or {})
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


@needs_root
def test_another_user_can_neither_read_nor_change_data(daemon):
    daemon.http.post("/errors", json={"errors": [records.error("the cart is empty")]})
    for address in ADDRESSES:
        for method, path, body in DATA_ROUTES:
            status, text = request(daemon, method, path, body, user=NOBODY, address=address)
            assert status == 403 and (method == "HEAD" or "the user who runs vagus" in text), (address, method, path)
        assert "the cart is empty" in request(daemon, "GET", "/errors", address=address)[1]
    assert daemon.http.get(f"{DSH}/settings").json()["value"]["collect"] is True


@needs_root
def test_another_users_pages_monitors_and_holders_of_the_token_are_served(daemon):
    page = {"Origin": "http://localhost:5173"}
    assert request(daemon, "POST", "/errors", {"errors": [records.error()]}, user=NOBODY, headers=page)[0] == 200
    for path in ("/vagus.js", "/metrics", "/", "/dashboard/main.js"):
        assert request(daemon, "GET", path, user=NOBODY)[0] == 200
    assert request(daemon, "GET", "/errors", user=NOBODY, headers=daemon.bearer)[0] == 200


@contextlib.contextmanager
def connection_from(address, user=None):
    """The client's socket, and the peer as the server sees it."""
    host = address.removeprefix("::ffff:")
    with socket.create_server((host, 0), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as server:
        client = connect(address, server.getsockname()[1], user)
        accepted, _ = server.accept()
        with client, accepted:
            yield client, peers.Peer(accepted.getpeername()[:2], accepted.getsockname()[:2], trio.CapacityLimiter(1))


@pytest.fixture(params=["the kernel's table", "a list of all sockets", "each process's sockets"])
def each_system(request, monkeypatch):
    """As on Linux, on Windows and on macOS."""

    def no_table(*_):
        raise OSError

    def no_list(*_):
        raise psutil.AccessDenied

    if request.param != "the kernel's table":
        monkeypatch.setattr(peers, "user_of_tcp_socket", no_table)
    if request.param == "each process's sockets":
        monkeypatch.setattr(psutil, "net_connections", no_list)


@pytest.mark.parametrize("address", ADDRESSES)
async def test_the_users_own_connection_is_known(each_system, address):
    with connection_from(address) as (_, peer):
        assert await peer.is_our_user()


async def test_a_client_that_has_hung_up_is_nobodys(each_system):
    with connection_from("127.0.0.1") as (client, peer):
        client.close()
        assert not await peer.is_our_user()


@needs_root
async def test_a_daemon_that_is_not_roots_tells_its_user_from_another():
    with (
        connection_from("::1", NOBODY) as (_, own),
        connection_from("::1", NOBODY - 1) as (_, other),
        acting_as(NOBODY),
    ):
        assert (await own.is_our_user(), await other.is_our_user()) == (True, False)


@needs_root
async def test_a_process_of_another_user_is_told_on_each_system(each_system):
    with connection_from("127.0.0.1", NOBODY) as (client, peer):
        holder = psutil.Popen(["sleep", "100"], stdin=client, user=NOBODY)
        client.close()
        try:
            eventually(lambda: holder.net_connections("tcp"))
            assert not await peer.is_our_user()
        finally:
            holder.kill()
            holder.wait()
