"""Real apps in Chromium, from a fault to its line of source."""

import re
import subprocess
import sys
from contextlib import contextmanager, suppress

import pytest

from tests.support import apps
from tests.support.project import commit, eventually
from tests.support.records import behavior, error
from tests.support.reference import DOCS

#: For each button that throws: its incident's kind, a part of its message, and the file and text of its line.
THROWN = {
    "pay": ("runtime", "reading 'price'", "cart.ts", "cart.items[0].price"),
    "save": ("unhandled_rejection", "was not saved", "orders.ts", "was not saved"),
    "checkout": ("runtime", "checkout failed", "orders.ts", "checkout failed"),
    "remind": ("runtime", "overdue", "orders.ts", "overdue"),
    "coupon": (None, "reading 'code'", "Faults.tsx", "coupon!.code"),
    "profile": (None, "reading 'name'", "Faults.tsx", "user!.name"),
}
OTHERS = {
    "refuse": ("unhandled_rejection", "card"),
    "log": ("console", "stock has 3 left"),
    "orders": ("request", "GET /api/broken"),
    "send": ("request", "POST /api/broken/orders"),
    "photo": ("resource", "photo.png"),
    "widget": ("resource", "widget.js"),
    "wishlist": ("dead_click", "Add to wish list"),
}
HARMLESS = ("sketch", "copy", "menu", "stock", "shadow", "fill", "theme", "ignored", "blank", "sold-out", "help")


@pytest.fixture
def daemon(project):
    """These are the faults that a person meets, so the check's own browser stays out of the app."""
    return project.serve(env={"VAGUS_APP_CHECK__ENABLED": "false"})


@contextmanager
def serve(daemon, how):
    """The app is one folder of a monorepo, beside a package with files of the same names."""
    folder = daemon.root / "apps/shop"
    apps.copy_app("next-shop" if how == "next" else "vite-shop", folder, f"http://localhost:{daemon.port}/vagus.js")
    commit(
        daemon.root,
        {".gitignore": "node_modules\ndist\n.next\n", "apps/admin/src/cart.ts": "export const other = 1;\n"},
    )
    with {"dev": apps.vite_dev, "build": apps.vite_build, "next": apps.next_dev}[how](folder) as url:
        yield url


def open_shop(page, url):
    page.goto(url)
    page.wait_for_function("+document.querySelector('#clock')?.textContent > 1")
    page.add_style_tag(content="nextjs-portal { display: none !important }")


def await_hot_updates(daemon, page):
    """Lengthens another module. Next.js never sends an edit that is made just as the page subscribes."""
    file = daemon.root / "apps/shop/src/App.tsx"
    source = file.read_text()
    for attempt in range(10):
        file.write_text(f"{source}globalThis.saved = {attempt};\n")
        with suppress(AssertionError):
            return eventually(lambda last=attempt: page.evaluate("globalThis.saved") == last, 5)
    pytest.fail("The page gets no hot update")


def click_in_rage(daemon, page, url):
    """On a busy machine the page's clock may pass for a response. The script then stays silent, as it should."""
    for _ in range(4):
        for _ in range(4):
            page.click("#share")
        with suppress(AssertionError):
            return incident(daemon, "Share", seconds=8)
        open_shop(page, url)
    pytest.fail("No rage click was reported")


def incident(daemon, text, status=None, seconds=30):
    def find():
        return [one for one in daemon.incidents() if text in one["message"] and status in (None, one["status"])]

    [found] = eventually(find, seconds)
    return found


def edit(daemon, old, new):
    file = daemon.root / "apps/shop/src/cart.ts"
    assert old in file.read_text()
    file.write_text(file.read_text().replace(old, new))


@pytest.mark.parametrize("how", ["dev", "build", "next"])
def test_harmless_use_raises_nothing_and_each_fault_is_caught_at_its_line(daemon, page, how):
    with serve(daemon, how) as url:
        open_shop(page, url)
        page.click("#more", click_count=6)
        page.click("#prose", click_count=3)
        page.click("#share", button="right")
        page.fill("#note", "typed words")
        for name in HARMLESS:
            page.click(f"#{name}", force=True)
        page.bring_to_front()
        page.wait_for_timeout(4000)
        assert daemon.incidents() == []
        assert "typed words" not in daemon.http.get("/behaviors?limit=1000").text

        assert click_in_rage(daemon, page, url)["kind"] == "rage_click"
        for name, (kind, text) in OTHERS.items():
            page.click(f"#{name}")
            assert incident(daemon, text)["kind"] == kind
        assert incident(daemon, "wish list")["location"]["file"] == "apps/shop/src/Faults.tsx"
        for name, (kind, text, file, code) in THROWN.items():
            page.click(f"#{name}")
            found = incident(daemon, text)
            lines = (daemon.root / "apps/shop/src" / file).read_text().splitlines()
            [line] = [number for number, written in enumerate(lines, 1) if code in written]
            assert (found["location"]["file"], found["location"]["line"]) == (f"apps/shop/src/{file}", line)
            assert found["kind"] == kind if kind else found["kind"] in ("render", "console", "runtime")
        assert len(daemon.incidents()) == len(THROWN) + len(OTHERS) + 1
    daemon.run("stop")
    assert (
        daemon.read_json(".agent-aware/alert/error.json")["alerts"][-1]["location"]["file"]
        == "apps/shop/src/Faults.tsx"
    )


