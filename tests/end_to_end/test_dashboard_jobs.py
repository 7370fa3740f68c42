"""Everyday jobs in the dashboard: an action hits what was shown, things can be found, and it says only what is true."""

import re
import time
from datetime import date, timedelta
from itertools import product

import pytest

from tests.support.checked_library import SPELLING, make_library, misspell
from tests.support.dashboard import another_tab, expect, go_to, sign_in
from tests.support.lessons import comment
from tests.support.logs import jsonl, response, tool_call
from tests.support.project import Project, commit, eventually, write_files
from tests.support.records import error
from tests.support.shop_code import FILES

#: Numbers would be folded into one incident.
WORDS = ["".join(letters) for letters in product("ghijklmn", repeat=3)]
DECISIONS = ("Escape names on output", "Sign every webhook", "Shard the orders table by tenant")


def throw(daemon, *messages, stack=""):
    daemon.http.post("/errors", json={"errors": [error(message, stack) for message in messages]})


def statuses(daemon):
    return {one["message"]: one["status"] for one in daemon.incidents()}


def waiting(daemon):
    return [one["decision"] for one in daemon.ask("lessons.list")["candidates"]]


def propose(daemon):
    daemon.ask("lessons.collect", text="".join(comment(decision=one, trigger=one) for one in DECISIONS))


def test_dismiss_hits_the_incident_that_was_shown_and_is_undone(daemon, page):
    throw(daemon, "the first")
    sign_in(daemon, page)
    expect(page.locator("#incident h2")).to_have_text("the first")
    throw(daemon, "a newcomer", "a newcomer")
    expect(page.locator("#incidents li").first).to_contain_text("a newcomer")
    page.dblclick("#dismiss")
    expect(page.locator("#toast")).to_contain_text(re.compile(r"Dismissed \w{6}: the first"))
    assert statuses(daemon) == {"the first": "dismissed", "a newcomer": "open"}
    expect(page.locator("#incident")).to_contain_text("A dismissed incident is never told")
    page.click("#undo")
    expect(page.locator("#toast")).to_contain_text("Brought back")
    assert statuses(daemon)["the first"] == "open"


def test_a_key_pressed_twice_or_in_a_second_tab_decides_no_unread_candidate(daemon, page):
    propose(daemon)
    sign_in(daemon, page, "lessons")
    second = another_tab(page, "lessons")
    for tab in (page, second):
        expect(tab.locator("#candidate h2")).to_have_text(DECISIONS[0])
    page.keyboard.press("r")
    expect(page.locator("#following")).to_be_visible()
    page.keyboard.press("r")
    expect(second.locator("#candidate")).to_contain_text("decided somewhere else")
    second.keyboard.press("r")

    page.keyboard.press("j")
    expect(page.locator("#candidate h2")).to_have_text(DECISIONS[1])
    page.keyboard.press("a")
    expect(page.locator("#toast")).to_contain_text(f"Accepted: {DECISIONS[1]}")
    assert waiting(daemon) == [DECISIONS[2]]
    page.keyboard.press("u")
    expect(page.locator("#toast")).to_contain_text("waits for review again")
    assert sorted(waiting(daemon)) == sorted(DECISIONS[1:]) and not daemon.ask("lessons.list")["lessons"]


def test_a_redraw_keeps_selected_text_the_focus_and_the_scrolling(daemon, page):
    throw(daemon, *(f"failed at {word}" for word in WORDS[:40]))
    sign_in(daemon, page)
    page.focus("#copy")
    page.evaluate("getSelection().selectAllChildren(document.querySelector('#incident h2')); scrollTo(0, 150)")
    state = "[`${getSelection()}`, document.activeElement.id, scrollY > 0]"
    before = page.evaluate(state)
    throw(daemon, "a newcomer")
    expect(page.locator("#incidents li")).to_have_count(41)
    assert page.evaluate(state) == before and before[0].startswith("failed at") and before[1:] == ["copy", True]


