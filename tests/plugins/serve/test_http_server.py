import contextlib
import gzip
import json
import re
import socket
import sys
import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.support import records
from tests.support.project import eventually

ALERT = {"topic": "alerts.raised", "data": {"severity": "warning", "summary": "x"}}


def good_post(daemon, **options):
    return daemon.http.post("/errors", json={"errors": [records.error()]}, **options)


def open_stream(daemon, query):
    connection = socket.create_connection(("127.0.0.1", daemon.port), timeout=30)
    head = f"GET /api/events?{query} HTTP/1.0\r\nHost: localhost\r\nAuthorization: Bearer {daemon.token}\r\n\r\n"
    connection.sendall(head.encode())
    lines = connection.makefile("rb")
    connection.close()
    while lines.readline() != b"data: {}\n":
        pass
    return lines


def test_only_this_machine_and_its_pages_are_let_in(daemon):
    for headers in (
        {"Host": "evil.example"},
        {"Host": "localhost.evil.example"},
        {"Origin": "https://evil.example"},
        {"Origin": "http://localhost.evil.example"},
        {"Origin": "null"},
    ):
        assert good_post(daemon, headers=headers).status_code == 403
    for origin in ("http://localhost:5173", "http://shop.localhost", "http://[::1]:3000"):
        asking = {"Origin": origin, "Access-Control-Request-Method": "POST"}
        for reply in (daemon.http.options("/errors", headers=asking), good_post(daemon, headers={"Origin": origin})):
            assert reply.headers["access-control-allow-origin"] == origin
            assert reply.headers["access-control-allow-credentials"] == "true"
    other = {"Origin": "http://localhost:5173"}
    assert "access-control-allow-origin" not in daemon.http.get("/errors", headers=other).headers
    for headers in ({}, {"Authorization": "Bearer wrong"}):
        assert daemon.http.post("/api/kernel.status", headers=headers).status_code == 401
    assert good_post(daemon, params={"project": "another"}, headers=other).status_code == 409
    assert good_post(daemon, params={"project": "My Project"}).status_code == 200


def test_an_origin_that_the_user_lists_may_post(project):
    project.serve(env={"VAGUS_ALLOWED_ORIGINS": "https://shop.test/"})
    assert good_post(project, headers={"Origin": "https://shop.test"}).status_code == 200


def test_each_bad_body_is_refused_with_its_cause_and_the_next_post_works(daemon):
    bomb = zlib.compress(b" " * 200_000_000)
    for body, headers, status, cause in [
        (b'{"errors": [null]}', {}, 400, "must be an object"),
        (b'{"errors": [', {}, 400, "Invalid JSON"),
        (b"[" * 100_000, {}, 400, "nested too deeply"),
        (b'{"errors": 1}', {}, 400, "must be a list"),
        (b" " * 5_000_000, {}, 413, "4 MB"),
        (iter([b" " * 1_000_000] * 5), {}, 413, "4 MB"),
        (bomb, {"Content-Encoding": "deflate"}, 413, "4 MB"),
        (b"nonsense", {"Content-Encoding": "gzip"}, 400, "not valid gzip"),
        (b"x", {"Content-Encoding": "compress"}, 415, "not supported"),
    ]:
        reply = daemon.http.post("/errors", content=body, headers=headers)
        assert (reply.status_code, reply.json()["ok"]) == (status, False) and cause in reply.json()["error"]
        assert good_post(daemon).json() == {"ok": True, "count": 1}
    packed = gzip.compress(json.dumps({"errors": [records.error()]}).encode())
    assert daemon.http.post("/errors", content=packed, headers={"Content-Encoding": "gzip"}).json()["count"] == 1


