"""Long lists in the dashboard: all of one can be reached, what is left out is said, and nothing widens the page."""

import re
from itertools import product

from tests.support.dashboard import expect, go_to, sign_in
from tests.support.lessons import comment
from tests.support.plugins import install
from tests.support.project import commit
from tests.support.records import error
from tests.support.shop_code import FILES

#: Numbers would be folded into one incident.
WORDS = ["".join(letters) for letters in product("ghijklmn", repeat=4)]
FAILING = """
class Ping(Event):
    topic = "sick.ping"
    text: str


class Main(Actor):
    @on(Ping)
    def ping(self, event):
        raise ValueError(event.text)
"""


def throw(daemon, messages, stack=""):
    daemon.http.post("/errors", json={"errors": [error(message, stack) for message in messages]})


def serve_with_a_failing_plugin(project, folder):
    install(folder, "sick", FAILING, 'subscribes = ["sick.ping"]')
    return project.serve(env={"PYTHONPATH": str(folder)})


def fail(daemon, texts):
    daemon.ask("events", events=[{"topic": "sick.ping", "data": {"text": text}} for text in texts])


def test_keys_the_pager_and_the_counts_cover_the_whole_list(daemon, page):
    throw(daemon, [f"failed at {word}" for word in WORDS[:120]])
    listed = daemon.incidents()
    shown = page.locator("#incident h2")
    sign_in(daemon, page, f"incidents/{listed[48]['id']}")
    expect(shown).to_have_text(listed[48]["message"])
    for keys, row in (("jjj", 51), ("kkk", 48), ("j", 49)):
        page.keyboard.type(keys)
        expect(shown).to_have_text(listed[row]["message"])
        expect(page.locator("#incidents [aria-current]")).to_be_in_viewport()
    page.click("#dismiss")
    page.click("#following")
    expect(shown).to_have_text(listed[50]["message"])

    for width, link, rows in ((1280, "Next", "51–100"), (400, "Previous", "1–50")):
        page.set_viewport_size({"width": width, "height": 700})
        page.get_by_role("link", name=link, exact=True).click()
        expect(page.locator("main")).to_contain_text(f"{rows} of 119")
        expect(page.locator("#incidents li").first).to_be_in_viewport()

    page.fill("#find", listed[49]["message"])
    counts = ["active 0", "regressed 0", "open 0", "edited 0", "fixed 0", "dismissed 1", "all 1"]
    expect(page.locator(".tabs a")).to_have_text(counts)


def test_a_flood_leaves_the_incident_that_is_read_and_its_messages_are_found(project, page):
    commit(project.root, FILES)
    stack = f"Error\n    at withTax ({project.root}/src/cart.ts:6:10)"
    throw(project.serve(), ["no price for tea", "no price for coffee"], stack)
    [coffee] = project.incidents(text="coffee")
    sign_in(project, page, f"incidents/{coffee['id']}")
    expect(page.locator("#incident h2")).to_have_text("no price for coffee")

    throw(project, [f"no price for {word}" for word in WORDS[:1030]], stack)
    expect(page.locator("#fate")).to_contain_text("now counted as part of")
    expect(page.locator("#incident h2")).to_have_text("no price for coffee")
    assert page.locator("#dismiss").count() == 0
    page.reload()
    expect(page.locator("#incident h2")).to_have_text("no price for coffee")

    page.click("#fate a")
    expect(page.locator("#messages")).to_contain_text("Not kept: 32")
    assert "were not kept: 32" in project.run("incidents", "messages", project.incidents()[0]["id"]).stdout
    page.get_by_text("Show all 1,000").click()
    expect(page.locator("#messages li")).to_have_count(1000)
    page.fill("#find", WORDS[700])
    expect(page.locator("#incidents li")).to_have_text([re.compile(f"no price for {WORDS[700]}")])
    expect(page.locator("#messages li")).to_have_text([re.compile(f"no price for {WORDS[700]}")])


def test_an_incident_that_the_daemon_has_lost_stays_on_show_and_says_so(daemon, page):
    throw(daemon, ["being read"])
    sign_in(daemon, page)
    expect(page.locator("#incident h2")).to_have_text("being read")
    daemon.kill()
    for file in [*daemon.state.glob("incident_tracker*"), *daemon.state.glob("browser_ingest*")]:
        file.unlink()
    daemon.serve("--port", daemon.port)
    expect(page.locator("#fate")).to_contain_text("no longer keeps")
    expect(page.locator("#incident h2")).to_have_text("being read")


def test_dead_letters_hotspots_and_search_results_say_what_is_left_out(project, page, tmp_path):
    commit(project.root, {f"src/{word}.py": f"def {word}(invoice):\n    return invoice\n" for word in WORDS[:35]})
    fail(serve_with_a_failing_plugin(project, tmp_path / "site"), WORDS[:230])
    sign_in(project, page, "bus")
    letters = page.locator("[data-key='Dead letters']")
    expect(letters).to_contain_text("Earlier ones that the daemon no longer keeps: 30")
    expect(letters).to_contain_text("1–50 of 200")
    letters.get_by_role("link", name="Next").click()
    expect(letters.locator("summary").first).to_contain_text(WORDS[179])
    expect(letters.locator("summary").first).to_be_in_viewport()
    assert "No longer kept: 30 earlier failures" in project.run("plugins", "dead-letters").stdout

    go_to(page, "code?q=invoice")
    for card, rows, first in (("[data-key=Results]", "h3", 10), ("#hotspots", "tbody tr", 30)):
        expect(page.locator(card)).to_contain_text(f"Only the first {first} are shown.")
        expect(page.locator(f"{card} {rows}")).to_have_count(first)
        page.locator(card).get_by_role("link", name="Show more").click()
        expect(page.locator(f"{card} {rows}")).to_have_count(35)
        expect(page.locator(card)).not_to_contain_text("Only the first")


def test_no_long_text_widens_a_narrow_page(project, page, tmp_path):
    long = "W" * 100
    path = f"src/{long}/{long}.js"
    source = f"export function {long}(invoice) {{\n  return invoice.{long * 2} || invoice;\n}}\n"
    commit(project.root, {path: source, "vagus.toml": f'name = "{long}"\n{long} = 1\n'}, message=long)
    project.write({"config/hotspot-weights.yaml": f"{long}: 1"})
    fail(serve_with_a_failing_plugin(project, tmp_path / "site"), [long])
    throw(project, [f"{long} {'错' * 200}"], f"Error\n    at {long} ({project.root}/{path}:2:3)")
    project.ask("lessons.collect", text=comment(decision=f"Sign {long}"))
    page.set_viewport_size({"width": 400, "height": 800})
    sign_in(project, page)
    page.click("#dismiss")
    places = {
        "incidents?status=all": "#incident",
        f"incidents/{long}": ".detail .empty",
        "code?q=invoice": "#results h3",
        "lessons": "#candidate",
        "bus": "#letters summary",
    }
    for _ in ("English", "Chinese"):
        for place, content in places.items():
            go_to(page, place)
            expect(page.locator(content).first).to_be_visible()
            assert page.evaluate("document.documentElement.scrollWidth") == 400, place
        page.click("#language")
    page.evaluate("scrollTo(0, 0)")
    for link in page.locator("nav a").all():
        expect(link).to_be_in_viewport(ratio=1)
