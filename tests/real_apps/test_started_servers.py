"""A real daemon starts, restarts and ends a real server."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx2
import psutil
import pytest

from tests.real_apps.changes import one
from tests.real_apps.rig import Rig, set_up
from tests.support.library import free_port, is_listening
from tests.support.project import PROGRAMS, commit, eventually, git
from vagus.plugins.check.app_servers import starting
from vagus.plugins.check.shared.last_runs import read_last_runs

FLASK = f"{shlex.quote(sys.executable)} -m flask run"
APP = """from flask import Flask, render_template
app = Flask(__name__)
app.get("/")(lambda: render_template("home.html"))
@app.get("/cart")
def cart():
    return "one"
"""
#: It counts its starts, and listens on the port that it is given.
PLAIN = """import http.server, pathlib, sys
with open("../starts", "a") as starts:
    starts.write("x")
if pathlib.Path("../broken").exists():
    sys.exit("The database is down.")
http.server.test(http.server.SimpleHTTPRequestHandler, port=int(sys.argv[1]), bind="127.0.0.1")
"""


def serve(project, files, command, **settings):
    """With no check of its own, so that only the test asks for servers."""
    lines = [f"{name} = {json.dumps(value)}" for name, value in {"dev_command": command, **settings}.items()]
    commit(project.root, files | {"vagus.toml": "\n".join(["[app_check]", "enabled = false", *lines])})
    project.serve().http.timeout = 150


def find(project, changed_at=0):
    return project.ask("servers.find", start=True, changed_at=changed_at)


def edit(project, path, text):
    """Gives the files that are not served."""
    project.write({path: text})
    now = time.time()
    find(project, now)
    return await_served(project, path, now)


def await_served(project, path, now):
    authors = {"agent": None, "conversation": None, "conversations": []}
    change = {"path": path, "kind": "changed", "time": now, "first_time": now, "revision": 1, **authors}
    return project.ask("servers.await_served", changes=[change])


def get(url):
    return httpx2.get(url, trust_env=False, timeout=60).text


def starts_of(project):
    return len((project.root.parent / "starts").read_text())


def port_of(found):
    return int(found["servers"][0]["origin"].rpartition(":")[2])


def test_a_trusted_server_is_started_follows_each_edit_and_ends_with_a_killed_daemon(project, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    serve(project, {"app.py": APP, "templates/home.html": "<h1>one</h1>"}, FLASK)
    assert "`vagus trust`" in find(project)["obstacle"]["text"]
    stop = {"agent": "claude", "conversation": "c", "moment": "stop"}
    told = [json.dumps(project.ask("briefing.notes", **stop)).count("`vagus trust`") for _ in range(2)]
    assert told == [1, 0]

    project.run("trust", "--yes")
    assert not project.ask("servers.find")["servers"] and not project.ask("servers.list")["servers"]
    found = find(project)
    origin = found["servers"][0]["origin"]
    assert get(origin) == "<h1>one</h1>" and not found["is_watched"]
    assert git(project.root, "status", "--short") == ""

    assert edit(project, "templates/home.html", "<h1>two</h1>") == []
    assert get(origin) == "<h1>two</h1>"

    project.ask("changes.mark")
    assert edit(project, "app.py", f"import missing_module\n{APP}") == ["app.py"]
    assert "missing_module" in find(project)["obstacle"]["text"]
    assert eventually(lambda: [one for one in project.incidents() if one["suspects"]])

    assert edit(project, "app.py", APP.replace('"one"', '{}["price"]')) == []
    since = time.time()
    get(f"{origin}/cart")
    faults = eventually(lambda: [one for one in project.ask("servers.faults", since=since) if one["route"]])
    assert [(one["route"], one["message"]) for one in faults] == [("GET /cart", "KeyError: 'price'")]

    project.kill()
    eventually(lambda: not is_listening(port_of(found)))


def test_whoever_asks_during_a_restart_waits_for_it(project):
    """Each probe asks for itself. One that was told that the edit is not served would leave it untried."""
    serve(project, {"app.py": APP, "templates/home.html": "<h1>one</h1>"}, FLASK)
    project.run("trust", "--yes")
    find(project)
    loading = project.root.parent / "loading"
    project.write({"app.py": f"import time\nopen({str(loading)!r}, 'w').close()\ntime.sleep(2)\n{APP}"})
    now = time.time()
    with ThreadPoolExecutor() as pool:
        first = pool.submit(await_served, project, "app.py", now)
        eventually(loading.exists)
        assert await_served(project, "app.py", now) == first.result() == []


def test_a_failed_command_waits_for_a_change_and_a_running_one_gives_way(project):
    command, starts = [sys.executable, "serve.py"], project.root.parent / "starts"
    serve(project, {"serve.py": PLAIN, "../broken": ""}, f"{shlex.join(command)} {{port}}")
    project.run("trust", "--yes")
    assert "The database is down." in find(project)["obstacle"]["text"]
    assert "The database is down." in find(project)["obstacle"]["text"]
    assert starts.read_text() == "x"
    (project.root.parent / "broken").unlink()
    port = port_of(find(project, time.time()))
    assert edit(project, ".env", "DEBUG=1") == [] and starts.read_text() == "xxx"

    with psutil.Popen([PROGRAMS / "vagus", "run", "--", *command, str(port)], cwd=project.root) as theirs:
        try:
            eventually(lambda: [one for one in project.ask("servers.list")["servers"] if one["pid"] == theirs.pid], 60)
            assert eventually(lambda: find(project)["servers"], 60) and theirs.poll() is None
            assert [one["by_vagus"] for one in project.ask("servers.list")["servers"]] == [False]
            assert eventually(lambda: read_last_runs(project.root))[0].port == port
        finally:
            theirs.terminate()

    # A server that has no port yet is known by its command.
    port = port_of(eventually(lambda: (found := find(project))["servers"] and found, 60))
    project.write({"vite": "import time; time.sleep(600)"})
    with subprocess.Popen([sys.executable, "vite"], cwd=project.root) as theirs:
        try:
            eventually(lambda: not is_listening(port))
        finally:
            theirs.kill()

    port = port_of(find(project))
    project.run("trust", "--revoke")
    eventually(lambda: not is_listening(port))
    assert "`vagus trust`" in find(project)["obstacle"]["text"]


def test_code_that_names_the_servers_usual_port_is_not_blamed_for_the_spare_one(project):
    port = free_port()
    project.write({"app.py": APP, "templates/home.html": "<h1>Shop</h1>"})
    set_up(project, dev_command=f"{FLASK} --port {port}")
    project.run("trust", "--yes")
    rig = Rig(project, None)
    assert rig.check()["verdict"] == "ok"

    address = f"http://localhost:{{{{ {port} }}}}"  # the template puts it together
    calls = f'<img src="{address}/logo.svg"><script>fetch("{address}/cart")</script>'
    rig.apply(one("a page's call", "templates/home.html", "</h1>", f"</h1>{calls}"))
    assert (rig.stop(), project.incidents(), is_listening(port)) == ("", [], False)
    assert f"it did not contact localhost:{port}" in json.dumps(project.ask("check.verdict"))

    rig.apply(one("no call", "templates/home.html", calls, ""))
    call = f'(urlopen("http://localhost:{port}/cart") and "home.html")'
    rig.apply(one("an import", "app.py", "from flask", "from urllib.request import urlopen\nfrom flask"))
    rig.apply(one("a handler's call", "app.py", '("home.html")', call))
    assert (rig.stop(), project.incidents(), is_listening(port)) == ("", [], True)
    assert "Unchecked" not in rig.notice


def test_after_an_install_no_request_is_permitted_before_the_server_has_started_anew(project):
    serve(project, {"serve.py": PLAIN}, f"{shlex.quote(sys.executable)} serve.py {{port}}")
    project.run("trust", "--yes")
    [server] = find(project)["servers"]
    call = {"agent": "claude", "conversation": "c", "call_id": "1", "time": time.time()}
    project.publish("changes.call_ended", command="npm install dayjs", **call)
    eventually(lambda: project.ask("servers.permit", server=server)["own"] and starts_of(project) == 2)
    assert find(project)["servers"] == [server] and starts_of(project) == 2


def test_a_server_that_no_check_needs_is_ended(project):
    serve(project, {"serve.py": PLAIN}, f"{shlex.quote(sys.executable)} serve.py {{port}}", server_idle_seconds=0.5)
    project.run("trust", "--yes")
    port = port_of(find(project))
    eventually(lambda: not is_listening(port))


@pytest.mark.parametrize("arguments", ["PORT, done", "PORT, '0.0.0.0', done", "{ port: PORT }, done"])
def test_a_node_server_that_vagus_starts_listens_only_on_loopback(arguments):
    node = shutil.which("node") or pytest.skip("needs node")
    script = "const server = require('net').createServer(), done = () => { console.log(server.address().address);"
    script += f" server.close(); }}; server.listen({arguments.replace('PORT', str(free_port()))});"
    preload = Path(starting.__file__).with_name("loopback.cjs")
    printed = subprocess.run([node, "-r", preload, "-e", script], capture_output=True, text=True, env=os.environ)
    assert printed.stdout == "127.0.0.1\n"
