import os
import re
import time
from datetime import date
from pathlib import Path

import pytest

from tests.support import apps
from tests.support.dashboard import expect, sign_in
from tests.support.lessons import comment
from tests.support.logs import jsonl, tool_call
from tests.support.project import commit, eventually, write_files
from tests.support.records import error
from tests.support.shop_code import FILES

MARKUP = "<img src=x onerror=alert(1)>"
VIEWS = {
    "incidents": "#incident",
    "turns": "#turn",
    "briefing": "#notes",
    "usage": "#cost_usd",
    "code": "#hotspots",
    "lessons": "#candidate",
    "bus": "#plugins",
}


def visit(page, view):
    page.click(f"nav a[href='#/{view}']")
    expect(page.locator(VIEWS[view])).to_be_visible()


@pytest.fixture
def busy(project, home):
    commit(
        project.root,
        FILES | {f"src/{MARKUP}.py" if os.name != "nt" else "src/x.py": "def f(a):\n    return a or a or a or a\n"},
    )
    days = [
        tool_call(f"t{day}", MARKUP if day else "Bash", time.time() - 86400 * day - 5, failed=day == 1)
        for day in range(366)
    ]
    write_files(home, {".claude/projects/p/a.jsonl": jsonl(*(line for pair in days for line in pair))})
    stack = f"Error\n    at cartTotal ({project.root}/src/cart.ts:11:17)\n    at run (http://localhost:1/node_modules/react.js:1:1)"
    project.serve().http.post("/errors", json={"errors": [error(f"Broken {MARKUP}", stack)]})
    project.ask("briefing.brief", agent="claude", conversation="c", moment="prompt")
    project.ask("briefing.brief", agent="claude", conversation="c", moment="stop")
    project.ask(
        "lessons.collect", text=comment(decision=f"Escape {MARKUP} on output") + comment(decision="Sign every webhook")
    )
    project.ask("usage.report")
    return project


def test_each_view_agrees_with_the_command_line_and_shows_markup_as_text(busy, page):
    complaints = []
    page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
    page.on("pageerror", lambda failure: complaints.append(str(failure)))
    page.on("request", lambda request: "localhost" in request.url or complaints.append(request.url))
    sign_in(busy, page)
    expect(page.locator("#incident h2")).to_have_text(busy.json("incidents")["incidents"][0]["message"])
    expect(page.locator("mark")).to_contain_text("withTax(price)")
    expect(page.locator("#frames-1 summary")).to_have_text("Library frames: 1")
    expect(page.locator("pre.told")).to_have_text(busy.ask("briefing.list")[0]["text"])
    page.click("#copy")
    assert "src/cart.ts:11" in eventually(lambda: page.evaluate("navigator.clipboard.readText()"))
    page.click("#dismiss")
    eventually(lambda: not busy.json("incidents")["incidents"])

    visit(page, "usage")
    expect(page.locator("main")).to_contain_text(MARKUP)
    page.click("text=7 days")
    expect(page.locator("#tool_calls")).to_have_text(str(busy.json("usage", "--since", "7d")["totals"]["tool_calls"]))
    zone = page.evaluate("Intl.DateTimeFormat().resolvedOptions().timeZone")
    expect(page.locator("#timezone")).to_contain_text(zone)
    expect(page.locator("main")).to_contain_text(busy.json("usage", "--by", "session")["rows"][0]["key"])
    page.fill("#retention_days", "730")
    page.press("#retention_days", "Tab")
    expect(page.locator("body")).to_contain_text("must be 1 to 400")
    expect(page.locator("#retention_days")).to_have_value("0")
    with page.expect_download() as download:
        page.click("#export-csv")
    exported = busy.run("usage", "export", "--since", "7d", "--format", "csv", "--timezone", zone).stdout
    assert Path(download.value.path()).read_text() == f"\ufeff{exported}"
    assert re.search(rf"{date.today()}.*{zone.rpartition('/')[2]}", download.value.suggested_filename)
    page.check("#self_exclude")
    eventually(lambda: busy.ask("usage.settings")["self_exclude"])
    page.click("#delete")
    page.fill("#confirmation", "DELETE")
    page.click("#confirm")
    expect(page.locator(".empty code")).to_have_text("vagus usage import PATH")

    visit(page, "code")
    assert page.locator("#hotspots td:nth-child(2)").all_inner_texts() == [
        one["file"] for one in busy.json("hotspots", "--top", "30")["hotspots"]
    ]
    page.fill("#query", "invoice")
    page.keyboard.press("Enter")
    expect(page.locator("#results h3").first).to_contain_text(busy.json("search", "invoice")["candidates"][0]["file"])

    visit(page, "lessons")
    page.keyboard.press("a")
    page.click("#following")
    page.click("#reject")
    expect(page.locator(".empty code")).to_have_text("vagus lessons collect FILE")
    page.click("a[href='#/lessons?accepted=1']")
    expect(page.locator("#accepted summary")).to_contain_text(MARKUP)

    visit(page, "briefing")
    expect(page.locator("#notes tr[data-key=problem] td").nth(1)).to_have_text("1")

    visit(page, "bus")
    assert page.locator("#plugins td code").all_inner_texts() == [
        one["name"] for one in busy.json("plugins", "list")["plugins"]
    ]
    [refused_days] = complaints
    assert "status of 400" in refused_days


