import gzip
import json
import subprocess
import sys

import brotli
import pytest

from tests.plugins.check.shop import NO_PRICE
from tests.support.project import commit, eventually
from vagus.plugins.page.sentry_ingest.envelopes import read_envelope

JOBS = """\
import asyncio, sys, sentry_sdk, sentry_sdk.logger
sentry_sdk.init(sys.argv[1])

async def fetch_rate():
    return {}["eur"]

async def main():
    async with asyncio.TaskGroup() as group:
        group.create_task(fetch_rate())

sentry_sdk.logger.error("the queue is down")
sentry_sdk.logger.warning("the queue is slow")
try:
    asyncio.run(main())
except Exception:
    sentry_sdk.capture_exception()
sentry_sdk.flush(30)
"""


def envelope(kind="event", **payload):
    return f'{{}}\n{{"type":"{kind}"}}\n{json.dumps(payload)}\n'.encode()


def raised(*frames, platform="python", message="boom", **event):
    kind, _, value = message.partition(": ")
    exception = {"type": kind, "value": value, "stacktrace": {"frames": [{"lineno": 2, **one} for one in frames]}}
    return envelope(platform=platform, exception={"values": [exception]}, **event)


def test_a_dsn_a_group_logs_brotli_and_large_attachments(daemon):
    daemon.write({"jobs.py": JOBS})
    dsn = f"http://key@127.0.0.1:{daemon.port}/1"
    subprocess.run([sys.executable, "jobs.py", dsn], cwd=daemon.root, check=True, capture_output=True)
    found = {one["message"]: one["location"] for one in eventually(daemon.incidents)}
    assert found.keys() == {"KeyError: 'eur'", "the queue is down"}
    assert (found["KeyError: 'eur'"]["file"], found["KeyError: 'eur'"]["line"]) == ("jobs.py", 5)

    attachment = b'{"type":"attachment","length":30000000}\n' + bytes(30_000_000)
    packers = {
        "identity": bytes,
        "gzip": lambda data: gzip.compress(data, 1),
        "br": lambda data: brotli.compress(data, quality=0),
    }
    for name, pack in packers.items():
        body = pack(raised(message=f"Error: sent as {name}") + attachment)
        reply = daemon.http.post("/stream", content=body, headers={"Content-Encoding": name})
        assert reply.json()["count"] == 1
    assert daemon.http.post("/stream", content=b"nonsense", headers={"Content-Encoding": "br"}).status_code == 400


def problems_in(body, traces=None):
    return [problem for report in read_envelope(body, {} if traces is None else traces) for problem in report.problems]


@pytest.mark.parametrize(
    ("links", "messages"),
    [
        ([("B", 0, "exceptions[1]"), ("A", 0, "exceptions[0]"), ("Cause", 0, "__context__")], ["A", "B"]),
        ([("Cause", 0, "cause")], ["Outer"]),
        ([("Suppressed", 0, None)], ["Outer"]),
    ],
)
def test_a_group_stands_for_its_members_and_not_for_its_causes(links, messages):
    inner = [{"type": name, "mechanism": {"parent_id": parent, "source": source}} for name, parent, source in links]
    outer = {"type": "Outer", "mechanism": {"exception_id": 0, "is_exception_group": True}}
    errors = problems_in(envelope(event_id="e", exception={"values": [*inner, outer]}))
    assert [error.message for error in errors] == messages and len({error.id for error in errors}) == len(messages)


async def test_frames_are_placed_by_module_in_app_and_app_urls(shop):
    commit(shop.root, {f"src/main/java/com/{package}/Cart.java": "class Cart {\n  int total;\n}\n" for package in "ab"})
    reports = {
        "src/main/java/com/b/Cart.java": raised({"filename": "Cart.java", "module": "com.b.Cart$Line"}, message="A"),
        "src/page.js": raised({"filename": "src/page.js"}, {"filename": "views.py", "in_app": False}, message="B"),
        "src/cart.js": raised({"abs_path": "app:///src/cart.js"}, platform="node", message="C"),
        None: raised({"filename": "views.py", "module": "flask.views"}, message="D"),
    }
    for file, report in reports.items():
        [problem] = problems_in(report)
        await shop.report("sdk", problem, complete=False)
        [found] = [one for one in await shop.incidents() if one.message == problem.message]
        assert (found.location and found.location.file) == file


@pytest.mark.parametrize("page_first", [True, False])
async def test_a_browser_sdks_error_is_the_pages_incident(shop, page_first):
    [problem] = problems_in(
        raised({"filename": "app:///src/cart.js"}, platform="javascript", message=f"Error: {NO_PRICE}")
    )
    if page_first:
        await shop.throw()
    await shop.report("sdk", problem, complete=False)
    assert (await shop.only()).kind == "runtime"
    if not page_first:
        await shop.throw()
    one = await shop.only()
    assert (one.count, one.action.name) == (1, "Pay")


def test_the_log_line_of_a_requests_error_is_not_a_second_error():
    def log(trace):
        origin = {"sentry.origin": {"value": "auto.log.stdlib"}}
        return {"level": "error", "body": f"Exception in {trace}", "trace_id": trace, "attributes": origin}

    traces = {}
    read_envelope(raised(transaction="cart", contexts={"trace": {"trace_id": "one"}}), traces)
    errors = problems_in(envelope("log", items=[log("one"), log("two")]), traces)
    assert [error.message for error in errors] == ["Exception in two"]


def test_an_edge_runtime_is_a_server():
    [problem] = problems_in(raised(platform="javascript", contexts={"runtime": {"name": "vercel-edge"}}))
    assert problem.kind == "server"
