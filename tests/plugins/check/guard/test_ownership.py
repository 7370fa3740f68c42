"""Real processes that listen in a tree's folder, and which of them are its servers."""

import os
import subprocess
import sys
from contextlib import ExitStack

import pytest

from tests.support.library import free_port, library_api
from tests.support.project import commit, eventually
from tests.support.servers import AS_A_JVM, FORWARDER, GATEWAY, ON_IPV6_ALONE, WITH_A_BUSY_CHILD
from vagus.plugins.check.shared.guard import client
from vagus.plugins.check.shared.guard.ownership import FORWARDED, UNPROVEN, Ownership
from vagus.plugins.check.shared.guard.rules import Guard, Request
from vagus.plugins.toolkit.web.listeners import listener_on


@pytest.fixture
def start(project):
    """Starts Python in the project's folder, with a port in place of PORT, and gives the port."""
    commit(project.root, {"index.html": "<h1>A page that is this tree's own</h1>", "vagus.toml": ""})
    with ExitStack() as processes:

        def run(*arguments, port=None):
            port = port or free_port()
            command = [sys.executable, *(str(port if word == "PORT" else word) for word in arguments)]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            processes.callback(processes.enter_context(subprocess.Popen(command, cwd=project.root, **quiet)).kill)
            eventually(lambda: listener_on(port))
            return port

        yield run


def survey(project, runners=()):
    ownership = Ownership(project.root, Guard())
    own = ownership.survey(runners)
    return {one.port: ownership.endpoints_of(one, own) for one in own}, ownership.left_alone


@pytest.mark.parametrize("is_under_a_run", [False, True])
def test_a_forwarder_is_no_server_even_as_the_trees_own_script(project, start, is_under_a_run):
    project.write({"scripts/db.py": FORWARDER})
    with library_api() as far:
        port = start("scripts/db.py", "PORT", far.server_port)
        own, left_alone = survey(project, [os.getpid()] * is_under_a_run)
        assert (port in own, left_alone[port], far.requests) == (False, FORWARDED, [])


def test_the_connections_of_a_servers_other_programs_make_it_no_forwarder(project, start):
    project.write({"server.py": WITH_A_BUSY_CHILD})
    with library_api() as database:
        port = start("server.py", "PORT", database.server_port)
        assert port in survey(project)[0]


def test_a_tunnel_that_dials_nowhere_is_known_by_its_program(project, start, tmp_path):
    (tmp_path / "ssh").write_text(ON_IPV6_ALONE)
    port = start(tmp_path / "ssh", "PORT")
    assert survey(project) == ({}, {port: FORWARDED})


@pytest.mark.parametrize("is_under_a_run", [False, True])
def test_a_script_that_only_passes_requests_on_is_sent_none(project, start, is_under_a_run):
    project.write({"scripts/staging.py": GATEWAY})
    with library_api() as far:
        port = start("scripts/staging.py", "PORT", far.url)
        own, left_alone = survey(project, [os.getpid()] * is_under_a_run)
        assert (port in own, left_alone[port], far.requests) == (False, FORWARDED, [])


def test_a_program_that_is_given_another_servers_url_is_not_asked_for_files(project, start, tmp_path):
    port = start("-c", ON_IPV6_ALONE, "PORT", "http://staging.invalid")
    assert survey(project) == ({}, {port: UNPROVEN})


def test_a_frameworks_server_is_not_the_trees_if_it_is_given_another_folders_app(project, start, tmp_path):
    for folder in (project.root, tmp_path):
        (folder / "app.py").write_text("import flask\napp = flask.Flask(__name__)\n")
    ours = start("-m", "flask", "run", "--port", "PORT")
    theirs = start("-m", "flask", "--app", tmp_path / "app.py", "run", "--port", "PORT")
    own, left_alone = survey(project)
    assert (list(own), left_alone) == ([ours], {theirs: UNPROVEN})


def test_a_file_server_is_the_trees_only_if_it_serves_its_files(project, start, tmp_path):
    commit(tmp_path / "other", {"index.html": "<h1>A page that is another tree's</h1>"})
    ours = start("-m", "http.server", "-b", "127.0.0.1", "PORT")
    theirs = start("-m", "http.server", "-b", "127.0.0.1", "-d", tmp_path / "other", "PORT")
    assert survey(project) == ({ours: [f"localhost:{ours}", f"127.0.0.1:{ours}"]}, {theirs: UNPROVEN})


@pytest.mark.parametrize(
    ("program", "address"), [(ON_IPV6_ALONE, "[::1]"), (AS_A_JVM, "127.0.0.1")], ids=["::1", "JVM"]
)
def test_a_server_on_an_ipv6_socket_is_found_and_answers_to_localhost(project, start, program, address):
    project.write({"server.py": program})
    port = start("server.py", "PORT")
    assert survey(project)[0] == {port: [f"localhost:{port}", f"{address}:{port}"]}
    guard = Guard(own=frozenset([f"localhost:{port}"]))
    assert client.get(guard, Request(f"http://localhost:{port}/"), 10).status == 200


def test_localhost_is_no_name_of_a_server_whose_port_another_program_has_too(project, start):
    project.write({"server.py": ON_IPV6_ALONE})
    with library_api() as rival:
        port = rival.server_port
        start("server.py", "PORT", port=port)
        assert eventually(lambda: survey(project)[0]) == {port: [f"[::1]:{port}"]}
