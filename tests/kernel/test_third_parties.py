import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.plugins import install, pip_install
from tests.support.project import eventually

HANDLER = "class Main(Actor):\n    @on(AlertRaised)\n    def take(self, alert):\n        {}\n"
SUBSCRIBES = 'subscribes = ["alerts.raised"]'
BROKEN = {
    "no_import": ("import nowhere_to_be_found", "", 1, "Install what it needs"),
    "too_new": ("class Main(Actor): pass", "", 9, "Upgrade vagus"),
    "misspelt": ("class Main(Actor): pass", "subscribe = []", 1, "Did you mean subscribes"),
    "undeclared": (HANDLER.format("pass"), "", 1, 'Add "alerts.raised" to `subscribes`'),
    "rival": ("class Main(Actor): pass", 'answers = ["code.hotspots"]', 1, "so does hotspot_analyzer"),
    "exits": ("raise SystemExit(3)", "", 1, "switch it off"),
}


@pytest.fixture
def site(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    return tmp_path / "site"


def run_its_tests(package):
    done = subprocess.run(
        [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider"], cwd=package, capture_output=True
    )
    assert done.returncode == 0, done.stdout.decode()


def test_each_broken_plugin_is_named_with_its_fix_and_harms_nothing_else(project, site):
    for name, (code, manifest, api, _) in BROKEN.items():
        install(site, name, code, manifest, api)
    install(site, "raises", HANDLER.format("1 / 0"), SUBSCRIBES)
    install(site, "chatty", HANDLER.format("self.publish(alert)"), SUBSCRIBES)
    assert "hotspots" in project.run("--help").stdout
    for _ in ("without the daemon", "with it"):
        plugins = {plugin["name"]: plugin for plugin in project.json("plugins", "list")["plugins"]}
        assert {name for name, plugin in plugins.items() if plugin["state"] == "failed"} == BROKEN.keys()
        for name, (*_, remedy) in BROKEN.items():
            assert name in plugins[name]["problem"] and remedy in plugins[name]["problem"]
        assert project.json("hotspots")["hotspots"] == []
        if not project.address():
            project.serve()
    project.publish("alerts.raised", severity="warning", summary="x")
    eventually(lambda: len(project.ask("kernel.dead_letters")["dead_letters"]) == 2)
    letters = {one["plugin"]: one for one in project.json("plugins", "dead-letters")["dead_letters"]}
    assert "1 / 0" in letters["raises"]["traceback"]
    assert 'Add "alerts.raised" to `publishes`' in letters["chatty"]["error"]


def test_a_new_plugin_passes_its_test_and_shows_up_everywhere(project, site):
    project.run("plugins", "new", "my-counter")
    run_its_tests(project.root / "my-counter")
    pip_install(project.root / "my-counter", site)
    assert "my_counter.count" in project.run("--help").stdout
    assert project.json("my_counter.count") == {"alerts": 0}

    project.serve().run("publish", "alerts.raised", '{"severity": "warning", "summary": "x"}')
    assert project.run("my_counter.count").stdout == "alerts: 1\n"
    assert project.ask("my_counter.count") == {"alerts": 1}
    assert project.ask("tools.call", name="my_counter_count") == '{"alerts":1}'
    assert "/api/my_counter.count" in project.http.get("/api/openapi.json", headers=project.bearer).json()["paths"]
    assert '-->|"alerts.raised"| p_my_counter' in project.run("plugins", "graph").stdout
    assert "exists already" in project.run("plugins", "new", "my-counter", status=1).stderr


def test_the_example_plugin_works_as_its_own_package(project, site, tmp_path):
    package = shutil.copytree(Path(__file__).parents[2] / "examples/slow_tools", tmp_path / "slow_tools")
    run_its_tests(package)
    pip_install(package, site)
    project.serve()
    for tool, ms in (("Bash", 30_000), ("Task", 90_000)):
        project.publish(
            "agent.tool_finished", agent="claude", conversation="c", call_id="", tool=tool, time=1, duration_ms=ms
        )
    assert project.json("slow_tools.list", "--top", "1") == [{"tool": "Task", "calls": 1, "seconds": 90}]
    assert "$.top" in project.run("slow_tools.list", "--top", "many", status=1).stderr
