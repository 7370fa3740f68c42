"""`vagus demo`, with a person at a terminal and with nobody."""

import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import psutil
import pytest

from tests.support.person import CTRL_C, CTRL_D, typing
from tests.support.project import PROGRAMS, eventually

DEMO = [PROGRAMS / "vagus", "demo"]
NO_BROWSER = "cannot try the shop's page in a browser of its own"


@pytest.fixture(autouse=True)
def scratch(tmp_path_factory, monkeypatch):
    """Where the demo makes its folder. Its path is too long for a browser's socket."""
    folder = tmp_path_factory.mktemp("a-long-temporary-folder")
    for name in ("TMPDIR", "TEMP"):
        monkeypatch.setenv(name, str(folder))
    monkeypatch.delenv("CI", raising=False)
    return folder


@pytest.fixture
def no_browser(monkeypatch):
    monkeypatch.setenv("VAGUS_APP_CHECK__BROWSER", "no-such-browser")


@pytest.fixture
def no_story(no_browser, monkeypatch):
    monkeypatch.setenv("VAGUS_PROJECT_CHECKS__ENABLED", "false")


def assert_in_order(shown, *steps):
    assert re.search(".*".join(map(re.escape, steps)), shown, re.DOTALL), shown


def assert_nothing_is_left(scratch):
    def is_the_demos(process):
        return (process.info["environ"] or {}).get("VAGUS_HOME", "").startswith(str(scratch))

    eventually(lambda: not any(map(is_the_demos, psutil.process_iter(["environ"]))), 5)
    assert list(scratch.glob("vagus-demo-*")) == []


@pytest.mark.posix
@pytest.mark.usefixtures("chromium")
def test_it_shows_the_readmes_held_stop_the_fix_and_the_proof_with_no_click(project, scratch):
    readme = (Path(__file__).parents[2] / "README.md").read_text("utf-8")
    quoted = re.search(r"(?s)```text\n(.*?)```", readme)[1]
    with typing(project, "demo") as person:
        person.wait_for("Nobody clicked")
        shown = person.has_seen
        assert_in_order(shown, *re.split(r"\n|\d+ s", quoted), "to fix it", "verified as fixed", "goes through")
        assert "/?demo#code=" in shown

        cart = Path(re.search(r"Its files: +(.*)", shown)[1], "src/cart.js")
        cart.write_text(cart.read_text().replace('?? "EUR"', '?? "USD"'))
        person.answer("ends the demo", "")
        person.answer("The agent leaves src/cart.js as it is", CTRL_C)
        assert "The agent edits" not in person.finish().partition("Nobody clicked")[2]
    assert_nothing_is_left(scratch)


@pytest.mark.posix
@pytest.mark.usefixtures("no_browser")
def test_with_no_terminal_and_no_browser_it_shows_a_held_stop_says_what_is_missing_and_ends(
    tmp_path, home, scratch, monkeypatch
):
    (tmp_path / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(tmp_path))
    done = subprocess.run(DEMO, cwd=tmp_path, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=150)
    assert (done.returncode, done.stderr) == (0, "")
    story = ("stop is held", "shipping.py:2", "-m unittest", "to fix it", "verified as fixed", "goes through")
    assert_in_order(done.stdout, *story, NO_BROWSER, "[app_check] browser", "That is the demo")
    assert list(home.iterdir()) == []
    assert_nothing_is_left(scratch)


@pytest.mark.posix
@pytest.mark.usefixtures("no_story")
def test_it_ends_by_itself_in_ci_though_it_has_a_terminal(project, monkeypatch):
    monkeypatch.setenv("CI", "true")
    with typing(project, "demo") as person:
        assert "That is the demo" in person.finish()


@pytest.mark.posix
@pytest.mark.usefixtures("no_story")
def test_closing_its_terminal_leaves_nothing_behind(project, scratch):
    with typing(project, "demo", "--no-open") as person:
        person.wait_for("ends the demo")
        [demo] = [child for child in psutil.Process().children() if "demo" in child.cmdline()]
        os.kill(demo.pid, signal.SIGHUP)
        person.finish()
    assert_nothing_is_left(scratch)


@pytest.mark.posix
@pytest.mark.usefixtures("no_story")
def test_without_a_browser_it_tells_what_a_click_broke(page, project):
    with typing(project, "demo", "--no-open") as person:
        person.wait_for("Click Pay")
        page.goto(re.search(r"http://localhost:\d+/", person.has_seen)[0])
        page.click("#pay")
        person.wait_for("src/cart.js:4 in total()")
        person.answer("Lesson:", "")
        person.wait_for("Reload")
        page.reload()
        page.click("#pay")
        person.answer("did not recur", CTRL_D)
        person.finish()
