import time
from datetime import date, timedelta

import pytest

from tests.support.logs import dsh_events
from tests.support.project import eventually

API = "/dsh-plugin-usage-analytics/api"


def post(daemon, path, **options):
    return eventually(lambda: (reply := daemon.http.post(API + path, **options)).status_code != 429 and [reply])[0]


def rpc(daemon, method, headers=None, **params):
    reply = post(daemon, "/rpc", json={"method": method, "params": params}, headers=headers)
    return reply.json()["value"] if reply.json()["ok"] else (reply.status_code, reply.json()["error"]["code"])


def get(daemon, path, **query):
    return daemon.http.get(API + path, params=query).json()["value"]


@pytest.fixture
def busy(daemon):
    now = int(time.time()) - 2
    turns = [
        (now, "read", False),
        (now, "read", True),
        (now, "skill", False),
        (now, "mcp__git__log", False),
        (now - 100 * 86400, "old", False),
    ]
    for place, (at, tool, failed) in enumerate(turns):
        for event in dsh_events(5 * place, at, tool, failed):
            daemon.publish("usage.dsh_event", session="d1", **event)
    return daemon


def test_the_reading_methods_and_routes(busy):
    overview = rpc(busy, "overview")
    assert overview == get(busy, "/overview")
    wanted = {
        "toolCalls": 4,
        "toolErrors": 1,
        "errorRate": 25,
        "avgMs": 250,
        "tokensIn": 400,
        "mcp": 1,
        "skills": 1,
        "last7Calls": 4,
    }
    assert overview["totals"].items() >= wanted.items()
    assert overview["tools"][0] == {
        "tool": "read",
        "cap": "native",
        "calls": 2,
        "errors": 1,
        "avgMs": 250,
        "maxMs": 250,
        "share": 50,
    }
    assert rpc(busy, "overview", range="366d")["totals"]["toolCalls"] == 5
    past = {"from": str(date.today() - timedelta(110)), "to": str(date.today() - timedelta(90))}
    assert [row["pluginId"] for row in rpc(busy, "plugins", range=past)["rows"]] == ["old"]
    assert rpc(busy, "plugins", q="REA")["rows"][0]["source"] == "builtin"
    assert rpc(busy, "plugin", pluginId="read") == get(busy, "/tool", name="read")
    assert rpc(busy, "capabilities", type="mcp")["rows"] == [{"type": "mcp", "key": "git/log", "calls": 1, "errors": 0}]
    assert sum(row["value"] for row in rpc(busy, "series", metric="tokens")["rows"]) == 420
    assert len(get(busy, "/series", days=400)) == 400 and len(get(busy, "/tools")) == 3
    first = rpc(busy, "events", limit=15)
    rest = rpc(busy, "events", cursor=first["nextCursor"])
    assert len({row["id"] for row in first["rows"] + rest["rows"]}) == 20 and "nextCursor" not in rest
    [session] = get(busy, "/sessions")
    assert (session["toolCalls"], session["model"], len(session["id"])) == (5, "deepseek-chat", 16)
    assert rpc(busy, "export", format="csv")["content"].startswith("kind,key,day,calls,errors,ms,extra\n")
    assert busy.http.get(API + "/export").text.count('"kind":"cap_daily"') == 2
    assert rpc(busy, "env")["plugin"]["installId"] == rpc(busy, "diagnostics")["meta"]["installId"]
    assert get(busy, "/health")["ready"] and post(busy, "/flush").json()["value"] == {"written": 0}


def test_settings_consent_and_wiping(busy):
    assert len(rpc(busy, "settings.get")) == 10
    changed = rpc(busy, "settings.set", patch={"sampleRate": 7, "collect": "no", "layout": "x", "selfExclude": True})
    assert (changed["sampleRate"], changed["collect"], changed["selfExclude"]) == (1, True, True)
    assert (changed["mode"], rpc(busy, "settings.set", patch={"mode": "opt-in"})["mode"]) == ("local", "opt-in")
    assert rpc(busy, "diagnostics")["mode"] == "opt-in" and "mode" not in busy.ask("usage.settings")
    assert rpc(busy, "settings.set", patch={"retentionDays": 30}) == (403, "E_CONSENT")
    for days in (-1, 730):
        assert rpc(busy, "settings.set", patch={"retentionDays": days})["retentionDays"] == 0
    assert rpc(busy, "settings.set", busy.bearer, patch={"retentionDays": 30.9})["retentionDays"] == 30
    assert rpc(busy, "overview", range=366)["totals"]["toolCalls"] == 4
    assert rpc(busy, "consent.set", mode="off")["settings"]["collect"] is False
    assert rpc(busy, "consent.get")["mode"] == "off"
    assert rpc(busy, "consent.set", busy.bearer, mode="telemetry") == (403, "E_CONSENT")
    assert not any(rpc(busy, f"report.{verb}")["enabled"] for verb in ("preview", "now", "clear"))
    assert rpc(busy, "reset", confirm="RESET") == rpc(busy, "data.delete", busy.bearer) == (403, "E_CONSENT")
    assert post(busy, "/reset?confirm=reset", headers=busy.bearer).json()["value"] == {"reset": True}
    assert rpc(busy, "overview")["totals"]["toolCalls"] == 0 and not rpc(busy, "settings.get")["collect"]


def test_the_fence_the_limits_and_the_error_codes(daemon):
    def failure(reply):
        return reply.status_code, reply.json()["error"]["code"]

    for headers in (
        {"Origin": "http://localhost:1"},
        {"Origin": "https://evil.example"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Host": "evil"},
    ):
        assert failure(daemon.http.get(API, headers=headers)) == (403, "E_ORIGIN")
    assert daemon.http.get(API, headers={"Origin": daemon.url}).headers["cache-control"] == "no-store"
    assert failure(daemon.http.put(API)) == rpc(daemon, "nothing") == (405, "E_METHOD")
    assert failure(post(daemon, "/", content=b" " * 70_000)) == rpc(daemon, "plugin") == (413, "E_PAYLOAD")
    assert rpc(daemon, "overview", range=367) == rpc(daemon, "series", grain="week") == (422, "E_RANGE")
    assert failure(daemon.http.get(API + "/nothing")) == (404, "E_RANGE")
    assert rpc(daemon, "reset") == (400, "E_CONFIRM")
    assert (429, "E_RATE") in [failure(daemon.http.post(API, json={})) for _ in range(40)]


def test_replies_and_exports_say_which_days_are_incomplete(daemon):
    day = date.today().isoformat()
    rpc(daemon, "consent.set", mode="off")
    for method in ("overview", "plugins", "capabilities", "series", "events", "export", "diagnostics"):
        assert day in rpc(daemon, method)["incompleteDays"], method
    for path in ("/series", "/tools", "/sessions"):
        assert daemon.http.get(API + path).json()["incomplete"], path
    for form in ("json", "csv", "ndjson"):
        assert "incomplete" in rpc(daemon, "export", format=form)["content"], form
    assert '"incomplete":true' in daemon.http.get(f"{API}/export").text
    assert "incomplete" not in rpc(daemon, "overview", range={"from": "2020-01-01", "to": "2020-01-31"})
