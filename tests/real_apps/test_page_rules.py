"""Each rule for faults that throw nothing, on what the browser measures of a page before and after an edit."""

import difflib
import functools
import json

import pytest
from msgspec.structs import replace

from tests.support.visits import step_named
from vagus import codec
from vagus.bus.topics.changes import Change
from vagus.plugins.check.browser_probe.comparing.comparison import Circumstances
from vagus.plugins.check.browser_probe.comparing.noise import noise_between
from vagus.plugins.check.browser_probe.comparing.resource_rules import fields_lost
from vagus.plugins.check.browser_probe.comparing.rules import faults_between
from vagus.plugins.check.browser_probe.comparing.snapshots import without_values
from vagus.plugins.check.browser_probe.observations import requests_in
from vagus.plugins.check.browser_probe.visits import Looking
from vagus.plugins.check.shared.edits import EditedLine, Edits
from vagus.plugins.check.shared.source_search import lines_with

PLANTS = [{"id": 1, "name": "Fern", "pot": "clay", "size": 2}, {"id": 2, "name": "Ivy", "pot": "tin", "size": 1}]
APP = {
    "index.html": """<!doctype html><link rel=stylesheet href=style.css>
<nav><a href=/care>Care</a>
<a href=/shop class=shop>Shop</a></nav>
<main><h1>Plants</h1>
<p id=hello></p>
<p class=hint>Water weekly</p>
<div class=card><button id=add>Add</button></div>
<section class=tips><p>Turn the pot</p><p>Dust the leaves</p></section>
<div class=chart><svg width=100% height=100% id=bars></svg></div>
<select id=kinds></select>
<ul id=plants></ul>
<div class=wrap><table><tr><td>Sun</td><td>Shade</td></table></div>
</main><dialog><p>Which plant?</p></dialog><div class=backdrop></div>
<script src=app.js></script>""",
    "style.css": """:root { --ink: #222; }
body { margin: 0; color: var(--ink); }
.hint { color: #555; }
.card { position: relative; }
.tips { padding: 0; }
.chart { height: 100px; }
.wrap { overflow-x: auto; }
table { width: 700px; }
.backdrop { position: fixed; inset: 0; background: #0008; display: none; }""",
    "app.js": """const words = { "home.hello": "Hello" }, user = { name: "Ada" }, isAdmin = true;
const t = (key) => words[key] ?? key;
hello.textContent = `${t("home.hello")} ${user.name}`;
document.querySelector(".shop").hidden = !isAdmin;
bars.innerHTML = [3, 5, 4].filter((bar) => bar > 0).map((bar) => `<rect height=${bar} />`).join("");
kinds.innerHTML = ["Herb", "Tree"].map((kind) => `<option>${kind}`).join("");
add.onclick = () => document.querySelector("dialog").show();
const pot = (plant) => (plant.size ? `<i class=pot>${plant.pot}</i>` : "");
const row = (plant) => `<li><b>${plant.name ?? ""}</b> ${pot(plant)}</li>`;
fetch("visits.json");
fetch("plants.json").then((reply) => reply.json()).then((all) => {
  plants.innerHTML = all.filter((plant) => plant.id > 0).map(row).join("");
});""",
    "plants.json": json.dumps(PLANTS),
    "visits.json": "{}",
}


class Bench:
    def __init__(self, browser, site, root):
        self.browser, self.site, self.root = browser, site, root

    def look(self, files, steps=(), **looking):
        self.site.pages = {f"/{name}": text for name, text in files.items()}
        outcome = self.browser.visit(f"{self.site.url}/index.html", steps=steps, looking=Looking(**looking))
        assert not outcome.errors
        return replace(outcome.looked.snapshot, requests=requests_in(outcome.replies)), outcome

    def faults(self, *edits, click=None, before=APP, data=None, **given):
        """Each of `edits` is (file, old, new). `data` is what the server lists afterwards, with no edit."""
        after = dict(before)
        for file, old, new in edits:
            assert old in after[file]
            after[file] = after[file].replace(old, new)
        steps = (step_named(self.look(before)[1], click),) if click else ()
        earlier = without_values(self.look(before, steps)[0])
        served = after | ({"plants.json": json.dumps(data)} if data is not None else {})
        later, outcome = self.look(served, steps)
        if lost := tuple(fields_lost(earlier, later)):
            later, outcome = self.look(served, steps, watched=lost)
        for name, text in after.items():
            (self.root / name).write_text(text)
        search, reads = functools.partial(lines_with, self.root), outcome.looked.fields_read
        given = Circumstances(edits_between(before, after), search, has_steps=bool(click), fields_read=reads, **given)
        return faults_between(earlier, later, given, ())


