import json
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection

import pytest

from tests.support.project import eventually, write_files
from tests.support.records import behavior, error
from vagus.bus.topics.alerts import AlertRaised
from vagus.bus.topics.browser import ErrorsRecorded, SubmitRecords
from vagus.testing import open_test_kernel

PLUGINS = ["browser_ingest", "alert_detector", "behavior_detector"]


def alerts(kernel, name):
    file = kernel.root / f".agent-aware/alert/{name}.json"
    return json.loads(file.read_bytes())["alerts"] if file.exists() else []


async def submit(kernel, *items):
    await kernel.ask(SubmitRecords("errors" if items[0]["type"] == "error" else "behaviors", items))


def test_the_routes_of_the_contract(daemon):
    http = daemon.http
    odd = error("cut \ud83d", timestamp=1.5, extra={"kept": [1]}, errorType="console")
    sent = [error("password=hunter2secret"), odd, {"id": "bad"}, error("x" * 100_000)]
    reply = http.post("/errors", content=json.dumps({"errors": sent}), headers={"Content-Type": "text/plain"}).json()
    assert (reply["count"], [one["index"] for one in reply["rejected"]]) == (3, [2])
    assert http.post("/errors", content=json.dumps({"errors": [odd]})).json()["count"] == 0
    assert http.post("/errors", json={}).json() == {"ok": True, "count": 0}
    masked, same, long = http.get("/errors").json()
    assert "hunter2" not in str(masked) and same == odd and len(long["error"]["message"]) < 20_000
    assert http.get("/errors?errorTypes=console,unhandled_rejection").json() == [odd]
    assert http.get("/errors?limit=1").json() == [long]
    summary = http.get("/errors/summary").json()
    assert (summary["totalErrors"], summary["consoleErrorCount"], summary["recentErrors"][1]) == (3, 1, odd)

    http.post(
        "/behaviors",
        json={"behaviors": [*(behavior() for _ in range(7)), behavior("dead_click", "a"), behavior("scroll", "a")]},
    )
    assert http.get("/behaviors/summary").json() == {
        "totalInteractions": 9,
        "frustrationScore": 13,
        "rageClickCount": 0,
        "deadClickCount": 1,
    }
    assert http.get("/hotspots?limit=1").json() == [{"selector": "button#pay", "name": "Pay", "interactionCount": 7}]
    assert http.get("/health").json()["totalInteractions"] == 9
    eventually(
        lambda: (
            daemon.read_json(".agent-aware/detail/behaviors.json")
            == {"version": "1.0", "behaviors": http.get("/behaviors").json()}
        )
    )
    assert http.delete("/errors").json() == {"ok": True} and http.get("/errors").json() == []
    assert http.get("/issues").status_code == 404


def test_500_concurrent_posts_outlast_a_kill(daemon):
    def post(record):
        # A connection each: threads that share an httpx client close each other's sockets.
        with closing(HTTPConnection("127.0.0.1", daemon.port, timeout=60)) as connection:
            connection.request("POST", "/errors", json.dumps({"errors": [record]}))
            return json.load(connection.getresponse())

    with ThreadPoolExecutor(50) as pool:
        replies = list(pool.map(post, [error() for _ in range(500)]))
    daemon.kill()
    assert [reply["count"] for reply in replies] == [1] * 500
    assert len({one["id"] for one in daemon.serve().http.get("/errors?limit=1000").json()}) == 500
    assert [one["count"] for one in daemon.incidents()] == [500]
    eventually(
        lambda: (
            len(daemon.read_json(".agent-aware/detail/errors.json")["errors"]) == 500
            if daemon.read_json(".agent-aware/detail/errors.json")
            else 0
        )
    )
    eventually(lambda: daemon.read_json(".agent-aware/alert/error.json")["alerts"][-1]["details"]["totalErrors"] == 500)


def test_delete_cancels_a_pending_alert(daemon):
    daemon.http.post("/errors", json={"errors": [error()]})
    eventually(lambda: daemon.read_json(".agent-aware/alert/error.json"))
    daemon.http.post("/errors", json={"errors": [error()]})
    (daemon.root / ".agent-aware/alert/error.json").unlink()
    daemon.http.delete("/errors")
    daemon.run("stop")
    daemon.serve()
    time.sleep(0.5)
    assert daemon.read_json(".agent-aware/alert/error.json") is None


async def test_an_error_in_a_cooldown_is_written_when_it_ends(mock_clock):
    async with open_test_kernel(PLUGINS, settings={"language": "zh"}) as kernel:
        await submit(kernel, error("first"))
        await kernel.advance(2)
        await submit(kernel, error("second"), error("third"))
        await kernel.advance(7.9)
        assert len(alerts(kernel, "error")) == 1
        await kernel.advance(0.2)
        last = alerts(kernel, "error")[-1]
        assert (last["timestamp"], last["summary"]) == ("2030-01-01T12:00:10.000Z", "检测到 3 个运行时错误")
        assert last["details"]["recentErrors"][-1].keys() == {"id", "timestamp", "errorType", "message"}
        assert (kernel.root / ".agent-aware/.gitignore").read_text() == "*\n"