def test_every_view_is_accessible_and_fits_a_phone_in_both_themes_and_languages(busy, page):
    apps.node_program()
    sign_in(busy, page)
    page.evaluate((apps.NODE_MODULES / "axe-core/axe.min.js").read_text())
    for width in (1280, 400):
        page.set_viewport_size({"width": width, "height": 800})
        for view in VIEWS:
            visit(page, view)
            violations = page.evaluate("axe.run().then(found => found.violations)")
            assert [
                (view, one["id"], one["nodes"][0]["html"])
                for one in violations
                if one["impact"] in ("serious", "critical")
            ] == []
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        page.click("#theme")
        page.click("#language")
        expect(page.locator("h1")).to_have_text("总线" if width == 1280 else "Bus")


def test_it_follows_events_and_recovers_from_a_lost_daemon(daemon, page):
    sign_in(daemon, page)
    expect(page.locator(".empty code")).to_have_text("vagus doctor")
    daemon.kill()
    expect(page.locator("#notice")).to_contain_text("not answering")
    daemon.serve("--port", daemon.port)
    expect(page.locator("#notice")).to_be_empty()
    words = [f"{a}{b}{c}{d}" for a in "ghijklmnop" for b in "ghijklmnop" for c in "ghijklmnop" for d in "ghijklmnop"]
    daemon.http.post("/errors", json={"errors": [error(f"failed at {word}") for word in words]})
    expect(page.locator("main")).to_contain_text("1–50 of 10,000")
    page.click("text=Next")
    expect(page.locator("main")).to_contain_text("51–100")
    assert page.locator("#incidents li").count() == 50


def test_a_link_works_once_and_another_origin_gets_nothing(daemon, page, chromium):
    link = daemon.run("open", "--no-open").stdout.strip()
    page.goto(link)
    expect(page.locator("h1")).to_have_text("Incidents")
    assert "code=" not in page.url and not page.context.cookies()
    with chromium.new_context() as other:
        stranger = other.new_page()
        stranger.goto(link)
        expect(stranger.locator(".empty code")).to_have_text("vagus open")
        stranger.goto(f"{daemon.url}/health")
        code = daemon.ask("dashboard.link")["url"].partition("code=")[2]
        attempt = "([url, options]) => fetch(url, options).then(reply => reply.text(), () => 'blocked')"
        for path, options in [
            ("/api/incidents.list", {"method": "POST", "headers": daemon.bearer}),
            ("/dashboard/session", {"method": "POST", "body": f'{{"code": "{code}"}}'}),
            ("/errors", {}),
            ("/errors", {"method": "DELETE"}),
            ("/dsh-plugin-usage-analytics/api/overview", {}),
        ]:
            assert stranger.evaluate(attempt, [f"http://localhost:{daemon.port}{path}", options]) == "blocked"
    daemon.ask("usage.change_settings", panel_enabled=False)
    assert daemon.http.get("/").status_code == 404 and "--enable" in daemon.run("open", "--no-open", status=1).stderr
