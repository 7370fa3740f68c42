"""The whole loop, through the installed programs."""

import pytest

from tests.support import apps
from tests.support.agents import Agent
from tests.support.lessons import comment
from tests.support.project import commit, eventually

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
