"""The daemon, with every plugin on, while its surroundings fail."""

import os
import random
import shutil
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, contextmanager

import httpx
import pytest

from tests.support.lessons import comment
from tests.support.logs import jsonl, tool_call
from tests.support.project import commit, eventually, write_files
from tests.support.records import behavior, error
from tests.support.shop_code import FILES
from vagus.kernel.loading.discovery import built_in_names

pytestmark = pytest.mark.slow

#: The long form has 100, which is too slow for every run.
KILL_ROUNDS = int(os.environ.get("KILL_ROUNDS", "5"))

#: Makes one built-in plugin raise or hang in every handler, answer and route. The daemon imports it at its start.
SABOTAGE = """
import pathlib, trio
from vagus.kernel.actors.instance import ActorInstance
from vagus.kernel.actors import supervisor

def fault(plugin):
    victim, _, kind = (pathlib.Path(__file__).parent / "victim").read_text().partition(" ")
    return kind if victim == plugin else None

async def strike(kind):
    if kind == "hang":
        await trio.sleep(2)
    raise RuntimeError("sabotage")

def sabotaged(plugin, honest):
    return lambda *given: strike(kind) if (kind := fault(plugin(*given))) else honest(*given)

find = ActorInstance.find_handler
ActorInstance.find_handler = lambda self, kind: sabotaged(lambda event: self.supervisor.plugin, find(self, kind))
supervisor.Supervisor.call = sabotaged(lambda self, *given: self.plugin, supervisor.Supervisor.call)
"""


def post_error(daemon):
    reply = daemon.http.post("/errors", json={"errors": [error()]})
    assert reply.status_code == 200, reply.text
    return reply.json()


@contextmanager
def small_disk(folder, size="3m"):
    folder.mkdir(parents=True, exist_ok=True)
    mounting = shutil.which("mount") and subprocess.run(
        ["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", folder], capture_output=True
    )
    if not mounting or mounting.returncode:
        pytest.skip("needs the right to mount a tmpfs")
    try:
        yield folder
    finally:
        subprocess.run(["umount", "-l", folder], check=True)


@pytest.mark.timeout(60 + 20 * KILL_ROUNDS)
def test_kills_at_random_moments_lose_nothing_acknowledged_and_count_nothing_twice(project, home):
    chance, log = random.Random(1), home / ".claude/projects/p/a.jsonl"
    commit(project.root, FILES)
    write_files(home, {log: b""})
    unsure, errors, lessons, calls = [], 0, 0, 0

    def work():
        nonlocal errors, lessons, calls
        while True:
            if not unsure:
                errors, lessons, calls = errors + 3, lessons + (errors % 30 == 0), calls + 1
                with log.open("ab") as file:
                    file.write(jsonl(*tool_call(f"t{calls}")))
                project.write({"src/busy.ts": f"export const n{calls} = 1"})
                unsure.append(("/errors", {"errors": [error(), error(), error()]}))
                unsure.append(("/behaviors", {"behaviors": [behavior()]}))
                unsure.append(("/api/lessons.collect", {"text": comment(decision=f"Shard table {lessons} by tenant")}))
            # What was not acknowledged is sent again, as a page would.
            project.http.post(unsure[0][0], json=unsure[0][1], headers=project.bearer).raise_for_status()
            del unsure[0]

    for _ in range(KILL_ROUNDS):
        project.serve()
        threading.Timer(chance.uniform(0.05, 1.6), os.kill, (project.pid, 9)).start()
        with pytest.raises(httpx.TransportError):
            work()
        project.kill()
    project.serve()
    for path, body in unsure:
        project.http.post(path, json=body, headers=project.bearer).raise_for_status()
    assert [one["count"] for one in project.incidents()] == [errors]
    assert project.json("usage")["totals"]["tool_calls"] == calls
    assert len(project.json("lessons", "list")["candidates"]) == lessons
    assert project.json("search", f"n{calls}")["candidates"][0]["file"] == "src/busy.ts"
    project.run("stop")
    assert all(project.read_json(path) for path in project.root.glob(".agent-aware/*/*.json"))
    for file in (home / "vagus").rglob("*.sqlite"):
        with closing(sqlite3.connect(file)) as db:
            assert db.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert not list((home / "vagus").rglob("*.corrupt*"))


