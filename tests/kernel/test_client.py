"""Commands beside a daemon, with a stand-in for its port and a clock that only sleeping moves."""

import json
import logging
import os
import signal
import socket
import stat
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

import vagus
from tests.support.messages import Count
from vagus import AnswerFailed, Client, NoAnswerer, QueryTimeout, Refused, codec
from vagus.bus.topics.kernel import DeadLetter, DeadLetters, GetStatus, PluginStatus, Status
from vagus.kernel.cli import client as client_module
from vagus.kernel.cli import mcp_relay, remote, shortcut
from vagus.kernel.cli.main import cli
from vagus.kernel.daemon import process
from vagus.kernel.daemon.address import Address, find_daemon
from vagus.kernel.daemon.lock import Lock


class StandIn:
    """Holds the project's lock and address as a daemon does, and gives each request the next of `replies`."""

    def __init__(self, project):
        self.state, self.replies, self.requests = project.state, [], []
        self.server = socket.create_server(("127.0.0.1", 0))
        self.port = self.server.getsockname()[1]
        self.state.mkdir(parents=True)
        self.lock = Lock(str(self.state))
        self.lock.acquire()
        self.announce()
        threading.Thread(target=self._serve, daemon=True).start()

    def announce(self, *, pid=4242, version=vagus.__version__, port=None):
        address = Address(self.port if port is None else port, pid, version, "token")
        (self.state / "address").write_text(address.as_text())

    def will_say(self, value, status=200):
        body = value if isinstance(value, bytes) else codec.encode(value)
        self.replies.append(b"HTTP/1.1 %d X\r\nA: b\r\n\r\n%s" % (status, body))

    def _serve(self):
        while (connection := self.server.accept()[0]) and (request := connection.recv(65536)):
            self.requests.append(request.decode())
            connection.sendall(self.replies.pop(0))
            connection.close()
        connection.close()
        self.server.close()

    def close(self):
        (self.state / "address").unlink(missing_ok=True)  # its process id is made up, so nothing may signal it
        self.lock.release()
        with socket.socket() as last:
            last.connect(("127.0.0.1", self.port))


@pytest.fixture
def stand_in(project, clock, monkeypatch):
    monkeypatch.chdir(project.root)
    made = StandIn(project)
    yield made
    made.close()


@pytest.fixture
def clock(monkeypatch):
    """`then` maps a moment to what happens at it."""
    fake = SimpleNamespace(now=1000.0, then={}, signals=[])

    def sleep(seconds):
        assert 0 < seconds < 0.1 and fake.now < 2000
        fake.now += seconds
        for moment in [moment for moment in fake.then if moment <= fake.now]:
            fake.then.pop(moment)()

    for module in (client_module, process):
        monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: fake.now, sleep=sleep))
    monkeypatch.setattr(client_module, "_signal", lambda pid, number: fake.signals.append((pid, number)))
    return fake


def run(*words, **options):
    return CliRunner().invoke(cli, list(words), catch_exceptions=False, **options)


@pytest.mark.parametrize(
    ("kind", "raised"),
    [("Refused", Refused), ("NoAnswerer", NoAnswerer), ("QueryTimeout", QueryTimeout), ("Odd", AnswerFailed)],
)
def test_the_daemons_failure_is_raised_as_its_own_kind(stand_in, kind, raised):
    stand_in.will_say({"error": "why", "kind": kind}, 400)
    with pytest.raises(raised, match="why"):
        Client().ask(Count())
    assert stand_in.requests[0].startswith("POST /api/test.count HTTP/1.0") and "Bearer token" in stand_in.requests[0]


def test_a_daemon_that_breaks_off_hangs_or_has_no_port_is_explained(stand_in):
    stand_in.replies.append(b"")
    with pytest.raises(AnswerFailed, match="stopped before it answered"):
        Client().ask(Count())
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = Address(silent.getsockname()[1], 1, "1", "t")
        with pytest.raises(QueryTimeout, match="vagus stop"), remote.request(address, "GET", "/", timeout=0.01):
            pass
    stand_in.announce(port=0)
    with pytest.raises(NoAnswerer, match="without a plugin that listens"):
        Client().ask(Count())


def test_a_command_waits_its_turn_and_says_so_once(stand_in, clock, capsys):
    (stand_in.state / "address").unlink()
    said = []
    clock.then = {1001.9: lambda: said.append(capsys.readouterr().err), 1002.2: stand_in.announce}
    stand_in.will_say(7)
    assert Client().ask(Count()) == 7
    assert (said, capsys.readouterr().err.count("Waiting for another vagus command")) == ([""], 1)