def test_events_go_in_validated_and_come_out_without_private_ones(daemon):
    prompt = {"topic": "agent.prompt", "data": {"agent": "claude", "conversation": "c", "text": "hush", "time": 1}}
    with open_stream(daemon, "topic=a*") as public, open_stream(daemon, "topic=a*&private=1") as private:
        wrong = daemon.http.post("/api/events", json=[ALERT, {**ALERT, "data": {"severity": 1}}], headers=daemon.bearer)
        assert wrong.status_code == 400 and "Event 1" in wrong.text and "$.severity" in wrong.text
        assert daemon.http.post("/api/events", json=[prompt, ALERT], headers=daemon.bearer).json()["count"] == 2
        first = [next(line for line in stream if line.startswith(b"data")) for stream in (public, private)]
    assert [json.loads(line[5:])["topic"] for line in first] == ["alerts.raised", "agent.prompt"]
    assert daemon.http.get("/api/events?topic=agent.prompt", headers=daemon.bearer).status_code == 400


def test_a_slow_reader_loses_only_its_own_events_and_is_told_how_many(daemon):
    def account(stream):
        got = lost = 0
        while got + lost < 20_000:
            line = stream.readline()
            got += line.startswith(b'data: {"topic"')
            lost += json.loads(line[5:])["count"] if line.startswith(b'data: {"count"') else 0
        return got, lost

    batch = [{**ALERT, "data": {"severity": "warning", "summary": "x" * 1500}}] * 500
    with (
        open_stream(daemon, "topic=alerts.*") as slow,
        open_stream(daemon, "topic=alerts.*") as quick,
        ThreadPoolExecutor(1) as pool,
    ):
        reading = pool.submit(account, quick)
        for _ in range(40):
            daemon.http.post("/api/events", json=batch, headers=daemon.bearer)
        assert reading.result() == (20_000, 0)
        got, lost = account(slow)
    assert lost > 0 and got + lost == 20_000


def test_the_openapi_document_comes_from_the_types(daemon):
    document = daemon.http.get("/api/openapi.json", headers=daemon.bearer).json()
    schemas = document["components"]["schemas"]
    assert schemas["RankHotspots"]["properties"]["days"]["default"] == 30
    assert {"/api/code.hotspots", "/api/events", "/api/kernel.status"} <= document["paths"].keys()
    references = {part.split('"')[0] for part in json.dumps(document).split("#/components/schemas/")[1:]}
    assert references <= schemas.keys()


@pytest.mark.slow
def test_a_thousand_idle_slow_and_half_open_clients_hold_nobody_up(daemon):
    resource = pytest.importorskip("resource")
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(4096, hard) if hard > 0 else 4096, hard))
    starts = [b"", b"POST /err", b"POST /errors HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900\r\n\r\n{"]
    clients = [socket.create_connection(("127.0.0.1", daemon.port), timeout=40) for _ in range(1000)]
    for index, client in enumerate(clients):
        client.sendall(starts[index % 3])
    assert good_post(daemon).status_code == 200
    assert b" 408 " in clients[2].recv(1000)
    assert clients[0].recv(1000) == b""
    eventually(lambda: 'name="connections"} 1\n' in daemon.http.get("/metrics").text)
    for client in clients:
        client.close()


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
@pytest.mark.slow
def test_a_flood_of_large_bodies_and_bombs_stays_under_a_memory_cap(daemon):
    def peak_megabytes():
        return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{daemon.pid}/status").read_text())[1]) / 1024

    def hoard(_):
        client = socket.create_connection(("127.0.0.1", daemon.port), timeout=40)
        with contextlib.suppress(ConnectionError):  # it was refused
            client.sendall(b"POST /errors HTTP/1.1\r\nHost: localhost\r\nContent-Length: 4000000\r\n\r\n" + unfinished)
        return client

    def explode(_):
        return daemon.http.post("/errors", content=bomb, headers={"Content-Encoding": "deflate"}).status_code

    unfinished, bomb = b" " * 3_900_000, zlib.compress(b" " * 200_000_000)
    before = peak_megabytes()
    with ThreadPoolExecutor(20) as pool, contextlib.ExitStack() as clients:
        for client in pool.map(hoard, range(200)):
            clients.enter_context(client)
        assert set(pool.map(explode, range(100))) <= {413, 503}
        assert good_post(daemon).status_code == 200
    assert peak_megabytes() - before < 150  # 780 MB were sent, and 20 GB once inflated
