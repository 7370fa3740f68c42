import json
import shutil
from pathlib import Path

from tests.support.logs import jsonl
from tests.support.plugins import pip_install
from tests.support.project import write_files
from tests.support.records import error


def test_an_agent_from_a_plugin_is_set_up_briefed_checked_counted_and_undone(project, home, tmp_path, monkeypatch):
    package = shutil.copytree(Path(__file__).parents[4] / "examples/pilot_agent", tmp_path / "pilot_agent")
    pip_install(package, tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    response = {"id": "r1", "at": "2026-01-05T10:00:00Z", "model": "m", "tokens": {"in": 70, "out": 7}}
    write_files(home, {".pilot/logs/a.jsonl": jsonl({"pilot_chat": "c", "cwd": str(project.root)}, response)})
    project.write({".pilot/settings.json": '{"theme": "dark"}'})

    assert project.json("init")["agents"] == ["pilot"]
    assert project.read_json(".pilot/settings.json")["hooks"]["ran"][0]["run"].endswith("vagus-hook pilot ; exit 0")
    project.serve().http.post("/errors", json={"errors": [error("the cart is empty")]})
    hook = json.dumps({"event": "ran", "chat": "c", "cwd": str(project.root), "command": "ls"})
    assert "the cart is empty" in json.loads(project.run("pilot", program="vagus-hook", stdin=hook).stdout)["tell"]
    checks = {check["name"]: check["state"] for check in project.json("doctor")["checks"]}
    assert (checks["pilot hooks"], checks["pilot MCP"]) == ("ok", "ok")
    assert [(row["key"], row["input_tokens"]) for row in project.json("usage", "--by", "agent")["rows"]] == [
        ("pilot", 70)
    ]
    project.run("init", "--undo")
    assert (project.root / ".pilot/settings.json").read_text() == '{"theme": "dark"}'
