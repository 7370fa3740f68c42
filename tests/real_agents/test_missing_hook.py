"""A machine that has the settings of `vagus init`, but not vagus."""

import pytest

from tests.real_agents.model import Say
from tests.real_agents.programs import ALL, Copilot
from tests.real_agents.shop import FILES
from tests.support.project import commit


@pytest.mark.parametrize("program", ALL)
def test_an_agent_works_on_without_the_hook_program(program, agent, model, project):
    commit(project.root, FILES)
    # Copilot CLI also runs Claude Code's hooks.
    project.run("init", "--shared", "--agent", agent.name, *(["--agent", "claude"] if program is Copilot else []))
    agent.trust(project.root)
    script = model.script(
        "Leave two notes",
        agent.write(project.root / "written.txt", "a note\n"),
        agent.shell("touch touched.txt"),
        Say("Done."),
    )
    agent.run(project.root, "Leave two notes")
    assert (project.root / "written.txt").exists() and (project.root / "touched.txt").exists()
    assert len(script.requests) == 3 and "vagus-hook" not in script.heard(2)
