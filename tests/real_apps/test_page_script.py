"""The documented ways to load the page script, and what it reports from webpack, with a person's clicks."""

import re
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support import apps
from tests.support.chromium import open_chromium
from tests.support.library import copy_library, library_api, serve_library
from tests.support.project import commit, eventually
from tests.support.reference import DOCS

RECIPES = {
    "svelte": ("SvelteKit", "src/hooks.server.js"),
    "webpack": ("webpack and plain HTML", "public/index.html"),
    "flask": ("Flask", "templates/layout.html"),
}
DJANGO = """\
import sys, django, django.conf, django.shortcuts, django.test
processors = {"context_processors": ["django.template.context_processors.debug"]}
templates = {"BACKEND": "django.template.backends.django.DjangoTemplates", "DIRS": ["."], "OPTIONS": processors}
django.conf.settings.configure(DEBUG=sys.argv[1] == "on", INTERNAL_IPS=["127.0.0.1"], TEMPLATES=[templates])
django.setup()
print(django.shortcuts.render(django.test.RequestFactory().get("/"), "base.html").content.decode())
"""


@pytest.fixture(scope="module")
def chromium():
    with open_chromium() as browser:
        yield browser


@pytest.fixture
def page(chromium):
    with chromium.new_context() as context:
        context.set_default_timeout(90_000)
        yield context.new_page()


@pytest.fixture
def daemon(project):
    project.write({"vagus.toml": "[app_check]\nenabled = false\n"})
    return project.serve()


def recipe(name, port=4100):
    snippet = re.search(rf"(?s)\*\*{name}\*\*.*?```\w+\n(.*?)```", (DOCS / "page-script.md").read_text("utf-8"))[1]
    return snippet.replace("4100", str(port)).replace("=shop", "=my project")


@contextmanager
def serve(daemon, stack, files=None):
    name, path = RECIPES[stack]
    copy_library(stack, daemon.root)
    file, snippet = daemon.root / path, recipe(name, daemon.port)
    text = file.read_text().replace("<title>", f"{snippet}<title>") if file.exists() else snippet
    commit(daemon.root, {path: text, **(files or {})})
    with library_api() as api, serve_library(stack, daemon.root, api.url, daemon.root.parent / "server.log") as url:
        yield url


def places(daemon, kind, status="open"):
    found = [one["location"] for one in daemon.incidents(status=[status]) if one["kind"] == kind]
    return [place and (place["file"], place["line"]) for place in found]


@pytest.mark.parametrize("stack", RECIPES)
def test_the_recipe_loads_the_script(daemon, page, stack):
    with serve(daemon, stack) as url:
        page.goto(url)
        page.evaluate("setTimeout(() => null.price)")
        assert eventually(lambda: [one for one in daemon.incidents() if "reading 'price'" in one["message"]])


def test_djangos_recipe_gives_the_tag_in_development_only(project):
    project.write({"base.html": recipe("Django"), "render.py": DJANGO})
    pages = [subprocess.check_output([sys.executable, "render.py", mode], cwd=project.root) for mode in ("on", "off")]
    assert [b"/vagus.js" in page for page in pages] == [True, False]


def test_nexts_recipe_is_the_one_that_its_test_app_runs():
    layout = (apps.APPS / "next-shop/app/layout.jsx").read_text()
    assert recipe("Next.js").strip().replace("?project=my project", "") in layout


@pytest.mark.parametrize("devtool", ["eval", "eval-source-map", "eval-cheap-module-source-map"])
def test_an_error_in_an_evaluated_module_has_its_line(daemon, page, devtool):
    files = {
        "webpack.config.js": f'module.exports = {{ mode: "development", devtool: "{devtool}" }};',
        "src/index.js": 'import("./about.js").then(({ showAbout }) => showAbout(document.body));',
    }
    with serve(daemon, "webpack", files) as url:
        page.goto(url)
        page.click("text=Print the catalogue")
        assert eventually(lambda: places(daemon, "runtime")) == [("src/about.js", 6)]


@pytest.mark.parametrize(
    ("old", "new", "line"),
    [
        ("const amount =", "const amount = =", 6),
        ("export function total", 'import "./gone.js";\nexport function total', 5),
    ],
)
def test_webpacks_compile_error_is_one_located_incident_until_it_compiles(daemon, page, old, new, line):
    with serve(daemon, "webpack") as url:
        page.goto(url)
        page.wait_for_selector("text=On the shelf")
        good = (daemon.root / "src/fees.js").read_text()
        daemon.write({"src/fees.js": good.replace(old, new)})
        assert eventually(lambda: places(daemon, "compile"), 60) == [("src/fees.js", line)]
        page.reload()
        eventually(lambda: [one["count"] > 1 for one in daemon.incidents()] == [True])
        daemon.write({"src/fees.js": good})
        eventually(lambda: places(daemon, "compile", "fixed"), 60)
        assert len(daemon.incidents()) == 1


@pytest.mark.parametrize("devtool", ["eval", "source-map"])
def test_a_module_that_does_not_parse_has_its_line_without_the_dev_servers_socket(daemon, page, devtool):
    broken = (apps.APPS / "webpack-library/src/wishes.js").read_text().replace('"ul");', '"ul";')
    config = (
        f'module.exports = {{ mode: "development", devtool: "{devtool}", devServer: {{ webSocketServer: false }} }};'
    )
    with serve(daemon, "webpack", {"src/wishes.js": broken, "webpack.config.js": config}) as url:
        page.goto(url)
        eventually(lambda: places(daemon, "compile") == [("src/wishes.js", 12)])
        assert len(daemon.incidents()) == 1