def test_a_daemon_that_is_out_of_reach_is_tried_for_half_a_second(stand_in, clock, monkeypatch):
    monkeypatch.setattr(socket, "create_connection", lambda *given: os.close(-1))
    with pytest.raises(NoAnswerer, match="cannot reach it"):
        Client().ask(Count())
    assert clock.now == pytest.approx(1000.5, abs=0.05)
    stand_in.announce(version="0.0.1")
    assert Client().daemon().version == "0.0.1" and clock.signals == []


@pytest.mark.parametrize(
    ("status", "what_happens", "seconds", "signals"),
    [
        (200, "leaves", 1, []),
        (500, "leaves", 1, [signal.SIGTERM]),
        (200, "is replaced by a later process", 1, []),
        (200, "is replaced by an earlier process", 1, []),
        (200, "stays", 15, [getattr(signal, "SIGKILL", None)]),
    ],
)
@pytest.mark.posix
def test_stopping_asks_then_signals_then_kills(stand_in, clock, status, what_happens, seconds, signals):
    stand_in.will_say({}, status)
    if what_happens == "leaves":
        clock.then[1001] = stand_in.lock.release
    elif "replaced" in what_happens:
        clock.then[1001] = lambda: stand_in.announce(pid=5000 if "later" in what_happens else 7)
    assert json.loads(run("stop", "--format", "json").stdout) == {"running": False, "stopped": True}
    assert clock.signals == [(4242, number) for number in signals]
    assert clock.now == pytest.approx(1000 + seconds, abs=0.05)


@pytest.mark.parametrize(("command_line", "keeps_its_port"), [(["serve"], True), (["serve", "--automatic"], False)])
def test_an_older_daemon_is_replaced_by_one_of_its_kind(stand_in, monkeypatch, command_line, keeps_its_port):
    monkeypatch.setattr("psutil.Process", lambda pid: SimpleNamespace(cmdline=lambda: command_line))
    monkeypatch.setattr(Client, "stop_daemon", lambda self: None)
    monkeypatch.setattr(Client, "start_daemon", lambda self, *flags: flags)
    stand_in.announce(version="0.0.1")
    assert Client().daemon() == (("--port", str(stand_in.port)) if keeps_its_port else ("--automatic",))
    stand_in.announce(version="999.0.0")
    assert Client().daemon().version == "999.0.0"


@pytest.mark.parametrize(
    ("status", "said", "explained", "seconds"),
    [(1, "vagus: No.\n", "^No.$", 0), (0, "", "ended at once.*daemon.log", 0), (None, "", "within a minute", 60)],
)
def test_a_daemon_that_does_not_start_is_explained(project, clock, monkeypatch, status, said, explained, seconds):
    project.state.mkdir(parents=True)
    (project.state / "startup.log").write_text(said)
    monkeypatch.setattr(client_module, "launch_daemon", lambda *given: SimpleNamespace(poll=lambda: status))
    with pytest.raises(vagus.VagusError, match=explained):
        Client(str(project.root)).start_daemon()
    assert clock.now == pytest.approx(1000 + seconds, abs=0.05)


def test_a_data_folder_that_cannot_be_made_costs_only_the_daemon(project, tmp_path, monkeypatch, caplog):
    (tmp_path / "file").touch()
    monkeypatch.setenv("VAGUS_HOME", str(tmp_path / "file"))
    client = Client(str(project.root))
    assert not client.ask(GetStatus()).running
    with pytest.raises(Refused, match="VAGUS_HOME can name another"):
        client.start_daemon()
    assert not process._take_lock(Path(client.state), project.root).is_intact() and "in memory" in caplog.text


@pytest.mark.parametrize("released_at", [1599, 1601])
def test_a_starting_daemon_waits_ten_minutes_for_a_command(stand_in, project, clock, released_at):
    with pytest.raises(Refused, match="already running"):
        process._take_lock(project.state, project.root)
    (project.state / "address").write_text("cut short")
    clock.then[released_at] = stand_in.lock.release
    if released_at > 1600:
        with pytest.raises(Refused, match="ten minutes"):
            process._take_lock(project.state, project.root)
    else:
        process._take_lock(project.state, project.root).release()
        assert not (project.state / "address").exists()