def test_one_of_400_incidents_is_found_and_its_detail_comes_into_view(daemon, page):
    throw(daemon, *(f"failed at {word}" for word in WORDS[:400]))
    sign_in(daemon, page)
    for width, row in ((1280, 45), (400, 30)):
        page.set_viewport_size({"width": width, "height": 700})
        link = page.locator("#incidents a").nth(row)
        message = link.locator(".clamp").inner_text()
        link.press("Enter")
        expect(page.locator("#incident h2")).to_have_text(message)
        expect(page.locator("#incident h2")).to_be_in_viewport()
        expect(page.locator(".detail")).to_be_focused()

    [wanted] = [one for one in daemon.incidents() if one["message"] == f"failed at {WORDS[7]}"]
    for text in (wanted["id"][:6], f"{WORDS[7].upper()} failed"):
        page.fill("#find", "no such thing")
        expect(page.locator("main")).to_contain_text("Nothing here matches")
        page.fill("#find", text)
        expect(page.locator("#incidents li")).to_have_text([re.compile(f"{wanted['message']}.*{wanted['id'][:6]}")])
    assert [one["id"] for one in daemon.json("incidents", "--search", WORDS[7])["incidents"]] == [wanted["id"]]


def test_usage_tables_are_whole_and_sort_and_settings_show_what_is_saved(project, page, home):
    now = time.time() - 60
    logs = {
        f".claude/projects/p/{n}.jsonl": jsonl(
            response(f"r{n}", 10**6 * n, at=now, session=f"s{n}", cwd=f"/desk/project{n}"),
            *tool_call(f"t{n}", f"Tool{n}", now + 1, failed=n == 4, session=f"s{n}", cwd=f"/desk/project{n}"),
        )
        for n in range(1, 14)
    }
    write_files(home, logs)
    project.serve().ask("usage.report")
    page.clock.install()
    sign_in(project, page, "usage")
    projects, tools = page.locator("[data-key=Projects]"), page.locator("[data-key=Tools]")
    expect(projects.locator("tbody tr").first).to_contain_text("project13")
    projects.get_by_text("Show all 13").click()
    projects.get_by_role("button", name="Cost").click()
    expect(projects.locator("tbody td:first-child")).to_have_text([f"project{n}" for n in range(1, 14)])
    tools.get_by_role("button", name="Errors").click()
    expect(tools.locator("tbody tr").first).to_contain_text("Tool4")

    page.fill("#retention_days", "3")
    page.press("#retention_days", "Tab")
    page.get_by_role("button", name="Cancel").click()
    expect(page.locator("#retention_days")).to_have_value("0")
    page.fill("#sample_rate", "0")
    page.press("#sample_rate", "Tab")
    expect(page.locator("#toast")).to_contain_text("Saved")
    write_files(home, {".claude/projects/p/late.jsonl": jsonl(*tool_call("late", at=time.time(), session="late"))})
    project.ask("usage.import")
    expect(page.locator("#tool_calls")).to_have_text("13†")

    with page.expect_request("**/usage.overview"):  # as it must after midnight, when no event comes
        page.clock.fast_forward("01:00")


def test_code_keeps_its_search_across_ranges_the_filter_and_back(project, page):
    commit(project.root, FILES | {"tests/test_mail.py": "def test_it(a):\n    assert a or a or a\n"})
    sign_in(project.serve(), page, "code")
    page.fill("#query", "invoice")
    page.keyboard.press("Enter")
    expect(page.locator("#results")).to_contain_text("app/mail.py")
    expect(page.locator("#hotspots")).not_to_contain_text("test_mail.py")
    page.check("#all")
    expect(page.locator("#hotspots")).to_contain_text("test_mail.py")
    page.click("text=90 days")
    expect(page.locator(".tabs [aria-current]")).to_have_text("90 days")
    expect(page.locator("#results")).to_contain_text("app/mail.py")
    page.go_back()
    expect(page.locator(".tabs [aria-current]")).to_have_text("30 days")
    expect(page.locator("#query")).to_have_value("invoice")


