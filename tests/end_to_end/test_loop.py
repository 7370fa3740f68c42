"""The whole loop, through the installed programs."""

import re
import shutil
import signal
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.support import apps
from tests.support.agents import Agent
from tests.support.lessons import comment
from tests.support.project import PROGRAMS, commit, eventually

BROKEN, SAFE = "cart.items[0].price.cents", "cart.items[0]?.price.cents ?? 0"


@pytest.mark.parametrize("name", ["claude", "codex", "cursor"])
def test_an_edit_breaks_the_page_and_the_agent_is_told(project, page, name):
    def page_is_current():
        since = (project.root / "src/cart.ts").stat().st_mtime
        return project.ask("incidents.await_page", since=since, wait=5)["current"]

    apps.copy_app("vite-shop", project.root)
    commit(project.root, {"src/cart.ts": (project.root / "src/cart.ts").read_text().replace(BROKEN, SAFE)})
    project.write({"vagus.toml": "[app_check]\nenabled = false\n"})
    project.run("init", "--agent", name)
    agent = Agent(project, name)
    agent.hook("SessionStart")
    project.connect()
    apps.point_at(project.root, f"http://localhost:{project.port}/vagus.js?project=my-project")
    with apps.vite_dev(project.root) as url:
        page.goto(url)
        eventually(page_is_current)
        assert agent.use() == agent.stop() == ""

        agent.edit("src/cart.ts", SAFE, BROKEN)
        eventually(page_is_current)
        page.click("#pay")
        eventually(project.incidents)
        told = agent.use()
        assert told.startswith("vagus: 1 new problem") and 'after a click on button "Pay"' in told
        assert f'src/cart.ts:11 in total()   "const first = {BROKEN};"' in told and "You edited this file" in told
        assert agent.use() == ""
        assert "src/cart.ts:11" in agent.stop() and agent.stop() == ""

        agent.edit("src/cart.ts", BROKEN, SAFE)
        eventually(page_is_current)
        page.click("#pay")
        assert "did not recur" in eventually(agent.use)

        thrown = agent.edit("src/App.tsx", "  return (", '  if (paid) throw new Error("no receipt");\n  return (')
        assert "only while a hot update was applied" in (thrown or eventually(agent.use))
        assert agent.stop(comment()) == ""
    eventually(lambda: project.json("lessons", "accept", "--all")["accepted"])
    assert 'Lesson: "An empty cart is a valid state"' in Agent(project, name, "second").edit(
        "src/cart.ts", "?? 0", "?? 1"
    )
    [briefing] = [plugin for plugin in project.json("status")["plugins"] if plugin["name"] == "briefing"]
    assert briefing["figures"]["characters_injected"] > len(told)


@contextmanager
def run_demo(folder):
    """Yields a function that presses Enter, and one that reads the output up to a line with some text."""

    def read_until(text):
        lines = []
        while text not in "".join(lines[-1:]):
            lines.append(demo.stdout.readline())
            assert lines[-1], "".join(lines)
        return "".join(lines)

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([PROGRAMS / "vagus", "demo", "--no-open"], cwd=folder, **pipes) as demo:
        try:
            yield lambda: print(file=demo.stdin, flush=True), read_until
        finally:
            demo.send_signal(signal.SIGINT)
    assert demo.returncode == 0


@pytest.mark.usefixtures("chromium")
def test_the_demo_shows_the_edit_the_held_stop_the_fix_and_the_proof_with_no_click(tmp_path, monkeypatch):
    monkeypatch.setenv("VAGUS_APP_CHECK__BUDGET_SECONDS", "120")
    with run_demo(tmp_path) as (press_enter, read_until):
        read_until("found these journeys")
        shown = read_until("Nobody clicked")
        steps = ("to simplify it", "stop is held", "src/cart.js:4", "to fix it", "verified as fixed", "goes through")
        assert re.search(".*".join(steps), shown, re.DOTALL), shown
        assert "/?demo#code=" in shown

        cart = Path(re.search(r"Its files: +(.*)", shown)[1], "src/cart.js")
        cart.write_text(cart.read_text().replace('?? "EUR"', '?? "USD"'))
        press_enter()
        assert "The agent edits" not in read_until("The agent leaves src/cart.js as it is")


def test_with_only_git_and_its_own_python_the_demo_shows_a_test_that_holds_the_stop(tmp_path, home, monkeypatch):
    programs = tmp_path / "bin"
    programs.mkdir()
    (programs / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(programs))
    monkeypatch.setenv("VAGUS_APP_CHECK__BROWSER", "no-such-browser")
    monkeypatch.setenv("VAGUS_APP_CHECK__BUDGET_SECONDS", "120")
    with run_demo(tmp_path) as (_, read_until):
        shown = read_until("Click Pay")
    steps = ("stop is held", "shipping.py:2", "-m unittest", "to fix it", "verified as fixed", "goes through")
    assert re.search(".*".join(steps), shown, re.DOTALL), shown
    assert list(home.iterdir()) == []


def test_without_a_browser_the_demo_tells_what_a_click_broke(page, tmp_path, monkeypatch):
    monkeypatch.setenv("VAGUS_APP_CHECK__BROWSER", "no-such-browser")
    monkeypatch.setenv("VAGUS_PROJECT_CHECKS__ENABLED", "false")
    with run_demo(tmp_path) as (press_enter, read_until):
        page.goto(re.search(r"http://localhost:\d+/", read_until("Click Pay"))[0])
        page.click("#pay")
        told = read_until("Lesson:")
        assert "src/cart.js:4 in total()" in told
        press_enter()
        read_until("Reload")
        page.reload()
        page.click("#pay")
        read_until("did not recur")
