"""Each case has a tab of its own, so that none can explain another's click, and their verdicts are awaited together."""

from tests.plugins.page.page_script.receiver import eventually


def click(page):
    page.click("#it", force=True)


def hammer(page):
    page.click("#it", click_count=5, force=True)


def press(key):
    return lambda page: page.press("#it", key)


def select_and_click(page):
    page.focus("#field")
    page.keyboard.press("ControlOrMeta+a")
    click(page)


def drag(page):
    box = page.locator("#it").bounding_box()
    page.mouse.move(box["x"] + 2, box["y"] + 8)
    page.mouse.down()
    page.mouse.move(box["x"] + 40, box["y"] + 8)
    page.mouse.up()


def button(handler, rest="", event="click"):
    return f'<button id="it" on{event}="{handler}">Go</button><hr><p id="out"></p>{rest}'


def ticking(code):
    return button("", f"<input id=field><canvas id=art></canvas><script>let n = 0; {code}</script>")


def shadow(mode):
    return button("root.append('x')", f"<script>const root = out.attachShadow({{mode: '{mode}'}})</script>")


CLOCK = "<p id=clock></p><script>setInterval(() => clock.textContent = Date.now(), 100)</script>"
SOON = "const c = new MessageChannel(); c.port2.postMessage(0); c.port1.onmessage = () => "

HARMLESS = {
    "selecting text": ("<p id=it>Some words to select</p>", hammer),
    "selecting in a clickable row": ("<p id=it style='cursor:pointer'>Some words to select</p>", drag),
    "a stepper that reaches its limit": (button("if (out.textContent.length < 2) out.append('x')"), hammer),
    "a canvas": ("<canvas id=it style='cursor:pointer'></canvas>", hammer),
    "drawing on a canvas": (button("art.getContext('2d').fillRect(0, 0, 9, 9)", "<canvas id=art></canvas>"), click),
    "copying": (button("navigator.clipboard.writeText('a')"), click),
    "opening a window": (button("window.open('about:blank')"), click),
    "a link to a new tab": ("<a id=it href='/api/x' target=_blank>Go</a>", click),
    "a dialog": (button("confirm('Sure?')"), click),
    "a disabled button": ("<button id=it disabled><b>Go</b></button>", hammer),
    "a control marked disabled": ("<div id=it role=button aria-disabled=true>Go</div>", hammer),
    "a menu on mousedown": (button("out.append('x')", event="mousedown"), click),
    "a menu on focus": (
        "<style>ul{display:none} :focus+ul{display:block}</style><button id=it>Go</button><ul><li>",
        click,
    ),
    "a slow request": (button("fetch('/api/slow').then(() => out.append('x'))"), hammer),
    "a slow timer": (button("setTimeout(() => out.append('x'), 1800)", CLOCK), click),
    "a later render beside a clock": (button(SOON + "out.append('x')", CLOCK), click),
    "a notice that comes and goes": (
        button(SOON + "{ out.append('x'); setTimeout(() => out.textContent = '', 1500) }"),
        click,
    ),
    "resetting the clock": (button("clock.textContent = 0", CLOCK), click),
    "starting a clock": (button("setInterval(() => out.append('x'), 1500)"), click),
    "open shadow DOM": (shadow("open"), click),
    "closed shadow DOM": (shadow("closed"), click),
    "a frame": (button("frames[0].document.body.append('x')", "<iframe></iframe>"), click),
    "an input's value": (button("field.value = 'a'", "<input id=field>"), click),
    "selecting a field's text": (button("field.select()", "<input id=field value=words>"), click),
    "the root's class": (button("document.documentElement.classList.add('dark')"), click),
    "a right click": (button(""), lambda page: page.click("#it", button="right", click_count=4)),
    "blank space": ("<div id=it style='height:99px'></div>", hammer),
    "an opted-out element": (f"<div data-vagus-ignore>{button('')}</div>", hammer),
    "a checkbox's label": ("<label id=it style='cursor:pointer'><input type=checkbox>Go</label>", hammer),
    "a text field": ("<input id=it>", hammer),
    "a form that is not valid": ("<form><input required><button id=it>Go</button></form>", click),
    "a popover": ("<button id=it popovertarget=tip>Go</button><hr><p id=tip popover>Tip</p>", click),
    "the tab that is open": ("<button id=it role=tab aria-selected=true>Go</button>", click),
    "a route change": (button("history.pushState(0, '', '?a')"), click),
    "a slow navigation": (button("location = '/api/slow'"), lambda page: page.click("#it", no_wait_after=True)),
    "scrolling": (button("scrollBy(0, 99)", "<p style='height:200vh'>"), click),
    "moving the focus": (button("field.focus()", "<input id=field>"), click),
    "choosing a file": (button("field.click()", "<input id=field type=file hidden>"), click),
    "a download": (
        button("Object.assign(document.createElement('a'), {href: 'data:,a', download: 'a'}).click()"),
        click,
    ),
    "saving": (button("localStorage.setItem('a', 1)"), click),
    "an animation": (button("this.animate({opacity: 0}, 99)"), click),
    "a working button, by keyboard": (button("out.append('x')"), press("Space")),
    "a click that threw": (button("missing()"), hammer),
}

