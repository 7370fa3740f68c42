"""What ends with `vagus run`, and what is the user's and stays."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys

import psutil
import pytest

from tests.support.project import PROGRAMS, eventually, write_files
from vagus.plugins.check.dev_runner.evidence import CHOICES
from vagus.plugins.check.dev_runner.family import Family, Job

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="plays a Wayland server")]

#: Any program that a server starts. Its environment says what it does. It prints, and notes that it could, on SIGUSR1.
PROGRAM = f"""#!{sys.executable} -S
import os, signal, socket, subprocess, sys, time
name, folder, does = os.environ["ROLE"], os.environ["NOTES"], os.environ.pop("DOES").split()
if "window" in does:
    display = socket.socket(socket.AF_UNIX)
    display.connect(os.environ["WAYLAND_DISPLAY"])
if "listen" in does:
    listener = socket.create_server(("127.0.0.1", 0))
if "helper" in does:
    subprocess.Popen([sys.argv[0]], env=dict(os.environ, ROLE=name + "'s helper", DOES="listen"))
def note(suffix):
    open(f"{{folder}}/{{name}}={{os.getpid()}}{{suffix}}", "w").close()
def chatter(*_):
    print("x" * 200_000, flush=True)
    note(".printed")
signal.signal(signal.SIGUSR1, chatter)
note(".up")
while True:
    time.sleep(100)
"""

SERVER = """
import json, os, signal, socket, subprocess, sys, time
signal.signal(signal.SIGHUP, signal.SIG_IGN)  # here no shell keeps the terminal open
time.sleep(0.5)  # as a real one, it has no port yet when it is first looked at
port = socket.create_server(("127.0.0.1", 0))
silent = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
ways = {
    "as launch-editor does": {},
    "as webbrowser does": {"start_new_session": True},
    "as open does": {"start_new_session": True, **silent},
    "with the port": {"start_new_session": True, "pass_fds": [port.fileno()], **silent},
    "in a group of its own": {"process_group": 0},
}
for role, (way, command, does) in json.loads(os.environ["CHILDREN"]).items():
    subprocess.Popen(command, env=dict(os.environ, ROLE=role, DOES=does), **ways[way])