def test_a_killed_daemons_address_is_not_taken_for_that_of_one_that_starts_while_a_client_looks(
    stand_in, project, monkeypatch
):
    stand_in.lock.release()
    is_held, taken = Lock.is_held, []

    def start_a_daemon_first(lock):
        monkeypatch.setattr(Lock, "is_held", is_held)
        taken.append(process._take_lock(project.state, project.root))
        return is_held(lock)

    monkeypatch.setattr(Lock, "is_held", start_a_daemon_first)
    assert find_daemon(str(project.state)) is None
    taken[0].release()


@pytest.mark.posix
def test_a_daemon_whose_data_folder_was_removed_writes_it_again_unless_another_has(stand_in, project):
    daemon = process.Daemon(project.state, Lock(str(project.state)), Address(1, 2, "3", "secret"), None)
    assert not daemon._keep_address()
    daemon._withdraw()
    assert find_daemon(str(project.state)).pid == 4242
    (project.state / "address").unlink()
    assert daemon._keep_address() and find_daemon(str(project.state)) is None
    stand_in.lock.release()
    (project.state / "launched").touch()
    assert daemon._keep_address() and find_daemon(str(project.state)).pid == 2
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in project.state.iterdir()}
    assert modes == dict.fromkeys(("address", "token", "lock"), 0o600)
    daemon._lock.release()


@pytest.mark.parametrize("background", [False, True])
def test_the_log_goes_to_a_file_that_rotates_and_to_a_terminal_if_there_is_one(tmp_path, monkeypatch, background):
    given = []
    monkeypatch.setattr(process, "log_to", lambda handlers, form: given.extend(handlers))
    monkeypatch.setattr(process, "LOG_BYTES", 10)
    monkeypatch.setattr(process, "log", logging.Logger("unused"))
    monkeypatch.setattr(logging, "raiseExceptions", True)
    process._open_log(tmp_path, background)
    for number in range(4):
        given[-1].handle(logging.makeLogRecord({"msg": f"line {number}"}))
    given[-1].close()
    assert (len(given), sorted(os.listdir(tmp_path))) == (2 - background, ["daemon.log", "daemon.log.1"])
    assert not logging.raiseExceptions


PLUGINS = (
    PluginStatus("quick", "running", handled=1200, handler_seconds=0.999, figures={"open_files": 1234.5}),
    PluginStatus("sick", "parked", problem="It kept dying.", handler_seconds=1),
)


def test_the_status_and_the_plugins_are_shown(stand_in):
    status = Status(True, 4100, PLUGINS, "/app", "1.2", pid=9, uptime_seconds=7379, durable=False, warnings=("Hm.",))
    stand_in.will_say(status)
    shown = run("status")
    assert shown.stdout.startswith("vagus 1.2 is running for /app\nport 4100, process 9, up 2 h 2 min\n")
    assert "open files 1,234.5" in shown.stdout
    assert (
        shown.stderr
        == "note: It kept dying.\nnote: Hm.\nnote: The disk cannot be written, so new data is only in memory.\n"
    )
    stand_in.will_say(status)
    shown = run("plugins", "list")
    assert [" ".join(line.split()) for line in shown.stdout.splitlines()[2:]] == [
        "quick running 0 1,200 0 0 0 999ms",
        "sick parked 0 0 0 0 0 1.0s",
    ]
    assert shown.stderr == "note: It kept dying.\n"
    assert run("token").stdout == "token\n"


def test_dead_letters_are_shown(stand_in):
    stand_in.will_say(DeadLetters((DeadLetter(0, "sick", "a.b", "Ping()", "error", "Traceback"),)))
    assert run("plugins", "dead-letters", "sick").stdout.endswith("  sick failed on a.b\nPing()\nTraceback\n\n")
    assert stand_in.requests[0].endswith('{"plugin":"sick"}')
    stand_in.will_say(DeadLetters(()))
    assert run("plugins", "dead-letters").stdout == "Nothing has failed.\n"


def test_tail_prints_each_event_on_a_line_and_notes_losses(stand_in, capsys):
    event = {"topic": "a.b", "time": 0, "data": {"text": "x" * 500}}
    stand_in.will_say(
        b'event: ready\ndata: {}\n\n:\n\nevent:dropped\ndata:{"count":2}\n\ndata: %s\n\n' % codec.encode(event)
    )
    with pytest.raises(AnswerFailed, match="has stopped"):
        cli(["tail", "a.*", "--private"], standalone_mode=False)
    shown = capsys.readouterr()
    assert stand_in.requests[0].startswith("GET /api/events?topic=a.%2A&private=1 ")
    assert shown.out[8:] == ' a.b {"text":"' + "x" * 390 + "…\n"
    assert shown.err == "Following a.*. Ctrl-C ends it.\nnote: this reader is slow, and lost 2 events.\n"