FRUSTRATING = {
    "no handler": (button(""), click, "dead_click"),
    "only a log line": (button("console.log(1)"), click, "dead_click"),
    "the same class again": (button("this.className = 'a'", (
        "<script>it.className = "
        "'a'</script>"
    )), click, "dead_click"),
    "text selected in a field": (button("", "<input id=field value=words>"), select_and_click, "dead_click"),
    "Enter": (button(""), press("Enter"), "dead_click"),
    "Space": (button(""), press("Space"), "dead_click"),
    "a role, by keyboard": ("<div id=it role=button tabindex=0>Go</div>", press("Enter"), "dead_click"),
    "a hand cursor": ("<div id=it style='cursor:pointer'><b>Go</b></div>", click, "dead_click"),
    "a link to nowhere": ("<a id=it href='#'>Go</a>", click, "dead_click"),
    "a link that is stopped": ("<a id=it href='/api/x' onclick='return false'>Go</a>", click, "dead_click"),
    "a form that is stopped": ("<form onsubmit='return false'><button id=it>Go</button></form>", click, "dead_click"),
    "in shadow DOM": ("<p><template shadowrootmode=open><button id=it>Go</button></template>", click, "dead_click"),
    "a fast clock": (ticking("setInterval(() => out.textContent = ++n, 50)"), click, "dead_click"),
    "a clock of a second": (ticking("setInterval(() => out.textContent = ++n, 1000)"), click, "dead_click"),
    "a clock of time-outs": (ticking(
        "(function t() { out.innerHTML = `<b>${++n}`; "
        "setTimeout(t, 1000) })()"
    ), click, "dead_click"),
    "a clock in a field": (ticking("setInterval(() => field.value = ++n, 1000)"), click, "dead_click"),
    "an animated canvas": (ticking(
        "(function t() { art.getContext('2d').fill(); "
        "requestAnimationFrame(t) })()"
    ), click, "dead_click"),
    "polling": (ticking("setInterval(() => fetch('/api/x?' + ++n), 300)"), click, "dead_click"),
    "five clicks": (button(""), hammer, "rage_click"),
    "five clicks beside a clock": (button("", CLOCK), hammer, "rage_click"),
    "five clicks on a hand cursor": ("<div id=it style='cursor:pointer;width:2em'>Go</div>", hammer, "rage_click"),
    "three presses": (button(""), lambda page: [page.press("#it", "Enter") for _ in range(3)], "rage_click"),
}  # fmt: skip


def verdicts(visit, receiver, cases):
    """The types of the click records from each case."""
    urls = {}
    for name, (body, act, *_) in cases.items():
        page = visit(body)
        urls[name] = page.url
        act(page)
    # This one's verdict takes longer than any of theirs.
    last = visit(button("setTimeout(() => {}, 3300)"))
    click(last)
    eventually(last, lambda: receiver.clicks(last.url))
    return {name: [record["type"] for record in receiver.clicks(url)] for name, url in urls.items()}


def test_harmless_interactions_are_neither_dead_nor_rage_clicks(visit, receiver):
    found = verdicts(visit, receiver, HARMLESS)
    assert {name: types for name, types in found.items() if set(types) - {"click"}} == {}
    unreported = {name for name, types in found.items() if not types}
    assert unreported == {"a disabled button", "a right click", "an opted-out element"}


def test_a_control_that_does_nothing_is_reported_once(visit, receiver):
    assert verdicts(visit, receiver, FRUSTRATING) == {name: [case[2]] for name, case in FRUSTRATING.items()}


def test_a_working_neighbour_does_not_excuse_a_dead_control(visit, receiver):
    page = visit(button("", "<button id=other onclick='out.append(1)'>Other</button>"))
    click(page)
    page.click("#other")
    eventually(page, lambda: len(receiver.clicks()) == 2)
    assert {record["target"]["selector"]: record["type"] for record in receiver.clicks()} == {
        "#it": "dead_click",
        "#other": "click",
    }


def test_a_click_waits_for_its_request_and_counts_the_failure(visit, receiver):
    page = visit(button("fetch('/api/slow/broken')"))
    click(page)
    [record] = eventually(page, receiver.clicks)
    [error] = receiver.records("errors")
    assert record["data"] == {"key": error["trigger"]["key"], "clickCount": 1, "errors": 1, "responded": True}


def test_an_action_keeps_its_key_when_markup_and_counts_change(visit, receiver):
    for body in ("<button id=':r1:'>Cart (1)</button>", "<button>New</button><p><button id=':r7:'>Cart (12)</button>"):
        page = visit(body)
        page.click("text=Cart")
    eventually(page, lambda: len(receiver.clicks()) == 2)
    assert len({record["data"]["key"] for record in receiver.clicks()}) == 1


def test_scrolls_hovers_and_edits_are_reported(visit, receiver):
    page = visit(button("", "<label>Name <input id=name></label><p style='height:300vh'>"))
    page.hover("#it")
    page.wait_for_timeout(600)
    page.mouse.move(300, 300)
    page.type("#name", "Ada")
    page.mouse.wheel(0, 9999)
    eventually(page, lambda: len(receiver.records("behaviors")) == 3)
    found = {record["type"]: record for record in receiver.records("behaviors")}
    assert found["hover"]["data"]["duration"] >= 600
    assert found["scroll"]["data"] == {"depth": 100}
    assert found["edit"]["target"] == {"selector": "#name", "tagName": "input", "name": "Name", "id": "name"}
