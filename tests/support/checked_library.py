"""A library whose checks need only the shell, and one that is not installed."""

import venv

from tests.support.agents import Agent
from tests.support.project import commit

SPELLING = "! grep teh words.py"
FILES = {
    "vagus.toml": f"""[app_check]
budget_seconds = 120

[project_checks.commands]
spelling = "{SPELLING}"
build = "true"
""",
    ".gitignore": ".venv\n",
    "pyproject.toml": '[project]\nname = "words"\n\n[tool.pytest.ini_options]\n',
    "words.py": 'GREETING = "the word"\n',
    "tests/test_words.py": "def test_nothing():\n    pass\n",
}


def make_library(project):
    """Returns what `vagus init` said."""
    commit(project.root, FILES)
    venv.create(project.root / ".venv", symlinks=True)
    return project.run("init", "--agent", "claude").stdout


def misspell(project):
    agent = Agent(project, "claude")
    agent.hook("UserPromptSubmit", prompt="Go on")
    agent.edit("words.py", "the word", "teh word")
    assert agent.stop()