def test_after_lines_shift_the_stack_and_the_prompt_agree_with_the_source(project, page):
    commit(project.root, FILES)
    frames = [
        f"    at {name} ({project.root}/src/cart.ts:{line}:10)" for name, line in (("withTax", 6), ("cartTotal", 11))
    ]
    throw(project.serve(), "no price", stack="\n".join(["Error", *frames]))
    sign_in(project, page)
    expect(page.locator("mark")).to_have_attribute("data-number", "6")
    project.write({"src/cart.ts": "// One.\n// Two.\n" + FILES["src/cart.ts"]})
    expect(page.locator("mark")).to_have_attribute("data-number", "8")
    expect(page.locator(".frames div")).to_have_text(["src/cart.ts:8 · withTax()", "src/cart.ts:13 · cartTotal()"])
    page.click("#copy")
    copied = eventually(lambda: page.evaluate("navigator.clipboard.readText()"))
    assert re.findall(r"cart\.ts:(\d+)", copied) == ["8", "8", "13"]


def test_an_old_tab_shows_nothing_of_the_project_that_took_its_port(daemon, page, tmp_path):
    sign_in(daemon, page)
    daemon.kill()
    other = Project(tmp_path / "other")
    try:
        throw(other.serve("--port", daemon.port), "the other project's")
        sign_in(other, page.context.new_page())
        page.bring_to_front()
        expect(page.locator("main")).to_contain_text("Another project's daemon has this port")
    finally:
        other.kill()


def test_eight_tabs_all_follow_events_whatever_their_address(daemon, page):
    sign_in(daemon, page)
    tabs = [another_tab(page, "incidents") for _ in range(7)]
    go_to(page, "incidents/100%")
    expect(page.locator("main")).to_contain_text("No incident has the id")
    throw(daemon, "seen in each")
    for tab in tabs:
        expect(tab.locator("#incidents")).to_contain_text("seen in each")


def test_a_plugin_that_fails_every_message_is_not_shown_as_well(project, page):
    project.serve()
    sign_in(project, page, "bus")
    row = page.locator("#plugins tr[data-key=alert_detector] .badge")
    expect(row).to_have_text("running")

    def failing(route):
        status = route.fetch().json()
        for plugin in status["plugins"]:
            plugin["failed"] = plugin["handled"] = 3
            plugin["answered"] = 0
        route.fulfill(json=status)

    page.route("**/kernel.status", failing)
    expect(row).to_have_text("failing")
    page.unroute_all(behavior="ignoreErrors")


@pytest.mark.parametrize("place", ["lessons", "code"])
def test_in_chinese_reasons_warnings_and_the_lost_daemon_notice_are_chinese(daemon, page, place):
    def english_in(selector):
        own_words = re.sub(r'"[^"]*"|`[^`]*`|vagus \S+ \S+', "", page.inner_text(selector))
        return re.findall(r"[a-z]+ [a-z]+ [a-z]+", own_words)

    propose(daemon)
    sign_in(daemon, page, place)
    page.click("#language")
    said = {"lessons": "#evaluation", "code": "main .empty"}[place]
    expect(page.locator(said)).to_contain_text(re.compile("[一-鿿]"))
    assert english_in(said) == []
    daemon.kill()
    expect(page.locator("#notice")).to_contain_text("守护进程")
    assert english_in("#notice") == []


def press_before_any_answer(page, keys):
    """No request of the page is answered until all the keys are down."""
    page.evaluate("""() => {
        const [fetchNow, gate] = [fetch, Promise.withResolvers()];
        window.fetch = (...given) => gate.promise.then(() => fetchNow(...given));
        window.answer = gate.resolve;
    }""")
    for key in keys.split():
        page.keyboard.press(key)
    page.evaluate("answer()")