def edits_between(before, after):
    changes, sides = [], {"+": [], "-": []}
    for name in (name for name in before if before[name] != after[name]):
        path = "server.py" if name == "plants.json" else name
        changes.append(Change(path, "changed", 0, 1, "claude", "ada", 0, ("ada",)))
        for line in difflib.ndiff(before[name].split("\n"), after[name].split("\n")):
            sides.get(line[0], []).append(EditedLine(path, 1, line[2:]))
    return Edits(0, changes, sides["+"], sides["-"])


@pytest.fixture
def bench(browser, site, tmp_path):
    return Bench(browser, site, tmp_path)


HOLDING = {
    "raw_key": (("app.js", '"home.hello": "Hello"', '"home.hi": "Hello"'), 'p#hello shows the raw key "home.hello"'),
    "garbage_text": (("app.js", "user.name}", "user.nick}"), 'at 1280 px, p#hello shows "Hello undefined"'),
    "garbage_text in each row": (("app.js", "${plant.pot}", "${plant.size * plant.pot}"), 'i.pot shows "NaN"'),
    "garbage_text of an object": (("app.js", "user.name}", "user}"), '"Hello [object Object]"'),
    "renamed_field": (("plants.json", '"name"', '"title"'), 'has "title" for "name", which app.js still reads'),
    "sideways_scroll": (
        ("style.css", "overflow-x: auto;", ""),
        "at 390 px, the page scrolls sideways by 310 px: table in div.wrap is 700 px wide",
    ),
    "sideways_scroll by a little": (("style.css", "padding: 0;", "width: 100%; padding-left: 3px;"), "by 3 px"),
    "sideways_scroll that is hidden": (
        ("style.css", ".tips { padding: 0; }", "html { overflow-x: hidden; } main { min-width: 420px; } .tips {}"),
        "at 390 px, the page is cut off sideways by 30 px",
    ),
    "sideways_scroll that cuts a control off": (
        ("style.css", ".tips { padding: 0; }", "html { overflow-x: hidden; } #add { width: 400px; } .tips {}"),
        'cut off sideways by 10 px: button "Add" is 400 px wide',
    ),
    "invisible_text": (("style.css", "#555", "oklch(0.99 0 0)"), '"Water weekly" in p.hint cannot be seen'),
    "invisible_cover": (("style.css", "display: none;", "opacity: 0;"), "the invisible div.backdrop covers it"),
    "invisible_cover with no paint": (("style.css", "background: #0008; display: none;", ""), "div.backdrop covers"),
}


@pytest.mark.parametrize("name", HOLDING)
def test_a_contradiction_holds(bench, name):
    edit, said = HOLDING[name]
    (fault,) = [one for one in bench.faults(edit) if one.holds]
    assert fault.rule == name.split()[0]
    assert said in str(fault.text)


TOLD = {
    "control_gone": (("app.js", "isAdmin = true", "isAdmin = user.admin"), "Shop"),
    "list_emptied": (("app.js", "plant.id > 0", "plant.key > 0"), "ul#plants had 2 items, and has none"),
    "list_emptied in a chart": (("app.js", "bar > 0", "bar.size > 0"), "svg#bars drew 3 shapes, and draws none"),
    "blank_values in a choice": (("app.js", "=> `<option>${kind}`", "=> { `<option>${kind}` }"), "select#kinds"),
    "collapsed": (("style.css", "padding: 0;", "height: 0; overflow: hidden;"), "section.tips is out of sight"),
    "collapsed chart": (("style.css", "height: 100px", "height: 0"), "svg#bars was 1280 by 100 px"),
    "control_covered": (("style.css", "display: none;", ""), "div.backdrop covers it"),
    "control_covered by nothing": (("style.css", "position: relative", "pointer-events: none"), "no pointer events"),
    "blank_values": (("app.js", "plant.name ??", "plant.nmae ??"), "b in ul#plants (and 1 more) had a text"),
    "blank_values left out": (("app.js", "plant.size ?", "plant.sise ?"), "i.pot is gone from 2 rows"),
    "odd_text": (("app.js", "plants.innerHTML", "plants.textContent"), "<li>"),
    "styles_lost": (("style.css", ".hint { color: #555; }\n.card { position: relative; }\n.tips", ".x"), "card, hint"),
    "variable_undefined": (("style.css", "--ink: #222", "--text: #222"), "--ink, which nothing defines"),
    "request_gone": (("app.js", 'fetch("visits.json")', 'user.id && fetch("visits.json")'), "GET /visits.json"),
    "field_gone": (
        ("plants.json", '"size": 2}, {"id": 2, "name": "Ivy", "pot": "tin", "size": 1', '"id": 1'),
        '"size"',
    ),
    "invisible_text that is transparent": (("style.css", "#555", "transparent"), "Water weekly"),
}


