"""A file changes during an agent's command: from its hooks to the stop, the terminal and the dashboard."""

import json
import subprocess
import sys
from contextlib import contextmanager

import pytest

from tests.support.agents import Agent
from tests.support.dashboard import expect, sign_in
from tests.support.project import commit, eventually

VIEW = "def cart():\n    return rates['eur']\n"
SCRIPT = "from pathlib import Path\nview = Path('views.py')\nview.write_text(view.read_text().replace('eur', 'usd'))\n"


@pytest.fixture
def shop(project):
    commit(project.root, {"views.py": VIEW, "job.py": SCRIPT, "vagus.toml": "[app_check]\nenabled = false\n"})
    project.run("init", "--agent", "claude")
    project.serve().ask("changes.mark")
    return project


@contextmanager
def running(agent, command):
    call = {"tool_name": "Bash", "tool_input": {"command": command}, "tool_use_id": command}
    agent.hook("PreToolUse", **call)
    yield
    agent.hook("PostToolUse", **call)


def break_the_view(shop):
    subprocess.run([sys.executable, "job.py"], cwd=shop.root, check=True)


def report_the_error(shop):
    shop.ask("changes.mark")
    raised = {"type": "KeyError", "stacktrace": {"frames": [{"filename": "views.py", "lineno": 2, "function": "cart"}]}}
    envelope = "\n".join(map(json.dumps, [{}, {"type": "event"}, {"exception": {"values": [raised]}}]))
    shop.http.post("/stream", content=envelope).raise_for_status()
    return eventually(lambda: [one for one in shop.json("incidents")["incidents"] if one["edit"]])[0]


def test_a_persons_save_during_the_agents_tests_does_not_hold_it(shop):
    agent = Agent(shop, "claude")
    with running(agent, "npm test 2>&1 | tail -20"):
        break_the_view(shop)
    assert report_the_error(shop)["edit"]["agent"] is None and agent.stop() == ""


def test_an_agents_own_script_holds_it_and_every_view_says_that_timing_is_the_evidence(shop, page):
    scripting, linting = Agent(shop, "claude"), Agent(shop, "claude", "second")
    with running(scripting, "python job.py"), running(linting, "npm run lint"):
        break_the_view(shop)
    incident = report_the_error(shop)
    held = scripting.stop()
    assert "Only timing ties that to you" in held and "You edited" not in held and linting.stop() == ""
    assert incident["edit"]["attribution"] == "timing"
    words = "views.py, while a command of claude ran (timing is the only evidence)"
    assert words in " ".join(shop.run("incidents", "show", incident["id"]).stdout.split())
    sign_in(shop, page)
    expect(page.locator("#incident")).to_contain_text(words)
