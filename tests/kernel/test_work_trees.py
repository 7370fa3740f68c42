"""Each git work tree is a project of its own, and all share one script tag."""

import json
import shutil
import socket
import subprocess
import sys

import httpx
import pytest

from tests.support.daemons import dev_server, free_port, run_only
from tests.support.project import Project, commit, eventually, git, write_files
from tests.support.records import error
from vagus import Actor, Client, open_kernel
from vagus.files import root_in_work_tree_of, settings_file, work_tree_roots
from vagus.kernel.daemon.places import find_root

NESTED = ".claude/worktrees/task"


@pytest.fixture
def trees(tmp_path):
    main = tmp_path / "main"
    commit(main, {"web/src/a.js": ""})
    for place in (tmp_path / "side tree", main / NESTED):
        git(main, "worktree", "add", "-q", "--detach", str(place))
    return main, tmp_path / "side tree", main / NESTED


@pytest.mark.parametrize("below", ["", "web"])
def test_each_tree_is_its_own_root_with_the_main_trees_untracked_settings(trees, below):
    write_files(trees[0] / below, {"vagus.toml": 'name = "shop"'})
    for tree in trees:
        root = str(tree / below)
        assert find_root(start=str(tree / "web/src")) == (root, True)
        assert Client(root).settings().name == "shop"
        assert set(work_tree_roots(root)) == {str(one / below) for one in trees}
        for other in trees:
            assert root_in_work_tree_of(root, str(other / "web/src")) == str(other / below)
        assert root_in_work_tree_of(root, f"{trees[0]}-other") is None


def test_a_trees_own_settings_come_first_and_without_any_it_is_unmarked(trees):
    main, side, _ = trees
    assert (find_root(start=str(side)), settings_file(side)) == ((str(side), False), None)
    write_files(main, {"vagus.toml": 'name = "main"'})
    write_files(side, {"vagus.toml": 'name = "side"'})
    assert Client(str(side)).settings().name == "side"


def test_a_copy_of_a_repository_has_none_of_the_originals_trees(trees, tmp_path):
    copy = shutil.copytree(trees[0], tmp_path / "copy")
    assert work_tree_roots(str(copy)) == [str(copy)]


def test_the_trees_of_a_bare_repository_know_each_other(trees, tmp_path):
    git(tmp_path, "clone", "-q", "--bare", "main", "bare.git")
    for name in "ab":
        git(tmp_path / "bare.git", "worktree", "add", "-q", "--detach", f"../{name}")
    assert work_tree_roots(str(tmp_path / "a")) == [str(tmp_path / "a"), str(tmp_path / "b")]


async def test_what_trees_share_is_in_the_main_one(trees):
    seen = []

    class Asker(Actor):
        async def start(self):
            seen.append((self.project.main_root, self.project.name))

    for tree in trees:
        async with open_kernel(tree / "web", plugins=[Asker]):
            pass
    assert seen == [(trees[0] / "web", "web")] * 3


def test_posts_reach_the_tree_that_served_the_page_whichever_daemon_has_the_port(trees, monkeypatch, request):
    run_only(monkeypatch, "browser_ingest")
    monkeypatch.delenv("VAGUS_PORT")
    port = free_port()
    write_files(trees[0], {"vagus.toml": f'name = "shop"\nport = {port}\n'})
    main, side, nested = projects = list(map(Project, trees))
    for project in projects:
        request.addfinalizer(project.kill)
    url = f"http://127.0.0.1:{port}/errors?project=shop"

    def post(message, origin):
        reply = httpx.post(
            url, json={"errors": [error(message)]}, headers={"Origin": origin}, trust_env=False, timeout=90
        )
        assert (reply.json(), reply.headers["access-control-allow-origin"]) == ({"ok": True, "count": 1}, origin)

    def messages(project):
        return {one["error"]["message"] for one in project.connect().http.get("/errors").json()}

    assert side.serve().port == port
    assert main.serve().port != port
    assert main.ask("kernel.status")["warnings"] == []
    with dev_server(main.root / "web") as main_page, dev_server(side.root) as side_page:
        post("main", main_page)
        post("side", side_page)
    post("side, its server gone", side_page)
    post("unknown server", "http://localhost:1")
    with dev_server(nested.root, side_page.rpartition(":")[2]) as nested_page:
        post("nested, on the same port and with no daemon yet", nested_page)
    report = json.dumps({"errors": [error("a server's own report")]}).encode()
    sender = f"import urllib.request as u; u.build_opener(u.ProxyHandler({{}})).open({url!r}, {report!r})"
    subprocess.run([sys.executable, "-Sc", sender], cwd=nested.root, check=True)
    assert messages(main) == {"main", "unknown server"}
    assert messages(side) == {"side", "side, its server gone"}
    assert messages(nested) == {"nested, on the same port and with no daemon yet", "a server's own report"}

    shutil.rmtree(main.root / "web")
    late = httpx.post(url, json={"errors": [error()]}, headers={"Origin": main_page}, trust_env=False, timeout=90)
    assert "has been removed" in late.json()["error"]

    side.kill()
    eventually(lambda: port in (main.address().port, nested.address().port))
    with dev_server(main.root) as main_page:
        post("after the holder left", main_page)
    assert "after the holder left" in messages(main)


def test_a_report_reaches_its_tree_though_another_process_has_the_same_local_port(trees, monkeypatch, request):
    run_only(monkeypatch, "browser_ingest")
    write_files(trees[0], {"vagus.toml": ""})
    main, side = projects = list(map(Project, trees[:2]))
    for project in projects:
        request.addfinalizer(project.kill)
    port = main.serve().port
    side.serve()
    sender = """
import http.client, socket, sys
daemon = ("127.0.0.1", int(sys.argv[2]))
connection = http.client.HTTPConnection(*daemon)
connection.sock = socket.socket()
connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
connection.sock.bind(("127.0.0.1", int(sys.argv[1])))
connection.sock.connect(daemon)
connection.request("POST", "/errors", sys.argv[3])
assert connection.getresponse().status == 200
"""
    report = json.dumps({"errors": [error("from the side tree")]})
    with socket.create_server(("127.0.0.1", 0)) as elsewhere, socket.socket() as unrelated:
        unrelated.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        unrelated.bind(("127.0.0.1", 0))
        unrelated.connect(elsewhere.getsockname())
        shared = unrelated.getsockname()[1]
        subprocess.run([sys.executable, "-Sc", sender, str(shared), str(port), report], cwd=side.root, check=True)
    assert [one["error"]["message"] for one in side.connect().http.get("/errors").json()] == ["from the side tree"]
