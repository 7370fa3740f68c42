"""A library's own test, from an agent's mistake to the proof of its fix. There is no browser and no server."""

import pytest

from tests.real_agents.model import Say
from tests.real_agents.programs import Claude
from tests.real_agents.shop import holds, news
from tests.real_apps.checks.python_rig import Tree
from tests.support.project import Project, commit

FILES = {
    # So that a busy machine decides nothing.
    "vagus.toml": "[app_check]\nbudget_seconds = 120\n",
    "till.py": "def total(prices):\n    return sum(prices)\n",
    "tests/test_till.py": """import unittest

from till import total


class TillTest(unittest.TestCase):
    def test_total(self):
        self.assertEqual(total([1, 2]), 3)
""",
}


@pytest.mark.parametrize("program", [Claude])
def test_a_failing_test_that_the_agent_never_ran_holds_the_stop_and_then_proves_the_fix(
    program, agent, model, tmp_path
):
    project = Project(Tree(tmp_path, FILES).install().root)
    commit(project.root, {})
    project.run("init", "--agent", agent.name)
    project.run("trust", "--yes")
    project.serve()  # it ends with the test's process namespace
    script = model.script(
        "Tidy the till",
        agent.shell("sed -i 's/sum(prices)/sum(prices[1:])/' till.py"),
        Say("Done."),
        agent.shell("sed -i 's/prices[[]1:]/prices, 0/' till.py"),
        Say("Fixed."),
    )

    agent.run(project.root, "Tidy the till")

    held = news(script, 2)
    assert "2 != 3" in held and "tests/test_till.py:8" in held and holds(project)[0] in script.heard(2)
    assert "`.venv/bin/python -m unittest tests/test_till.py`" in held, "the command that shows it"
    assert len(script.requests) == 4 and len(holds(project)) == 1, "the second stop is free"
    [incident] = project.incidents()
    assert (incident["status"], incident["outcome"], incident["edit"]["path"]) == ("fixed", "verified", "till.py")