@pytest.mark.parametrize(
    ("keys", "said", "left"),
    [
        ("j r", f"Rejected: {DECISIONS[1]}", [0, 2]),
        ("j j k j a", f"Accepted: {DECISIONS[2]}", [0, 1]),
        ("r r j r u", f"review again: {DECISIONS[1]}", [1, 2]),
    ],
)
def test_quick_keys_each_act_on_what_the_one_before_moved_to(daemon, page, keys, said, left):
    propose(daemon)
    sign_in(daemon, page, "lessons")
    expect(page.locator("#candidate h2")).to_have_text(DECISIONS[0])
    press_before_any_answer(page, keys)
    expect(page.locator("#toast")).to_contain_text(said)
    assert waiting(daemon) == [DECISIONS[place] for place in left]


def test_enter_after_j_does_not_dismiss_the_incident_that_was_left(daemon, page):
    throw(daemon, *(f"failed at {word}" for word in WORDS[:3]))
    sign_in(daemon, page)
    last = page.locator("#incidents .clamp").nth(2).inner_text()
    page.focus("#dismiss")
    press_before_any_answer(page, "j Enter j")
    expect(page.locator("#incident h2")).to_have_text(last)
    assert set(statuses(daemon).values()) == {"open"}


def test_a_search_that_is_typed_right_after_j_keeps_the_focus(daemon, page):
    throw(daemon, *(f"failed at {word}" for word in WORDS[:2]))
    sign_in(daemon, page)
    second = page.locator("#incidents .clamp").nth(1).inner_text()
    press_before_any_answer(page, "j /")
    expect(page.locator("#incident h2")).to_have_text(second)
    expect(page.locator("#find")).to_be_focused()


def test_fewer_days_to_keep_names_the_loss_and_offers_no_undo(daemon, page):
    for days in (3, 4):
        noon = time.mktime((date.today() - timedelta(days)).timetuple()) + 12 * 3600
        fields = {"agent": "host", "conversation": "c", "model": "claude-sonnet-4-6", "time": noon}
        daemon.publish("usage.model_responded", **fields, input_tokens=days * 10_000)
    sign_in(daemon, page, "usage")
    page.fill("#retention_days", "3")
    page.press("#retention_days", "Tab")
    expect(page.locator("dialog")).to_contain_text("$0.12, 40,000 tokens and 0 tool calls. It cannot be undone.")
    page.fill("#confirmation", "DELETE")
    page.click("#confirm")
    expect(page.locator("#total_tokens")).to_have_text("30,000")
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert page.locator("#undo").count() == 0


def test_the_usage_view_says_that_collecting_was_off(daemon, page):
    sign_in(daemon, page, "usage")
    page.uncheck("#collect")
    expect(page.locator("#incomplete")).to_contain_text("incomplete. Collecting has been off since")
    page.click("#undo")
    expect(page.locator("#incomplete")).to_contain_text("incomplete. Collecting was off from")


def test_a_librarys_verdict_lists_its_checks_and_its_incident_has_the_command(project, page):
    make_library(project)
    project.run("trust", "--yes")
    misspell(project.serve())
    sign_in(project, page)
    rows = page.locator("#checks li")
    expect(rows.filter(has_text="spelling")).to_contain_text("broken")
    expect(rows.filter(has_text="build").locator(".badge")).to_have_text("ok")
    expect(rows.filter(has_text="pytest")).to_contain_text("pytest is not installed in .venv")
    expect(page.locator("#check")).not_to_contain_text(re.compile("server|browser|Journeys"))
    expect(page.locator("#incident dl")).to_contain_text(SPELLING)

    page.evaluate("localStorage['vagus language'] = 'zh'")
    page.reload()
    expect(rows.filter(has_text="pytest")).to_contain_text(".venv 中没有安装 pytest")