@pytest.mark.parametrize(
    ("words", "stdin"),
    [
        (["a.b", '{"n": 1}'], ""),
        (["a.b", "-"], '{"n": 1}'),
        ([' {"topic": "a.b", "n": 1}'], ""),
        (["-"], '[{"topic": "a.b", "data": {"n": 1}}]'),
        ([], '{"topic": "a.b",\n"n": 1}'),
    ],
)
def test_publish_takes_an_event_in_several_ways(stand_in, words, stdin):
    stand_in.will_say({"count": 1})
    assert run("publish", *words, input=stdin).stdout == "Published 1 event.\n"
    assert stand_in.requests[0].endswith('[{"topic":"a.b","data":{"n":1},"time":null}]')


def test_publish_says_how_far_it_got(stand_in, monkeypatch):
    monkeypatch.setattr("vagus.kernel.cli.event_commands.BATCH_BYTES", 1)
    stand_in.will_say({"count": 1})
    stand_in.will_say({"error": "No.", "kind": "Refused"}, 400)
    with pytest.raises(Refused, match=r"No. \(after 1 were published\)"):
        run("publish", input='{"topic": "a.b"}\n\n{"topic": "a.c"}')


def test_the_relay_turns_a_lost_daemon_into_an_error_and_goes_on(stand_in, project, capfd):
    relay = mcp_relay._Relay(str(project.root))
    stand_in.replies += [b"", b""]
    for request in (
        {"id": 1, "method": "tools/list"},
        {"id": 2, "method": "tools/call", "params": {"name": "x"}},
        {"id": 3, "method": "tools/call", "params": {"name": "x", "arguments": [1]}},
        {"id": 4, "method": "ping", "params": [1]},
        {"id": 5, "method": "ping", "params": {"_meta": 1}},
        {"id": 6, "result": {}},
        [1],
    ):
        relay.answer(json.dumps(request).encode())
    replies = list(map(json.loads, capfd.readouterr().out.splitlines()))
    assert [reply.get("error", {}).get("code") for reply in replies] == [-32603, None, -32602, -32602, -32602, -32600]
    assert replies[1]["result"]["isError"] and "gave no answer" in replies[1]["result"]["content"][0]["text"]


def test_the_relay_words_stateless_results_as_that_revision_has_them(stand_in, project):
    stand_in.will_say([{"name": "x", "input_schema": {}}])
    meta = {"_meta": {"io.modelcontextprotocol/protocolVersion": "2026-07-28"}}
    relay, server = mcp_relay._Relay(str(project.root)), {"name": "vagus", "version": vagus.__version__}
    assert relay._result("tools/list", meta) == {
        "tools": [{"name": "x", "inputSchema": {}}],
        "cacheScope": "private",
        "ttlMs": 0,
        "resultType": "complete",
        "_meta": {"io.modelcontextprotocol/serverInfo": server},
    }
    assert relay._result("initialize", {})["capabilities"] == {"tools": {"listChanged": False}}


@pytest.mark.parametrize(
    ("words", "started"),
    [
        ([], [(None, False)]),
        (["--project-root", ".", "--if-configured"], [(".", True)]),
        (["--project-root", "missing"], []),
        (["--project-root", ".", "more"], []),
        (["--project-root"], []),
        (["--help", "."], []),
        (["--zzz", "."], []),
    ],
)
def test_only_the_usual_options_start_the_relay_without_the_real_command_line(monkeypatch, words, started):
    calls = []
    monkeypatch.setattr(mcp_relay, "relay", lambda root, if_configured: calls.append((root, if_configured)))
    assert (shortcut._relay_at_once(words), calls) == (bool(started), started)


def test_replay_stamps_what_is_published_with_the_recordings_own_times(project, monkeypatch):
    def errors(moment):
        return json.dumps(
            {"topic": "browser.errors", "time": moment, "data": {"errors": [{"id": f"e{moment}", "message": "x"}]}}
        )

    monkeypatch.chdir(project.root)
    recording = "\n".join([errors(5000), '{"topic": "not.known"}', errors(5002), errors(5500), errors(5501)])
    played = run("replay", "-", "--plugin", "alert_detector", "--format", "json", input=recording)
    assert [json.loads(line)["time"] for line in played.stdout.splitlines()] == [5000, 5010, 5500, 5510]
    assert "line 2 is skipped" in played.stderr and "Played 5 events through alert_detector." in played.stderr
    with pytest.raises(Refused, match="Line 1: alerts"):
        run("replay", "-", input='{"topic": "alerts.raised"}')