def test_a_full_disk_and_a_read_only_root_fail_no_post(project, home):
    with small_disk(home / "vagus") as data, small_disk(project.root) as root:
        try:
            subprocess.run(["mount", "-o", "remount,ro", root], check=True)
            post_error(project.serve())
            with pytest.raises(OSError, match="space"):
                (data / "filler").write_bytes(bytes(5_000_000))
            replies = [post_error(project) for _ in range(20)]
            assert replies[-1]["durable"] is False and project.json("status")["durable"] is False
            assert [one["count"] for one in project.incidents()] == [21]
            (data / "filler").unlink()
            project.run("stop")
            assert len(project.serve().http.get("/errors").json()) == 21
        finally:
            project.kill()


def test_the_data_folder_is_removed_while_it_runs(daemon, home):
    post_error(daemon)
    shutil.rmtree(home / "vagus", ignore_errors=True)
    post_error(daemon)
    eventually(daemon.address)
    assert daemon.json("status")["pid"] == daemon.pid
    daemon.run("stop")
    assert [one["count"] for one in daemon.serve().incidents()] == [2]


def test_every_database_is_corrupt(daemon, home):
    post_error(daemon)
    daemon.run("stop")
    files = list((home / "vagus").rglob("*.sqlite"))
    for file in files:
        file.write_bytes(random.Random(1).randbytes(8192))
    assert post_error(daemon.serve()) == {"ok": True, "count": 1}
    assert {plugin["state"] for plugin in daemon.json("status")["plugins"]} == {"running"}
    assert len(list((home / "vagus").rglob("*.corrupt-*"))) == len(files)


def test_git_is_missing(project):
    commit(project.root, FILES)
    project.serve(env={"PATH": ""})
    assert "git is not installed" in project.ask("code.hotspots")["warnings"][0]
    assert project.ask("code.locate", error="invoice")["candidates"][0]["file_path"] == "app/mail.py"
    assert project.ask("lessons.collect", text=comment())["staged"] == 1


def test_the_clock_jumps(project, tmp_path):
    jumping = (
        "import time, pathlib\nreal = time.time\ntime.time = lambda: real() + "
        f"int(pathlib.Path({str(tmp_path / 'skew')!r}).read_text() or 0)\n"
    )
    write_files(tmp_path, {"site/sitecustomize.py": jumping, "skew": "0"})
    project.serve(env={"PYTHONPATH": str(tmp_path / "site")})
    for count, skew in enumerate((0, 400 * 86400, -400 * 86400), 1):
        write_files(tmp_path, {"skew": str(skew)})
        post_error(project)
        assert [one["count"] for one in project.incidents()] == [count]
    project.run("stop")
    assert project.read_json(".agent-aware/alert/error.json")["alerts"][-1]["details"]["totalErrors"] == 3


def test_each_plugin_in_turn_crashes_or_hangs_and_the_others_keep_working(project, tmp_path):
    commit(project.root, FILES)
    write_files(tmp_path, {"site/sitecustomize.py": SABOTAGE, "site/victim": ""})
    project.serve(env={"PYTHONPATH": str(tmp_path / "site")})
    hook = {
        "hook_event_name": "PostToolUse",
        "session_id": "s",
        "tool_name": "Edit",
        "tool_input": {"file_path": "src/cart.ts"},
    }
    requests = {
        "browser_ingest": lambda: project.http.post("/errors", json={"errors": [error()]}),
        "agent_hooks": lambda: project.http.post("/hooks/claude", json=hook, headers=project.bearer),
        "incident_tracker": lambda: project.http.post("/api/incidents.list", headers=project.bearer),
        "experience_collector": lambda: project.http.post("/api/lessons.list", headers=project.bearer),
        "analytics_collector": lambda: project.http.post("/api/usage.settings", headers=project.bearer),
        "boundary_detector": lambda: project.http.post(
            "/api/code.boundary", json={"file": "a"}, headers=project.bearer
        ),
    }
    for victim in set(built_in_names()) - {"http_server"}:
        for kind in ("crash", "hang"):
            write_files(tmp_path, {"site/victim": f"{victim} {kind}"})
            assert {
                name: request().status_code for name, request in requests.items() if name != victim
            } == dict.fromkeys(requests.keys() - {victim}, 200), victim
    write_files(tmp_path, {"site/victim": ""})
    time.sleep(0.1)
    assert {request().status_code for request in requests.values()} == {200}
    assert "sabotage" in str(project.ask("kernel.dead_letters"))
