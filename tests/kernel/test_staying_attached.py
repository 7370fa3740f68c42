"""The daemon, when its folder, its port or its version changes under it, or a command cannot reach it."""

import errno
import socket

import httpx
import pytest
import trio

from tests.support.daemons import free_port, run_only
from tests.support.project import Project, eventually
from tests.support.records import error
from vagus import Client, VagusError
from vagus.bus.topics.briefing import GatherNotes
from vagus.bus.topics.incidents import DismissIncident, ListIncidents
from vagus.kernel.cli import client as client_module
from vagus.kernel.daemon import process
from vagus.kernel.daemon.address import Address
from vagus.kernel.daemon.lock import Lock
from vagus.kernel.daemon.page_port import PagePort
from vagus.kernel.hosting.plan import plan_command
from vagus.ports import choose_port, claim_port, is_port_free


@pytest.fixture
def port(project, monkeypatch):
    monkeypatch.delenv("VAGUS_PORT")
    chosen = free_port()
    project.write({"vagus.toml": f"port = {chosen}\n"})
    return chosen


def test_a_taken_port_is_told_and_taken_back_and_a_renamed_project_gets_it_too(project, port, monkeypatch, request):
    run_only(monkeypatch, "browser_ingest")
    client = Client(str(project.root))

    def post():
        return httpx.post(f"http://127.0.0.1:{port}/errors", json={"errors": [error()]}, trust_env=False, timeout=60)

    def notes(moment):
        return [note for reply in client.ask(GatherNotes("claude", "c", moment)) for note in reply]

    with socket.create_server(("127.0.0.1", port)):
        assert client.need_daemon().port != port
        [warning] = project.connect().ask("kernel.status")["warnings"]
        assert f"Port {port} is in use" in warning
        assert [(str(port) in note.text, note.for_person) for note in (*notes("prompt"), *notes("stop"))] == [
            (True, False),
            (True, True),
        ]
    eventually(lambda: project.address().port == port)
    status = project.ask("kernel.status")  # on the spare port, which still serves
    assert (status["port"], status["warnings"], notes("prompt"), post().status_code) == (port, [], [], 200)

    renamed = Project(project.root.rename(project.root.with_name("renamed")))
    request.addfinalizer(renamed.kill)
    assert post().status_code == 503
    assert renamed.serve().port == port
    assert project.address() is None and not project.root.exists()


@pytest.mark.parametrize(("comes_back", "leaves"), [(True, False), (False, True)])
async def test_a_daemon_leaves_unless_its_root_comes_back(tmp_path, autojump_clock, monkeypatch, comes_back, leaves):
    monkeypatch.setattr(process, "_exit_at_the_latest", lambda: None)
    monkeypatch.setattr(process.Daemon, "_catch_signals", lambda self: None)
    monkeypatch.setattr(process.gc, "freeze", lambda: None)
    root = tmp_path / "root"
    root.mkdir()
    daemon = process.Daemon(tmp_path / "state", Lock(str(tmp_path / "state")), Address(0, 1, "1", "t"), None)
    with trio.move_on_after(100) as waited:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(daemon.run, plan_command(root, None), lambda address: None)
            await trio.sleep(21)
            assert (tmp_path / "state/address").read_text().split() == ["0", "1", "1", "t"]
            root.rmdir()
            await trio.sleep(5)
            if comes_back:
                root.mkdir()
    assert waited.cancelled_caught != leaves
    assert (tmp_path / "state/address").exists() != leaves


def test_a_port_that_init_gave_to_another_project_is_not_taken_back(project, port, tmp_path):
    page_port = PagePort(tmp_path, port)
    claim_port(project.root, port)
    assert page_port.take_back() == []
    claim_port(project.root, None)
    sockets = page_port.take_back()
    assert not is_port_free(port) and page_port.take_back() == []
    for one in sockets:
        one.close()
    assert is_port_free(port)


def test_projects_get_different_ports_until_one_is_no_longer_set_up(project, port, tmp_path, monkeypatch):
    monkeypatch.setattr("vagus.kernel.daemon.port.is_port_free", lambda port: port != 4100)
    assert (choose_port(project.root), choose_port(project.root, own_port=4100)) == (4101, 4100)
    claim_port(project.root, 4101)
    assert (choose_port(project.root), choose_port(tmp_path)) == (4101, 4102)
    (project.root / "vagus.toml").unlink()
    assert choose_port(tmp_path) == 4101


def test_after_an_upgrade_a_hook_brings_the_daemon_back_on_the_port_that_was_asked_for(project, port, monkeypatch):
    run_only(monkeypatch)
    asked = free_port()
    address = project.serve("--port", asked).state / "address"
    address.write_text(address.read_text().replace(project.address().version, "0.0.1"))
    project.run("claude", program="vagus-hook", stdin='{"hook_event_name": "SessionStart", "session_id": "s"}')
    assert eventually(lambda: (new := project.address()) and new.pid != project.pid and new, 60).port == asked


def test_in_a_sandbox_a_command_reads_the_daemons_data_and_refuses_to_change_it(project, monkeypatch):
    run_only(monkeypatch, "browser_ingest", "incident_tracker")
    project.serve().http.post("/errors", json={"errors": [error("order failed")]})
    [incident] = eventually(project.incidents)

    def refuse(*arguments):
        raise PermissionError(errno.EPERM, "Operation not permitted")

    def listed():
        return [one.id for one in client.ask(ListIncidents()).incidents]

    client = Client(str(project.root))
    with monkeypatch.context() as sandbox:
        sandbox.setattr(socket, "create_connection", refuse)
        for call in ("setsockopt", "send"):
            sandbox.setattr(socket.socket, call, refuse)
        sandbox.setattr(client_module, "UNREACHABLE_SECONDS", 0)
        assert eventually(listed) == [incident["id"]]
        for change in (lambda: client.ask(DismissIncident(incident["id"])), client.stop_daemon):
            with pytest.raises(VagusError, match="sandbox"):
                change()
    assert project.incidents() == [incident]
