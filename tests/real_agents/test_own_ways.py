"""What only some agents do, and the settings that version 0.1.0 wrote."""

import json
from pathlib import Path

import pytest

from tests.real_agents.model import Say
from tests.real_agents.programs import Claude, Codex
from tests.real_agents.shop import BREAK_CART, FILES, holds, news, open_shop, switch_the_check_off, throw
from tests.support.project import PROGRAMS, Project, commit, eventually

RELEASED_SETTINGS = Path(__file__).parents[1] / "data/released_init.json"


@pytest.mark.parametrize("program", [Codex])
def test_codex_gives_no_exit_codes_and_runs_commands_in_a_sandbox(program, agent, model, project):
    def statuses():
        return [one["status"] for one in project.incidents()]

    open_shop(project, agent)
    script = model.script(
        "Fix the crash",
        agent.shell("node crash.js"),
        lambda: eventually(lambda: statuses() == ["open"]),
        agent.shell(f"{PROGRAMS}/vagus incidents"),
        agent.shell("sed -i 's/return order.lines.length/process.exit(3)/' crash.js"),
        agent.shell("node crash.js"),
        Say("It prints no error now."),
    )
    agent.run(project.root, "Fix the crash")
    assert "crash.js:2" in news(script, 2) and "Traceback" not in news(script, 2), "vagus in the sandbox"
    assert statuses() in (["open"], ["edited"]), "it failed in silence"

    model.script("Try again", agent.shell("sed -i 's/exit(3)/exit(0)/' crash.js"), agent.shell("node crash.js"))
    agent.run(project.root, "Try again")
    eventually(lambda: statuses() == ["fixed"])


@pytest.mark.parametrize("program", [Claude, Codex])
def test_the_released_settings_still_work(program, agent, model, project, monkeypatch):
    monkeypatch.delenv("VAGUS_HOME")  # those settings do not ask Codex to pass it on
    switch_the_check_off()
    commit(project.root, FILES)
    text = RELEASED_SETTINGS.read_text().replace("/home/dev/.venv/bin", str(PROGRAMS))
    project.write(json.loads(text.replace("/home/dev/shop", str(project.root))))
    agent.trust(project.root)
    shop = Project(project.root).serve()
    script = model.script(
        "Simplify the cart",
        agent.shell(BREAK_CART),
        lambda: throw(shop, "total", "src/cart.js"),
        agent.mcp("list_incidents"),
        Say("Done."),
        Say("I give up."),
    )
    agent.run(project.root, "Simplify the cart")
    assert '"message":"TypeError: total went wrong"' in news(script, 2).replace("\\", "")
    assert "src/cart.js:2" in news(script, 3) and len(holds(shop)) == 1
