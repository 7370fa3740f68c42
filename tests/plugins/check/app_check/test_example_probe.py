"""examples/doc_links, installed as its own package, with the daemon and an agent's real hooks."""

import shutil
from pathlib import Path

from tests.support.agents import Agent
from tests.support.plugins import pip_install
from tests.support.project import commit

EXAMPLE = Path(__file__).parents[4] / "examples/doc_links"
README = "[Setup](docs/setup.md)\n[History](docs/history.md)\n"


def test_a_third_partys_probe_holds_a_stop_for_what_is_new_and_proves_the_fix(project, tmp_path, monkeypatch):
    def write(path, text):
        project.write({path: text})
        agent.use("Write", tool_input={"file_path": str(project.root / path), "content": text})

    pip_install(shutil.copytree(EXAMPLE, tmp_path / "doc_links"), tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    commit(project.root, {"README.md": README, "docs/setup.md": "Install it.\n"})
    project.run("init", "--agent", "claude")
    project.serve()
    verdict = project.json("check")
    assert (verdict["verdict"], verdict["unchecked"]) == ("ok", [])
    assert [one["message"] for one in verdict["baseline"]] == ["The link to docs/history.md leads nowhere"]

    agent = Agent(project, "claude")
    write("README.md", f"[Usage](docs/usage.md)\n{README}")
    held = agent.stop()
    assert "docs/usage.md leads nowhere" in held and "README.md:1" in held and "history" not in held

    write("docs/usage.md", "Run it.\n")
    assert agent.stop() == ""
    assert [one["outcome"] for one in project.incidents() if not one["baseline"]] == ["verified"]
    assert len((EXAMPLE / "src/doc_links/__init__.py").read_text().splitlines()) < 100