@pytest.mark.parametrize("how", ["dev", "next"])
def test_one_bug_goes_from_open_to_edited_fixed_and_regressed(daemon, page, how):
    def change(old, new):
        edit(daemon, old, new)
        eventually(
            lambda: daemon.ask("incidents.await_page", since=(daemon.root / "apps/shop/src/cart.ts").stat().st_mtime)[
                "current"
            ],
            40,
        )

    with serve(daemon, how) as url:
        open_shop(page, url)
        page.click("#pay")
        first = incident(daemon, "reading 'price'", "open")
        await_hot_updates(daemon, page)
        page.click("#pay")
        eventually(lambda: [(one["id"], one["count"]) for one in daemon.incidents()] == [(first["id"], 2)])
        change("interface Item", "// A line that shifts the rest.\ninterface Item")
        assert incident(daemon, "reading 'price'", "edited")["location"]["line"] == first["location"]["line"] + 1
        page.click("#pay")
        assert incident(daemon, "reading 'price'", "open")["id"] == first["id"]
        change("cart.items[0].price.cents", "cart.items[0]?.price.cents ?? 0")
        page.click("#pay")
        incident(daemon, "reading 'price'", "fixed")
        change("cart.items[0]?.price.cents ?? 0", "cart.items[0].price.cents")
        page.click("#pay")
        assert incident(daemon, "reading 'price'", "regressed")["id"] == first["id"]
        assert "src/cart.ts:12" in daemon.run("incidents").stdout
        assert ">   12" in daemon.run("incidents", "show", first["id"][:6]).stdout

        def compile_errors():
            return [(one["status"], one["location"]["file"]) for one in daemon.incidents() if one["kind"] == "compile"]

        edit(daemon, "return first", "return return first")
        eventually(lambda: compile_errors() == [("open", "apps/shop/src/cart.ts")], 40)
        edit(daemon, "return return first", "return first")
        eventually(lambda: compile_errors() == [("fixed", "apps/shop/src/cart.ts")], 40)


@pytest.mark.parametrize("language", ["js", "html"], ids=["vite", "plain"])
def test_the_docs_ways_of_loading_the_script_work(daemon, page, language):
    snippet = re.search(rf"(?s)```{language}\n(.*?)```", (DOCS / "page-script.md").read_text("utf-8"))[1]
    snippet = snippet.replace("4100", str(daemon.port)).replace("=shop", "=my project")
    markup = f"<head>{snippet * (language == 'html')}</head><script>null.price</script>"
    daemon.write({"index.html": markup, "vite.config.js": snippet if language == "js" else "export default {}"})
    apps.link_packages(daemon.root)
    with apps.vite_dev(daemon.root) as url:
        page.goto(url)
        assert incident(daemon, "reading 'price'")["kind"] == "runtime"


def test_a_page_of_another_origin_can_post_by_beacon(daemon, page):
    page.goto(f"http://localhost:{daemon.port}/health")
    send = "([url, body]) => navigator.sendBeacon(url, new Blob([JSON.stringify(body)], {type: 'application/json'}))"
    page.evaluate(send, [f"{daemon.url}/errors", {"errors": [error()]}])
    page.evaluate(send, [f"{daemon.url}/behaviors", {"behaviors": [behavior("dead_click"), behavior("dead_click")]}])
    assert eventually(lambda: daemon.read_json(".agent-aware/alert/error.json"))["alerts"][0]["severity"] == "critical"
    assert (
        eventually(lambda: daemon.read_json(".agent-aware/alert/behavior.json"))["alerts"][0]["details"][
            "deadClickCount"
        ]
        == 2
    )


@pytest.mark.parametrize("sdk", ["python", "node"])
def test_sentrys_own_sdks_report_server_errors(daemon, monkeypatch, sdk):
    monkeypatch.setenv("SENTRY_SPOTLIGHT", f"{daemon.url}/stream")
    if sdk == "python":
        pytest.importorskip("sentry_sdk")
        name, source = (
            "server.py",
            "import sentry_sdk\nsentry_sdk.init()\ndef charge():\n    raise KeyError('card')\ncharge()\n",
        )
        command = [sys.executable, name]
    else:
        apps.link_packages(daemon.root)
        name = "server.mjs"
        source = (
            "import * as Sentry from '@sentry/node';\nSentry.init({});\nfunction charge() {\n  throw new "
            "Error('card');\n}\n"
            "try { charge() } catch (error) { Sentry.captureException(error) }\nawait Sentry.flush(5000);\n"
        )
        command = [apps.node_program(), name]
    daemon.write({name: source})
    subprocess.run(command, cwd=daemon.root, capture_output=True, timeout=60)
    found = incident(daemon, "card")
    assert (found["kind"], found["location"]["file"], found["location"]["line"], found["location"]["function"]) == (
        "server",
        name,
        4,
        "charge",
    )