@pytest.mark.parametrize("name", TOLD)
def test_a_loss_is_only_told(bench, name):
    edit, said = TOLD[name]
    faults = bench.faults(edit)
    assert not any(one.holds for one in faults)
    assert [one for one in faults if one.rule == name.split()[0] and said in str(one.text)], faults


@pytest.mark.parametrize(("classes", "holds"), [("hover:bg-sky focus:ring", True), ("hover:text-black", False)])
def test_a_text_that_may_show_on_hover_is_only_told(bench, classes, holds):
    before = APP | {"index.html": APP["index.html"].replace("class=hint", f"class='hint {classes}'")}
    assert [one.holds for one in bench.faults(("style.css", "#555", "#fff"), before=before)] == [holds]


def test_a_main_that_scrolls_sideways_holds_unless_the_edit_made_it_a_scroller(bench):
    scroller, wider = "main { overflow-y: auto; }\n", ("style.css", "padding: 0;", "width: 500px;")
    (fault,) = bench.faults(wider, before=APP | {"style.css": scroller + APP["style.css"]})
    assert (fault.holds, "sideways by 110 px" in str(fault.text)) == (True, True)
    assert [one.holds for one in bench.faults(wider, ("style.css", ":root", scroller + ":root"))] == [False]


def test_a_key_that_the_edit_spelled_out_holds_only_if_it_was_translated_there(bench):
    assert [one.holds for one in bench.faults(("index.html", "Water weekly", "One key is home.hello"))] == [False]
    before = APP | {"app.js": APP["app.js"] + '\ndocument.title = t("home.hello");'}
    assert [one.holds for one in bench.faults(("app.js", '${t("home.hello")}', "home.hello"), before=before)] == [True]


def test_a_placeholder_that_the_edit_wrote_with_escapes_holds_nothing(bench):
    faults = bench.faults(("index.html", "Water weekly", "Write &#123;&#123;owner&#125;&#125; for your name"))
    assert not [one for one in faults if one.holds]


def test_a_key_that_the_page_shows_is_not_quoted(bench):
    key = "93360aeec55b2f390efd97087c2b3afcc3d78b80"
    before = APP | {"index.html": APP["index.html"].replace("Water weekly", key)}
    (fault,) = bench.faults(("style.css", "#555", "#fff"), before=before)
    assert 'the text "[redacted]" in p.hint' in str(fault.text)


def test_a_dialog_that_stays_shut_is_told_without_what_it_held(bench):
    (fault,) = bench.faults(("app.js", ".show()", '.toggleAttribute("data-open")'), click="Add")
    assert (fault.rule, fault.holds) == ("dialog_shut", False)


PIXEL = "data:image/gif;base64,R0lGODlhAQABAIAAAAAAAP///yH5BAEAAAAALAAAAAABAAEAAAIBRAA7"
INTENDED = {
    "a user's name like a key": [("app.js", '"Ada"', '"ada.lovelace"')],
    "garbage in a sample": [("index.html", "<h1>", "<pre><script>document.write(void 0)</script></pre><h1>")],
    "garbage that the edit wrote": [("index.html", "Water weekly", "The schedule is undefined so far")],
    "a placeholder that the edit wrote": [("index.html", "Water weekly", "Write {{name}} for the plant")],
    "a table that scrolls by itself": [("style.css", "700px", "2000px")],
    "a drawer outside the window": [("style.css", "display: none;", "transform: translateX(100%);")],
    "an ornament that the page cuts off": [
        ("style.css", "margin: 0;", "margin: 0; overflow-x: hidden;"),
        ("style.css", "height: 100px", "height: 100px; width: 120vw"),
    ],
    "white text over an image": [("style.css", "#555", f"#fff; background: url({PIXEL})")],
    "white text over a sibling": [
        ("style.css", "display: none;", "z-index: -1;"),
        ("style.css", "#555", "#fff"),
    ],
    "a backdrop that lets clicks through": [("style.css", "display: none;", "opacity: 0; pointer-events: none;")],
    "a file field over its button": [
        ("index.html", "Add</button>", "Add</button><input type=file style='position:absolute;inset:0;opacity:0'>")
    ],
    "a control that has moved under a bar at the foot": [
        ("style.css", "inset: 0; background: #0008; display: none;", "inset: 500px 0 0; background: #000;"),
        ("style.css", "position: relative;", "margin: 400px 0 900px;"),
    ],
    "a control taken out of the markup": [("index.html", "<a href=/care>Care</a>", "")],
    "a control renamed": [("index.html", ">Care<", ">Advice<")],
    "a heading moved": [("index.html", "<main><h1>Plants</h1>", "<header><h2>Plants</h2></header><main>")],
    "a request taken out": [("app.js", 'fetch("visits.json");', "")],
    "a field renamed with a fallback": [
        ("plants.json", '"name"', '"title"'),
        ("app.js", 'name ?? ""', "name ?? plant.title"),
    ],
    "a field renamed behind a test": [
        ("plants.json", '"name"', '"title"'),
        ("app.js", 'plant.name ?? ""', '"name" in plant ? plant.name : plant.title'),
    ],
    "a field that nothing reads": [("plants.json", '"id": 1,', '"id": 1, "age": 3,')],
}


