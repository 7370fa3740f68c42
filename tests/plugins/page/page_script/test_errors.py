import json

from tests.plugins.page.page_script.receiver import eventually


def errors_from(visit, receiver, code, body=""):
    """The errors that some code causes. A last one of the test's own shows that no more are on their way."""
    page = visit(f"{body}<script>{code}</script><script>setTimeout(() => console.error('end'), 400)</script>")
    eventually(page, lambda: "end" in messages(receiver.records("errors")))
    return [record for record in receiver.records("errors") if record["error"]["message"] != "end"]


def messages(records):
    return [record["error"]["message"] for record in records]


def test_an_exception_has_its_place_and_the_actions_before_it(visit, receiver):
    page = visit(
        "<button>Look</button><button id=pay onclick='pay()'>Pay</button><script>\nfunction pay() { null.x }</script>"
    )
    page.click("text=Look")
    page.click("#pay")
    [record] = eventually(page, lambda: receiver.records("errors"))
    assert (record["errorType"], record["kind"], record["error"]["name"]) == ("runtime", "exception", "TypeError")
    assert record["error"]["stack"].splitlines()[1] == f"    at pay ({page.url}:2:23)"
    assert record["context"] == {"url": page.url, "line": 2, "column": 23}
    assert [action["name"] for action in record["actions"]] == ["Look", "Pay"]
    assert record["trigger"]["key"] == "click #pay"


def test_whatever_is_rejected_is_readable(visit, receiver):
    code = """
        const loop = {name: 'loop'}; loop.self = loop;
        const deep = new Error('outer', {cause: new TypeError('middle', {cause: {code: 7}})});
        const many = new AggregateError([new Error('a')], 'all failed');
        for (const reason of [{why: {field: 'card'}}, deep, many, loop, undefined, 'text', Object.create(null), 5n])
          Promise.reject(reason);"""
    records = errors_from(visit, receiver, code)
    assert {record["errorType"] for record in records} == {"unhandled_rejection"}
    assert messages(records) == [
        '{why: {field: "card"}}',
        "outer (caused by TypeError: middle (caused by {code: 7}))",
        "all failed (caused by [Error: a])",
        '{name: "loop", self: ' * 4 + "…}}}}",
        "undefined",
        "text",
        "{}",
        "5",
    ]


def test_console_formats_are_filled_in(visit, receiver):
    code = """
        console.error('%c%s has %d left, 5%%: %o', 'color:red', 'stock', 3.7, {sku: [1]}, 'more');
        console.error('%s and %s', Symbol('one'));
        console.error('saving:', new RangeError('full'));"""
    records = errors_from(visit, receiver, code)
    assert messages(records) == [
        "stock has 3 left, 5%: {sku: [1]} more",
        "Symbol(one) and %s",
        "saving: RangeError: full",
    ]
    assert "vagus.js" not in json.dumps(records)


def test_an_error_that_is_logged_and_thrown_counts_once(visit, receiver):
    records = errors_from(visit, receiver, "const e = new Error('once'); console.error(e); throw e")
    assert [record["count"] for record in records] == [1]


def test_failed_requests_and_resources_are_errors_but_aborts_are_not(visit, receiver):
    code = """
        fetch('/api/broken?token=abc'); fetch(new Request('/api/fine')); fetch('http://localhost:1/away');
        const stop = new AbortController(); fetch('/api/slow', stop).catch(() => {}); stop.abort('changed my mind');
        for (const path of ['/api/broken/xhr', '/api/slow']) {
          const request = new XMLHttpRequest(); request.open('get', path); request.send();
          if (path == '/api/slow') request.abort();
        }"""
    body = "<img src=/a.png><img src=''><img src=/b.png data-vagus-ignore><script src=/a.js></script>"
    assert sorted(messages(errors_from(visit, receiver, code, body))) == [
        "<img> failed to load /a.png",
        "<script> failed to load /a.js",
        "GET /api/broken failed with status 500",
        "GET /api/broken/xhr failed with status 500",
        "GET http://localhost:1/away failed: no response",
    ]


def test_what_was_typed_is_never_sent(visit, receiver):
    page = visit("""
        <form><input name=mail><input name=pass type=password><textarea name=note></textarea><button
        id=go>Go</button></form>
        <div contenteditable id=rich></div><button id=echo onclick="this.textContent = rich.innerText;
        leak()">Echo</button>
        <script>
          function leak() {
            const fields = Object.fromEntries(new FormData(document.forms[0]));
            console.error('refused', fields, JSON.stringify(fields), encodeURIComponent(fields.mail));
            fetch('/api/broken/' + encodeURIComponent(fields.note));
            throw new Error('no user ' + fields.mail.toUpperCase());
          }
          if (location.search) throw new Error('submitted');
        </script>""")
    page.type("[name=mail]", "zelda@hyrule.example")
    page.type("[name=pass]", "tr1f0rce!")
    page.fill("[name=note]", '我的秘密 "quokka"\nwombat')
    page.type("#rich", "axolotl")
    page.click("#echo")
    page.click("#echo")
    eventually(page, lambda: any("/api/broken" in message for message in messages(receiver.records("errors"))))
    page.click("#go")
    eventually(page, lambda: "submitted" in messages(receiver.records("errors")))
    sent = json.dumps(receiver.posts, ensure_ascii=False).lower()
    assert [
        word for word in ("zelda", "hyrule", "tr1f0rce", "秘密", "quokka", "wombat", "axolotl") if word in sent
    ] == []
    assert "no user [typed]" in messages(receiver.records("errors"))


def test_the_page_sees_what_it_would_see_without_the_script(visit, receiver):
    page = visit("")
    seen = page.evaluate("""async () => {
        const seen = [];
        const hostile = new Proxy({}, {get() { throw 1 }, ownKeys() { throw 2 }, getPrototypeOf() { throw 3 }});
        addEventListener('error', event => seen.push(event.message));
        console.error(hostile, {get broken() { throw 4 }});
        class Socket extends WebSocket { own = true }
        seen.push(new Socket('ws://' + location.host).own, WebSocket.OPEN, fetch.name, (await
        fetch('/api/broken')).status);
        seen.push(await fetch().catch(error => error.name));
        seen.push(await new Promise(done => { const id = setInterval(word => (clearInterval(id), done(word)), 1000,
        'tick') }));
        return seen;
    }""")
    assert seen == [True, 1, "fetch", 500, "TypeError", "tick"]


def test_a_failed_fetch_is_still_an_unhandled_rejection_for_the_page(visit):
    page = visit(
        "<script>onunhandledrejection = e => window.heard = e.reason.name; fetch('http://localhost:1/')</script>"
    )
    assert eventually(page, lambda: page.evaluate("window.heard")) == "TypeError"


def test_a_second_copy_of_the_script_stays_out_of_the_way(visit, receiver):
    records = errors_from(visit, receiver, "throw new Error('once')", f"<script src='{receiver.script_url}'></script>")
    assert [record["count"] for record in records] == [1]