@pytest.mark.parametrize(
    ("clicks", "dead", "rage", "severity"),
    [(3, 7, 0, "critical"), (1, 1, 0, "warning"), (20, 2, 0, "warning"), (20, 0, 3, "warning"), (20, 1, 2, None)],
)
async def test_frustration_thresholds(mock_clock, clicks, dead, rage, severity):
    async with open_test_kernel(PLUGINS) as kernel:
        await submit(kernel, *map(behavior, ["click"] * clicks + ["dead_click"] * dead + ["rage_click"] * rage))
        await submit(kernel, behavior("scroll"))
        await kernel.advance(30)
        assert [alert["severity"] for alert in alerts(kernel, "behavior")] == [severity] * bool(severity)


async def test_a_cooldown_keeps_the_highest_severity_and_removed_alerts_stay_removed(mock_clock):
    async with open_test_kernel(PLUGINS) as kernel:
        await submit(kernel, behavior("dead_click"))
        (kernel.root / ".agent-aware/alert/behavior.json").unlink()
        await submit(kernel, behavior("rage_click"))
        await submit(kernel, *map(behavior, ["click"] * 20), behavior("dead_click"))
        await kernel.advance(11)
        assert [alert["severity"] for alert in alerts(kernel, "behavior")] == ["critical"]


async def test_a_failed_write_is_tried_again(mock_clock, tmp_path):
    (tmp_path / ".agent-aware").write_text("in the way")
    async with open_test_kernel(PLUGINS, root=tmp_path) as kernel:
        await submit(kernel, error())
        await kernel.advance(3)
        (tmp_path / ".agent-aware").unlink()
        await kernel.advance(10)
        assert len(alerts(kernel, "error")) == len(kernel.published(AlertRaised)) == 1
        assert (tmp_path / ".agent-aware/detail/errors.json").exists()


async def test_no_write_follows_a_link_out_of_the_root(mock_clock, tmp_path):
    for name in ("root", "outside"):
        (tmp_path / name).mkdir()
    (tmp_path / "root/.agent-aware").symlink_to(tmp_path / "outside")
    async with open_test_kernel(PLUGINS, root=tmp_path / "root") as kernel:
        await submit(kernel, error())
        await kernel.advance(2)
    assert not list((tmp_path / "outside").iterdir())


async def test_a_detector_that_was_away_catches_up_once(mock_clock, tmp_path):
    async def run(plugins, *items):
        async with open_test_kernel(plugins, root=tmp_path, state=tmp_path / "state") as kernel:
            if items:
                await submit(kernel, *items)
            return len(alerts(kernel, "error"))

    assert [await run(["browser_ingest"], error()), await run(PLUGINS), await run(PLUGINS)] == [0, 1, 1]


async def test_detail_files_of_agent_aware_are_imported_and_are_no_news(mock_clock, tmp_path):
    (tmp_path / ".agent-aware/detail").mkdir(parents=True)
    (tmp_path / ".agent-aware/detail/errors.json").write_text(json.dumps({"errors": [error("old")]}), "utf-8-sig")
    async with open_test_kernel(PLUGINS, root=tmp_path) as kernel:
        await kernel.advance(20)
        assert [batch.errors[0].message for batch in kernel.published(ErrorsRecorded)] == ["old"]
        assert not alerts(kernel, "error")


@pytest.mark.parametrize(
    "link", ["unreadable/errors.json", "detail/errors.json", "alert/error.json", ".gitignore", "unreadable", "alert"]
)
async def test_a_link_in_a_cloned_repository_leads_no_read_or_write_into_git(mock_clock, tmp_path, link):
    write_files(tmp_path, {".git/config": "[core]", ".git/errors.json": "{}", ".git/error.json": "{}"})
    if link != "detail/errors.json":
        write_files(tmp_path, {".agent-aware/detail/errors.json": "[alias] st = !evil"})
    path = tmp_path / ".agent-aware" / link
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(tmp_path / (".git/config" if "." in link else ".git"))
    async with open_test_kernel(PLUGINS, root=tmp_path) as kernel:
        await submit(kernel, error())
        await kernel.advance(2)
    kept = {file.name: file.read_text() for file in (tmp_path / ".git").iterdir()}
    assert kept == {"config": "[core]", "errors.json": "{}", "error.json": "{}"}
    assert not [
        file
        for file in tmp_path.glob(".agent-aware/*/*")
        if not file.resolve().is_relative_to(tmp_path / ".git") and "[core]" in file.read_text()
    ]


async def test_an_embedded_kernel_leaves_a_running_daemons_files_alone(mock_clock, daemon):
    async with open_test_kernel(PLUGINS, root=daemon.root) as kernel:
        await submit(kernel, error())
        await kernel.advance(2)
        assert len(kernel.published(AlertRaised)) == 1
    assert not (daemon.root / ".agent-aware").exists()