@pytest.mark.parametrize("name", INTENDED)
def test_an_intended_edit_is_met_with_silence(bench, name):
    assert bench.faults(*INTENDED[name]) == []


def test_a_control_is_gone_though_a_heading_still_has_its_name(bench):
    before = APP | {"index.html": APP["index.html"] + "<h2>Shop</h2>"}
    assert [one.rule for one in bench.faults(TOLD["control_gone"][0], before=before)] == ["control_gone"]


def test_a_value_that_read_none_may_become_blank(bench):
    before = APP | {"index.html": APP["index.html"].replace("Water weekly", "None")}
    assert bench.faults(("index.html", "None", ""), before=before) == []


def test_choices_that_have_become_one_list_are_not_gone(bench):
    script = 'const choices = ["Sun", "Shade"];\nconst choice = (name) => %s;\nlight.innerHTML = %s;'
    radios = "`<label><input type=radio>${name}</label>`", '`<div>${choices.map(choice).join("")}</div>`'
    options = "`<option>${name}`", "`<select title=Light>${choices.map(choice)}</select>`"
    before = {"index.html": "<form id=light></form><script src=app.js></script>", "app.js": script % radios}
    assert bench.faults(("app.js", script % radios, script % options), before=before) == []


HARMLESS = ("style.css", "#555", "#444")


@pytest.mark.parametrize(
    "plant",
    [{"name": "W" * 200}, {"name": "undefined"}, {"name": "Moss", "pot": None}, {"name": "home.hello"}],
    ids=["too wide", "named like garbage", "without a value", "named like a key"],
)
def test_a_new_record_holds_nothing(bench, plant):
    record = {name: value for name, value in (PLANTS[0] | plant).items() if value}
    assert not [one for one in bench.faults(HARMLESS, data=[*PLANTS, record]) if one.holds]


def test_an_old_fault_stays_old_when_its_markup_moves(bench):
    before = APP | {"app.js": APP["app.js"].replace("user.name}", "user.nick}")}
    assert bench.faults(("index.html", "<p id=hello></p>", "<div><p id=hello></p></div>"), before=before) == []


def test_a_place_that_varies_by_itself_says_nothing(bench):
    with_link, without = APP, APP | {"app.js": APP["app.js"].replace("isAdmin = true", "isAdmin = false")}
    noise = noise_between(*(without_values(bench.look(files)[0]) for files in (with_link, without)))
    assert bench.faults(TOLD["control_gone"][0], noise=noise) == []


def test_a_stored_snapshot_has_no_texts_values_or_secrets(bench):
    key = "sk-ant-api03-" + "a1B2" * 12
    page = f"<p>Ada lives in Elm Road</p><input value=hunter2><textarea>Dear diary</textarea><button>Use {key}</button>"
    stored = codec.encode(without_values(bench.look(APP | {"index.html": APP["index.html"] + page})[0])).decode()
    assert "Use " in stored
    assert [text for text in ("Elm", "hunter2", "diary", key, "Fern", "clay") if text in stored] == []


def test_a_picture_is_taken_only_of_a_layout_that_has_none(bench):
    pictures = bench.look(APP)[1].looked.pictures
    assert [(width, one.jpeg[:2]) for width, one in pictures.items()] == [(1280, b"\xff\xd8"), (390, b"\xff\xd8")]
    again = bench.look(APP, pictured=frozenset(one.digest for one in pictures.values()))[1].looked.pictures
    assert [one.jpeg for one in again.values()] == [b"", b""]
