import gzip
import hashlib
import hmac
import json
import shutil
import socket
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.util import find_spec
from pathlib import Path

import httpx
import pytest

from tests.support.logs import dsh_events
from tests.support.project import Project, eventually
from tests.support.records import error
from vagus import start_in_thread
from vagus.bus.topics.telemetry import ConsentToTelemetry, GetTelemetry, PreviewTelemetry, SendTelemetry
from vagus.bus.topics.usage import DshEvent, ModelResponded
from vagus.testing import open_test_kernel


@contextmanager
def receiver(statuses=(), body=b""):
    """Yields its URL and the requests that it has had. It answers with these statuses, and then with 200."""
    requests, left = [], list(statuses)

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            requests.append((self.path, self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(left.pop(0) if left else 200)
            self.send_header("Retry-After", "30")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}", requests
        server.shutdown()


@pytest.fixture
def sink():
    with receiver() as found:
        yield found


def exporting(url):
    return open_test_kernel(
        "otlp_export", "analytics_collector", settings={"otlp_export": {"endpoint": url, "hmac_key": "k"}}
    )


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


async def test_nothing_leaves_without_consent_and_then_exactly_the_preview(mock_clock):
    with receiver() as (url, requests):
        async with exporting(url) as kernel:
            for event in dsh_events():
                kernel.publish(DshEvent("d1", **event))
            assert not (await kernel.ask(SendTelemetry())).enabled and not requests
            await kernel.ask(ConsentToTelemetry(True))
            preview = await kernel.ask(PreviewTelemetry())
            await kernel.advance(5)
            await kernel.ask(SendTelemetry())
    [(path, headers, body)] = requests
    assert (path, body, gzip.decompress(body).decode()) == ("/v1/metrics", preview.gzipped, preview.body)
    assert headers["X-Vagus-Signature"] == "sha256=" + hmac.new(b"k", body, hashlib.sha256).hexdigest()


@pytest.mark.parametrize(("status", "withdraw", "attempts"), [(503, False, 2), (400, False, 1), (429, True, 1)])
async def test_retries_follow_the_specification_and_stop_with_consent(mock_clock, status, withdraw, attempts):
    with receiver([status]) as (url, requests):
        async with exporting(url) as kernel:
            await kernel.ask(ConsentToTelemetry(True))
            await kernel.ask(SendTelemetry())
            await kernel.advance(29)
            assert len(requests) == 1
            await kernel.ask(ConsentToTelemetry(not withdraw))
            await kernel.advance(60)
            assert (len(requests), (await kernel.ask(GetTelemetry())).queued) == (attempts, 0)


@pytest.mark.parametrize(
    ("status", "reply", "error", "warning"),
    [
        (200, {"partialSuccess": {"rejectedDataPoints": "4"}}, "rejected 4 data points", None),
        (200, {"partialSuccess": {"rejectedDataPoints": 1, "errorMessage": "old"}}, '1 data point: "old"', None),
        (200, {"partialSuccess": {"rejectedDataPoints": "0", "errorMessage": ""}}, None, None),
        (200, {"partialSuccess": {"errorMessage": "unit is deprecated"}}, None, "unit is deprecated"),
        (400, {"message": "invalid temporality"}, '400: "invalid temporality"', None),
    ],
)
async def test_a_reply_is_read_as_the_specification_says(mock_clock, status, reply, error, warning):
    with receiver([status], json.dumps(reply).encode()) as (url, requests):
        async with exporting(url.replace("//", "//ada:p%40ss@")) as kernel:
            await kernel.ask(ConsentToTelemetry(True))
            await kernel.ask(SendTelemetry())
            found = await kernel.ask(GetTelemetry())
    for said, expected in ((found.last_error, error), (found.last_warning, warning)):
        assert expected in said if expected else said is None
    [(_, headers, _)] = requests
    assert headers["Authorization"] == "Basic YWRhOnBAc3M=" and "ada" not in found.endpoint


def test_a_sum_falls_only_with_a_new_start(tmp_path, sink):
    url, requests = sink
    for price in (5, 6, 2, 2):
        prices = {"m": {"input": price, "output": 0}}
        settings = {"otlp_export": {"endpoint": url}, "analytics_collector": {"prices": prices}}
        with start_in_thread(tmp_path, plugins=list(settings), state=tmp_path / "state", settings=settings) as kernel:
            kernel.publish(ModelResponded("a", "c", "m", 1e9, 1_000_000, response_id="r"))
            kernel.ask(ConsentToTelemetry(True))
            kernel.ask(SendTelemetry())
    reports = [json.loads(gzip.decompress(body))["resourceMetrics"][0]["scopeMetrics"][0] for _, _, body in requests]
    points = [one["sum"]["dataPoints"][0] for report in reports for one in report["metrics"] if "cost" in one["name"]]
    starts = [int(point["startTimeUnixNano"]) for point in points]
    assert [point["asDouble"] for point in points] == [5, 6, 2, 2]
    assert starts[0] == starts[1] <= int(points[1]["timeUnixNano"]) < starts[2] == starts[3]


def test_three_machines_have_exact_totals_across_a_restart_of_a_real_receiver(tmp_path, monkeypatch, sink):
    if not (spec := find_spec("rotel")):
        pytest.skip("needs rotel")
    program = next(file for file in Path(spec.origin).parent.glob("rotel-agent*"))
    otlp = pytest.importorskip("opentelemetry.proto.collector.metrics.v1.metrics_service_pb2")
    port = free_port()
    sink_url, forwarded = sink

    def start_receiver():
        endpoints = ["--otlp-http-endpoint", f"127.0.0.1:{port}", "--otlp-grpc-endpoint", f"127.0.0.1:{free_port()}"]
        onward = [
            "--otlp-exporter-endpoint",
            sink_url,
            "--otlp-exporter-protocol",
            "http",
            "--otlp-exporter-compression",
            "gzip",
        ]
        return subprocess.Popen([program, "start", *endpoints, *onward], cwd=tmp_path)

    def received():
        latest = {}
        for _, _, body in forwarded:
            for batch in otlp.ExportMetricsServiceRequest.FromString(gzip.decompress(body)).resource_metrics:
                [machine] = [one.value.string_value for one in batch.resource.attributes if one.key == "host.id"]
                [calls] = [one for one in batch.scope_metrics[0].metrics if one.name == "vagus.tool.calls"]
                latest[machine] = calls.sum.data_points[0].as_int
        return latest

    def work(first_turn):
        for size, machine in enumerate(machines, 1):
            events = [event for turn in range(first_turn, first_turn + size) for event in dsh_events(5 * turn)]
            machine.http.post(
                "/api/events",
                json=[{"topic": "usage.dsh_event", "data": {"session": "s", **one}} for one in events],
                headers=machine.bearer,
            )
            machine.ask("telemetry.send")

    machines, rotel = [], start_receiver()
    try:
        monkeypatch.setenv("VAGUS_OTLP_EXPORT__ENDPOINT", f"http://127.0.0.1:{port}")
        for number in (1, 2, 3):
            monkeypatch.setenv("VAGUS_HOME", str(tmp_path / f"home{number}"))
            monkeypatch.setenv("VAGUS_OTLP_EXPORT__MACHINE", f"machine-{number}")
            machines.append(Project(tmp_path / f"project{number}"))
            machines[-1].serve().run("telemetry", "on")
        work(0)
        eventually(lambda: received() == {"machine-1": 1, "machine-2": 2, "machine-3": 3})
        rotel.kill()
        rotel.wait()
        work(10)
        assert machines[0].ask("telemetry.status")["queued"] == 1
        rotel = start_receiver()
        eventually(lambda: received() == {"machine-1": 2, "machine-2": 4, "machine-3": 6}, 40)
    finally:
        rotel.kill()
        for machine in machines:
            machine.kill()


def test_prometheus_scrapes_the_metrics(daemon, tmp_path):
    if not (shutil.which("prometheus") and shutil.which("promtool")):
        pytest.skip("needs prometheus")
    daemon.http.post("/errors", json={"errors": [error(), error()]})
    subprocess.run(["promtool", "check", "metrics"], input=daemon.http.get("/metrics").content, check=True)
    job = {
        "job_name": "vagus",
        "scrape_interval": "200ms",
        "static_configs": [{"targets": [f"127.0.0.1:{daemon.port}"]}],
    }
    (tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    address = f"127.0.0.1:{free_port()}"
    flags = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]

    def ingested():
        query = 'vagus_ingested_total{plugin="browser_ingest",name="errors"}'
        try:
            return httpx.get(f"http://{address}/api/v1/query", params={"query": query}, trust_env=False).json()["data"][
                "result"
            ]
        except (httpx.HTTPError, ValueError):
            return None

    with subprocess.Popen(["prometheus", *flags], cwd=tmp_path, stderr=subprocess.DEVNULL) as server:
        try:
            assert eventually(ingested, 40)[0]["value"][1] == "2"
        finally:
            server.kill()
