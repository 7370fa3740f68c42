"""The app's check, from an agent's mistake to the proof of its fix. No person opens the app, and it has no tag."""

import pytest

from tests.real_agents.model import Say
from tests.real_agents.programs import Claude, Codex
from tests.real_agents.shop import holds, news
from tests.support.library import copy_library, serve_library
from tests.support.project import commit, eventually

#: So that a busy machine decides nothing.
BUDGET_SECONDS = 120


@pytest.mark.parametrize("program", [Claude, Codex])
def test_a_mistake_holds_the_stop_and_its_fix_is_proved(program, agent, model, project, tmp_path):
    copy_library("flask", project.root)
    settings = f"[app_check]\nbudget_seconds = {BUDGET_SECONDS}\n"
    commit(project.root, {"vagus.toml": settings, ".gitignore": "__pycache__\n*.sqlite\n"})
    project.run("init", "--agent", agent.name)
    agent.trust(project.root)
    project.serve()

    def has_baseline():
        verdict = project.ask("check.verdict")
        return verdict and any("/books/" in page for page in verdict["pages"])

    script = model.script(
        "Tidy the store",
        lambda: eventually(has_baseline, BUDGET_SECONDS),
        agent.shell("sed -i 's/number)[[]0]/number)[1]/' store.py"),
        Say("Done."),
        agent.shell("sed -i 's/number)[[]1]/number).pop()/' store.py"),
        agent.mcp("check_app"),
        Say("Fixed."),
    )
    with serve_library("flask", project.root, "", tmp_path / "server.log", ("run", "--writes", "--")):
        agent.run(project.root, "Tidy the store")

    held = news(script, 2)
    assert "IndexError" in held and "store.py:24" in held and holds(project)[0] in script.heard(2)
    assert "The archive has moved" not in held, "a problem that the app had before"
    assert '"verdict":"ok"' in news(script, 4).replace("\\", ""), "the agent's own check"
    assert "verified as fixed" in script.heard(4), "the proof"
    assert len(script.requests) == 5 and len(holds(project)) == 1, "the second stop is free"
    [incident] = [one for one in project.incidents() if not one["baseline"]]
    assert (incident["status"], incident["edit"]["path"]) == ("fixed", "store.py")