sys.stdin.readline()
"""

USERS = {
    "the chosen editor": ("as launch-editor does", ["quill", "app.js"], "helper"),
    "an editor with a window": ("as launch-editor does", ["other", "app.js"], "window listen"),
    "an editor at a line": ("as launch-editor does", ["other", "--goto", "app.js:3:1"], ""),
    "a detached editor": ("as open does", ["other", "app.js"], ""),
    "a detached editor with a port": ("as open does", ["other"], "window listen helper"),
    "a browser": ("as webbrowser does", ["other", "http://localhost:5173/"], ""),
}
SERVERS = {
    "a watcher": ("as launch-editor does", ["other", "app.js"], ""),
    "a worker with a browser's name": ("as launch-editor does", ["chromium"], ""),
    "the app's own window": ("as launch-editor does", ["./own"], "window"),
    "a worker that is the editor's file": ("as launch-editor does", ["linked"], ""),
    "a task": ("in a group of its own", ["other"], ""),
    "a detached writer": ("as webbrowser does", ["other"], ""),
    "a detached holder of the port": ("with the port", ["other"], ""),
    "a detached backend": ("as open does", ["other"], "listen"),
    "a detached script of the project": ("as open does", ["./own"], ""),
}
EVERYONE = {*USERS, *SERVERS, "the chosen editor's helper", "a detached editor with a port's helper"}


def is_alive(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def start_server(project, children, **streams):
    command = [PROGRAMS / "vagus", "run", "--", sys.executable, "-S", "-c", SERVER]
    environment = os.environ | {"CHILDREN": json.dumps(children)}
    return psutil.Popen(
        command, cwd=project.root, env=environment, stdin=subprocess.PIPE, start_new_session=True, **streams
    )


def guardian_of(runner):
    """Once it has had its first look."""
    [guardian] = eventually(lambda: [one for one in runner.children() if "guardian" in " ".join(one.cmdline())])
    eventually(lambda: guardian.num_threads() > 1)
    return guardian


def noted(folder, suffix):
    return {role: int(pid) for role, pid in (path.stem.split("=") for path in folder.glob(f"*{suffix}"))}


@pytest.fixture
def desktop(project, tmp_path_factory, monkeypatch):
    """The folder that has the programs, the display's socket, and the programs' notes."""
    folder = tmp_path_factory.mktemp("desk")
    for path in (folder / "quill", folder / "other", folder / "chromium", project.root / "own"):
        write_files(path.parent, {path.name: PROGRAM})
        path.chmod(0o755)
    (folder / "linked").symlink_to("quill")
    project.write({"app.js": ""})
    for name in CHOICES:
        monkeypatch.delenv(name, raising=False)
    settings = {"EDITOR": "quill", "NOTES": folder, "WAYLAND_DISPLAY": folder / "wayland-0"}
    for name, value in (settings | {"PATH": f"{folder}:{os.environ['PATH']}"}).items():
        monkeypatch.setenv(name, str(value))
    return folder


@pytest.fixture
def started():
    """Whatever a test adds to it is killed afterwards."""
    processes = []
    yield processes
    for process in processes:
        with contextlib.suppress(psutil.Error):
            process.kill()


@pytest.mark.parametrize("has_terminal", [False, True])
@pytest.mark.parametrize("ending", ["the server exits", signal.SIGTERM, getattr(signal, "SIGKILL", None)])
def test_the_servers_processes_end_and_the_users_stay(project, desktop, started, ending, has_terminal):
    import fcntl
    import termios

    terminal, inner = os.openpty()
    streams = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    if has_terminal:
        streams = {"stdout": inner, "stderr": inner, "preexec_fn": lambda: fcntl.ioctl(1, termios.TIOCSCTTY, 0)}
    with socket.create_server(str(desktop / "wayland-0"), family=socket.AF_UNIX) as display:
        runner = start_server(project, USERS | SERVERS, **streams)
        started.append(runner)
        eventually(lambda: noted(desktop, ".up").keys() == EVERYONE)
        everyone = {role: psutil.Process(pid) for role, pid in noted(desktop, ".up").items()}
        started += everyone.values()
        clients = [display.accept()[0] for _, _, does in (USERS | SERVERS).values() if "window" in does]
        guardian = guardian_of(runner)

        if ending == "the server exits":
            runner.stdin.close()
        else:
            runner.send_signal(ending)
        runner.wait()
        eventually(lambda: not is_alive(guardian))
        survivors = {role for role, process in everyone.items() if is_alive(process)}
        assert survivors == EVERYONE - SERVERS.keys()

        for role in survivors:
            everyone[role].send_signal(signal.SIGUSR1)
        eventually(lambda: noted(desktop, ".printed").keys() == survivors)
    for client in clients:
        client.close()
    runner.stdin.close()
    os.close(terminal)
    os.close(inner)


def test_a_holder_of_the_servers_port_ends_even_if_it_has_a_window(project, desktop, started):
    with socket.create_server(str(desktop / "wayland-0"), family=socket.AF_UNIX) as display:
        runner = start_server(project, {"holder": ("with the port", ["other"], "window")})
        started.append(runner)
        holder = psutil.Process(eventually(lambda: noted(desktop, ".up"))["holder"])
        started.append(holder)
        with display.accept()[0], runner.stdin:
            guardian_of(runner)
            runner.kill()
            eventually(lambda: not is_alive(holder))


def test_a_server_that_ends_while_it_is_looked_at_still_tells_its_scripts(project, desktop, started, monkeypatch):
    monkeypatch.chdir(project.root)
    monkeypatch.setenv("CHILDREN", json.dumps({"script": SERVERS["a detached script of the project"]}))
    with psutil.Popen([sys.executable, "-S", "-c", SERVER], stdin=subprocess.PIPE, start_new_session=True) as server:
        script = psutil.Process(eventually(lambda: noted(desktop, ".up"))["script"])
        started.append(script)
        family = Family(Job(os.getpid(), server.pid, server.pid, server.pid))
        family.watch()
        program_of = psutil.Process.exe

        def program_after_the_end(process):
            if process.pid == server.pid:
                process.status()  # psutil keeps this for the rest of the look
                server.kill()
                eventually(lambda: not is_alive(server))
            return program_of(psutil.Process(process.pid))

        monkeypatch.setattr(psutil.Process, "exe", program_after_the_end)
        assert script in family.split()[0]


def test_the_command_learns_that_its_reader_has_left(project, started):
    command = [PROGRAMS / "vagus", "run", "--", "yes"]
    runner = psutil.Popen(command, cwd=project.root, stdout=subprocess.PIPE, start_new_session=True)
    started.append(runner)
    assert runner.stdout.readline() == b"y\n"
    runner.stdout.close()
    assert runner.wait(20) == -signal.SIGPIPE
