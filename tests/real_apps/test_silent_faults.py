"""Faults that throw nothing, from an agent's edit to what it is told."""

import base64
import json
import shutil
import sys
import threading
from pathlib import Path

import pytest

from tests.real_apps.rig import Change, Rig, reasons, set_up
from tests.support.apps import APPS
from tests.support.chromium import open_chromium
from tests.support.dashboard import expect, sign_in
from tests.support.library import free_port, serving


@pytest.fixture
def open_garden(project, tmp_path):
    shutil.copytree(APPS / "garden", project.root, dirs_exist_ok=True)
    port = free_port()

    def start(**settings):
        set_up(project, **settings)
        rig = Rig(project, url)
        assert rig.check(url)["verdict"] == "ok"
        return rig

    command = [sys.executable, "-B", "-m", "flask", "--app", "shelf", "run", "--reload", "--port", str(port)]
    with serving(command, project.root, port, tmp_path / "server.log") as url:
        yield start


COVER = Change("cover", [("style.css", "display: none;", "opacity: 0;")], ("style.css", "opacity"))
TOO_WIDE = Change("too wide", [("style.css", "max-width: 600px", "width: 600px")], ("style.css", "width: 600px"))
EMPTIED = Change("filter", [("app.js", "plant.id > 0", "plant.key > 0")])
MISTAKES = [
    COVER,
    TOO_WIDE,
    Change("lost key", [("locales/en.json", '"light"', '"sun"')], ("locales/en.json", '"sun"')),
    Change("renamed field", [("shelf.py", '"name":', '"title":')], ("shelf.py", '"title"')),
]


def test_a_contradiction_holds_at_its_line_until_it_is_fixed(open_garden):
    """The stylesheet and the translation matter only to a page that is not the first."""
    rig = open_garden()
    assert not rig.try_harmless(Change("darker", [("style.css", "#0008", "#0006")]))
    results = [rig.try_mistake(mistake) for mistake in MISTAKES]
    assert [result.flaws(mistake) for result, mistake in zip(results, MISTAKES, strict=True)] == [""] * len(MISTAKES)
    assert "At 390 px, the page scrolls sideways by 218 px: div.guide is 600 px wide" in results[1].said
    assert 'at "/care.html"' in results[1].said

    ids = {one["message"][:40]: one["id"] for one in rig.project.incidents()}
    cover = next(id_ for message, id_ in ids.items() if "a click no longer reaches" in message)
    pictures = rig.project.ask("incidents.pictures", id=cover)
    saved = rig.project.run("incidents", "pictures", cover, str(rig.project.root.parent / "pictures")).stdout.split(
        "\n"
    )
    assert [Path(path).read_bytes() for path in saved[:2]] == [base64.b64decode(one) for one in pictures.values()]
    assert all(base64.b64decode(one).startswith(b"\xff\xd8") for one in pictures.values())


def test_styles_are_compared_once_a_compiler_beside_the_server_has_built_them(project, open_garden):
    built = project.root / "style.css"
    project.write({".gitignore": "style.css\n", "style.scss": built.read_text()})
    rig = open_garden()
    rig.apply(Change("too wide", [("style.scss", "max-width: 600px", "width: 600px")]))
    compiler = threading.Timer(2, shutil.copy, (project.root / "style.scss", built))
    compiler.start()
    assert "likely style.scss:" in rig.stop()
    compiler.join()


def test_a_loss_is_told_once_and_is_the_baseline_at_the_next_prompt(open_garden):
    rig = open_garden()
    rig.apply(EMPTIED)
    assert not rig.stop()
    assert "ul#plants had 2 items, and has none" in rig.notice
    verdict = rig.check()
    assert (verdict["verdict"], [(one["page"], one["kind"]) for one in verdict["differences"]]) == (
        "ok",
        [("/", "list_emptied")],
    )
    assert "ul#plants had 2 items" in json.dumps(rig.agent.hook("UserPromptSubmit", prompt="Go on"))
    assert rig.check()["differences"] == []

    rig.apply(Change("unseen", [("index.html", "<ul", "<template><p>Soon</p></template><ul")]))
    assert not rig.stop()
    assert "ul#plants" not in rig.notice + json.dumps(rig.agent.hook("UserPromptSubmit", prompt="Go on"))
    verdict = rig.project.ask("check.app")
    assert verdict["differences"] == []
    assert [text for text in verdict["without_effect"] if text.startswith("the edit to index.html changed no page")]


def test_the_dashboard_shows_a_loss_and_a_contradictions_pictures(open_garden):
    rig = open_garden()
    with open_chromium() as browser:
        page = browser.new_page()
        sign_in(rig.project, page)
        rig.apply(EMPTIED)
        rig.stop()
        expect(page.locator("[data-key='Differences']")).to_contain_text("ul#plants had 2 items")
        rig.apply(TOO_WIDE)
        rig.stop()
        expect(page.locator("#check .pair figcaption")).to_have_text(["Before", "After"])
        page.click("#check.broken li a")
        expect(page.locator(".pictures figcaption")).to_have_text(["Before", "After"])
        for picture in page.locator(".pictures img").all():
            expect(picture).to_have_js_property("naturalWidth", 390)


def test_a_new_page_is_held_to_its_text_and_a_muted_rule_holds_nothing(open_garden):
    rig = open_garden(mute=["invisible_cover"])
    assert not rig.try_harmless(COVER)
    page = (
        "<!doctype html><h1>Seeds</h1>\n<p id=stock></p>\n<script>stock.textContent = `${{}.count} in stock`</script>"
    )
    rig.apply(Change("page", [("seeds.html", "", page), ("index.html", "<nav>", "<nav><a href=seeds.html>Seeds</a>")]))
    said = rig.stop()
    assert 'p#stock shows \\"undefined in stock\\"' in said
    assert "likely seeds.html:3" in said


def test_a_page_that_waits_for_a_stopped_request_may_be_covered_meanwhile(open_garden):
    rig = open_garden(skip=["/api/plants"])
    assert not rig.try_harmless(COVER)
    assert rig.check()["differences"] == []


#: Only its second tab, which nothing has led to, shows a number.
OLD_PAGE = """<!doctype html><h1>Stock</h1><script>
if (location.search) document.write(`<p class='stock'>
${'ab'.%s} left
</p>`)</script>"""


def test_a_page_with_no_earlier_snapshot_is_named_and_its_old_fault_holds_nothing(project, open_garden):
    (project.root / "old.html").write_text(OLD_PAGE % "size")
    rig = open_garden()
    assert not rig.try_harmless(Change("link", [("index.html", "<nav>", "<nav><a href=old.html?tab=2>Old</a>")]))
    verdict = rig.check(f"{rig.url}/old.html?tab=2")
    assert "there was no snapshot of /old.html?tab=2 from before the changes" in reasons(verdict)
    assert verdict["differences"] == []


def test_on_a_page_with_no_earlier_snapshot_garbage_at_an_edited_element_is_told(project, open_garden):
    (project.root / "old.html").write_text(OLD_PAGE % "length")
    rig = open_garden()
    rig.apply(Change("count", [("old.html", "length", "size")]))
    (difference,) = rig.check(f"{rig.url}/old.html?tab=2")["differences"]
    assert difference["text"] == 'at 1280 px, p.stock shows "undefined left" (likely old.html:3)'
    assert not rig.stop()
