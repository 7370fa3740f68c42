"""What the dashboard tells its reader: toasts and their undo, the end of a tab's access, and the daemon's Chinese."""

import re

import pytest

from tests.support.dashboard import another_tab, expect, go_to, sign_in
from tests.support.project import Project, commit
from tests.support.records import error
from tests.support.shop_code import FILES


def test_a_toast_stays_only_while_it_is_fresh_or_in_use_and_true(daemon, page):
    daemon.http.post("/errors", json={"errors": [error("boom")]})
    [incident] = daemon.incidents()
    toast = page.locator("#toast")
    page.clock.install()
    sign_in(daemon, page)
    page.click("#dismiss")
    for use in (page.locator("#undo").hover, page.locator("#undo").focus):
        page.mouse.move(0, 0)
        use()
        page.clock.fast_forward("00:20")
        assert "Dismissed" in toast.inner_text()
    page.locator("#undo").blur()
    page.clock.fast_forward("00:20")
    assert toast.inner_text() == ""
    page.keyboard.press("u")

    expect(page.locator("#dismiss")).to_have_text("Open again")
    page.click("#dismiss")
    toast.get_by_text("Brought back").hover()
    daemon.ask("incidents.dismiss", id=incident["id"])
    expect(toast).to_be_empty()


def test_u_undoes_in_any_field_but_one_for_text_and_no_key_acts_after_deleting(daemon, page):
    daemon.http.post("/errors", json={"errors": [error("boom")]})
    sign_in(daemon, page)
    page.click("#dismiss")
    expect(page.locator("#undo kbd")).to_be_visible()
    page.focus("#find")
    expect(page.locator("#undo kbd")).to_be_hidden()
    page.keyboard.press("u")
    expect(page.locator("#find")).to_have_value("u")
    assert daemon.incidents()[0]["status"] == "dismissed"

    go_to(page, "usage")
    box, days = page.locator("#self_exclude"), page.locator("#retention_days")
    box.check()
    expect(page.locator("#undo kbd")).to_be_visible()
    page.keyboard.press("u")
    expect(box).not_to_be_checked()
    page.locator("#undo").hover()
    daemon.ask("usage.change_settings", self_exclude=True)
    page.evaluate("dispatchEvent(new Event('refresh'))")
    expect(box).to_be_checked()
    expect(page.locator("#toast")).to_be_empty()
    daemon.ask("usage.change_settings", retention_days=30)
    page.reload()
    expect(days).to_have_value("30")
    days.fill("0")
    days.press("Enter")
    expect(page.locator("#undo kbd")).to_be_visible()
    page.keyboard.press("u")
    expect(page.locator("dialog")).to_contain_text("more than 30 days old")
    page.keyboard.press("Escape")

    page.click("#delete")
    page.fill("#confirmation", "DELETE")
    page.click("#confirm")
    expect(page.locator("#toast")).to_contain_text("deleted")
    clicks = page.evaluate_handle("(clicks => (addEventListener('click', () => clicks.push(1), true), clicks))([])")
    for key in ("u", "a", "m", "r", "j", "k", "Escape", "Enter", "Space"):
        page.keyboard.press(key)
    assert clicks.json_value() == []


@pytest.fixture
def other(tmp_path, home):
    made = Project(tmp_path / "other")
    yield made.serve()
    made.kill()


def test_switching_off_in_any_project_ends_every_tabs_access_for_good(daemon, other, page):
    sign_in(daemon, page)
    second = another_tab(page, "lessons")
    expect(second.locator(".tabs")).to_be_visible()
    held = page.evaluate("localStorage['vagus token']")
    as_the_tab = {"Authorization": f"Bearer {held}"}
    assert daemon.token not in held and daemon.http.post("/mcp", headers=as_the_tab).status_code == 401

    with daemon.http.stream("GET", "/api/events?topic=alerts.*", headers=as_the_tab) as events:
        other.ask("usage.change_settings", panel_enabled=False)
        assert daemon.http.post("/api/incidents.list", headers=as_the_tab).status_code == 401
        assert events.read().endswith(b"event: refused\ndata: {}\n\n")
    for tab in (page, second):
        expect(tab.locator("main")).to_contain_text("vagus open --enable")
        expect(tab.locator("#notice")).to_be_empty()

    daemon.kill()
    link = daemon.serve("--port", daemon.port).run("open", "--enable", "--no-open").stdout.strip()
    assert "has ended" in daemon.http.post("/api/incidents.list", headers=as_the_tab).json()["error"]
    second.goto(link)
    expect(page.locator("#check")).to_be_visible()


def test_a_tab_gets_nothing_from_a_daemon_whose_dashboard_plugin_is_off(daemon, page):
    sign_in(daemon, page)
    daemon.kill()
    daemon.serve("--port", daemon.port, env={"VAGUS_DASHBOARD__ENABLED": "false"})
    expect(page.locator("main")).to_contain_text("Set enabled = true under [dashboard]")


def test_in_chinese_the_daemons_warnings_problems_and_refusals_are_chinese(project, page):
    def expect_chinese(selector):
        expect(page.locator(selector).first).to_contain_text(re.compile("[一-鿿]"))
        own_words = re.sub(r"`[^`]*`", "", " ".join(page.locator(selector).all_inner_texts()))
        assert re.findall(r"[a-z]+ [a-z]+ [a-z]+", own_words) == []

    settings = "nmae = 1\nallowed_origins = []\n[languages]\nenabled = false\n[alert_detector]\nenabled = 7\n"
    commit(project.root, FILES | {"vagus.toml": settings})
    project.write({"config/hotspot-weights.yaml": "frequncy: 2", "config/boundaries.yaml": "rules:\n  - type: user"})
    sign_in(project.serve(env={"EMBEDDING_PROVIDER": "none. Such, as; {0}"}), page, "incidents/nothing")
    page.click("#language")
    expect_chinese("p.warning")
    expect_chinese(".detail .empty")
    go_to(page, "bus")
    expect(page.locator("#plugins .bad")).to_contain_text("插件 alert_detector 未加载")
    go_to(page, "code?q=invoice")
    expect_chinese("[data-key=Hotspots] p")
    expect(page.locator("[data-key=Results]")).to_contain_text(
        "改用关键词搜索：EMBEDDING_PROVIDER 的值是 'none. such, as; {0}'"
    )
